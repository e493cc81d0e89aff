/* Every family of commands. Each is defined by COMMAND_FAMILY() in the file of its name. */
#pragma once

#define FOR_EACH_FAMILY(X)                                                                         \
    X(string_commands)                                                                             \
    X(string_condition_commands)                                                                   \
    X(counter_commands)                                                                            \
    X(lcs_commands)                                                                                \
    X(bit_commands)                                                                                \
    X(bitfield_commands)                                                                           \
    X(key_commands)                                                                                \
    X(deadline_commands)                                                                           \
    X(scan_commands)                                                                               \
    X(connection_commands)                                                                         \
    X(database_commands)                                                                           \
    X(admin_commands)                                                                              \
    X(save_commands)                                                                               \
    X(dump_commands)                                                                               \
    X(aof_commands)                                                                                \
    X(config_commands)                                                                             \
    X(memory_commands)                                                                             \
    X(info_commands)                                                                               \
    X(hash_commands)                                                                               \
    X(hash_counter_commands)                                                                       \
    X(hash_deadline_commands)                                                                      \
    X(set_commands)                                                                                \
    X(set_algebra_commands)                                                                        \
    X(list_commands)                                                                               \
    X(list_pop_commands)                                                                           \
    X(sort_commands)                                                                               \
    X(zset_commands)                                                                               \
    X(zset_range_commands)                                                                         \
    X(zset_pop_commands)                                                                           \
    X(zset_algebra_commands)                                                                       \
    X(rename_commands)                                                                             \
    X(object_commands)                                                                             \
    X(transaction_commands)                                                                        \
    X(script_commands)                                                                             \
    X(pubsub_commands)                                                                             \
    X(client_commands)                                                                             \
    X(client_list_commands)                                                                        \
    X(replication_commands)                                                                        \
    X(monitor_commands)                                                                            \
    X(slowlog_commands)                                                                            \
    X(latency_commands)                                                                            \
    X(command_commands)

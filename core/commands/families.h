/* Every family of commands. Each is defined by COMMAND_FAMILY() in the file of its name. */
#pragma once

#define FOR_EACH_FAMILY(X)                                                                         \
    X(string_commands)                                                                             \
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
    X(config_commands)                                                                             \
    X(memory_commands)                                                                             \
    X(info_commands)

/* Every number and word that the doctor knows how to learn about a server, and where from.
 *
 * A row's name is the one that its source uses, and is also its name in a saved snapshot. Nothing
 * that is not in these tables is ever kept, which is why no snapshot can hold a password. */
#pragma once

#include <stddef.h>

enum source {
    SOURCE_INFO,
    SOURCE_STATS,   /* MEMORY STATS */
    SOURCE_BINS,    /* MEMORY MALLOC-STATS, or snug's MEMORY BINS */
    SOURCE_CONFIG,  /* CONFIG GET */
    SOURCE_CLIENTS, /* CLIENT LIST */
    SOURCE_PROCESS, /* /proc and the cgroup */
    SOURCE_KEYS,
    SOURCE_KERNEL,
    SOURCE_CLUSTER, /* the other nodes */
    SOURCE_MIGRATION,
    SOURCE_EARLIER, /* a second snapshot, for rates */
    SOURCES
};

#define FROM(source) (1U << SOURCE_##source)

// clang-format off
#define FIGURE_ROWS(X)                                                                             \
    X(TAKEN,               INFO,    "taken_at") /* Unix time, in seconds */                        \
    X(PID,                 INFO,    "process_id")                                                  \
    X(UPTIME,              INFO,    "uptime_in_seconds")                                           \
    X(CLUSTER,             INFO,    "cluster_enabled")                                             \
    X(LOADING,             INFO,    "loading")                                                     \
    X(CLIENTS,             INFO,    "connected_clients")                                           \
    X(USED,                INFO,    "used_memory")                                                 \
    X(RSS,                 INFO,    "used_memory_rss")                                             \
    X(PEAK,                INFO,    "used_memory_peak")                                            \
    X(STARTUP,             INFO,    "used_memory_startup")                                         \
    X(OVERHEAD,            INFO,    "used_memory_overhead")                                        \
    X(ALLOCATED,           INFO,    "allocator_allocated")                                         \
    X(ACTIVE,              INFO,    "allocator_active")                                            \
    X(RESIDENT,            INFO,    "allocator_resident")                                          \
    X(MUZZY,               INFO,    "allocator_muzzy")                                             \
    X(METADATA,            INFO,    "allocator_metadata")                                          \
    X(FRAG_BYTES,          INFO,    "allocator_frag_bytes")                                        \
    X(RATIO,               INFO,    "mem_fragmentation_ratio")                                     \
    X(HOST_MEMORY,         INFO,    "total_system_memory")                                         \
    X(MAXMEMORY,           INFO,    "maxmemory")                                                   \
    X(NOT_COUNTED,         INFO,    "mem_not_counted_for_evict")                                   \
    X(LUA,                 INFO,    "used_memory_lua")                                             \
    X(FUNCTION_VM,         INFO,    "used_memory_vm_functions")                                    \
    X(SCRIPT_BYTES,        INFO,    "used_memory_scripts")                                         \
    X(SCRIPTS,             INFO,    "number_of_cached_scripts")                                    \
    X(FUNCTION_LIBRARIES,  INFO,    "number_of_libraries")                                         \
    X(BACKLOG_BYTES,       INFO,    "mem_replication_backlog")                                     \
    X(REPLICA_BYTES,       INFO,    "mem_clients_slaves")                                          \
    X(CLIENT_BYTES,        INFO,    "mem_clients_normal")                                          \
    X(SHARED_REPLIES,      INFO,    "mem_clients_normal_shared")                                   \
    X(LINK_BYTES,          INFO,    "mem_cluster_links")                                           \
    X(AOF_BYTES,           INFO,    "mem_aof_buffer")                                              \
    X(LAZY_OBJECTS,        INFO,    "lazyfree_pending_objects")                                    \
    X(DEFRAG_EFFORT,       INFO,    "active_defrag_running")                                       \
    X(DEFRAG_HITS,         INFO,    "active_defrag_hits")                                          \
    X(DEFRAG_MISSES,       INFO,    "active_defrag_misses")                                        \
    X(DEFRAG_MS,           INFO,    "total_active_defrag_time")                                    \
    X(DEFRAG_PASS_MS,      INFO,    "current_active_defrag_time")                                  \
    X(DEFRAG_PROGRESS,     INFO,    "defrag_progress_perc")                                        \
    X(DEFRAG_RECLAIMABLE,  INFO,    "defrag_reclaimable_bytes")                                    \
    X(DEFRAG_RECLAIMED,    INFO,    "defrag_total_reclaimed_bytes")                                \
    X(DEFRAG_PASSES,       INFO,    "defrag_passes")                                               \
    X(DEFRAG_CPU_US,       INFO,    "defrag_cpu_us")                                               \
    X(COMMANDS,            INFO,    "total_commands_processed")                                    \
    X(BYTES_IN,            INFO,    "total_net_input_bytes")                                       \
    X(HITS,                INFO,    "keyspace_hits")                                               \
    X(INSPECTIONS,         INFO,    "inspections") /* hits by TYPE, PTTL and their kin */          \
    X(MISSES,              INFO,    "keyspace_misses")                                             \
    X(EXPIRED,             INFO,    "expired_keys")                                                \
    X(EXPIRED_DUE,         INFO,    "expired_due_keys")                                            \
    X(EXPIRED_LATE_MS,     INFO,    "expired_oldest_due_ms")                                       \
    X(EXPIRY_CAPPED,       INFO,    "expired_time_cap_reached_count")                              \
    X(EVICTED,             INFO,    "evicted_keys")                                                \
    X(EVICTED_CLIENTS,     INFO,    "evicted_clients")                                             \
    X(OUTPUT_DROPS,        INFO,    "client_output_buffer_limit_disconnections")                   \
    X(OOM_ERRORS,          INFO,    "errorstat_OOM")                                               \
    X(KEYS,                INFO,    "keys")          /* over all databases */                      \
    X(EXPIRES,             INFO,    "expires")                                                     \
    X(LARGEST_DB_KEYS,     INFO,    "largest_db_keys")                                             \
    X(LARGEST_DB_EXPIRES,  INFO,    "largest_db_expires")                                          \
    X(CHANGES,             INFO,    "rdb_changes_since_last_save")                                 \
    X(IS_DUMP,             INFO,    "is_dump") /* a private snug that loaded an RDB */             \
    X(DUMP_USED,           INFO,    "rdb_last_load_used_memory")                                   \
    X(DUMP_EXPIRED,        INFO,    "rdb_last_load_keys_expired")                                  \
    X(SAVING,              INFO,    "rdb_bgsave_in_progress")                                      \
    X(SAVE_SECONDS,        INFO,    "rdb_last_bgsave_time_sec")                                    \
    X(SAVING_SECONDS,      INFO,    "rdb_current_bgsave_time_sec")                                 \
    X(SAVE_COW,            INFO,    "rdb_last_cow_size")                                           \
    X(AOF_ENABLED,         INFO,    "aof_enabled")                                                 \
    X(REWRITING,           INFO,    "aof_rewrite_in_progress")                                     \
    X(REWRITE_COW,         INFO,    "aof_last_cow_size")                                           \
    X(COW_NOW,             INFO,    "current_cow_size")                                            \
    X(FORK_US,             INFO,    "latest_fork_usec")                                            \
    X(REPLICAS,            INFO,    "connected_slaves")                                            \
    X(REPLICAS_ONLINE,     INFO,    "online_slaves") /* counted from the slaveN lines */           \
    X(LINK_HALTED,         INFO,    "master_link_halted")                                          \
    X(OFFSET,              INFO,    "master_repl_offset")                                          \
    X(BACKLOG_SIZE,        INFO,    "repl_backlog_size")                                           \
    X(FULL_SYNCS,          INFO,    "sync_full")                                                   \
    X(RESUMES,             INFO,    "sync_partial_ok")                                             \
    X(FAILED_RESUMES,      INFO,    "sync_partial_err")                                            \
    X(CPU_SYSTEM,          INFO,    "used_cpu_sys")                                                \
    X(CPU_USER,            INFO,    "used_cpu_user")                                               \
                                                                                                   \
    X(MAIN_TABLES,         STATS,   "overhead.hashtable.main") /* over all databases */            \
    X(EXPIRY_TABLES,       STATS,   "overhead.hashtable.expires")                                  \
                                                                                                   \
    X(QUANTUM,             BINS,    "quantum")                                                     \
    X(JEMALLOC_METADATA,   BINS,    "metadata")                                                    \
    X(THREAD_CACHES,       BINS,    "tcache_bytes")                                                \
                                                                                                   \
    X(DEFRAG_ON,           CONFIG,  "activedefrag") /* yes is 1, and no is 0 */                    \
    X(DEFRAG_IGNORE,       CONFIG,  "active-defrag-ignore-bytes")                                  \
    X(DEFRAG_LOWER,        CONFIG,  "active-defrag-threshold-lower")                               \
    X(DEFRAG_CYCLE_MIN,    CONFIG,  "active-defrag-cycle-min")                                     \
    X(DEFRAG_CYCLE_MAX,    CONFIG,  "active-defrag-cycle-max")                                     \
    X(PURGE_THREAD,        CONFIG,  "jemalloc-bg-thread")                                          \
    X(EXPIRE_EFFORT,       CONFIG,  "active-expire-effort")                                        \
    X(LAZY_EXPIRE,         CONFIG,  "lazyfree-lazy-expire")                                        \
    X(LAZY_EVICTION,       CONFIG,  "lazyfree-lazy-eviction")                                      \
    X(LAZY_DEL,            CONFIG,  "lazyfree-lazy-user-del")                                      \
    X(LAZY_OVERWRITE,      CONFIG,  "lazyfree-lazy-server-del")                                    \
    X(HASH_PACK_ENTRIES,   CONFIG,  "hash-max-ziplist-entries") /* names that every version has */ \
    X(HASH_PACK_VALUE,     CONFIG,  "hash-max-ziplist-value")                                      \
    X(ZSET_PACK_ENTRIES,   CONFIG,  "zset-max-ziplist-entries")                                    \
    X(ZSET_PACK_VALUE,     CONFIG,  "zset-max-ziplist-value")                                      \
    X(SET_PACK_ENTRIES,    CONFIG,  "set-max-listpack-entries")                                    \
    X(SET_PACK_VALUE,      CONFIG,  "set-max-listpack-value")                                      \
    X(PLAIN_PORT,          CONFIG,  "port")                                                        \
    X(TLS_PORT,            CONFIG,  "tls-port")                                                    \
                                                                                                   \
    X(CLIENT_INPUT,        CLIENTS, "client_input_bytes") /* over all but replicas */              \
    X(CLIENT_OUTPUT,       CLIENTS, "client_output_bytes")                                         \
    X(CLIENT_TOTAL,        CLIENTS, "client_total_bytes")                                          \
                                                                                                   \
    X(LOCAL_PID,           PROCESS, "local_pid") /* as this machine numbers it */                  \
    X(CODE,                PROCESS, "RssFile")   /* sizes are in bytes */                          \
    X(SWAPPED,             PROCESS, "VmSwap")                                                      \
    X(PAGE_TABLES,         PROCESS, "VmPTE")                                                       \
    X(HUGE_PAGES,          PROCESS, "AnonHugePages")                                               \
    X(MAJOR_FAULTS,        PROCESS, "major_faults")                                                \
    X(CHILD_BYTES,         PROCESS, "child_bytes") /* what its forked children hold alone */       \
    X(LIMIT,               PROCESS, "memory_limit") /* the cgroup's or the host's, or as told */   \
    X(GROUP_USAGE,         PROCESS, "cgroup_usage") /* of the group that sets the limit */         \
    X(GROUP_CACHE,         PROCESS, "cgroup_page_cache")                                           \
    X(GROUP_SOCKETS,       PROCESS, "cgroup_sockets")                                              \
    X(GROUP_KERNEL,        PROCESS, "cgroup_kernel")                                               \
    X(OOM_KILLS,           PROCESS, "cgroup_oom_kills")                                            \
                                                                                                   \
    X(TRACED_SECONDS,      KERNEL,  "traced_seconds")                                              \
    X(TRACED_FAULTS,       KERNEL,  "traced_faults")                                               \
    X(TRACED_COW,          KERNEL,  "traced_cow_bytes")                                            \
    X(TRACED_RELEASED,     KERNEL,  "traced_released_bytes")                                       \
    X(TRACED_STALLED,      KERNEL,  "traced_stall_seconds")                                        \
    X(TRACED_WORST_STALL,  KERNEL,  "traced_longest_stall_seconds")                                \
                                                                                                   \
    X(COMMANDS_IN_USE,     MIGRATION, "commands_in_use")                                           \
    X(SYNC_ALLOWED,        MIGRATION, "sync_allowed")                                              \
    X(ACL_USERS,           MIGRATION, "acl_users")                                                 \
    X(OVER_TLS,            MIGRATION, "over_tls")                                                  \
                                                                                                   \
    X(SLOTS,               CLUSTER, "slots")                                                       \
    X(OTHERS_SLOTS,        CLUSTER, "others_slots") /* means over the other primaries */           \
    X(OTHERS_USED,         CLUSTER, "others_used_memory")                                          \
    X(OTHERS_KEYS,         CLUSTER, "others_keys")

#define WORD_ROWS(X)                                                                               \
    X(ADDRESS,             INFO,    "address") /* or the name of the file */                       \
    X(REDIS_VERSION,       INFO,    "redis_version")                                               \
    X(VALKEY_VERSION,      INFO,    "valkey_version")                                              \
    X(SNUG,                INFO,    "snug_version")                                                \
    X(RUN_ID,              INFO,    "run_id")                                                      \
    X(CONFIG_FILE,         INFO,    "config_file")                                                 \
    X(ALLOCATOR,           INFO,    "mem_allocator")                                               \
    X(POLICY,              INFO,    "maxmemory_policy")                                            \
    X(ROLE,                INFO,    "role")                                                        \
    X(LINK_STATUS,         INFO,    "master_link_status")                                          \
    X(LINK_ERROR,          INFO,    "master_link_error")                                           \
    X(DEFRAG_PHASE,        INFO,    "defrag_phase")                                                \
    X(DEFRAG_STOP,         INFO,    "defrag_last_stop")                                            \
    X(SAVE_POINTS,         CONFIG,  "save")                                                        \
    X(OUTPUT_LIMITS,       CONFIG,  "client-output-buffer-limit")                                  \
    X(CLIENT_BUDGET,       CONFIG,  "maxmemory-clients")                                           \
    X(FOREIGN_WRITES,      MIGRATION, "foreign_writes") /* commands in use that snug lacks */      \
    X(FOREIGN_OTHERS,      MIGRATION, "foreign_others")                                            \
    X(SYNC_REFUSAL,        MIGRATION, "sync_refusal")                                              \
    X(LIMIT_ORIGIN,        PROCESS, "memory_limit_origin") /* "cgroup", "host" or "given" */
// clang-format on

#define AS_FIGURE(id, source, name) F_##id,
#define AS_WORD(id, source, name) W_##id,

enum figure {
    FIGURE_ROWS(AS_FIGURE) FIGURES
};

enum word {
    WORD_ROWS(AS_WORD) WORDS
};

struct field_row {
    enum source source;
    const char *name;
};

extern const struct field_row figure_rows[FIGURES];
extern const struct field_row word_rows[WORDS];

/* No honest figure is this large, but one that has wrapped below zero is. */
#define LARGEST_FIGURE 9e18

/* A number, "yes" or "no". Anything else is NaN. */
double figure_parse(const char *text);

/* As a user would ask for it: "MEMORY STATS". */
const char *source_name(enum source source);

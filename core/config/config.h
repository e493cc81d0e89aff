/* The server's settings. Each is one row in options.c. */
#pragma once

#include "core/base/buffer.h"
#include "core/config/output_limits.h"
#include "core/config/share.h"
#include "core/store/store.h"
#include "defrag/engine.h"

/* Which deletions free large values in the background. */
struct lazyfree_options {
    bool expire;
    bool eviction;
    bool server_del;
    bool user_del;
    bool user_flush;
};

struct replication_options {
    struct bytes primary; /* see primary.h */
    struct bytes user;
    struct bytes password;
    bool read_only;
    bool serve_stale;
    int64_t priority;
    bool announced;
    struct bytes announced_host;
    int64_t announced_port;
    int64_t timeout;
    int64_t ping_period;
    int64_t backlog_size;
    int64_t backlog_ttl;
    int64_t min_replicas;
    int64_t max_lag;
    int64_t shutdown_timeout;
};

enum aof_sync {
    AOF_SYNC_EVERYSEC,
    AOF_SYNC_ALWAYS,
    AOF_SYNC_NO,
};

struct aof_options {
    bool enabled;
    struct bytes name;
    struct bytes folder;
    int64_t sync;
    bool no_sync_on_rewrite;
    int64_t rewrite_percentage;
    int64_t rewrite_min_size;
    bool load_truncated;
    bool rdb_base;
    bool timestamps;
};

/* Numbers and choices are int64_t. Texts are pinned copies that end in a NUL. */
struct config {
    /* Listening */
    struct bytes bind;
    int64_t port;
    int64_t tcp_backlog;
    int64_t tcp_keepalive;
    struct bytes unixsocket;
    int64_t unixsocketperm;
    bool protected_mode;
    struct bytes requirepass;
    int64_t enable_debug_command;
    int64_t enable_protected_configs;

    /* Clients */
    int64_t maxclients;
    int64_t proto_max_bulk_len;
    int64_t client_query_buffer_limit;
    struct output_limit output_limits[CLIENT_CLASSES];
    int64_t timeout;

    /* Watching the server */
    unsigned notify_keyspace_events; /* see events.h */
    int64_t slowlog_log_slower_than;
    int64_t slowlog_max_len;
    int64_t latency_monitor_threshold;

    /* Scripts */
    int64_t busy_reply_threshold;
    int64_t lua_memory_limit;

    /* The process */
    bool daemonize;
    int64_t supervised;
    struct bytes pidfile;
    struct bytes dir;
    struct bytes logfile;
    int64_t loglevel;
    int64_t hz;
    bool disable_thp;

    /* Data */
    int64_t databases;
    struct bytes save; /* see save_points.h */
    struct bytes dbfilename;
    bool rdbcompression;
    bool rdbchecksum;
    int64_t rdb_dialect;
    bool stop_writes_on_bgsave_error;
    struct aof_options aof;
    struct packing_limits packing;
    struct replication_options replication;

    /* Memory */
    int64_t maxmemory;
    int64_t maxmemory_policy;
    int64_t maxmemory_samples;
    int64_t maxmemory_eviction_tenacity;
    struct share maxmemory_clients;
    int64_t lfu_log_factor;
    int64_t lfu_decay_time;
    int64_t active_expire_effort;
    struct lazyfree_options lazyfree;
    struct defrag_options defrag;
    int64_t active_defrag_rss_slack;
};

/* Where the settings came from. Both are NULL without a file, and last as long as the process. */
struct config_source {
    const char *file;
    const char *folder; /* in which its relative includes were looked for */
};

enum access {
    ACCESS_NO,
    ACCESS_YES,
    ACCESS_LOCAL,
};

static inline bool access_allows(int64_t access, bool is_local)
{
    return access == ACCESS_YES || (access == ACCESS_LOCAL && is_local);
}

void config_init(struct config *config, struct heap *heap);
void config_copy(struct config *copy, const struct config *config, struct heap *heap);
void config_free(struct config *config, struct heap *heap);

/* Every setting. The names are Redis's, and so are the defaults outside defragmentation. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/config/events.h"
#include "core/config/option.h"
#include "core/config/primary.h"
#include "core/config/save_points.h"
#include "core/persist/aof_manifest.h"
#include "core/policy.h"
#include "core/victims.h"

static const char *resolve_dir(struct config *config, struct heap *heap)
{
    char path[PATH_MAX];

    if (!realpath(config->dir.data, path))
        return strerror(errno);
    memory_free_copy(heap, config->dir);
    config->dir = memory_copy(heap, bytes_of(path));
    return NULL;
}

static const char *clamp_hz(struct config *config, struct heap *heap)
{
    (void)heap;
    if (config->hz < 1)
        config->hz = 1;
    if (config->hz > 500)
        config->hz = 500;
    return NULL;
}

static const char *check_save_points(struct config *config, struct heap *heap)
{
    struct bytes rest = config->save;

    (void)heap;
    while (save_points_next(&rest, &(struct save_point){0}))
        continue;
    return rest.len ? "Invalid save parameters" : NULL;
}

static const char *check_dbfilename(struct config *config, struct heap *heap)
{
    struct bytes name = config->dbfilename;

    (void)heap;
    if (!name.len)
        return "dbfilename can't be empty";
    return strcspn(name.data, "/\\") < name.len ? "dbfilename can't be a path, just a filename"
                                                : NULL;
}

static const char *check_log_name(struct bytes name)
{
    if (!name.len || strcspn(name.data, "/\\") < name.len)
        return "it must be a name, and not a path";
    return name.len > NAME_MAX - AOF_SUFFIX_SIZE ? "the name is too long" : NULL;
}

static const char *check_appendfilename(struct config *config, struct heap *heap)
{
    (void)heap;
    return check_log_name(config->aof.name);
}

static const char *check_appenddirname(struct config *config, struct heap *heap)
{
    (void)heap;
    return check_log_name(config->aof.folder);
}

#define POLICY_NAME(name, ...) name,
#define AT(field) offsetof(struct config, field)
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

const struct option options[] = {
    {"bind", OPTION_WORDS, AT(bind), "* -::*",
     "Addresses to listen on. One that starts with `-` is skipped if it is not available.",
     .fixed = true},
    {"port", OPTION_NUMBER, AT(port), "6379", "TCP port, or 0 for none.", .max = 65535,
     .fixed = true},
    {"tcp-backlog", OPTION_NUMBER, AT(tcp_backlog), "511",
     "Connections that may wait to be accepted.", .max = INT_MAX, .fixed = true},
    {"tcp-keepalive", OPTION_NUMBER, AT(tcp_keepalive), "300",
     "Seconds of silence before a peer is probed, or 0 for never.", .max = INT_MAX},
    {"unixsocket", OPTION_TEXT, AT(unixsocket), "", "Path of a Unix socket to listen on.",
     .fixed = true},
    {"unixsocketperm", OPTION_OCTAL, AT(unixsocketperm), "0",
     "Its mode, or 0 to leave that to the umask.", .max = 0777, .fixed = true},
    {"protected-mode", OPTION_SWITCH, AT(protected_mode), "yes",
     .help = "With no password set, refuse clients from other machines."},
    {"requirepass", OPTION_TEXT, AT(requirepass), "", "Password of the `default` user.",
     .secret = true},
    {"enable-debug-command", OPTION_CHOICE, AT(enable_debug_command), "no", "Who may use `DEBUG`.",
     CHOICES("no", "yes", "local"), .fixed = true},
    {"enable-protected-configs", OPTION_CHOICE, AT(enable_protected_configs), "no",
     "Who may change `dir` and `dbfilename`, and so have a file written anywhere.",
     CHOICES("no", "yes", "local"), .fixed = true},

    {"maxclients", OPTION_NUMBER, AT(maxclients), "10000", "Most clients at a time.", .min = 1,
     .max = UINT_MAX},
    {"proto-max-bulk-len", OPTION_SIZE, AT(proto_max_bulk_len), "512mb",
     "Longest argument, and longest string.", .min = 1 << 20, .max = INT64_C(1) << 39},
    {"client-query-buffer-limit", OPTION_SIZE, AT(client_query_buffer_limit), "1gb",
     "A client with more input pending is closed.", .min = 1 << 20, .max = INT64_MAX},
    {"client-output-buffer-limit", OPTION_CUSTOM, AT(output_limits),
     "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60",
     "For each class of client: the pending output at which it is closed at once, that at which it "
     "is closed after some seconds, and those seconds. 0 is no limit.",
     .parse = output_limits_parse, .show = output_limits_show},
    {"timeout", OPTION_NUMBER, AT(timeout), "0",
     "Seconds after which an idle client is closed, or 0 for never.", .max = INT_MAX},

    {"notify-keyspace-events", OPTION_CUSTOM, AT(notify_keyspace_events), "",
     "Which changes are published: `K` or `E`, and classes out of `Ag$lshzxetdnm`.",
     .parse = events_parse, .show = events_show},
    {"slowlog-log-slower-than", OPTION_NUMBER, AT(slowlog_log_slower_than), "10000",
     "Microseconds from which a command is logged as slow, or -1 for never.", .min = -1,
     .max = INT64_MAX},
    {"slowlog-max-len", OPTION_NUMBER, AT(slowlog_max_len), "128", "Slow commands to keep.",
     .max = INT64_MAX},
    {"latency-monitor-threshold", OPTION_NUMBER, AT(latency_monitor_threshold), "0",
     "Milliseconds from which `LATENCY` records a stall, or 0 for never.", .max = INT64_MAX},

    {"busy-reply-threshold", OPTION_NUMBER, AT(busy_reply_threshold), "5000",
     "Milliseconds of a script after which others get `BUSY` and may kill it, or 0 for never.",
     .max = INT64_MAX, .alias = "lua-time-limit"},
    {"lua-memory-limit", OPTION_SIZE, AT(lua_memory_limit), "512mb",
     "Most bytes of the Lua interpreter, of a script's reply, and of cached sources, each.",
     .min = 1 << 20, .max = INT64_MAX},

    {"daemonize", OPTION_SWITCH, AT(daemonize), "no",
     "Go into the background once the data is loaded.", .fixed = true},
    {"supervised", OPTION_CHOICE, AT(supervised), "no",
     "Whether to tell systemd of starting and stopping. `auto` does if `NOTIFY_SOCKET` is set.",
     CHOICES("no", "systemd", "auto"), .fixed = true},
    {"pidfile", OPTION_TEXT, AT(pidfile), "", "File that holds the process id while it runs.",
     .fixed = true},
    {"dir", OPTION_TEXT, AT(dir), ".", "Working directory, where the data is saved.",
     .guarded = true, .check = resolve_dir},
    {"logfile", OPTION_TEXT, AT(logfile), "", "Log file, or empty for standard output.",
     .fixed = true},
    {"loglevel", OPTION_CHOICE, AT(loglevel), "notice", "Least important message to log.",
     CHOICES("debug", "verbose", "notice", "warning", "nothing")},
    {"hz", OPTION_NUMBER, AT(hz), "10", "Housekeeping runs a second, held to 1 to 500.",
     .max = INT_MAX, .check = clamp_hz},
    {"disable-thp", OPTION_SWITCH, AT(disable_thp), "yes",
     "Opt out of transparent huge pages, which keep freed memory resident.", .fixed = true},

    {"databases", OPTION_NUMBER, AT(databases), "16", "Number of databases.", .min = 1,
     .max = 1 << 16, .fixed = true},
    {"save", OPTION_WORDS, AT(save), "3600 1 300 100 60 10000",
     "Pairs of seconds and changes: once both of a pair have passed, the data is saved in the "
     "background. Empty for no saving, also at shutdown.",
     .repeats = true, .check = check_save_points},
    {"dbfilename", OPTION_TEXT, AT(dbfilename), "dump.rdb", "Name of the dump file, in `dir`.",
     .guarded = true, .check = check_dbfilename},
    {"rdbcompression", OPTION_SWITCH, AT(rdbcompression), "yes",
     .help = "Compress long strings in snapshots."},
    {"rdbchecksum", OPTION_SWITCH, AT(rdbchecksum), "yes",
     "Write and verify the checksums of snapshots.", .fixed = true},
    {"rdb-dialect", OPTION_CHOICE, AT(rdb_dialect), "redis",
     "Whose format files and `DUMP` have when hash fields have deadlines.",
     CHOICES("redis", "valkey")},
    {"stop-writes-on-bgsave-error", OPTION_SWITCH, AT(stop_writes_on_bgsave_error), "yes",
     .help = "With save points, refuse writes while the last background save has failed."},

    {"appendonly", OPTION_SWITCH, AT(aof.enabled), "no",
     .help = "Log every write to the append-only file, and start from that."},
    {"appenddirname", OPTION_TEXT, AT(aof.folder), "appendonlydir", "The log's folder, in `dir`.",
     .fixed = true, .check = check_appenddirname},
    {"appendfilename", OPTION_TEXT, AT(aof.name), "appendonly.aof",
     "What the names of its files start with.", .fixed = true, .check = check_appendfilename},
    {"appendfsync", OPTION_CHOICE, AT(aof.sync), "everysec",
     "When the log is synced: each second, before each reply, or when the kernel chooses.",
     CHOICES("everysec", "always", "no")},
    {"no-appendfsync-on-rewrite", OPTION_SWITCH, AT(aof.no_sync_on_rewrite), "no",
     .help = "Do not sync it while a child is writing."},
    {"auto-aof-rewrite-percentage", OPTION_NUMBER, AT(aof.rewrite_percentage), "100",
     "Growth since the last rewrite that starts another, or 0 for never.", .max = INT_MAX},
    {"auto-aof-rewrite-min-size", OPTION_SIZE, AT(aof.rewrite_min_size), "64mb",
     "A log no larger is not rewritten by itself.", .max = INT64_MAX},
    {"aof-load-truncated", OPTION_SWITCH, AT(aof.load_truncated), "yes",
     .help = "Drop an unfinished command or transaction at the log's end, instead of refusing to "
             "start."},
    {"aof-use-rdb-preamble", OPTION_SWITCH, AT(aof.rdb_base), "yes",
     .help = "Write the log's base as a snapshot, and not as commands."},
    {"aof-timestamp-enabled", OPTION_SWITCH, AT(aof.timestamps), "no",
     .help = "Note each second in the log, for `redis-check-aof --truncate-to-timestamp`."},

    {"replicaof", OPTION_WORDS, AT(replication.primary), "",
     "Host and port of the primary to follow. `REPLICAOF` changes it.", .alias = "slaveof",
     .fixed = true, .check = primary_check},
    {"masterauth", OPTION_TEXT, AT(replication.password), "", "Password to give the primary.",
     .alias = "primaryauth", .secret = true},
    {"masteruser", OPTION_TEXT, AT(replication.user), "", "User that goes with it.",
     .alias = "primaryuser", .secret = true},
    {"replica-read-only", OPTION_SWITCH, AT(replication.read_only), "yes",
     "On a replica, refuse the writes of clients.", .alias = "slave-read-only"},
    {"replica-serve-stale-data", OPTION_SWITCH, AT(replication.serve_stale), "yes",
     "Answer reads while the link to the primary is down.", .alias = "slave-serve-stale-data"},
    {"replica-priority", OPTION_NUMBER, AT(replication.priority), "100",
     "Sentinel promotes the replica with the lowest, and never one with 0.", .max = INT_MAX,
     .alias = "slave-priority"},
    {"replica-announced", OPTION_SWITCH, AT(replication.announced), "yes",
     .help = "Let Sentinel tell its clients of this replica."},
    {"replica-announce-ip", OPTION_TEXT, AT(replication.announced_host), "",
     "Address that the primary shows for this replica, or empty for that of the link.",
     .alias = "slave-announce-ip"},
    {"replica-announce-port", OPTION_NUMBER, AT(replication.announced_port), "0",
     "The same for its port, or 0 for `port`.", .max = 65535, .alias = "slave-announce-port"},
    {"repl-timeout", OPTION_NUMBER, AT(replication.timeout), "60",
     "Seconds of silence after which either end closes a link.", .min = 1, .max = INT_MAX},
    {"repl-ping-replica-period", OPTION_NUMBER, AT(replication.ping_period), "10",
     "Seconds between a primary's pings.", .min = 1, .max = INT_MAX,
     .alias = "repl-ping-slave-period"},
    {"repl-backlog-size", OPTION_SIZE, AT(replication.backlog_size), "1mb",
     "Bytes of the stream kept for replicas that come back.", .min = 1, .max = INT64_MAX},
    {"repl-backlog-ttl", OPTION_NUMBER, AT(replication.backlog_ttl), "3600",
     "Seconds for which a primary without replicas keeps them, or 0 for ever.", .max = INT_MAX},
    {"min-replicas-to-write", OPTION_NUMBER, AT(replication.min_replicas), "0",
     "Refuse writes with fewer replicas than this in touch.", .max = INT_MAX,
     .alias = "min-slaves-to-write"},
    {"min-replicas-max-lag", OPTION_NUMBER, AT(replication.max_lag), "10",
     "Seconds since its last acknowledgement for which a replica is in touch.", .max = INT_MAX,
     .alias = "min-slaves-max-lag"},
    {"shutdown-timeout", OPTION_NUMBER, AT(replication.shutdown_timeout), "10",
     "Seconds for which a shutdown waits for replicas to catch up.", .max = INT_MAX},

    {"hash-max-listpack-entries", OPTION_NUMBER, AT(packing.hash_max_listpack_entries), "512",
     "Most fields of a packed hash.", .max = INT64_MAX, .alias = "hash-max-ziplist-entries"},
    {"hash-max-listpack-value", OPTION_SIZE, AT(packing.hash_max_listpack_value), "64",
     "Longest field or value of a packed hash.", .max = INT64_MAX,
     .alias = "hash-max-ziplist-value"},
    {"list-max-listpack-size", OPTION_NUMBER, AT(packing.list_max_listpack_size), "-2",
     "Most elements of a packed list, or from -1 to -5 for 4 to 64 KB.", .min = INT_MIN,
     .max = INT_MAX, .alias = "list-max-ziplist-size"},
    {"set-max-intset-entries", OPTION_NUMBER, AT(packing.set_max_intset_entries), "512",
     "Most members of a packed set of integers.", .max = INT64_MAX},
    {"set-max-listpack-entries", OPTION_NUMBER, AT(packing.set_max_listpack_entries), "128",
     "Most members of any other packed set.", .max = INT64_MAX},
    {"set-max-listpack-value", OPTION_SIZE, AT(packing.set_max_listpack_value), "64",
     "Longest member of a packed set.", .max = INT64_MAX},
    {"zset-max-listpack-entries", OPTION_NUMBER, AT(packing.zset_max_listpack_entries), "128",
     "Most members of a packed sorted set.", .max = INT64_MAX, .alias = "zset-max-ziplist-entries"},
    {"zset-max-listpack-value", OPTION_SIZE, AT(packing.zset_max_listpack_value), "64",
     "Longest member of a packed sorted set.", .max = INT64_MAX, .alias = "zset-max-ziplist-value"},

    {"maxmemory", OPTION_SIZE, AT(maxmemory), "0", "Most bytes of data, or 0 for no limit.",
     .max = INT64_MAX},
    {"maxmemory-policy", OPTION_CHOICE, AT(maxmemory_policy), "noeviction",
     "Which keys are evicted at that limit.",
     .choices = (const char *const[]){FOR_EACH_POLICY(POLICY_NAME) NULL}},
    {"maxmemory-samples", OPTION_NUMBER, AT(maxmemory_samples), "5",
     "Keys looked at for each eviction.", .min = 1, .max = SAMPLE_LIMIT},
    {"maxmemory-eviction-tenacity", OPTION_NUMBER, AT(maxmemory_eviction_tenacity), "10",
     "How long eviction may hold a command up: 0.5 ms at 10, for ever at 100.", .max = 100},
    {"maxmemory-clients", OPTION_CUSTOM, AT(maxmemory_clients), "auto",
     "Most bytes of all clients' buffers, a percentage of `maxmemory`, or 0 for no limit. With "
     "`maxmemory` set, `auto` is the larger of 10% and 64 MB.",
     .parse = share_parse, .show = share_show},
    {"lfu-log-factor", OPTION_NUMBER, AT(lfu_log_factor), "10",
     "The higher, the more uses a step of the LFU counter takes.", .max = INT_MAX},
    {"lfu-decay-time", OPTION_NUMBER, AT(lfu_decay_time), "1",
     "Idle minutes that take one off the LFU counter, or 0 for no decay.", .max = INT_MAX},
    {"active-expire-effort", OPTION_NUMBER, AT(active_expire_effort), "1",
     "Each step above 1 gives expiry 2% more of the CPU.", .min = 1, .max = 10},
    {"lazyfree-lazy-expire", OPTION_SWITCH, AT(lazyfree.expire), "no",
     .help = "Free large values that expire in the background."},
    {"lazyfree-lazy-eviction", OPTION_SWITCH, AT(lazyfree.eviction), "no",
     .help = "The same for those that are evicted."},
    {"lazyfree-lazy-server-del", OPTION_SWITCH, AT(lazyfree.server_del), "no",
     .help = "The same for those that a command replaces."},
    {"lazyfree-lazy-user-del", OPTION_SWITCH, AT(lazyfree.user_del), "no",
     .help = "Make `DEL` work as `UNLINK`."},
    {"lazyfree-lazy-user-flush", OPTION_SWITCH, AT(lazyfree.user_flush), "no",
     .help = "Make `ASYNC` the default of `FLUSHDB` and `FLUSHALL`."},

    {"activedefrag", OPTION_SWITCH, AT(defrag.enabled), "yes",
     .help = "Start a pass when the waste passes both thresholds."},
    {"active-defrag-ignore-bytes", OPTION_SIZE, AT(defrag.ignore_bytes), "100mb",
     "Less reclaimable waste starts no pass.", .min = 1, .max = INT64_MAX},
    {"active-defrag-threshold-lower", OPTION_NUMBER, AT(defrag.threshold_lower), "10",
     "Waste, as a percentage of used memory, at which a pass starts.", .max = 1000},
    {"active-defrag-threshold-upper", OPTION_NUMBER, AT(defrag.threshold_upper), "100",
     "Waste at which effort is highest.", .max = 1000},
    {"active-defrag-cycle-min", OPTION_NUMBER, AT(defrag.effort_min), "1",
     "CPU percentage at the lower threshold.", .min = 1, .max = 99},
    {"active-defrag-cycle-max", OPTION_NUMBER, AT(defrag.effort_max), "75",
     "CPU percentage at the upper threshold. Effort never exceeds 75.", .min = 1, .max = 99},
    {"active-defrag-cycle-us", OPTION_NUMBER, AT(defrag.slice_us), "250",
     "Longest slice, in microseconds.", .max = 100000},
    {"active-defrag-rss-slack", OPTION_NUMBER, AT(active_defrag_rss_slack), "5",
     "Percentage by which RSS may exceed `maxmemory` before it is brought down whatever the "
     "thresholds, or 0 for off.",
     .max = 1000},
    {"active-defrag-move-all", OPTION_SWITCH, AT(defrag.move_all), "no",
     .help = "For tests: run pass after pass, each moving every object."},
    {0},
};

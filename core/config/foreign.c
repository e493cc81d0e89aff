#include "core/config/foreign.h"

static const char *const harmless[] = {
    "acllog-max-len",
    "active-defrag-max-scan-fields",
    "activerehashing",
    "always-show-logo",
    "aof-rewrite-incremental-fsync",
    "busy-reply-threshold",
    "crash-log-enabled",
    "crash-memcheck-enabled",
    "dynamic-hz",
    "enable-module-command",
    "hll-sparse-max-bytes",
    "ignore-warnings",
    "io-threads",
    "io-threads-do-reads",
    "jemalloc-bg-thread",
    "latency-tracking",
    "list-compress-depth",
    "locale-collate",
    "lua-time-limit",
    "oom-score-adj",
    "oom-score-adj-values",
    "proc-title-template",
    "rdb-del-sync-files",
    "rdb-save-incremental-fsync",
    "repl-disable-tcp-nodelay",
    "repl-diskless-load",
    "repl-diskless-sync",
    "repl-diskless-sync-delay",
    "repl-diskless-sync-max-replicas",
    "replica-lazy-flush",
    "set-proc-title",
    "slave-lazy-flush",
    "stream-node-max-bytes",
    "stream-node-max-entries",
    "syslog-enabled",
};

static const struct {
    const char *name;
    const char *off; /* the value that asks for nothing, if there is one */
    const char *objection;
} weighty[] = {
    {"aclfile", "", "snug has no ACLs: use requirepass"},
    {"user", NULL, "snug has no ACLs: use requirepass"},
    {"rename-command", NULL, "snug cannot rename or hide commands"},
    {"tls-port", "0", "snug does not serve TLS"},
    {"cluster-enabled", "no", "snug has no cluster mode"},
    {"loadmodule", NULL, "snug has no modules"},
    {"replica-ignore-maxmemory", "yes", "a replica never evicts"},
    {"slave-ignore-maxmemory", "yes", "a replica never evicts"},
    {"supervised", "no", "snug does not notify a supervisor"},
};

const char *foreign_objection(struct bytes name, struct bytes value)
{
    for (size_t i = 0; i < LENGTH_OF(harmless); i++)
        if (bytes_is(name, harmless[i]))
            return NULL;
    for (size_t i = 0; i < LENGTH_OF(weighty); i++)
        if (bytes_is(name, weighty[i].name))
            return weighty[i].off && bytes_is(value, weighty[i].off) ? NULL : weighty[i].objection;
    return "unknown option";
}

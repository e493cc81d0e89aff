#include "core/config/foreign.h"

#include <fnmatch.h>
#include <stdio.h>

/* Patterns. */
static const char *const harmless[] = {
    "*cpulist",
    "acl-pubsub-default",
    "acllog-max-len",
    "active-defrag-max-scan-fields",
    "activerehashing",
    "always-show-logo",
    "aof-load-corrupt-tail-max-size",
    "aof-rewrite-incremental-fsync",
    "array-*",
    "availability-zone",
    "bind-source-addr",
    "cluster-*",
    "commandlog-*",
    "crash-*",
    "dual-channel-replication-enabled",
    "dynamic-hz",
    "enable-module-command",
    "extended-redis-compatibility",
    "hide-user-data-from-log",
    "hll-sparse-max-bytes",
    "ignore-warnings",
    "io-threads*",
    "jemalloc-bg-thread",
    "key-memory-histograms",
    "latency-tracking*",
    "list-compress-depth",
    "locale-collate",
    "log-format",
    "log-timestamp-format",
    "lookahead",
    "max-new-*connections-per-cycle",
    "oom-score-adj*",
    "prefetch-batch-max-size",
    "proc-title-template",
    "propagation-error-behavior",
    "rdb-del-sync-files",
    "rdb-save-incremental-fsync",
    "rdb-version-check",
    "rdma-*",
    "repl-disable-tcp-nodelay",
    "repl-diskless-load",
    "repl-diskless-sync",
    "repl-diskless-sync-delay",
    "repl-diskless-sync-max-replicas",
    "replica-full-sync-buffer-limit",
    "replica-ignore-disk-write-errors",
    "replica-lazy-flush",
    "sanitize-dump-payload",
    "set-proc-title",
    "slave-lazy-flush",
    "slowlog-entry-max-*",
    "stream-*",
    "syslog-*",
    "tls-*",
    "tracking-table-max-keys",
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
    {"tls-replication", "no", "snug does not replicate over TLS"},
    {"rdma-port", "0", "snug does not serve RDMA"},
    {"shutdown-on-sigint", "default", "a signal always acts as a plain SHUTDOWN"},
    {"shutdown-on-sigterm", "default", "a signal always acts as a plain SHUTDOWN"},
    {"cluster-enabled", "no", "snug has no cluster mode"},
    {"loadmodule", NULL, "snug has no modules"},
    {"replica-ignore-maxmemory", "yes", "a replica never evicts"},
    {"slave-ignore-maxmemory", "yes", "a replica never evicts"},
};

const char *foreign_objection(struct bytes name, struct bytes value)
{
    char text[256];

    snprintf(text, sizeof text, "%.*s", BYTES_SHOWN(name));
    for (size_t i = 0; i < LENGTH_OF(weighty); i++)
        if (bytes_is(name, weighty[i].name))
            return weighty[i].off && bytes_is(value, weighty[i].off) ? NULL : weighty[i].objection;
    for (size_t i = 0; i < LENGTH_OF(harmless); i++)
        if (fnmatch(harmless[i], text, FNM_CASEFOLD) == 0)
            return NULL;
    return "unknown option";
}

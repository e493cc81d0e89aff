/* Whether a server can move to snug by way of REPLICAOF. */
#include <string.h>

#include "doctor/rules/rules.h"
#include "doctor/rules/sizing.h"

static bool snug_has(const char *type)
{
    static const char *const types[] = {"string", "hash", "list", "set", "zset"};

    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(type, types[i]) == 0)
            return true;
    return false;
}

static void foreign_types(struct check *check)
{
    const struct survey *survey = &check->now->survey;

    if (check->f[F_KEYS] == 0 || !need_source(check, SOURCE_KEYS))
        return;
    for (const struct type_total *type = survey->types; type < survey->types + survey->type_count;
         type++) {
        if (snug_has(type->name))
            continue;
        if (!check->finding)
            found(check, SEVERITY_CRITICAL, 0, "It holds types that snug lacks");
        check->finding->bytes += round(type->bytes);
        evidence(check, "%s: about %s keys, such as %s.%s", type->name, as_count(type->keys).text,
                 type->example,
                 strcmp(type->name, "hyperloglog") == 0
                     ? " They load as strings, but cannot be counted or added to."
                     : " The sync would stop at the first.");
    }
    need_lengths(check); /* a HyperLogLog is known by its first bytes */
    if (check->finding) {
        advise(check, "Delete those keys, or keep them on another server.");
    } else if (!survey->exact) {
        found(check, SEVERITY_INFO, 0, "The sample met only types that snug has");
        evidence(check, "It saw %s of %s keys.", as_count(survey->sampled).text,
                 as_count(check->f[F_KEYS]).text);
        advise(check, "--all looks at every key. A sync names any key that it cannot load.");
    }
}

static void foreign_commands(struct check *check)
{
    const char *writes = check->now->words[W_FOREIGN_WRITES];
    const char *others = check->now->words[W_FOREIGN_OTHERS];

    if (!need(check, F_COMMANDS_IN_USE) || (!*writes && !*others))
        return;
    found(check, *writes ? SEVERITY_CRITICAL : SEVERITY_WARNING, 0,
          "Its clients use commands that snug lacks");
    if (*writes)
        evidence(check, "These write, and so would break the link: %s.", writes);
    if (*others)
        evidence(check, "These would fail once clients move: %s.", others);
    advise(check, "Change those clients. To see whether they still run: CONFIG RESETSTAT, and "
                  "look again later.");
}

static void function_libraries(struct check *check)
{
    if (!(check->f[F_FUNCTION_LIBRARIES] > 0))
        return;
    found(check, SEVERITY_CRITICAL, 0, "It holds function libraries, which snug cannot load");
    evidence(check, "FUNCTION LIST shows the %s.", as_count(check->f[F_FUNCTION_LIBRARIES]).text);
    advise(check, "Turn the functions into EVAL scripts, and delete the libraries.");
}

static void needs_tls(struct check *check)
{
    const double *f = check->f;

    if (!(f[F_OVER_TLS] == 1 || f[F_TLS_PORT] > 0))
        return;
    found(check, f[F_PLAIN_PORT] > 0 ? SEVERITY_WARNING : SEVERITY_CRITICAL, 0,
          "It serves TLS, which snug does not");
    evidence(check, f[F_PLAIN_PORT] > 0 ? "snug can sync from its plain port, but clients need TLS."
                                        : "It is not known to have a plain port to sync from.");
    advise(check, "Put a TLS proxy such as stunnel on both sides of snug.");
}

static void needs_cluster(struct check *check)
{
    if (check->f[F_CLUSTER] != 1)
        return;
    found(check, SEVERITY_CRITICAL, 0, "It is a cluster node, and snug has no cluster mode");
    evidence(check, "snug can copy this node's keys, but cannot take its place.");
    advise(check, "Shard behind a proxy such as nutcracker, and move the clients to that.");
}

static void needs_users(struct check *check)
{
    if (!(check->f[F_ACL_USERS] > 1))
        return;
    found(check, SEVERITY_WARNING, 0, "It has ACL users, and snug has only one password");
    evidence(check, "ACL USERS lists %s.", as_count(check->f[F_ACL_USERS]).text);
    advise(check, "Clients would log in with requirepass, and could do everything.");
}

static void sync_blocked(struct check *check)
{
    if (!need(check, F_SYNC_ALLOWED) || check->f[F_SYNC_ALLOWED] == 1)
        return;
    found(check, SEVERITY_CRITICAL, 0, "It does not let this user sync from it");
    evidence(check, "%s", check->now->words[W_SYNC_REFUSAL]);
    advise(check,
           "Use a user with +psync +replconf +ping, or start snug from a backup's RDB file.");
}

static void fork_headroom(struct check *check)
{
    double copies = fmax(sizing_copied_bytes(check), 0.25 * check->f[F_USED]);
    double spare = check->f[F_LIMIT] - check->rss;

    if (!need(check, F_LIMIT)) {
        sizing_advise(check);
        return;
    }
    if (!(copies > spare))
        return;
    found(check, SEVERITY_WARNING, copies - spare, "The fork for a sync may not fit in its limit");
    evidence(check, "It has %s to spare, and writes during the sync may copy %s.",
             as_size(spare).text, as_size(copies).text);
    advise(check, "Sync when there are few writes, from a replica, or after raising the limit.");
}

const struct rule migration_rules[] = {
    {"foreign-types", foreign_types, "Streams, HyperLogLogs or modules' types are stored.",
     "The sample meets one."},
    {"foreign-commands", foreign_commands, "Commands that snug lacks are in use.",
     "`INFO commandstats` counts a call, of other than an administrator's command."},
    {"function-libraries", function_libraries, "Functions are loaded.", "There is a library."},
    {"needs-tls", needs_tls, "Clients use TLS.", "The link or a port has TLS."},
    {"needs-cluster", needs_cluster, "It is part of a cluster.", "Cluster mode is on."},
    {"needs-users", needs_users, "Clients log in as ACL users.", "There is a second user."},
    {"sync-blocked", sync_blocked, "`PSYNC` is renamed, or denied to this user.",
     "`COMMAND INFO` or `ACL DRYRUN` says so."},
    {"fork-headroom", fork_headroom, "A sync forks the server.",
     "A quarter of used memory, or what a save has copied, exceeds what is spare."},
    {0},
};

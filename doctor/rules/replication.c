/* What replicas and forked children cost. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/rules/rules.h"
#include "doctor/rules/sizing.h"

/* The outage that a backlog should bridge at least. */
#define OUTAGE MINUTE

/* Bytes of the stream in each second: now, or on average if it is quiet now. */
static double write_rate(const struct check *check)
{
    return fmax(rate(check, F_OFFSET), check->f[F_OFFSET] / fmax(1, check->f[F_UPTIME]));
}

/* The snapshot is made, sent and loaded. Where none has been timed, that goes at 50 MB a second. */
static double sync_seconds(const struct check *check)
{
    const double *f = check->f;

    return fmax(fmax(f[F_SAVE_SECONDS], f[F_SAVING_SECONDS]), fmax(1, f[F_USED] / (50 * MB)));
}

/* The hard limit on a replica's buffer; infinite if there is none. */
static double replica_limit(const struct check *check)
{
    const char *limits = check->now->words[W_OUTPUT_LIMITS];
    const char *class = strstr(limits, "slave ") ?: strstr(limits, "replica ");
    double limit = class ? strtod(strchr(class, ' '), NULL) : NAN;

    return limit == 0 ? INFINITY : limit;
}

/* Counters run for the server's life, and a few full syncs in a year are normal. */
static bool syncs_repeat(const struct check *check)
{
    const double *f = check->f;
    double repeats = f[F_FULL_SYNCS] - fmax(1, f[F_REPLICAS]);

    return repeats > 0 && (rate(check, F_FULL_SYNCS) > 0 || !(repeats / f[F_UPTIME] < 1 / HOUR) ||
                           (f[F_REPLICAS] > 0 && repeats >= 5 * f[F_REPLICAS]));
}

/* Syncs keep starting, and no replica comes of them. A sync that follows a dropped link looks the
 * same for a while, but then no buffer has overflowed. */
static bool syncs_fail(const struct check *check)
{
    const double *f = check->f;
    double online = f[F_REPLICAS_ONLINE];
    bool waiting = online < f[F_REPLICAS] || online == 0;

    if (!waiting || !syncs_repeat(check))
        return false;
    if (known(f[F_OUTPUT_DROPS]))
        return f[F_OUTPUT_DROPS] > 0;
    if (known(replica_limit(check)))
        return 2 * write_rate(check) * sync_seconds(check) > replica_limit(check);
    /* Between two tries no replica is there. Backups are full syncs too, but start no stream. */
    return f[F_FULL_SYNCS] >= 3 &&
           (f[F_REPLICAS] > 0 || (f[F_OFFSET] > 0 && f[F_FULL_SYNCS] > 2 * f[F_FAILED_RESUMES] &&
                                  f[F_FULL_SYNCS] / f[F_UPTIME] > 1 / (10 * MINUTE)));
}

static void replica_buffers(struct check *check)
{
    const double *f = check->f;
    double needed = write_rate(check) * sync_seconds(check);
    double limit = replica_limit(check);
    double bytes = f[F_REPLICA_BYTES];

    if (!need(check, F_FULL_SYNCS) && !known(bytes))
        return;
    if (syncs_fail(check))
        found(check, SEVERITY_CRITICAL, fmax(needed, bytes),
              "Full syncs start again and again: the replica's buffer overflows before one ends");
    else if (matters(check, bytes, 16 * MB, 0.15) || (bytes > limit / 2 && bytes > MB))
        found(check, SEVERITY_WARNING, bytes, "%s of writes wait for a replica to take them",
              as_size(bytes).text);
    else if (f[F_OUTPUT_DROPS] > 0 && syncs_repeat(check) &&
             (needed > limit || f[F_FULL_SYNCS] > f[F_REPLICAS] + f[F_FAILED_RESUMES]))
        found(check, SEVERITY_WARNING, needed,
              "Full syncs have had to start again, after buffers overflowed");
    else if (f[F_REPLICAS] > 0 && needed > limit)
        found(check, SEVERITY_INFO, needed, "A full sync would overflow the replica's buffer");
    else
        return;
    evidence(check, "There have been %s full syncs, and %s of %s replicas are online.",
             as_count(f[F_FULL_SYNCS]).text, as_count(f[F_REPLICAS_ONLINE]).text,
             as_count(f[F_REPLICAS]).text);
    evidence(check, "Writes come at %s a second and a sync takes %s or more, so it needs %s.",
             as_size(write_rate(check)).text, as_duration(sync_seconds(check)).text,
             as_size(needed).text);
    if (isfinite(limit))
        evidence(check, "A replica is dropped at %s.", as_size(limit).text);

    double enough = fmax(256 * MB, 3 * fmax(needed, bytes));
    if (enough <= limit) {
        advise(check, "Find why the replica is slow: its disk, its CPU or the network.");
        return;
    }

    char setting[64];
    snprintf(setting, sizeof setting, "replica %.0fmb 0 0", ceil(enough / MB));
    advise(check, "Sync at a quiet time. Or, if the machine has that much to spare:");
    set_option(check, "client-output-buffer-limit", setting, check->now->words[W_OUTPUT_LIMITS]);
}

static void small_backlog(struct check *check)
{
    const double *f = check->f;
    double holds = f[F_BACKLOG_SIZE] / write_rate(check);
    double outage = fmax(OUTAGE, sync_seconds(check));
    /* A server that has just become a replica fails to resume once, whatever the backlog. */
    bool resynced = f[F_FAILED_RESUMES] > 0 && f[F_FULL_SYNCS] > fmax(1, f[F_REPLICAS]) &&
                    !(f[F_RESUMES] > 4 * f[F_FAILED_RESUMES]);

    if (!need(check, F_FAILED_RESUMES) || !need(check, F_BACKLOG_SIZE) || syncs_fail(check) ||
        !(resynced ? holds < 5 * outage : f[F_REPLICAS] > 0 && holds < 10))
        return;

    double enough = fmax(write_rate(check) * outage, 4 * f[F_BACKLOG_SIZE]);
    found(check, resynced ? SEVERITY_WARNING : SEVERITY_INFO, resynced ? f[F_USED] : 0,
          "The backlog holds %s of writes, so a replica that reconnects needs a full sync",
          as_duration(holds).text);
    evidence(check, "It is %s, and writes come at %s a second.", as_size(f[F_BACKLOG_SIZE]).text,
             as_size(write_rate(check)).text);
    evidence(check, "%s resumes have failed and %s have worked; there have been %s full syncs.",
             as_count(f[F_FAILED_RESUMES]).text, as_count(f[F_RESUMES]).text,
             as_count(f[F_FULL_SYNCS]).text);
    /* A backlog that is larger than the data saves nothing. */
    enough = fmin(enough, fmax(fmax(f[F_USED], 64 * MB), 2 * f[F_BACKLOG_SIZE]));
    advise(check, "This holds %s of them, and takes that much memory:",
           as_duration(enough / write_rate(check)).text);

    char size[32], current[32];
    snprintf(size, sizeof size, "%.0fmb", ceil(enough / MB));
    snprintf(current, sizeof current, "%.0f", f[F_BACKLOG_SIZE]);
    set_option(check, "repl-backlog-size", size, current);
}

static void replication_broken(struct check *check)
{
    const char *why = check->now->words[W_LINK_ERROR];
    bool halted = check->f[F_LINK_HALTED] == 1;

    if (!word_starts(check, W_LINK_STATUS, "down"))
        return;
    found(check, halted ? SEVERITY_CRITICAL : SEVERITY_WARNING, 0,
          "This replica is not following its primary, so its data is going stale");
    evidence(check, "%s", *why ? why : "The link is down, or a sync is under way.");
    advise(check, "%s Do not promote it as it is.",
           halted ? "It has stopped trying: remove the cause, and send the same REPLICAOF again."
                  : "It keeps trying, and its log says more.");
}

static void fork_cow(struct check *check)
{
    const double *f = check->f;
    double copied = sizing_copied_bytes(check);
    bool fatal = check->rss + copied > f[F_LIMIT];

    if ((!known(copied) && !need(check, F_SAVE_COW)) ||
        !matters(check, copied, 8 * MB, fatal ? 0.05 : 0.15))
        return;
    found(check, fatal ? SEVERITY_CRITICAL : SEVERITY_WARNING, copied,
          "A save takes %s more, for the pages that are written while it runs",
          as_size(copied).text);
    evidence(check, "That is %s of RSS, and %s with it.", as_percent(copied / check->rss).text,
             as_size(check->rss + copied).text);
    if (f[F_FORK_US] > 0)
        evidence(check, "The last fork stalled clients for %s.",
                 as_duration(f[F_FORK_US] / 1e6).text);
    if (f[F_TRACED_COW] > 0)
        evidence(check, "The trace saw %s copied.", as_size(f[F_TRACED_COW]).text);
    advise(check, "Keep that much free, save when there are few writes, or save on a replica.");
    sizing_advise(check);
}

const struct rule replication_rules[] = {
    {"replica-buffers", replica_buffers, "Writes pile up for a replica, or keep it from syncing.",
     "Full syncs repeat after overflows; or the buffers hold 15% of RSS and 16 MB, or half their "
     "limit."},
    {"small-backlog", small_backlog, "Each reconnection is a full sync.",
     "A fifth of the resumes have failed, and the backlog holds under five minutes of writes."},
    {"replication-broken", replication_broken, "A replica's link is down.",
     "Always; critical if snug has halted on something that it cannot apply."},
    {"fork-cow", fork_cow, "Writes during a save make the kernel copy pages.",
     "A child has cost 15% of RSS and 8 MB."},
    {0},
};

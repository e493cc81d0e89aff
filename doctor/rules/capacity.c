/* The server's size against its limit, now and over time. */
#include <string.h>

#include "doctor/rules/rules.h"
#include "doctor/rules/sizing.h"

static void prescribe_maxmemory(struct check *check)
{
    double better = sizing_advise(check);

    if (!known(better)) {
        advise(check, "Give the limit with --memory-limit SIZE to have maxmemory computed.");
        return;
    }
    if (check->f[F_MAXMEMORY] > 0 && better >= check->f[F_MAXMEMORY]) {
        advise(check, "maxmemory itself fits: look at what else holds memory.");
        return;
    }
    if (better < check->f[F_USED])
        advise(check,
               "Raise the limit, or lower maxmemory. That is %s below what is in use, so "
               "the server will %s.",
               as_size(check->f[F_USED] - better).text,
               word_starts(check, W_POLICY, "allkeys") ? "evict as much"
                                                       : "evict or refuse writes");
    set_number(check, F_MAXMEMORY, better);
}

static void warn_of_limit(struct check *check, enum severity severity, double bytes,
                          const char *summary)
{
    const double *f = check->f;
    double rising = trend(check, F_RSS);

    found(check, severity, bytes, "%s", summary);
    evidence(check, "RSS is %s, used memory %s, maxmemory %s and the limit %s.",
             as_size(check->rss).text, as_size(f[F_USED]).text,
             f[F_MAXMEMORY] == 0 ? "unset" : as_size(f[F_MAXMEMORY]).text,
             known(f[F_LIMIT]) ? as_size(f[F_LIMIT]).text : "unknown");
    if (rising * span(check) > MB && f[F_LIMIT] > check->rss)
        evidence(check, "RSS rises by %s a second, and would reach the limit in %s.",
                 as_size(rising).text, as_duration((f[F_LIMIT] - check->rss) / rising).text);
    if (!known(f[F_LIMIT]) && f[F_HOST_MEMORY] > 0)
        evidence(check, "The limit is at most the host's %s.", as_size(f[F_HOST_MEMORY]).text);
    if (f[F_MAXMEMORY] > 0)
        evidence(check, "Eviction bounds used memory, but the kernel kills on what is resident.");
    prescribe_maxmemory(check);
}

/* What the limit is compared with. Page cache is left out, since the kernel takes it back first. */
static double resident_bytes(const struct check *check)
{
    const double *f = check->f;
    double own = check->rss + known_or(f[F_CHILD_BYTES], 0);

    if (!snapshot_limit_is(check->now, LIMIT_CGROUP))
        return own;
    return fmax(own - known_or(f[F_CODE], 0), f[F_GROUP_USAGE] - f[F_GROUP_CACHE]);
}

/* The host's memory is no basis for advice, since a container may have far less. But it cannot have
 * more, so what does not fit the host is trouble for certain. */
static double highest_limit(const struct check *check)
{
    const double *f = check->f;

    return known_or(f[F_LIMIT], f[F_HOST_MEMORY] >= check->rss ? f[F_HOST_MEMORY] : NAN);
}

static void no_headroom(struct check *check)
{
    const double *f = check->f;
    struct allowances share = sizing_allowances(check);
    double limit = highest_limit(check), maxmemory = f[F_MAXMEMORY];
    double resident = resident_bytes(check);
    double when_full = maxmemory * (1 + share.waste + share.system);
    double excess = check->rss - held(check, ACCOUNT_CLIENTS) - held(check, ACCOUNT_REPLICATION) -
                    held(check, ACCOUNT_SCRIPTS) - maxmemory;
    bool creeping = resident > 0.7 * limit && trend(check, F_RSS) * span(check) > limit / 200 &&
                    resident + trend(check, F_RSS) * HOUR > limit;

    if (resident > NEAR_LIMIT * limit || creeping)
        warn_of_limit(check, resident > 0.95 * limit ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                      resident, "The server is close to the limit at which it is killed");
    else if (when_full > limit)
        warn_of_limit(check, SEVERITY_WARNING, when_full - limit,
                      "A full cache would not fit its limit: maxmemory leaves no headroom");
    else if (!(resident < 0.7 * own_limit(check)) && fullness(check) > 0.9 &&
             excess > 0.4 * maxmemory + 16 * MB)
        warn_of_limit(check, SEVERITY_WARNING, excess,
                      "RSS is far above maxmemory, which does not bound it");
    else if (maxmemory == 0 && resident > 0.7 * limit)
        warn_of_limit(check, SEVERITY_WARNING, resident,
                      "Nothing stops the server from growing into its limit");
    else if (maxmemory == 0)
        warn_of_limit(check, SEVERITY_INFO, 0, "maxmemory is not set, so nothing bounds the data");
    if (need(check, F_MAXMEMORY) && !need(check, F_LIMIT) && !check->diagnosis->sizing.text[0])
        sizing_advise(check);
}

static double data_bytes(const struct snapshot *snapshot)
{
    const double *f = snapshot->figures;
    static const enum figure others[] = {F_CLIENT_BYTES, F_REPLICA_BYTES, F_BACKLOG_BYTES,
                                         F_AOF_BYTES, F_SCRIPT_BYTES};
    double bytes = f[F_USED];

    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        bytes -= known_or(f[others[i]], 0);
    return bytes - (ledger_counts_lua(snapshot) ? known_or(f[F_LUA], 0) : 0);
}

static bool has_two_surveys(const struct check *check)
{
    const struct survey *earlier = &check->before->survey;

    return earlier->sampled > 0 && earlier->bytes != check->now->survey.bytes;
}

/* What it has gained since the earlier sample of keys; without one, its bytes that never expire. */
static double pattern_growth(const struct check *check, const struct pattern *pattern)
{
    const struct survey *earlier = &check->before->survey;

    if (!has_two_surveys(check))
        return pattern->bytes - pattern->expiring_bytes;
    for (size_t i = 0; i < earlier->pattern_count; i++)
        if (strcmp(earlier->patterns[i].name, pattern->name) == 0)
            return pattern->bytes - earlier->patterns[i].bytes;
    return pattern->bytes;
}

static void show_growing_patterns(struct check *check)
{
    const struct pattern *pattern = NULL;

    for (int shown = 0; shown < 3 && (pattern = next_pattern(check, pattern_growth, pattern));
         shown++) {
        double lasting = pattern->bytes - pattern->expiring_bytes;
        double gain = pattern_growth(check, pattern);

        if (gain < check->now->survey.bytes / 50)
            return;
        if (!has_two_surveys(check))
            evidence(check, "%s holds about %s, %s of it without a TTL.", pattern->name,
                     as_size(pattern->bytes).text, as_percent(lasting / pattern->bytes).text);
        else
            evidence(check, "%s has grown by about %s to %s, %s of it without a TTL.",
                     pattern->name, as_size(gain).text, as_size(pattern->bytes).text,
                     as_percent(lasting / pattern->bytes).text);
    }
}

/* Keys come and go at random, so after n commands their count has wandered by about the root of n.
 * Only a gain well beyond that is growth. */
static bool is_piling_up(const struct check *check, double gain)
{
    const double *f = check->f;
    double keys = trend(check, F_KEYS) * span(check);
    double lasting = keys - trend(check, F_EXPIRES) * span(check);
    double noise = 10 + 4 * sqrt(known_or(rate(check, F_COMMANDS) * span(check), 0));

    if (keys > noise)
        return lasting > keys / 2 && gain > 32 * KB;
    /* The values grow, or there is no count of keys. */
    return gain > fmax(MB, f[F_USED] / 50) && !(f[F_EXPIRES] > f[F_KEYS] / 2) &&
           !(trend(check, F_USED) <= 0) && known(f[F_CLIENT_BYTES]);
}

static void growth(struct check *check)
{
    const double *f = check->f;
    bool evicts = f[F_MAXMEMORY] > 0 && word_starts(check, W_POLICY, "allkeys");

    if (evicts || !need(check, F_USED) || !need_source(check, SOURCE_EARLIER))
        return;

    double gain = data_bytes(check->now) - data_bytes(check->before);
    double pace = gain / span(check);
    double room =
        fmin(f[F_MAXMEMORY] > 0 ? f[F_MAXMEMORY] - f[F_USED] : NAN, f[F_LIMIT] - check->rss);
    double left = fmax(0, known_or(room, f[F_USED])) / pace;

    if (!is_piling_up(check, gain) || left > 90 * DAY)
        return;
    found(check, left < 14 * DAY || f[F_USED] / pace < DAY ? SEVERITY_WARNING : SEVERITY_INFO, gain,
          "The data grows by %s an hour, and will %s in %s", as_size(pace * HOUR).text,
          known(room) ? "reach its limit" : "double", as_duration(left).text);
    evidence(check, "It gained %s in %s.", as_size(gain).text, as_duration(span(check)).text);
    if (f[F_KEYS] > 0)
        evidence(check, "It gains %s keys a second, and %s of all keys have no TTL.",
                 as_count(trend(check, F_KEYS)).text,
                 as_percent(1 - f[F_EXPIRES] / f[F_KEYS]).text);
    show_growing_patterns(check);
    advise(check, "Unless this is a load that will end, give those keys a TTL, or set maxmemory "
                  "with an allkeys policy if they may be evicted.");
    sizing_advise(check);
}

static void recent_restart(struct check *check)
{
    const double *f = check->f;
    /* In a group that it shares, and that has no limit, the kills may be anyone's. */
    bool own_group = !snapshot_limit_is(check->now, LIMIT_HOST) ||
                     check->rss > (f[F_GROUP_USAGE] - f[F_GROUP_CACHE]) / 2;

    if (!need(check, F_UPTIME))
        return;
    if (f[F_OOM_KILLS] > 0 && own_group && f[F_UPTIME] < DAY) {
        found(check, f[F_UPTIME] < HOUR ? SEVERITY_CRITICAL : SEVERITY_WARNING,
              known_or(own_limit(check), 0),
              "It started %s ago, in a cgroup that has run out of memory",
              as_duration(f[F_UPTIME]).text);
        evidence(check, "The cgroup counts %s OOM kills. The figures from before are gone.",
                 as_count(f[F_OOM_KILLS]).text);
        advise(check, "Record the next climb: snug top --record FILE");
        prescribe_maxmemory(check);
    } else if (f[F_LOADING] == 1) {
        found(check, SEVERITY_INFO, 0,
              "It was still loading its data, which is too early for an all-clear");
        evidence(check, "These figures are of a part of the data.");
        advise(check, "Look again once INFO shows loading:0.");
    } else if (f[F_UPTIME] < 15 * MINUTE) {
        found(check, SEVERITY_INFO, 0, "It started %s ago, which is too early for an all-clear",
              as_duration(fmax(1, f[F_UPTIME])).text);
        evidence(check, "A restart packs the heap and resets the counters.");
        advise(check, "Look again after a full cycle of its traffic.");
    }
}

static void oversized_instance(struct check *check)
{
    const double *f = check->f;
    double fork_seconds = f[F_FORK_US] / 1e6;

    if (!(f[F_USED] > 10 * GB))
        return;
    found(check, f[F_USED] > 15 * GB || fork_seconds > 0.1 ? SEVERITY_WARNING : SEVERITY_INFO,
          f[F_USED] - 10 * GB, "One instance holds %s, so it forks, loads and syncs slowly",
          as_size(f[F_USED]).text);
    if (fork_seconds > 0)
        evidence(check, "Its last fork stalled all clients for %s.",
                 as_duration(fork_seconds).text);
    else
        evidence(check, "A fork would stall all clients for about %s.",
                 as_duration(fmax(check->rss, f[F_USED]) / (10 * GB) * 0.15).text);
    if (f[F_SAVE_SECONDS] > 0)
        evidence(check, "Its last save took %s, as a full sync will.",
                 as_duration(f[F_SAVE_SECONDS]).text);
    advise(check, "Shard it into %.0f instances of at most 10 GB.", ceil(f[F_USED] / (10 * GB)));
}

static void past_peak(struct check *check)
{
    const double *f = check->f;
    bool near_limit = f[F_PEAK] > NEAR_LIMIT * f[F_LIMIT];

    if (!need(check, F_PEAK) || !(f[F_PEAK] > 1.5 * f[F_USED] + 16 * MB))
        return;
    found(check, near_limit ? SEVERITY_WARNING : SEVERITY_INFO, near_limit ? f[F_PEAK] : 0,
          "Used memory has been as high as %s%s", as_size(f[F_PEAK]).text,
          near_limit ? ", close to the limit" : "");
    evidence(check, "It is %s now, with an RSS of %s.", as_size(f[F_USED]).text,
             as_size(check->rss).text);
    if (near_limit)
        prescribe_maxmemory(check);
    else
        advise(check, "Nothing to do: a peak holds no memory by itself.");
}

const struct rule capacity_rules[] = {
    {"no-headroom", no_headroom, "The server will be killed before `maxmemory` protects it.",
     "It is at 85% of its limit, or at 70% and rising or unbounded; or a full cache would not fit. "
     "Or a full cache's RSS is 1.4 times `maxmemory`, and not known to be under 70% of its limit. "
     "An unknown limit is at most the host's memory."},
    {"growth", growth, "Data without a TTL piles up.",
     "Between two samples it grew at a pace that reaches the limit in 14 days, or doubles it in "
     "one."},
    {"recent-restart", recent_restart, "It looks well because it has just started.",
     "It is under a day old, and its cgroup counts an OOM kill."},
    {"oversized-instance", oversized_instance, "One process holds too much to fork and sync well.",
     "It uses 15 GB, or 10 GB and a fork took 100 ms."},
    {"past-peak", past_peak, "It once used much more.", "The peak was 85% of the limit."},
    {0},
};

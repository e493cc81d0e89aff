/* What happens at maxmemory. */
#include <string.h>

#include "doctor/rules/rules.h"

/* Fewer say nothing about a hit rate. */
#define FEWEST_READS 200

static bool has_maxmemory(struct check *check)
{
    return need(check, F_MAXMEMORY) && check->f[F_MAXMEMORY] > 0;
}

static void set_policy(struct check *check, const char *policy)
{
    set_option(check, "maxmemory-policy", policy, check->now->words[W_POLICY]);
}

static void show_refusals(struct check *check)
{
    const double *f = check->f;

    evidence(check, "It is at %s of its maxmemory of %s, under %s.",
             as_percent(fullness(check)).text, as_size(f[F_MAXMEMORY]).text,
             check->now->words[W_POLICY][0] ? check->now->words[W_POLICY] : "an unknown policy");
    if (f[F_OOM_ERRORS] > 0)
        evidence(check, "It has refused %s commands with OOM.", as_count(f[F_OOM_ERRORS]).text);
}

static double lasting_bytes(const struct check *check, const struct pattern *pattern)
{
    (void)check;
    return pattern->bytes - pattern->expiring_bytes;
}

static void nothing_to_evict(struct check *check)
{
    const double *f = check->f;
    const struct survey *survey = &check->now->survey;

    if (!has_maxmemory(check) || !word_starts(check, W_POLICY, "volatile") || fullness(check) < 0.5)
        return;

    bool sampled = need_source(check, SOURCE_KEYS) && survey->bytes > 0;
    double share = sampled ? survey->expiring_bytes / survey->bytes : f[F_EXPIRES] / f[F_KEYS];
    bool refusing = f[F_OOM_ERRORS] > 0 && fullness(check) > 0.95 && !(sampled && share > 0.5);
    if (!refusing && !(fullness(check) * (1 - share) > 0.7))
        return;
    found(check, refusing ? SEVERITY_CRITICAL : SEVERITY_WARNING, f[F_USED] * (1 - share),
          "The policy evicts only keys with a TTL, and there %s",
          refusing ? "are not enough to make room" : "will not be enough");
    show_refusals(check);
    if (sampled)
        evidence(check, "About %s of the bytes can be evicted.", as_percent(share).text);
    if (f[F_KEYS] > 0)
        evidence(check, "%s of the keys have a TTL.", as_percent(f[F_EXPIRES] / f[F_KEYS]).text);

    const struct pattern *worst = next_pattern(check, lasting_bytes, NULL);
    if (worst)
        evidence(check, "%s holds about %s without one.", worst->name,
                 as_size(lasting_bytes(check, worst)).text);
    advise(check, "Give the lasting keys a TTL, or raise maxmemory. Or, if any key may be lost:");
    set_policy(check, word_starts(check, W_POLICY, "volatile-lfu") ? "allkeys-lfu" : "allkeys-lru");
}

static void writes_refused(struct check *check)
{
    const double *f = check->f;
    bool evicts =
        word_starts(check, W_POLICY, "allkeys") || word_starts(check, W_POLICY, "volatile");

    if (!has_maxmemory(check) || evicts || word_starts(check, W_ROLE, "slave"))
        return;

    /* The requests that were refused, and their clients' buffers, may have filled the last part. */
    bool refusing = fullness(check) >= 1 || rate(check, F_OOM_ERRORS) > 0 ||
                    (f[F_OOM_ERRORS] > 0 && fullness(check) > 0.9);
    if (refusing)
        found(check, SEVERITY_CRITICAL, f[F_USED], "The server is full, and refuses writes");
    else if (fullness(check) > 0.9 && check->now->words[W_POLICY][0])
        found(check, SEVERITY_WARNING, f[F_USED],
              "The server is nearly full, and will refuse writes");
    else if (f[F_OOM_ERRORS] > 0)
        found(check, fullness(check) > 0.5 ? SEVERITY_WARNING : SEVERITY_INFO, 0,
              "The server has been full, and has refused writes");
    else
        return;
    show_refusals(check);
    advise(check, "Delete data, or raise maxmemory if there is room. Or, if any key may be lost:");
    set_policy(check, "allkeys-lru");
}

struct traffic {
    double hits, misses, evictions; /* in each second */
};

/* Between the samples if the cache was read then, and otherwise over its life. */
static struct traffic traffic_of(const struct check *check)
{
    const double *f = check->f;
    struct traffic lately = {rate(check, F_HITS), rate(check, F_MISSES), rate(check, F_EVICTED)};
    double life = fmax(1, f[F_UPTIME]);

    if ((lately.hits + lately.misses) * span(check) >= FEWEST_READS)
        return lately;

    /* An inspection is a hit, or a miss if the key was evicted just before. */
    double reads = fmax(0, f[F_HITS] + f[F_MISSES] - known_or(f[F_INSPECTIONS], 0));
    double misses = reads < FEWEST_READS ? 0 : fmin(f[F_MISSES], reads);
    return (struct traffic){(reads - misses) / life, misses / life, f[F_EVICTED] / life};
}

static void eviction_churn(struct check *check)
{
    const double *f = check->f;

    if (!has_maxmemory(check) || !need(check, F_EVICTED) || !need(check, F_KEYS) ||
        !need(check, F_HITS) || !need(check, F_UPTIME))
        return;

    struct traffic traffic = traffic_of(check);
    double missed = traffic.misses / (traffic.hits + traffic.misses);
    double turnover = f[F_KEYS] / traffic.evictions;
    bool churns = (missed > 0.35 && turnover < HOUR) || (missed > 0.5 && turnover < DAY);
    /* When buffers have pushed the keys out, the misses that follow are not the data's fault. */
    if (!(churns && f[F_MISSES] >= FEWEST_READS && fullness(check) > 0.8) ||
        held(check, ACCOUNT_CLIENTS) > f[F_MAXMEMORY] / 2)
        return;
    found(check, SEVERITY_WARNING, f[F_MAXMEMORY],
          "The cache evicts all it holds every %s, and misses %s of reads",
          as_duration(turnover).text, as_percent(missed).text);
    evidence(check, "It evicts %s of its %s keys each second, under %s.",
             as_count(traffic.evictions).text, as_count(f[F_KEYS]).text,
             check->now->words[W_POLICY]);
    advise(check, "The working set is larger than maxmemory: raise that, or shard.");
    if (word_starts(check, W_POLICY, "allkeys-lfu") || word_starts(check, W_POLICY, "volatile-lfu"))
        return;
    advise(check, "If scans or one-off keys push the popular ones out, LFU keeps those:");
    set_policy(check, word_starts(check, W_POLICY, "volatile") ? "volatile-lfu" : "allkeys-lfu");
}

struct doubling {
    double at;    /* keys */
    double bytes; /* of the new table */
};

/* Redis's table has a pointer for each key, and doubles when there are as many keys. Valkey's has
 * had buckets of 64 bytes for seven keys since 8.1. */
static struct doubling next_doubling(const struct check *check, double keys)
{
    const char *version = snapshot_version(check->now);
    bool buckets = check->flavour == FLAVOUR_VALKEY && strverscmp(version, "8.1") >= 0;
    double slots = exp2(ceil(log2(keys / (buckets ? 7 : 1))));

    return (struct doubling){slots * (buckets ? 7 : 1), 2 * slots * (buckets ? 64 : 8)};
}

/* snug's table grows in small pieces, and a cluster's has been one for each slot since Redis 7.4
 * and Valkey 8. */
static bool has_one_table(const struct check *check)
{
    bool split = check->flavour == FLAVOUR_VALKEY || snapshot_is_at_least(check->now, 7, 4);

    return check->flavour != FLAVOUR_SNUG && !(check->f[F_CLUSTER] == 1 && split);
}

static void table_growth(struct check *check)
{
    const double *f = check->f;

    if (!has_one_table(check) || !has_maxmemory(check) || !need(check, F_LARGEST_DB_KEYS))
        return;

    double keys = f[F_LARGEST_DB_KEYS];
    struct doubling next = next_doubling(check, keys);
    double headroom = fmax(0, f[F_MAXMEMORY] * (1 - fullness(check)));
    /* A cache that has been full for a while has as many keys as it will have. */
    bool settled = f[F_EVICTED] > keys / 10 || f[F_OOM_ERRORS] > 0;
    if (f[F_LARGEST_DB_EXPIRES] > next.at / 2 && f[F_LARGEST_DB_EXPIRES] > 0.95 * keys)
        next.bytes *= 2;
    if (settled || !(keys > 0.95 * next.at && next.bytes > headroom) ||
        !matters(check, next.bytes, MB, 0.02))
        return;
    found(check, SEVERITY_WARNING, next.bytes,
          "The key table is about to double, and there is no room for it under maxmemory");
    evidence(check, "At %s keys, %s more than now, it takes %s at once. The headroom is %s.",
             as_count(next.at).text, as_count(next.at - keys).text, as_size(next.bytes).text,
             as_size(headroom).text);
    evidence(check, snapshot_is_at_least(check->now, 6, 2)
                        ? "The server puts that off, with slower lookups, and then evicts for it."
                        : "The server then evicts that much in one go.");

    double enough = ceil((f[F_USED] * next.at / keys + 1.1 * next.bytes) / MB) * MB;
    if (enough * 1.2 > f[F_LIMIT]) {
        advise(check, "The limit has no room for that either: keep fewer keys, or shard.");
        return;
    }
    advise(check, "Keep fewer keys. Or, if the machine has the memory:");
    set_number(check, F_MAXMEMORY, enough);
}

const struct rule eviction_rules[] = {
    {"nothing-to-evict", nothing_to_evict, "A `volatile-*` policy has too few bytes with a TTL.",
     "Data without a TTL is 70% of `maxmemory`, or writes are refused."},
    {"writes-refused", writes_refused, "A full server does not evict.",
     "It is at 90% of `maxmemory`, or has given `OOM` errors and is half full."},
    {"eviction-churn", eviction_churn, "The working set does not fit.",
     "35% of reads miss, and eviction replaces every key within an hour; or half miss, and it "
     "takes under a day."},
    {"table-growth", table_growth, "The key table's doubling will evict keys.",
     "The keys are within 5% of the doubling, and the new table exceeds the headroom."},
    {0},
};

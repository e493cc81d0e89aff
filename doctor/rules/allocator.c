/* Memory that the allocator holds, or that the process holds beside it, and that stores nothing. */
#include "doctor/rules/rules.h"

enum {
    SHOWN = 3
};

/* A smaller share is enough where it comes to gigabytes. */
static bool is_much(const struct check *check, double waste, double floor)
{
    return matters(check, waste, floor, 0.15) || matters(check, waste, 512 * MB, 0.1);
}

static void advise_reload(struct check *check)
{
    const double *f = check->f;
    bool saves = check->now->words[W_SAVE_POINTS][0] || f[F_AOF_ENABLED] == 1;

    advise(check, "Loading the data anew packs it: fail over to a fresh replica, or save and "
                  "restart.");
    if (!saves && !(f[F_REPLICAS] > 0))
        advise(check, check->now->sources & FROM(CONFIG)
                          ? "Nothing is persisted here: a restart loses all data unless you run "
                            "BGSAVE first and wait for it."
                          : "Check that the data is persisted, or a restart loses it.");
}

static void prescribe_defrag(struct check *check, double waste)
{
    const double *f = check->f;

    if (!snapshot_can_defragment(check->now)) {
        advise(check,
               "This build cannot defragment: it lacks the jemalloc that the feature needs.");
        advise_reload(check);
        return;
    }
    if (check->flavour == FLAVOUR_SNUG)
        prescribe(check, "MEMORY DEFRAG");
    /* A server stops once the waste is under either threshold, so both must be well below it. */
    if (!(f[F_DEFRAG_IGNORE] <= waste / 10))
        set_number(check, F_DEFRAG_IGNORE, fmin(100, ceil(waste / 20 / MB)) * MB);
    if (!(f[F_DEFRAG_LOWER] <= 10 * waste / f[F_USED]))
        set_number(check, F_DEFRAG_LOWER, fmin(10, ceil(5 * waste / f[F_USED])));
    if (check->flavour != FLAVOUR_SNUG && !(f[F_DEFRAG_CYCLE_MIN] >= 10) &&
        !(f[F_DEFRAG_CYCLE_MAX] < 10))
        set_number(check, F_DEFRAG_CYCLE_MIN, 10);
    set_switch(check, F_DEFRAG_ON, true);
    if (f[F_DEFRAG_EFFORT] > 0)
        advise(check, "A pass is running now, at %.0f%% of the CPU.", f[F_DEFRAG_EFFORT]);
    if (!known(f[F_QUANTUM]) && check->flavour != FLAVOUR_SNUG && !(f[F_DEFRAG_MISSES] > 0)) {
        advise(check, "Some distributions' builds refuse that setting.");
        advise_reload(check);
    }
}

static double pattern_waste(const struct check *check, const struct pattern *pattern)
{
    return snapshot_pattern_waste(check->now, pattern);
}

static void show_worst_bins(struct check *check, double waste)
{
    const struct snapshot *now = check->now;
    double ceiling = INFINITY;

    for (int shown = 0; shown < SHOWN; shown++) {
        const struct bin *worst = NULL;

        for (const struct bin *bin = now->bins; bin < now->bins + now->bin_count; bin++)
            if (bin_reclaimable(bin) < ceiling &&
                bin_reclaimable(bin) > (worst ? bin_reclaimable(worst) : waste / 25))
                worst = bin;
        if (!worst)
            return;
        ceiling = bin_reclaimable(worst);
        evidence(check, "The %.0f-byte class is %s full, and can give back %s.", worst->size,
                 as_percent(worst->live / worst->slabs / worst->regions).text,
                 as_size(ceiling).text);
    }
}

static void show_tenants(struct check *check, double waste)
{
    const struct pattern *pattern = NULL;

    for (int shown = 0; shown < SHOWN && (pattern = next_pattern(check, pattern_waste, pattern)) &&
                        pattern_waste(check, pattern) > waste / 20;
         shown++)
        evidence(check, "%s (about %s in %s keys) lives beside %s of the holes.", pattern->name,
                 as_size(pattern->bytes).text, as_count(pattern->keys).text,
                 as_size(pattern_waste(check, pattern)).text);
}

static enum severity waste_severity(const struct check *check, double waste)
{
    if (check->rss > 0.9 * own_limit(check) || matters(check, waste, GB, 0.5))
        return SEVERITY_CRITICAL;
    return SEVERITY_WARNING;
}

/* Defrag has looked at every key several times, and is getting nowhere. */
static bool is_stalled(const struct check *check)
{
    const double *f = check->f;
    double lately = rate(check, F_DEFRAG_HITS) / rate(check, F_DEFRAG_MISSES);
    double waste = f[F_ACTIVE] - f[F_ALLOCATED];
    double shrinking = (trend(check, F_ALLOCATED) - trend(check, F_ACTIVE)) * span(check);
    bool running = f[F_DEFRAG_EFFORT] > 0 || rate(check, F_DEFRAG_MISSES) > 0;

    if (!running || f[F_DEFRAG_ON] == 0 || shrinking > fmax(waste / 20, MB))
        return false;
    /* snug ends a pass that has nothing to move, and looks at many pointers for each move. */
    return check->flavour != FLAVOUR_SNUG &&
           f[F_DEFRAG_MISSES] > 8 * known_or(f[F_KEYS], f[F_USED] / 100) &&
           known_or(lately, f[F_DEFRAG_HITS] / f[F_DEFRAG_MISSES]) < 0.01;
}

static void blind_fragmentation(struct check *check)
{
    double gap = check->ledger[ACCOUNT_UNEXPLAINED] + held(check, ACCOUNT_HOLES) -
                 known_or(check->f[F_HUGE_PAGES], 0);

    if (!matters(check, gap, 24 * MB, 1.0 / 3))
        return;
    found(check, waste_severity(check, gap), gap, "RSS is %s above the %s in use",
          as_size(gap).text, as_size(check->f[F_USED]).text);
    evidence(check, "Without jemalloc's figures, holes cannot be told from free pages.");
    if (check->f[F_PEAK] > 1.2 * check->f[F_USED])
        evidence(check, "%s was in use at the peak.", as_size(check->f[F_PEAK]).text);
    if (snapshot_can_defragment(check->now))
        prescribe(check, "MEMORY PURGE");
    prescribe_defrag(check, gap);
}

static void fragmentation(struct check *check)
{
    const double *f = check->f;
    double waste = check->diagnosis->reclaimable;
    bool grave = is_much(check, waste, 6 * MB);

    if (!ledger_sees_allocator(check->now) && !check->now->bin_count) {
        if (need(check, F_USED) && known(check->rss))
            blind_fragmentation(check);
        need(check, F_ACTIVE);
        return;
    }
    if ((!grave && !matters(check, waste, 32 * MB, 0.05)) || is_stalled(check))
        return;
    found(check, grave ? waste_severity(check, waste) : SEVERITY_INFO, waste,
          "%s is holes in partly empty slabs", as_size(waste).text);
    check->finding->gain = waste;
    if (known(check->rss + f[F_USED]))
        evidence(check, "RSS is %s for %s in use; the holes are %s of it.",
                 as_size(check->rss).text, as_size(f[F_USED]).text,
                 as_percent(waste / check->rss).text);
    show_tenants(check, waste);
    show_worst_bins(check, waste);
    if (held(check, ACCOUNT_DIRTY) < waste / 4)
        evidence(check, "A purge would not help: free pages come to %s.",
                 as_size(held(check, ACCOUNT_DIRTY)).text);
    if (f[F_DEFRAG_EFFORT] > 0 && rate(check, F_DEFRAG_HITS) > 0 && trend(check, F_ACTIVE) >= 0 &&
        span(check) >= 30)
        evidence(check, "Defrag moves %s objects a second, and writes make holes as fast.",
                 as_count(rate(check, F_DEFRAG_HITS)).text);
    if (snapshot_swaps(check->now))
        advise(check, "End the swapping first: a pass would read all the swapped pages back.");
    else
        prescribe_defrag(check, waste);
}

static void defrag_stalled(struct check *check)
{
    const double *f = check->f;
    double waste = known_or(check->diagnosis->reclaimable, 0);

    if (!need(check, F_DEFRAG_MISSES) || !is_stalled(check))
        return;
    found(check, SEVERITY_WARNING, waste, "Defrag keeps running, and gives nothing back");
    evidence(check, "It has moved %s objects and passed over %s.", as_count(f[F_DEFRAG_HITS]).text,
             as_count(f[F_DEFRAG_MISSES]).text);
    if (known(f[F_DEFRAG_MS]))
        evidence(check, "It has run for %s, and may take %s of the CPU now.",
                 as_duration(f[F_DEFRAG_MS] / 1000).text,
                 as_percent(f[F_DEFRAG_EFFORT] / 100).text);
    evidence(check,
             "The %s of holes lie between objects that it cannot move, or are too few to "
             "empty a slab.",
             as_size(held(check, ACCOUNT_HOLES)).text);
    show_worst_bins(check, waste);
    advise(check, "Stop it below the waste that it cannot reach:");
    set_number(check, F_DEFRAG_IGNORE, ceil(1.25 * held(check, ACCOUNT_HOLES) / MB + 4) * MB);
    if (is_much(check, waste, 6 * MB))
        advise_reload(check);
}

/* A purge thread gives back free pages within ten seconds, so they are no trouble until they stay.
 */
static bool will_be_purged(const struct check *check, double dirty)
{
    struct ledger earlier;

    if (check->flavour != FLAVOUR_SNUG && check->f[F_PURGE_THREAD] != 1)
        return false;
    if (!(span(check) > 20))
        return true;
    ledger_of_process(&earlier, check->before);
    return earlier.bytes[ACCOUNT_DIRTY] < dirty / 2;
}

static void dirty_pages(struct check *check)
{
    const double *f = check->f;
    double dirty = check->ledger[ACCOUNT_DIRTY];

    /* Pages that were reserved and freed without being touched are dirty, yet not resident. */
    if (dirty > check->rss - f[F_ACTIVE])
        dirty = check->rss - f[F_ACTIVE];
    if (!need(check, F_RESIDENT) || !is_much(check, dirty, 8 * MB))
        return;

    bool passing = will_be_purged(check, dirty);
    found(check, passing ? SEVERITY_INFO : waste_severity(check, dirty), dirty,
          "%s is free pages that the allocator has not given back%s", as_size(dirty).text,
          passing ? " yet" : "");
    check->finding->gain = dirty;
    evidence(check, "The allocator has %s resident, and only %s of it active.",
             as_size(f[F_RESIDENT]).text, as_size(f[F_ACTIVE]).text);
    if (f[F_PURGE_THREAD] == 0)
        evidence(check, "Its purge thread is off, so an idle server keeps them.");
    if (!passing && !known(f[F_PURGE_THREAD]))
        evidence(check, "If they were freed in the last ten seconds, they may go by themselves.");
    if (passing)
        advise(check, "They should go within ten seconds. To have them go now:");
    prescribe(check, "MEMORY PURGE");
    if (check->flavour != FLAVOUR_SNUG && snapshot_is_at_least(check->now, 6, 0))
        set_switch(check, F_PURGE_THREAD, true);
}

static void outside_allocator(struct check *check)
{
    const double *f = check->f;
    double outside = check->ledger[ACCOUNT_OUTSIDE] - known_or(f[F_CODE], USUAL_CODE);

    if (!need(check, F_RESIDENT) ||
        !matters(check, outside - known_or(f[F_HUGE_PAGES], 0), 16 * MB, 0.2))
        return;
    found(check, waste_severity(check, outside), outside,
          "%s is held outside the allocator, where defrag and purging do not reach",
          as_size(outside).text);
    evidence(check, "RSS is %s, and the allocator holds %s.", as_size(check->rss).text,
             as_size(f[F_RESIDENT]).text);
    if (f[F_CLIENTS] >= 100 && outside / f[F_CLIENTS] < MB) {
        evidence(check, "That is %s for each of %s clients. OpenSSL keeps its buffers there.",
                 as_size(outside / f[F_CLIENTS]).text, as_count(f[F_CLIENTS]).text);
        advise(check, "Pool the connections, close idle ones with the timeout option, or end TLS "
                      "in a proxy.");
        return;
    }
    if (!need(check, F_HUGE_PAGES))
        evidence(check, "It may be huge pages: see AnonHugePages in /proc/PID/smaps_rollup.");
    advise(check, "Look for modules, TLS and libc's heap: pmap -x PID shows the mappings.");
    advise_reload(check);
}

static void large_padding(struct check *check)
{
    double padding = check->ledger[ACCOUNT_PADDING] + held(check, ACCOUNT_UNTOUCHED);

    if (!matters(check, padding, 8 * MB, 0.1))
        return;
    found(check, SEVERITY_INFO, padding, "%s looks like fragmentation, and is padding",
          as_size(padding).text);
    evidence(check, "A stock jemalloc adds a page to each allocation of 16 KB or more.");
    advise(check, "Nothing to do: no pass can give it back.");
}

const struct rule allocator_rules[] = {
    {"fragmentation", fragmentation,
     "Deleted values have left holes in slabs that other values keep resident.",
     "Packing would give back 15% of RSS and 6 MB, or 10% and 512 MB. Without jemalloc's figures, "
     "a third of RSS "
     "and 24 MB is unexplained."},
    {"defrag-stalled", defrag_stalled,
     "Defrag burns CPU on holes between objects that it cannot move.",
     "It is running, has passed over eight objects for each key, moves under 1% of those that it "
     "meets, and the waste is flat."},
    {"dirty-pages", dirty_pages, "Whole pages are free, and the allocator keeps them.",
     "They are 15% of RSS and 8 MB, or 10% and 512 MB, and no purge thread is known to be taking "
     "them."},
    {"outside-allocator", outside_allocator, "TLS, modules or libc's heap hold memory.",
     "It is 20% of RSS and 16 MB, code and huge pages aside."},
    {"large-padding", large_padding, "Large values look fragmented, and are only padded.", NULL},
    {0},
};

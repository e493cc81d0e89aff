/* What the kernel does with the server's pages. */
#include "doctor/rules/rules.h"

static void swap(struct check *check)
{
    const double *f = check->f;
    double faults = rate(check, F_MAJOR_FAULTS);

    if (!need(check, F_SWAPPED) || !snapshot_swaps(check->now))
        return;
    found(check,
          matters(check, f[F_SWAPPED], 16 * MB, 0.1) || faults > 10 ? SEVERITY_CRITICAL
                                                                    : SEVERITY_WARNING,
          f[F_SWAPPED], "%s of the server is in swap", as_size(f[F_SWAPPED]).text);
    evidence(check, "VmSwap is %s beside an RSS of %s. Each use of such a page stalls all clients.",
             as_size(f[F_SWAPPED]).text, as_size(check->rss).text);
    if (known(faults))
        evidence(check, "It takes %s major faults a second.", as_count(faults).text);
    advise(check, "Give it more memory or less data, and then fail over or restart.");
    advise(check, "Until then avoid defrag, saves and full scans, which read the pages back.");
    if (f[F_DEFRAG_ON] == 1)
        set_switch(check, F_DEFRAG_ON, false);
}

static void not_resident(struct check *check)
{
    const double *f = check->f;
    double missing = f[F_USED] - check->rss - known_or(f[F_SWAPPED], 0);
    double input = known_or(f[F_CLIENT_INPUT], f[F_CLIENT_BYTES]);

    if (!matters(check, missing, 8 * MB, 0.1))
        return;

    bool explained = known(f[F_SWAPPED]) || input > missing / 2;
    found(check, SEVERITY_INFO, 0, "%s is allocated and not resident, so the ratio is below 1%s",
          as_size(missing).text, explained ? "" : ": check for swap");
    if (input > missing / 2)
        evidence(check, "Clients' buffers reserve %s, which takes no memory until it is filled.",
                 as_size(input).text);
    else
        evidence(check, "Room that is reserved takes no memory until it is written.");
    if (explained)
        advise(check, "Nothing to do.");
    else
        advise(check, "Or it was paged out, which only this tells: grep VmSwap /proc/PID/status");
}

static void huge_pages(struct check *check)
{
    double huge = check->f[F_HUGE_PAGES];
    double bloat =
        fmin(huge, known_or(check->ledger[ACCOUNT_OUTSIDE], check->ledger[ACCOUNT_UNEXPLAINED]));

    if (!need(check, F_HUGE_PAGES) || !matters(check, huge, 16 * MB, 0.1))
        return;
    found(check, SEVERITY_WARNING, bloat, "%s of the server is in transparent huge pages",
          as_size(huge).text);
    evidence(check, "RSS is %s more than the allocator has touched.", as_size(bloat).text);
    evidence(check, "A huge page stays resident while any of it is in use, and a write during a "
                    "save copies it.");
    advise(check, "As root on the host, and again at each boot: "
                  "echo madvise > /sys/kernel/mm/transparent_hugepage/enabled");
    advise(check, "Or start the server with disable-thp yes. Either takes a restart to give the "
                  "memory back.");
}

static void reclaim_stalls(struct check *check)
{
    const double *f = check->f;
    double stalled = f[F_TRACED_STALLED];

    if (check->now->gaps[SOURCE_KERNEL][0]) /* it was asked for */
        need_source(check, SOURCE_KERNEL);
    if (!(stalled > 0.005 * f[F_TRACED_SECONDS] || f[F_TRACED_WORST_STALL] > 0.02))
        return;
    found(check, SEVERITY_WARNING, 0, "The kernel makes the server wait for memory");
    evidence(check, "In %s it spent %s in reclaim and compaction, and up to %s at once.",
             as_duration(f[F_TRACED_SECONDS]).text, as_duration(stalled).text,
             as_duration(f[F_TRACED_WORST_STALL]).text);
    evidence(check, "It took %s page faults, and gave back %s.", as_count(f[F_TRACED_FAULTS]).text,
             as_size(f[F_TRACED_RELEASED]).text);
    advise(check,
           "The host or the cgroup is short of memory: raise the limit, or lower maxmemory.");
}

const struct rule system_rules[] = {
    {"swap", swap, "Part of the server has been paged out.", "`VmSwap` is 1% of RSS and 2 MB."},
    {"not-resident", not_resident, "The ratio is below 1, and swap is not known to be why.", NULL},
    {"huge-pages", huge_pages, "Transparent huge pages inflate RSS and the cost of saves.",
     "The process's `AnonHugePages` is 10% of RSS and 16 MB."},
    {"reclaim-stalls", reclaim_stalls, "The kernel reclaims memory in the server's time.",
     "With `--trace`: 0.5% of the time, or 20 ms at once."},
    {0},
};

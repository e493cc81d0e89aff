/* A node against the others of its cluster. */
#include "doctor/rules/rules.h"

static void cluster_skew(struct check *check)
{
    const double *f = check->f;
    double excess = f[F_USED] - f[F_OTHERS_USED];
    double share = (f[F_SLOTS] / f[F_OTHERS_SLOTS]) / (f[F_USED] / f[F_OTHERS_USED]);

    if (f[F_CLUSTER] == 1 && !known(f[F_SLOTS]))
        need_source(check, SOURCE_CLUSTER);
    if (!(excess > f[F_OTHERS_USED] / 2 && excess > 8 * MB && f[F_OTHERS_USED] > 0))
        return;
    found(check, SEVERITY_WARNING, excess,
          "This node uses %.1f times the memory of the other primaries",
          f[F_USED] / f[F_OTHERS_USED]);
    evidence(check, "It has %s in %s keys and %s slots.", as_size(f[F_USED]).text,
             as_count(f[F_KEYS]).text, as_count(f[F_SLOTS]).text);
    evidence(check, "They have %s in %s keys and %s slots on average.",
             as_size(f[F_OTHERS_USED]).text, as_count(f[F_OTHERS_KEYS]).text,
             as_count(f[F_OTHERS_SLOTS]).text);
    if (share > 0.8)
        advise(check, "It has more slots: redis-cli --cluster rebalance HOST:PORT");
    else if (f[F_KEYS] > 1.3 * f[F_OTHERS_KEYS])
        advise(check, "It has more keys in each slot: look for a {hash tag} that many keys share.");
    else
        advise(check, "Its keys are larger: split the biggest, or move their slots.");
}

const struct rule cluster_rules[] = {
    {"cluster-skew", cluster_skew, "One primary fills before the others.",
     "It uses 1.5 times their mean, and 8 MB more."},
    {0},
};

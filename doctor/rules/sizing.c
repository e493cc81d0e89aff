#include "doctor/rules/sizing.h"

#include <stdio.h>

double sizing_copied_bytes(const struct check *check)
{
    const double *f = check->f;
    double reported = fmax(fmax(f[F_SAVE_COW], f[F_REWRITE_COW]), f[F_COW_NOW]);

    return fmax(reported, fmax(f[F_CHILD_BYTES], f[F_TRACED_COW]));
}

/* It is taken to, unless the settings show otherwise. */
static bool may_fork(const struct check *check)
{
    const double *f = check->f;

    return !(check->now->sources & FROM(CONFIG)) || check->now->words[W_SAVE_POINTS][0] ||
           f[F_AOF_ENABLED] == 1 || f[F_REPLICAS] > 0 || f[F_FORK_US] > 0 ||
           word_starts(check, W_ROLE, "slave");
}

/* A figure from a quiet hour is no promise, so none counts for less than a floor. */
struct allowances sizing_allowances(const struct check *check)
{
    double buffers =
        held(check, ACCOUNT_CLIENTS) + held(check, ACCOUNT_REPLICATION) + held(check, ACCOUNT_AOF);
    double data = check->f[F_USED] - buffers;
    double waste = check->rss - check->f[F_USED] - known_or(check->f[F_CODE], USUAL_CODE);
    bool telling = data > 16 * MB && !(data < check->f[F_PEAK] / 2 && fullness(check) < 0.9);
    struct allowances share = {
        .copies = may_fork(check) ? 0.25 : 0,
        .waste = 0.15,
        .buffers = telling ? fmax(0.05, buffers / data) : 0.075,
        .system = 0.05,
        .copies_measured = telling && sizing_copied_bytes(check) > 0,
        .waste_measured = telling && known(waste),
    };

    if (share.copies_measured)
        share.copies = fmax(0.1, sizing_copied_bytes(check) / data);
    if (share.waste_measured)
        share.waste = fmax(0.1, waste / data);
    return share;
}

double sizing_advise(struct check *check)
{
    struct diagnosis *diagnosis = check->diagnosis;
    struct allowances share = sizing_allowances(check);
    double limit = check->f[F_LIMIT];
    double factor = 1 + share.copies + share.waste + share.buffers + share.system;

    diagnosis->sizing = (struct lines){0};
    if (!known(limit)) {
        lines_add(&diagnosis->sizing, "The memory limit of this server is not known. Give it with "
                                      "--memory-limit SIZE to have maxmemory computed.");
        return NAN;
    }

    /* A full cache must also stay clear of the warning. */
    double clear =
        (0.99 * NEAR_LIMIT * limit - known_or(check->f[F_CODE], USUAL_CODE)) / (1 + share.waste);
    diagnosis->maxmemory = fmax(1, floor(fmin(limit / factor, clear) / MB)) * MB;
    lines_add(&diagnosis->sizing, "%s of the %s that %s.",
              as_percent(diagnosis->maxmemory / limit).text, as_size(limit).text,
              snapshot_limit_is(check->now, LIMIT_HOST)     ? "the host can spare"
              : snapshot_limit_is(check->now, LIMIT_CGROUP) ? "its cgroup allows"
                                                            : "it may use");
    lines_add(&diagnosis->sizing,
              "Beside the data, that leaves at least %s for "
              "fragmentation%s, %s for buffers and %s for the system.",
              as_percent(share.waste).text, share.waste_measured ? " (measured)" : "",
              as_percent(share.buffers).text, as_percent(share.system).text);
    if (share.copies > 0)
        lines_add(&diagnosis->sizing, "It also leaves %s for copies during a save%s.",
                  as_percent(share.copies).text, share.copies_measured ? " (measured)" : "");
    else
        lines_add(&diagnosis->sizing,
                  "It leaves nothing for saves or replicas, since there are none.");
    if (share.waste > 0.3)
        lines_add(&diagnosis->sizing, "Once the waste is cured, it can be higher.");
    return diagnosis->maxmemory;
}

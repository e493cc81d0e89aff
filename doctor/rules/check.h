/* What a rule has to work with.
 *
 * A rule tests for its trouble, and returns if there is none. Otherwise it calls found(), and then
 * gives its evidence and its remedy. Thresholds pair a share, so that they hold at any size, with a
 * floor, so that a small server's fixed costs are no alarm. */
#pragma once

#include "doctor/diagnosis.h"
#include "doctor/units.h"

#define KB 1024.0
#define MB (1024 * KB)
#define GB (1024 * MB)
#define MINUTE 60.0
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

#define USUAL_CODE (8 * MB) /* of a server and its libraries, in RSS */
#define NEAR_LIMIT 0.85

#define PRINTS(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct check {
    const struct snapshot *now;
    const struct snapshot *before; /* may be NULL */
    const double *f;               /* now's figures */
    const double *ledger;          /* bytes, by account */
    double rss;
    enum flavour flavour;

    struct diagnosis *diagnosis;
    const char *id;
    struct finding *finding; /* NULL until found() */
    struct lines lasting, undo;
};

/* ---- Asking ---- */

/* Each is false if the thing is missing. Unless the rule then finds something anyway, it counts as
 * one that could not run. */
bool need(struct check *check, enum figure figure);
bool need_source(struct check *check, enum source source);
bool lack(struct check *check, enum source source, const char *why);
/* Sampled keys, with their lengths. */
bool need_lengths(struct check *check);

/* At least `floor` bytes, and `share` of RSS. */
bool matters(const struct check *check, double bytes, double floor, double share);

static inline double rate(const struct check *check, enum figure counter)
{
    return snapshot_rate(check->before, check->now, counter);
}

static inline double trend(const struct check *check, enum figure gauge)
{
    return snapshot_trend(check->before, check->now, gauge);
}

static inline double span(const struct check *check)
{
    return snapshot_span(check->before, check->now);
}

/* A line of the ledger, or zero. */
static inline double held(const struct check *check, enum account account)
{
    return known_or(check->ledger[account], 0);
}

bool word_starts(const struct check *check, enum word word, const char *prefix);

/* The memory that counts against maxmemory, as a share of it. Zero if there is no maxmemory. */
double fullness(const struct check *check);
/* Unknown unless it is this server's alone: the cgroup's, or one that the user gave. */
double own_limit(const struct check *check);

/* The sampled pattern for which `score` is highest and above zero, among those that rank below
 * `after`; or NULL. Pass NULL for the first. */
typedef double pattern_score(const struct check *check, const struct pattern *pattern);
const struct pattern *next_pattern(const struct check *check, pattern_score *score,
                                   const struct pattern *after);

/* ---- Answering ---- */

void found(struct check *check, enum severity severity, double bytes, const char *summary, ...)
    PRINTS(4);
void evidence(struct check *check, const char *format, ...) PRINTS(2);
void advise(struct check *check, const char *format, ...) PRINTS(2);
void prescribe(struct check *check, const char *command, ...) PRINTS(2);

/* Prescribes a setting, with how to make it last and to undo it. `current` may be NULL or empty. */
void set_option(struct check *check, const char *name, const char *value, const char *current);
/* The same for a setting that is a figure, unless it has that value already. */
void set_number(struct check *check, enum figure setting, double value);
void set_switch(struct check *check, enum figure setting, bool on);

/* Runs one rule, and files what it finds in the diagnosis. */
void check_run(struct check *check, const char *id, void (*rule)(struct check *));

void lines_add(struct lines *lines, const char *format, ...) PRINTS(2);

/* All that is known about one server at one moment.
 *
 * An unknown figure is NaN, not zero. So whatever is computed from one is unknown too, and any
 * comparison with it is false: a rule that tests for trouble stays silent when it cannot know. An
 * unknown word is empty. A snapshot holds no pointers, so assignment copies it, and all its text is
 * escaped already. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "doctor/figure.h"
#include "doctor/survey.h"

enum {
    WORD_SIZE = 160,
    SNAPSHOT_BINS = 64,
    SNAPSHOT_CLIENTS = 5,
};

/* A small size class of jemalloc's. */
struct bin {
    double size;    /* of a region */
    double regions; /* in a slab */
    double slabs;
    double live; /* regions in use */
};

struct client_usage {
    char id[24];
    char address[64];
    char name[64];
    char command[32];
    double input, output, total; /* bytes */
};

struct snapshot {
    double figures[FIGURES];
    char words[WORDS][WORD_SIZE];

    struct bin bins[SNAPSHOT_BINS]; /* by size; only those with slabs */
    size_t bin_count;
    struct client_usage clients[SNAPSHOT_CLIENTS]; /* the largest first; no replicas */
    size_t client_count;
    struct survey survey;

    unsigned sources;              /* those that were read, as FROM(INFO) | ... */
    char gaps[SOURCES][WORD_SIZE]; /* why each of the others was not, if that is known */
};

/* One server's snapshots, wherever they came from. */
struct patient {
    struct snapshot now, before;
    bool has_before;
    char failure[2 * WORD_SIZE]; /* escaped; if it is set, `now` has only the address */
};

enum flavour {
    FLAVOUR_UNKNOWN,
    FLAVOUR_REDIS,
    FLAVOUR_VALKEY,
    FLAVOUR_SNUG,
};

static inline bool known(double figure)
{
    return !isnan(figure);
}

static inline double known_or(double figure, double otherwise)
{
    return known(figure) ? figure : otherwise;
}

/* Makes everything unknown. */
void snapshot_init(struct snapshot *snapshot);
/* Makes one source's part unknown. `why` may be NULL. */
void snapshot_forget(struct snapshot *snapshot, enum source source, const char *why);

void snapshot_mark_read(struct snapshot *snapshot, enum source source);
/* Whether the server was asked for the source, and said no. */
bool snapshot_was_refused(const struct snapshot *snapshot, enum source source);
#define GAP_REFUSED "refused: " /* starts such a gap */

/* The memory beyond which the server is killed. Forgetting /proc keeps one that was given. */
#define LIMIT_GIVEN "given"
#define LIMIT_CGROUP "cgroup"
#define LIMIT_HOST "host"
void snapshot_set_limit(struct snapshot *snapshot, double bytes, const char *origin);
bool snapshot_limit_is(const struct snapshot *snapshot, const char *origin);

/* Adds to the clients' totals, and keeps the client if it is among the largest. */
void snapshot_add_client(struct snapshot *snapshot, const struct client_usage *client);

/* Keeps a value if the source has a figure or a word of that name, in any letter case, and then
 * returns true. A figure that is not a sane number stays unknown. */
bool snapshot_note(struct snapshot *snapshot, enum source source, const char *name,
                   const char *value);
/* Escapes the text, and cuts it to fit. */
void snapshot_set_word(struct snapshot *snapshot, enum word word, const char *text);

enum flavour snapshot_flavour(const struct snapshot *snapshot);
/* "Valkey", and "9.1.0". The version may be empty. */
const char *snapshot_product(const struct snapshot *snapshot);
const char *snapshot_version(const struct snapshot *snapshot);
/* Whether it has what Redis has had since this version. False if the version is unknown. */
bool snapshot_is_at_least(const struct snapshot *snapshot, int major, int minor);
/* False if its build is known to refuse `activedefrag yes`. */
bool snapshot_can_defragment(const struct snapshot *snapshot);

/* Whether enough of it is in swap to matter. */
bool snapshot_swaps(const struct snapshot *snapshot);

/* Whether the server started anew between the two. */
bool snapshot_restarted(const struct snapshot *before, const struct snapshot *now);
/* The time between the two, and a figure's change in each second of it. Unknown if `before` is NULL
 * or the server restarted. A counter's rate is also unknown if it was reset. */
double snapshot_span(const struct snapshot *before, const struct snapshot *now);
double snapshot_trend(const struct snapshot *before, const struct snapshot *now, enum figure gauge);
double snapshot_rate(const struct snapshot *before, const struct snapshot *now,
                     enum figure counter);

/* Replaces the names of keys and clients, and all addresses and paths. `node` is 0, or a number
 * that tells this server from others. */
void snapshot_redact(struct snapshot *snapshot, size_t node);

/* A total may leave out the stored values that its replies refer to. */
static inline double client_claim(const struct client_usage *client)
{
    return fmax(client->total, client->input + client->output);
}

static inline double bin_slab_bytes(const struct bin *bin)
{
    return bin->size * bin->regions;
}

static inline bool bin_is_possible(const struct bin *bin)
{
    return bin->size >= 1 && bin->regions >= 1 && bin->live >= 0 &&
           bin->live <= bin->slabs * bin->regions;
}

/* The bytes of its holes. */
static inline double bin_waste(const struct bin *bin)
{
    return (bin->slabs * bin->regions - bin->live) * bin->size;
}

/* The part of its waste that adds up to whole slabs, which packing would give back. */
static inline double bin_reclaimable(const struct bin *bin)
{
    return (bin->slabs - ceil(bin->live / bin->regions)) * bin_slab_bytes(bin);
}

/* How much of a bin's live regions a pattern holds, from 0 to 1. */
double snapshot_tenancy(const struct snapshot *snapshot, const struct pattern *pattern,
                        const struct bin *bin);
/* The pattern's share of the reclaimable bytes of all the bins that it lives in. */
double snapshot_pattern_waste(const struct snapshot *snapshot, const struct pattern *pattern);

#include "doctor/snapshot.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "doctor/escape.h"

void snapshot_init(struct snapshot *snapshot)
{
    memset(snapshot, 0, sizeof *snapshot);
    for (size_t i = 0; i < FIGURES; i++)
        snapshot->figures[i] = NAN;
}

void snapshot_forget(struct snapshot *snapshot, enum source source, const char *why)
{
    double given = snapshot_limit_is(snapshot, LIMIT_GIVEN) ? snapshot->figures[F_LIMIT] : NAN;

    for (size_t i = 0; i < FIGURES; i++)
        if (figure_rows[i].source == source)
            snapshot->figures[i] = NAN;
    for (size_t i = 0; i < WORDS; i++)
        if (word_rows[i].source == source)
            snapshot->words[i][0] = '\0';
    if (source == SOURCE_BINS)
        snapshot->bin_count = 0;
    if (source == SOURCE_CLIENTS)
        snapshot->client_count = 0;
    if (source == SOURCE_KEYS)
        snapshot->survey = (struct survey){0};
    snapshot->sources &= ~(1U << source);
    escape_line(snapshot->gaps[source], WORD_SIZE, why ? why : "");
    if (known(given))
        snapshot_set_limit(snapshot, given, LIMIT_GIVEN);
}

void snapshot_mark_read(struct snapshot *snapshot, enum source source)
{
    snapshot->sources |= 1U << source;
    snapshot->gaps[source][0] = '\0';
}

bool snapshot_was_refused(const struct snapshot *snapshot, enum source source)
{
    return strncmp(snapshot->gaps[source], GAP_REFUSED, strlen(GAP_REFUSED)) == 0;
}

void snapshot_set_limit(struct snapshot *snapshot, double bytes, const char *origin)
{
    snapshot->figures[F_LIMIT] = bytes;
    snapshot_set_word(snapshot, W_LIMIT_ORIGIN, origin);
}

bool snapshot_limit_is(const struct snapshot *snapshot, const char *origin)
{
    return strcmp(snapshot->words[W_LIMIT_ORIGIN], origin) == 0;
}

void snapshot_add_client(struct snapshot *snapshot, const struct client_usage *client)
{
    double *figures = snapshot->figures;
    size_t place = snapshot->client_count;

    figures[F_CLIENT_INPUT] = known_or(figures[F_CLIENT_INPUT], 0) + client->input;
    figures[F_CLIENT_OUTPUT] = known_or(figures[F_CLIENT_OUTPUT], 0) + client->output;
    figures[F_CLIENT_TOTAL] = known_or(figures[F_CLIENT_TOTAL], 0) + client->total;
    if (place < SNAPSHOT_CLIENTS)
        snapshot->client_count++;
    for (; place && client_claim(&snapshot->clients[place - 1]) < client_claim(client); place--)
        if (place < SNAPSHOT_CLIENTS)
            snapshot->clients[place] = snapshot->clients[place - 1];
    if (place < SNAPSHOT_CLIENTS)
        snapshot->clients[place] = *client;
}

static bool is_row(const struct field_row *row, enum source source, const char *name)
{
    return row->source == source && strcasecmp(row->name, name) == 0;
}

bool snapshot_note(struct snapshot *snapshot, enum source source, const char *name,
                   const char *value)
{
    for (size_t i = 0; i < FIGURES; i++)
        if (is_row(&figure_rows[i], source, name)) {
            snapshot->figures[i] = figure_parse(value);
            return true;
        }
    for (enum word i = 0; i < WORDS; i++)
        if (is_row(&word_rows[i], source, name)) {
            snapshot_set_word(snapshot, i, value);
            return true;
        }
    return false;
}

void snapshot_set_word(struct snapshot *snapshot, enum word word, const char *text)
{
    escape_line(snapshot->words[word], WORD_SIZE, text);
}

static const struct {
    const char *product;
    enum word version;
} flavours[] = {
    [FLAVOUR_UNKNOWN] = {"A server", W_REDIS_VERSION},
    [FLAVOUR_REDIS] = {"Redis", W_REDIS_VERSION},
    [FLAVOUR_VALKEY] = {"Valkey", W_VALKEY_VERSION},
    [FLAVOUR_SNUG] = {"snug", W_SNUG},
};

/* The others give a Redis version too, so theirs are tried first. */
enum flavour snapshot_flavour(const struct snapshot *snapshot)
{
    enum flavour flavour = FLAVOUR_SNUG;

    while (flavour != FLAVOUR_UNKNOWN && !snapshot->words[flavours[flavour].version][0])
        flavour--;
    return flavour;
}

const char *snapshot_product(const struct snapshot *snapshot)
{
    return flavours[snapshot_flavour(snapshot)].product;
}

const char *snapshot_version(const struct snapshot *snapshot)
{
    return snapshot->words[flavours[snapshot_flavour(snapshot)].version];
}

bool snapshot_is_at_least(const struct snapshot *snapshot, int major, int minor)
{
    char *rest;
    long its_major = strtol(snapshot->words[W_REDIS_VERSION], &rest, 10);
    long its_minor = *rest ? strtol(rest + 1, NULL, 10) : 0;

    return its_major != major ? its_major > major : its_minor >= minor;
}

bool snapshot_swaps(const struct snapshot *snapshot)
{
    return snapshot->figures[F_SWAPPED] >= fmax(2 << 20, snapshot->figures[F_RSS] / 100);
}

/* Redis and Valkey defragment only on the jemalloc that they bundle. That one has an 8-byte
 * quantum, and before Redis 7.2 it was older than 5.3. */
bool snapshot_can_defragment(const struct snapshot *snapshot)
{
    const double *f = snapshot->figures;
    const char *allocator = snapshot->words[W_ALLOCATOR];
    enum flavour flavour = snapshot_flavour(snapshot);

    if (flavour == FLAVOUR_SNUG || f[F_DEFRAG_ON] == 1 || f[F_DEFRAG_MISSES] > 0)
        return true;
    if (*allocator && !strcasestr(allocator, "jemalloc"))
        return false;
    if (flavour == FLAVOUR_REDIS && !snapshot_is_at_least(snapshot, 7, 2) &&
        strcasestr(allocator, "jemalloc-5.3"))
        return false;
    return !(f[F_QUANTUM] > 8);
}

bool snapshot_restarted(const struct snapshot *before, const struct snapshot *now)
{
    const char *was = before->words[W_RUN_ID];
    const char *is = now->words[W_RUN_ID];

    if (*was && *is)
        return strcmp(was, is) != 0;
    return now->figures[F_UPTIME] < before->figures[F_UPTIME];
}

double snapshot_span(const struct snapshot *before, const struct snapshot *now)
{
    if (!before || snapshot_restarted(before, now))
        return NAN;

    double span = known_or(now->figures[F_TAKEN] - before->figures[F_TAKEN],
                           now->figures[F_UPTIME] - before->figures[F_UPTIME]);
    return span > 0 ? span : NAN;
}

double snapshot_trend(const struct snapshot *before, const struct snapshot *now, enum figure gauge)
{
    double span = snapshot_span(before, now);

    return known(span) ? (now->figures[gauge] - before->figures[gauge]) / span : NAN;
}

double snapshot_rate(const struct snapshot *before, const struct snapshot *now, enum figure counter)
{
    double rate = snapshot_trend(before, now, counter);

    return rate >= 0 ? rate : NAN;
}

double snapshot_tenancy(const struct snapshot *snapshot, const struct pattern *pattern,
                        const struct bin *bin)
{
    const struct survey *survey = &snapshot->survey;
    double its = 0, all = 0;

    for (const struct pattern *other = survey->patterns;
         other < survey->patterns + survey->pattern_count; other++)
        for (size_t i = 0; i < PATTERN_CLASSES; i++)
            if (other->classes[i].class_size == bin->size) {
                all += other->classes[i].objects;
                its += other == pattern ? other->classes[i].objects : 0;
            }
    /* Estimates can add up to more than there is. */
    return its > 0 ? its / fmax(all, bin->live) : 0;
}

double snapshot_pattern_waste(const struct snapshot *snapshot, const struct pattern *pattern)
{
    double waste = 0;

    for (const struct bin *bin = snapshot->bins; bin < snapshot->bins + snapshot->bin_count; bin++)
        waste += bin_reclaimable(bin) * snapshot_tenancy(snapshot, pattern, bin);
    return snapshot->bin_count ? waste : NAN;
}

#include "doctor/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/escape.h"
#include "doctor/grouping.h"

enum {
    SMALL_SAMPLE = 2000,
    FEWEST_SLOTS = 256,
    MOST_SLOTS = 2048,
    SLICES = 20, /* of a second */
};

/* The keys that expire in one second. Seconds that share a slot compete for it by majority vote, as
 * do the shapes within a second, so a spike keeps its slot however many other deadlines pass by. */
struct moment {
    int64_t second, votes, shape_votes;
    double sampled, keys, bytes;
    uint32_t slices[SLICES]; /* sampled keys */
    char shape[SHAPE_SIZE];
};

struct tally {
    int64_t now_ms;
    struct grouping *grouping;

    double sampled, keys, bytes;
    double horizon_bytes[HORIZONS];
    struct big_key big_keys[SURVEY_BIG_KEYS];
    struct type_total types[SURVEY_TYPES];
    size_t big_key_count, type_count;

    size_t slots;
    struct moment moments[];
};

struct tally *tally_new(int64_t now_ms, size_t expected)
{
    size_t slots = expected <= SMALL_SAMPLE ? FEWEST_SLOTS : MOST_SLOTS;
    struct tally *tally = calloc(1, sizeof *tally + slots * sizeof(struct moment));

    if (!tally || !(tally->grouping = grouping_new(slots))) {
        free(tally);
        return NULL;
    }
    tally->now_ms = now_ms;
    tally->slots = slots;
    return tally;
}

void tally_free(struct tally *tally)
{
    if (tally)
        grouping_free(tally->grouping);
    free(tally);
}

bool tally_is_big(const struct tally *tally, double bytes)
{
    return bytes > tally->big_keys[SURVEY_BIG_KEYS - 1].bytes;
}

double tally_bytes(const struct tally *tally)
{
    return tally->bytes;
}

static void note_big_key(struct tally *tally, const struct key_facts *key)
{
    struct big_key big = {.database = key->database,
                          .bytes = key->bytes,
                          .length = key->length,
                          .expires = key->expires};
    struct big_key *list = tally->big_keys;

    escape_bytes(big.name, sizeof big.name, key->name, key->name_length);
    escape_line(big.type, sizeof big.type, key->type);
    for (size_t i = 0; i < tally->big_key_count; i++)
        if (list[i].database == big.database && strcmp(list[i].name, big.name) == 0)
            return;

    tally->big_key_count += tally->big_key_count < SURVEY_BIG_KEYS;
    size_t place = tally->big_key_count - 1;
    for (; place > 0 && list[place - 1].bytes < big.bytes; place--)
        list[place] = list[place - 1];
    list[place] = big;
}

/* The last place is for all the types that find no other. */
static size_t note_type(struct tally *tally, const struct key_facts *key)
{
    char name[SURVEY_TYPE_SIZE];
    size_t i = 0;

    escape_line(name, sizeof name, key->type);
    while (i < tally->type_count && i < SURVEY_TYPES - 1 && strcmp(tally->types[i].name, name) != 0)
        i++;
    struct type_total *type = &tally->types[i];
    if (i == tally->type_count) {
        tally->type_count++;
        escape_line(type->name, sizeof type->name, i < SURVEY_TYPES - 1 ? name : "(other)");
        escape_bytes(type->example, sizeof type->example, key->name, key->name_length);
    }
    type->keys += key->weight;
    type->bytes += key->weight * key->bytes;
    return i;
}

static size_t horizon_of(const struct tally *tally, const struct key_facts *key)
{
    static const int64_t seconds[HORIZONS - 2] = {60, 600, 3600, 21600, 86400, 604800};
    size_t i = 0;

    if (!key->expires)
        return HORIZONS - 1;
    while (i < HORIZONS - 2 && key->deadline_ms > tally->now_ms + 1000 * seconds[i])
        i++;
    return i;
}

static void note_deadline(struct tally *tally, const struct key_facts *key, const char *shape)
{
    int64_t second = key->deadline_ms / 1000;
    struct moment *moment = &tally->moments[(uint64_t)second % tally->slots];

    if (moment->second != second && --moment->votes > 0)
        return;
    if (moment->second != second)
        *moment = (struct moment){.second = second};
    moment->votes++;
    moment->sampled++;
    moment->slices[(uint64_t)key->deadline_ms % 1000 * SLICES / 1000]++;
    moment->keys += key->weight;
    moment->bytes += key->weight * key->bytes;

    if (strcmp(moment->shape, shape) == 0) {
        moment->shape_votes++;
    } else if (--moment->shape_votes <= 0) {
        memcpy(moment->shape, shape, strlen(shape) + 1);
        moment->shape_votes = 1;
    }
}

void tally_add(struct tally *tally, const struct key_facts *key)
{
    char shape[SHAPE_SIZE];

    if (tally_is_big(tally, key->bytes))
        note_big_key(tally, key);
    if (key->weight <= 0)
        return;

    shape_of(shape, key->name, key->name_length);
    group_add(grouping_find(tally->grouping, shape), key, note_type(tally, key));
    tally->sampled++;
    tally->keys += key->weight;
    tally->bytes += key->weight * key->bytes;
    tally->horizon_bytes[horizon_of(tally, key)] += key->weight * key->bytes;
    if (key->expires)
        note_deadline(tally, key, shape);
}

static void describe_spike(const struct tally *tally, struct group *const *groups, double scale,
                           struct survey *survey)
{
    const struct moment *spike = tally->moments;

    for (size_t i = 1; i < tally->slots; i++)
        if (tally->moments[i].keys > spike->keys)
            spike = &tally->moments[i];
    if (spike->sampled == 0)
        return;
    survey->spike_sampled = spike->sampled;
    survey->spike_keys = scale * spike->keys;
    survey->spike_bytes = scale * spike->bytes;
    survey->spike_in_seconds = fmax(0, (double)spike->second - floor((double)tally->now_ms / 1000));
    /* A deadline is a TTL and the time of its reply, so one deadline can show in two slices. */
    for (size_t i = 1; i < SLICES; i++)
        survey->spike_sharpness =
            fmax(survey->spike_sharpness,
                 ((double)spike->slices[i - 1] + spike->slices[i]) / spike->sampled);

    /* Its shape may have been blurred since. The longest pattern that fits is the closest. */
    size_t longest = 0;
    escape_line(survey->spike_pattern, sizeof survey->spike_pattern, spike->shape);
    for (size_t i = 0; i < survey->pattern_count; i++)
        if (strlen(groups[i]->shape) > longest && shape_fits(spike->shape, groups[i]->shape)) {
            longest = strlen(groups[i]->shape);
            memcpy(survey->spike_pattern, survey->patterns[i].name, sizeof survey->spike_pattern);
        }
}

static int by_type_bytes(const void *left, const void *right)
{
    const struct type_total *a = left, *b = right;

    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

void tally_finish(struct tally *tally, double scale, struct survey *survey)
{
    memset(survey, 0, sizeof *survey);
    survey->sampled = tally->sampled;
    survey->keys = scale * tally->keys;
    survey->bytes = scale * tally->bytes;
    for (size_t i = 0; i < HORIZONS; i++) {
        survey->horizon_bytes[i] = scale * tally->horizon_bytes[i];
        survey->expiring_bytes += i < HORIZONS - 1 ? survey->horizon_bytes[i] : 0;
    }

    struct group **groups =
        grouping_finish(tally->grouping, SURVEY_PATTERNS, &survey->pattern_count);
    for (size_t i = 0; i < survey->pattern_count; i++)
        group_describe(groups[i], scale, tally->types, &survey->patterns[i]);
    describe_spike(tally, groups, scale, survey);

    survey->big_key_count = tally->big_key_count;
    memcpy(survey->big_keys, tally->big_keys, sizeof survey->big_keys);
    survey->type_count = tally->type_count;
    for (size_t i = 0; i < tally->type_count; i++) {
        survey->types[i] = tally->types[i];
        survey->types[i].keys *= scale;
        survey->types[i].bytes *= scale;
    }
    qsort(survey->types, survey->type_count, sizeof *survey->types, by_type_bytes);
}

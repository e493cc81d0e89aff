/* Data that is stored in a costly form. All of these need sampled keys. */
#include <string.h>

#include "doctor/rules/rules.h"

/* From here on allocations have their own pages, and those past the value's end are not touched. */
#define LARGE_CLASS (16 * KB)
/* Freeing so many takes some tens of milliseconds. */
#define MANY_ELEMENTS 100000

static bool has_keys(struct check *check)
{
    return check->f[F_KEYS] != 0 && need_source(check, SOURCE_KEYS);
}

static double total(const struct check *check, pattern_score *score)
{
    double sum = 0;

    for (size_t i = 0; i < check->now->survey.pattern_count; i++)
        sum += score(check, &check->now->survey.patterns[i]);
    return sum;
}

static bool is_string(const struct big_key *key)
{
    return strcmp(key->type, "string") == 0;
}

/* Where lengths are not known, an element of a large collection takes 60 bytes or so. */
static bool is_big(const struct big_key *key)
{
    double length = key->length > 0 ? key->length : key->bytes / 60;

    return key->bytes >= 64 * MB || (!is_string(key) && length >= MANY_ELEMENTS);
}

/* Returns whether any of them has a TTL. */
static bool name_big_keys(struct check *check)
{
    const struct survey *survey = &check->now->survey;
    bool expires = false;

    for (const struct big_key *key = survey->big_keys;
         key < survey->big_keys + survey->big_key_count; key++) {
        if (!is_big(key))
            continue;
        if (!check->finding)
            found(check, SEVERITY_WARNING, 0,
                  "%s holds about %s: reading or freeing it stalls the server", key->name,
                  as_size(key->bytes).text);
        check->finding->bytes += round(key->bytes);
        expires |= key->expires;
        evidence(check, "%s is a %s of %s %s, in database %.0f%s.", key->name, key->type,
                 as_count(key->length > 0 ? key->length : key->bytes).text,
                 is_string(key) || !(key->length > 0) ? "bytes" : "elements", key->database,
                 key->expires ? ", with a TTL" : "");
    }
    return expires;
}

/* A sample is unlikely to meet one key among millions, but it shows that some bytes are elsewhere.
 */
static void suspect_big_keys(struct check *check)
{
    const struct survey *survey = &check->now->survey;
    /* The total was read a second or two before the keys. */
    bool drained = fullness(check) > 1.1 || -trend(check, F_USED) > survey->unseen_bytes / 4;

    if (survey->unseen_length >= MANY_ELEMENTS) {
        found(check, SEVERITY_WARNING, survey->unseen_bytes,
              "A %s has over %s elements: reading or freeing it stalls the server",
              survey->unseen_type, as_count(survey->unseen_length).text);
        evidence(check, "INFO keysizes shows it, and the sample did not meet it.");
    } else if (!drained && matters(check, survey->unseen_bytes, 16 * MB, 0.1)) {
        /* Expired keys lie unevenly once some scan has freed those that it met. */
        bool may_be_dead = survey->dead_met > 0 ||
                           (check->f[F_EXPIRED] > 0 && check->f[F_EXPIRES] > check->f[F_KEYS] / 2 &&
                            !known(check->f[F_EXPIRED_DUE]));

        found(check, may_be_dead ? SEVERITY_INFO : SEVERITY_WARNING, survey->unseen_bytes,
              "About %s is in a few big keys%s that the sample did not meet",
              as_size(survey->unseen_bytes).text, may_be_dead ? ", or in expired ones," : "");
        evidence(check, "Keys like the %s that it saw would take only %s.",
                 as_count(survey->sampled).text, as_size(survey->bytes).text);
    } else {
        return;
    }
    advise(check, "To name it: snug doctor --all");
}

static void big_keys(struct check *check)
{
    if (!has_keys(check))
        return;

    bool expires = name_big_keys(check);
    if (!check->finding)
        suspect_big_keys(check);
    if (!check->finding)
        return;
    advise(check, "Split it, read it in pieces, and delete it with UNLINK.");
    set_switch(check, F_LAZY_DEL, true);
    set_switch(check, F_LAZY_OVERWRITE, true);
    if (expires)
        set_switch(check, F_LAZY_EXPIRE, true);
    if (check->f[F_MAXMEMORY] > 0 && !word_starts(check, W_POLICY, "noeviction"))
        set_switch(check, F_LAZY_EVICTION, true);
    if (!check->lasting.text[0] && check->f[F_LAZY_DEL] == 1)
        advise(check, "lazyfree-lazy-user-del and its kin are on already, so it is freed in the "
                      "background.");
}

/* Classes are a quarter of a doubling apart, so values of any size lose a tenth on average, and
 * those just above a class lose a fifth. */
static double avoidable_rounding(const struct check *check, const struct pattern *pattern)
{
    (void)check;
    if (pattern->rounding_bytes > 0.16 * pattern->bytes && pattern->value_class < LARGE_CLASS &&
        pattern->value_size > 256 && pattern->fitting_value_size > 0.95 * pattern->value_size)
        return pattern->rounding_bytes;
    return 0;
}

static void size_class_rounding(struct check *check)
{
    double bytes = total(check, avoidable_rounding);
    const struct pattern *pattern = NULL;

    if (!has_keys(check) || !need_lengths(check) || !matters(check, bytes, 2 * MB, 0.04))
        return;
    found(check, bytes > 0.08 * check->f[F_USED] ? SEVERITY_WARNING : SEVERITY_INFO, bytes,
          "About %s is lost because values are just too long for a size class",
          as_size(bytes).text);
    check->finding->gain = bytes;
    for (int shown = 0; shown < 3 && (pattern = next_pattern(check, avoidable_rounding, pattern));
         shown++) {
        evidence(check, "%s has values of about %s bytes in the %s-byte class, and loses %s.",
                 pattern->name, as_count(pattern->value_size).text,
                 as_count(pattern->value_class).text, as_size(pattern->rounding_bytes).text);
        advise(check, "Keep the values of %s to %s bytes.", pattern->name,
               as_count(pattern->fitting_value_size).text);
    }
    evidence(check, "The loss is inside used_memory, so the fragmentation ratio does not show it.");
}

static double unpacking_cost(const struct check *check, const struct pattern *pattern)
{
    (void)check;
    return fmax(0, pattern->unpacked_bytes - pattern->packed_bytes);
}

static void remedy_overflow(struct check *check, const struct pattern *pattern)
{
    enum figure limit = strcmp(pattern->type, "zset") == 0  ? F_ZSET_PACK_VALUE
                        : strcmp(pattern->type, "set") == 0 ? F_SET_PACK_VALUE
                                                            : F_HASH_PACK_VALUE;
    bool settable = limit != F_SET_PACK_VALUE || snapshot_is_at_least(check->now, 7, 2);

    if (pattern->field_deadlines) {
        advise(check, "Put the TTL on the key, or the fields that expire in keys of their own.");
    } else if (pattern->longest_element > known_or(check->f[limit], 64) && settable) {
        advise(check, "Store the long element apart, or raise the limit:");
        set_number(check, limit, exp2(ceil(log2(pattern->longest_element + 1))));
    }
    if (!pattern->field_deadlines && pattern->longest_element == 0)
        advise(check, "Some element is longer than %s: store it apart, or raise that limit.",
               figure_rows[limit].name);
    advise(check, "A collection is packed again only when it is written anew, or loaded.");
}

static void encoding_overflow(struct check *check)
{
    double bytes = total(check, unpacking_cost);
    const struct pattern *pattern = NULL;

    if (!has_keys(check) || !matters(check, bytes, 2 * MB, 0.1))
        return;
    found(check, SEVERITY_WARNING, bytes,
          "About %s is lost to small collections that are not packed", as_size(bytes).text);
    check->finding->gain = bytes;
    for (int shown = 0; shown < 3 && (pattern = next_pattern(check, unpacking_cost, pattern));
         shown++) {
        evidence(check, "%s has about %s that take %s, and would take %s packed.", pattern->name,
                 as_count(pattern->unpacked_keys).text, as_size(pattern->unpacked_bytes).text,
                 as_size(pattern->packed_bytes).text);
        if (pattern->field_deadlines)
            evidence(check, "One field with a TTL is enough to unpack a hash.");
        else if (pattern->longest_element > 0)
            evidence(check, "Its longest element seen is %s bytes; one over the limit is enough.",
                     as_count(pattern->longest_element).text);
    }
    remedy_overflow(check, next_pattern(check, unpacking_cost, NULL));
}

const struct rule key_rules[] = {
    {"big-keys", big_keys, "One key takes long to read, move or free.",
     "It has 100,000 elements, or 64 MB."},
    {"size-class-rounding", size_class_rounding,
     "Values are a few bytes too long for a size class.",
     "Patterns that lose 16% that way lose 8% of used memory and 2 MB."},
    {"encoding-overflow", encoding_overflow,
     "One long element, or one field's TTL, has unpacked small collections.",
     "Packing would save 10% of RSS and 2 MB."},
    {0},
};

#include "doctor/file/snapshot_json.h"

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/escape.h"

/* ---- The members of a snapshot's structs, whose names in C are their names in JSON ---- */

enum shape {
    NUMBER,
    FLAG,
    TEXT,
    LIST,
};

/* A table of these ends in one without a name. */
struct member {
    const char *name;
    enum shape shape;
    size_t offset, size;
    /* Of a list. Items without members are numbers. */
    const struct member *items;
    size_t item_size;
    size_t count_offset; /* 0 if it has no count, and its unused items are zero */
};

#define PART(type, field) (((struct type *)0)->field)
#define PLACE(type, field)                                                                         \
    .name = #field, .offset = offsetof(struct type, field), .size = sizeof PART(type, field)
// clang-format off
#define ONE(type, field) {PLACE(type, field), .shape = _Generic(PART(type, field), double: NUMBER, bool: FLAG, char *: TEXT)}
#define ARRAY(type, field, members, at) {PLACE(type, field), .shape = LIST, .items = (members), .item_size = sizeof *PART(type, field), .count_offset = (at)}
// clang-format on
#define COUNTED(type, field, members, count)                                                       \
    ARRAY(type, field, members, offsetof(struct type, count))

static const struct member bin_members[] = {
    ONE(bin, size), ONE(bin, regions), ONE(bin, slabs), ONE(bin, live), {0},
};

static const struct member client_members[] = {
    ONE(client_usage, id),    ONE(client_usage, address),
    ONE(client_usage, name),  ONE(client_usage, command),
    ONE(client_usage, input), ONE(client_usage, output),
    ONE(client_usage, total), {0},
};

static const struct member tenancy_members[] = {
    ONE(tenancy, class_size), ONE(tenancy, objects), {0}};

static const struct member pattern_members[] = {
    ONE(pattern, name),
    ONE(pattern, example),
    ONE(pattern, type),
    ONE(pattern, sampled),
    ONE(pattern, keys),
    ONE(pattern, bytes),
    ONE(pattern, expiring_keys),
    ONE(pattern, expiring_bytes),
    ONE(pattern, rounding_bytes),
    ONE(pattern, value_size),
    ONE(pattern, value_class),
    ONE(pattern, fitting_value_size),
    ONE(pattern, unpacked_keys),
    ONE(pattern, unpacked_bytes),
    ONE(pattern, packed_bytes),
    ONE(pattern, longest_element),
    ONE(pattern, field_deadlines),
    ARRAY(pattern, classes, tenancy_members, 0),
    {0},
};

static const struct member big_key_members[] = {
    ONE(big_key, name),
    ONE(big_key, type),
    ONE(big_key, database),
    ONE(big_key, bytes),
    ONE(big_key, length),
    ONE(big_key, expires),
    {0},
};

static const struct member type_members[] = {
    ONE(type_total, name),
    ONE(type_total, example),
    ONE(type_total, keys),
    ONE(type_total, bytes),
    {0},
};

static const struct member survey_members[] = {
    ONE(survey, sampled),
    ONE(survey, keys),
    ONE(survey, bytes),
    ONE(survey, expiring_bytes),
    ONE(survey, exact),
    ONE(survey, without_lengths),
    ONE(survey, caveat),
    ONE(survey, hits_added),
    ONE(survey, unseen_bytes),
    ONE(survey, unseen_length),
    ONE(survey, unseen_type),
    ONE(survey, dead_met),
    ONE(survey, dead_keys),
    ONE(survey, dead_bytes),
    ONE(survey, spike_sampled),
    ONE(survey, spike_keys),
    ONE(survey, spike_bytes),
    ONE(survey, spike_in_seconds),
    ONE(survey, spike_sharpness),
    ONE(survey, spike_pattern),
    ARRAY(survey, horizon_bytes, NULL, 0),
    COUNTED(survey, patterns, pattern_members, pattern_count),
    COUNTED(survey, big_keys, big_key_members, big_key_count),
    COUNTED(survey, types, type_members, type_count),
    {0},
};

static const struct member snapshot_members[] = {
    COUNTED(snapshot, bins, bin_members, bin_count),
    COUNTED(snapshot, clients, client_members, client_count),
    {0},
};

static_assert(sizeof(size_t) != 8 ||
                  sizeof(struct survey) + sizeof(struct bin) + sizeof(struct client_usage) == 53560,
              "a member has come or gone: mend its table above, and then this sum");

/* A source's name in a file: the short one here, or else the one that people know it by. */
static const char *source_key(enum source source)
{
    static const char *const keys[SOURCES] = {
        [SOURCE_INFO] = "info",       [SOURCE_STATS] = "stats",
        [SOURCE_BINS] = "bins",       [SOURCE_CONFIG] = "config",
        [SOURCE_CLIENTS] = "clients", [SOURCE_PROCESS] = "process",
        [SOURCE_KEYS] = "keys",       [SOURCE_KERNEL] = "kernel",
        [SOURCE_CLUSTER] = "cluster", [SOURCE_MIGRATION] = "migration",
        [SOURCE_EARLIER] = "earlier",
    };

    return keys[source] ?: source_name(source);
}

/* ---- Writing. What is unknown becomes NULL, which Jansson leaves out of an object. ---- */

static json_t *write_number(double number)
{
    if (!(fabs(number) < LARGEST_FIGURE))
        return NULL;
    return number == trunc(number) ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *write_text(const char *text)
{
    return *text ? json_string(text) : NULL;
}

static json_t *write_members(json_t *object, const struct member *members, const void *owner);

static json_t *write_list(const struct member *list, const char *owner)
{
    size_t count = list->count_offset ? *(const size_t *)(owner + list->count_offset)
                                      : list->size / list->item_size;
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++) {
        const void *item = owner + list->offset + i * list->item_size;

        if (!list->items)
            json_array_append_new(array, write_number(*(const double *)item) ?: json_null());
        else if (list->count_offset || *(const double *)item != 0)
            json_array_append_new(array, write_members(json_object(), list->items, item));
    }
    return array;
}

static json_t *write_members(json_t *object, const struct member *members, const void *owner)
{
    for (const struct member *member = members; member->name; member++) {
        const void *place = (const char *)owner + member->offset;

        json_object_set_new(object, member->name,
                            member->shape == NUMBER ? write_number(*(const double *)place)
                            : member->shape == FLAG ? json_boolean(*(const bool *)place)
                            : member->shape == TEXT ? write_text(place)
                                                    : write_list(member, owner));
    }
    return object;
}

static json_t *add(json_t *object, const char *name, json_t *value)
{
    return json_object_set_new(object, name, value) == 0 ? value : NULL;
}

static json_t *write_snapshot(const struct snapshot *snapshot, bool same_survey)
{
    json_t *json = json_object();

    add(json, SNAPSHOT_MARK, json_integer(SNAPSHOT_VERSION));
    add(json, word_rows[W_ADDRESS].name, write_text(snapshot->words[W_ADDRESS]));
    add(json, figure_rows[F_TAKEN].name, write_number(snapshot->figures[F_TAKEN]));
    add(json, "same_survey", same_survey ? json_true() : NULL);

    json_t *figures = add(json, "figures", json_object());
    json_t *words = add(json, "words", json_object());
    json_t *sources = add(json, "sources", json_array());
    json_t *gaps = add(json, "gaps", json_object());
    for (size_t i = 0; i < FIGURES; i++)
        if (i != F_TAKEN)
            add(figures, figure_rows[i].name, write_number(snapshot->figures[i]));
    for (size_t i = 0; i < WORDS; i++)
        if (i != W_ADDRESS)
            add(words, word_rows[i].name, write_text(snapshot->words[i]));
    for (enum source i = 0; i < SOURCES; i++) {
        if (snapshot->sources & 1U << i)
            json_array_append_new(sources, json_string(source_key(i)));
        add(gaps, source_key(i), write_text(snapshot->gaps[i]));
    }
    write_members(json, snapshot_members, snapshot);
    if (!same_survey && (snapshot->sources & FROM(KEYS) || snapshot->survey.sampled > 0))
        add(json, "survey", write_members(json_object(), survey_members, &snapshot->survey));
    return json;
}

char *snapshot_to_line(const struct snapshot *snapshot, bool same_survey)
{
    json_t *json = write_snapshot(snapshot, same_survey);
    /* Enough digits for a Unix time in microseconds, and too few to show 1.1 as 1.1000000000000001.
     */
    char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(16));
    char *line = NULL;

    if (text && asprintf(&line, "%s\n", text) < 0)
        line = NULL;
    free(text);
    json_decref(json);
    return line;
}

/* ---- Reading ---- */

static double read_number(const json_t *json)
{
    return json_is_number(json) && fabs(json_number_value(json)) < LARGEST_FIGURE
               ? json_number_value(json)
               : NAN;
}

/* Escaping keeps room for one more escape, which would cut text that has filled `out` before. */
static void read_text(const json_t *json, char *out, size_t size)
{
    struct escaped escaped;

    escape_bytes(escaped.text, sizeof escaped.text, json_string_value(json) ?: "",
                 json_string_length(json));
    snprintf(out, size, "%.*s", (int)size - 1, escaped.text);
}

static void read_members(const json_t *object, const struct member *members, void *owner);

static void read_list(const json_t *array, const struct member *list, char *owner)
{
    size_t count = 0;

    for (; count < json_array_size(array) && count < list->size / list->item_size; count++) {
        void *item = owner + list->offset + count * list->item_size;

        if (list->items)
            read_members(json_array_get(array, count), list->items, item);
        else
            *(double *)item = read_number(json_array_get(array, count));
    }
    if (list->count_offset)
        *(size_t *)(owner + list->count_offset) = count;
}

static void read_members(const json_t *object, const struct member *members, void *owner)
{
    for (const struct member *member = members; member->name; member++) {
        const json_t *value = json_object_get(object, member->name);
        void *place = (char *)owner + member->offset;

        if (member->shape == NUMBER)
            *(double *)place = read_number(value);
        else if (member->shape == FLAG)
            *(bool *)place = json_is_true(value);
        else if (member->shape == TEXT)
            read_text(value, place, member->size);
        else
            read_list(value, member, owner);
    }
}

static void read_sources(const json_t *json, struct snapshot *snapshot)
{
    const json_t *sources = json_object_get(json, "sources");

    for (enum source i = 0; i < SOURCES; i++) {
        for (size_t j = 0; j < json_array_size(sources); j++)
            if (strcmp(json_string_value(json_array_get(sources, j)) ?: "", source_key(i)) == 0)
                snapshot->sources |= 1U << i;
        read_text(json_object_get(json_object_get(json, "gaps"), source_key(i)), snapshot->gaps[i],
                  WORD_SIZE);
    }
}

bool snapshot_read_head(const json_t *json, struct snapshot_head *head, struct error *error)
{
    double version = read_number(json_object_get(json, SNAPSHOT_MARK));

    if (!(version >= 1))
        return error_set(error, "not a snapshot: it has no version in \"" SNAPSHOT_MARK "\"");
    if (version > SNAPSHOT_VERSION)
        return error_set(error,
                         "the snapshot is in format %g, and snug " SNUG_VERSION
                         " reads up to format %d: use a later snug",
                         version, SNAPSHOT_VERSION);
    read_text(json_object_get(json, word_rows[W_ADDRESS].name), head->address, WORD_SIZE);
    head->taken = read_number(json_object_get(json, figure_rows[F_TAKEN].name));
    head->same_survey = json_is_true(json_object_get(json, "same_survey"));
    return true;
}

bool snapshot_from_json(const json_t *json, struct snapshot *snapshot, struct error *error)
{
    const json_t *figures = json_object_get(json, "figures");
    const json_t *words = json_object_get(json, "words");
    const json_t *survey = json_object_get(json, "survey");
    struct snapshot_head head;

    if (!snapshot_read_head(json, &head, error))
        return false;
    snapshot_init(snapshot);
    for (size_t i = 0; i < FIGURES; i++)
        snapshot->figures[i] = read_number(json_object_get(figures, figure_rows[i].name));
    for (size_t i = 0; i < WORDS; i++)
        read_text(json_object_get(words, word_rows[i].name), snapshot->words[i], WORD_SIZE);
    snapshot->figures[F_TAKEN] = head.taken;
    memcpy(snapshot->words[W_ADDRESS], head.address, strlen(head.address) + 1);
    read_sources(json, snapshot);
    read_members(json, snapshot_members, snapshot);
    for (size_t i = 0; i < snapshot->bin_count; i++)
        if (!bin_is_possible(&snapshot->bins[i]))
            snapshot_forget(snapshot, SOURCE_BINS, "the size classes in the file are damaged");
    if (json_is_object(survey))
        read_members(survey, survey_members, &snapshot->survey);
    else
        snapshot->sources &= ~FROM(KEYS);
    return true;
}

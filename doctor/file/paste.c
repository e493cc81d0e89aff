#include "doctor/file/paste.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "doctor/file/paste_fields.h"
#include "doctor/file/paste_text.h"
#include "doctor/replies.h"

enum {
    FIELD_LIMIT = 100000,
    REPLY_FIELDS = 2048,
};

struct fields {
    struct pasted_field *list;
    size_t count;
};

/* The fields of one reply, each once. */
struct reply {
    const struct pasted_field *fields[REPLY_FIELDS];
    size_t count;
    bool alone; /* the text has no other from its source */
};

static bool is_named(const struct pasted_field *field, const char *name)
{
    return strcasecmp(field->name, name) == 0;
}

/* ---- Telling replies apart ---- */

static const struct pasted_field *find(const struct reply *reply, const struct pasted_field *like)
{
    for (size_t i = 0; i < reply->count; i++)
        if (is_named(reply->fields[i], like->name) &&
            reply->fields[i]->database == like->database && reply->fields[i]->spare == like->spare)
            return reply->fields[i];
    return NULL;
}

static bool opens_info(const struct pasted_field *field)
{
    return is_named(field, word_rows[W_REDIS_VERSION].name);
}

/* Takes the text's first reply, or its last, in the order of the text. Pastes have no reliable
 * borders, and sections that were asked for one by one belong together. So a reply runs until a
 * field comes again with another value; people do quote a line twice. */
static void take_reply(struct reply *reply, const struct fields *fields, enum source source,
                       bool last)
{
    size_t openings = 0;

    for (size_t i = 0; i < fields->count && source == SOURCE_INFO; i++)
        openings += opens_info(&fields->list[i]);
    reply->count = 0;
    reply->alone = openings < 2;
    for (size_t i = 0; i < fields->count && reply->count < REPLY_FIELDS; i++) {
        const struct pasted_field *field = &fields->list[last ? fields->count - 1 - i : i];
        const struct pasted_field *known = field->source == source ? find(reply, field) : NULL;

        if (known && !field->spare &&
            (strcmp(known->value, field->value) != 0 || opens_info(field))) {
            reply->alone = false;
            break;
        }
        if (!known && field->source == source)
            reply->fields[reply->count++] = field;
        if (last && openings > 1 && opens_info(field))
            break;
    }
    for (size_t i = 0; last && i < reply->count / 2; i++) {
        const struct pasted_field *field = reply->fields[i];

        reply->fields[i] = reply->fields[reply->count - 1 - i];
        reply->fields[reply->count - 1 - i] = field;
    }
}

/* ---- Filling a snapshot ---- */

static void note(struct snapshot *snapshot, const struct pasted_field *field)
{
    char line[sizeof field->name + sizeof field->value];

    snprintf(line, sizeof line, "%s:%s", field->name, field->value);
    if (field->source == SOURCE_INFO)
        replies_read_info(snapshot, line);
    else if (field->source == SOURCE_STATS)
        replies_read_stat(snapshot, field->name, field->value);
    else if (snapshot_note(snapshot, field->source, field->name, field->value))
        snapshot_mark_read(snapshot, field->source);
}

/* Returns whether the text has more than one reply from the source. */
static bool read_reply(struct snapshot *snapshot, const struct fields *fields, enum source source,
                       bool last, bool spares)
{
    struct reply reply;

    take_reply(&reply, fields, source, last);
    for (size_t i = 0; i < reply.count; i++)
        if (reply.fields[i]->spare == spares)
            note(snapshot, reply.fields[i]);
    return !reply.alone;
}

static void fill_from(struct snapshot *snapshot, const struct snapshot *spare)
{
    for (size_t i = 0; i < FIGURES; i++)
        snapshot->figures[i] = known_or(snapshot->figures[i], spare->figures[i]);
    for (size_t i = 0; i < WORDS; i++)
        if (!snapshot->words[i][0])
            memcpy(snapshot->words[i], spare->words[i], WORD_SIZE);
    snapshot->sources |= spare->sources;
}

/* Returns whether the text has another sample. An earlier sample takes only what there is two of.
 */
static bool read_sample(struct snapshot *snapshot, struct snapshot *scratch,
                        const struct fields *fields, bool last)
{
    static const enum source sources[] = {SOURCE_INFO, SOURCE_STATS, SOURCE_CONFIG, SOURCE_PROCESS};
    bool several = false;

    snapshot_init(snapshot);
    snapshot_init(scratch);
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        bool twice = read_reply(scratch, fields, sources[i], last, true);

        if (last || twice)
            read_reply(snapshot, fields, sources[i], last, false);
        several |= twice && sources[i] != SOURCE_CONFIG;
    }
    fill_from(snapshot, scratch);
    return several;
}

/* MEMORY BINS. Its fields may come in any order, and a second reply replaces the first. */
static void read_bins(struct snapshot *snapshot, const struct fields *fields)
{
    const struct bin unknown = {NAN, NAN, NAN, NAN};
    struct bin bin = unknown;
    size_t count = 0;

    for (const struct pasted_field *field = fields->list; field < fields->list + fields->count;
         field++) {
        if (field->source != SOURCE_BINS)
            continue;
        *(is_named(field, "size")      ? &bin.size
          : is_named(field, "regions") ? &bin.regions
          : is_named(field, "slabs")   ? &bin.slabs
                                       : &bin.live) = figure_parse(field->value);
        if (!bin_is_possible(&bin))
            continue;
        if (count && bin.size <= snapshot->bins[count - 1].size)
            count = 0;
        if (count < SNAPSHOT_BINS)
            snapshot->bins[count++] = bin;
        snapshot->bin_count = count;
        snapshot_mark_read(snapshot, SOURCE_BINS);
        bin = unknown;
    }
}

static const char *last_malloc_report(const char *text)
{
    for (const char *at = text; (at = strcasestr(at, "Begin jemalloc statistics")); at++)
        text = at;
    return text;
}

/* Gives each client a line of its own. Where CLIENT LIST was pasted twice, the later one starts
 * with the oldest client again. */
static void read_clients(struct snapshot *snapshot, char *text)
{
    const char *list = text;
    long oldest = -1;

    for (char *at = text; (at = strstr(at, "id=")); at++) {
        char *end;
        long id = strtol(at + 3, &end, 10);

        if (strncmp(end, " addr=", strlen(" addr=")) != 0)
            continue;
        if (at > text)
            at[-1] = '\n';
        if (oldest < 0)
            oldest = id;
        else if (id == oldest)
            list = at;
    }
    replies_read_client_list(snapshot, list);
}

/* ---- The whole ---- */

/* Other files of /proc have the same names, for one mapping or for the whole host. */
static bool is_foreign(const struct pasted_field *field, bool mappings, bool host)
{
    if (is_named(field, figure_rows[F_HUGE_PAGES].name))
        return mappings || host;
    return mappings && field->spare &&
           (field->source == SOURCE_PROCESS || is_named(field, figure_rows[F_RSS].name));
}

static bool find_fields(struct fields *fields, const char *text, struct snapshot *scratch,
                        struct error *error)
{
    struct field_scan scan = {.text = text, .cursor = text, .scratch = scratch};
    bool mappings = strstr(text, "VmFlags:"), host = strstr(text, "MemTotal:");
    enum scan_result result;

    while ((result = paste_next_field(&scan, &fields->list[fields->count], error)) == SCAN_FIELD) {
        fields->count += !is_foreign(&fields->list[fields->count], mappings, host);
        if (fields->count == FIELD_LIMIT)
            return error_set(error, "it has over %d fields: paste the first and the last sample",
                             FIELD_LIMIT);
    }
    return result == SCAN_END;
}

static bool is_one_server(const struct fields *fields, struct error *error)
{
    const char *run = NULL;

    for (const struct pasted_field *field = fields->list; field < fields->list + fields->count;
         field++) {
        if (!is_named(field, word_rows[W_RUN_ID].name))
            continue;
        if (run && strcasecmp(run, field->value) != 0)
            return error_set(
                error, "it has two run_ids, so it is of two servers or of one that restarted: "
                       "give each a file of its own");
        run = field->value;
    }
    return true;
}

static bool read_server(struct patient *server, char *text, struct fields *fields,
                        struct snapshot *scratch, struct error *error)
{
    struct snapshot *now = &server->now, *before = &server->before;

    snapshot_init(scratch);
    if (!find_fields(fields, text, scratch, error) || !is_one_server(fields, error))
        return false;

    read_sample(before, scratch, fields, false);
    server->has_before = read_sample(now, scratch, fields, true);
    if (known_or(now->figures[F_TAKEN] - before->figures[F_TAKEN],
                 now->figures[F_UPTIME] - before->figures[F_UPTIME]) < 0) {
        for (size_t i = 0; i < FIGURES; i++)
            if (figure_rows[i].source == SOURCE_INFO) {
                double later = before->figures[i];

                before->figures[i] = now->figures[i];
                now->figures[i] = later;
            }
    }
    for (size_t i = 0; i < WORDS; i++)
        if (!now->words[i][0] && (i == W_REDIS_VERSION || i == W_VALKEY_VERSION || i == W_SNUG))
            memcpy(now->words[i], before->words[i], WORD_SIZE);
    replies_read_malloc_stats(now, last_malloc_report(text));
    read_bins(now, fields);
    read_clients(now, text);
    return now->sources || error_set(error, "it has nothing that is known from INFO, MEMORY STATS, "
                                            "MEMORY MALLOC-STATS or a saved snapshot");
}

bool paste_read(char *text, struct patient *server, struct error *error)
{
    struct fields fields = {.list = calloc(FIELD_LIMIT, sizeof *fields.list)};
    struct snapshot *scratch = malloc(sizeof *scratch);

    paste_clean(text);

    bool read = fields.list && scratch ? read_server(server, text, &fields, scratch, error)
                                       : error_set(error, "out of memory");
    free(fields.list);
    free(scratch);
    return read;
}

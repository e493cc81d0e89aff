/* The first stage of a probe: the names of a batch of keys, and the dead keys among them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/collect/probe.h"

enum {
    LOOKAHEAD = 3,
    LEAST_KEY_BYTES = 32,
    MOST_KEY_OVERHEAD = 64, /* its table entries and its object */
    FRAMING = 7,
};

/* Dead keys are counted between two INFOs that the server runs in one go with the SCAN. Its own
 * expiry runs only between such goes, and so is left out. */
static bool is_metered(const struct prober *prober, const struct batch *batch)
{
    return prober->frees_dead && batch->database->expires > 0 && !batch->only_type &&
           batch->only_above == 0;
}

struct meter {
    double expired, used, overhead;
    double replies; /* ours, which wait in memory that counts as used */
};

static void ask_meter(const struct prober *prober)
{
    link_tell(prober->link, "INFO", "stats");
    if (prober->can_weigh_replies)
        link_tell(prober->link, "CLIENT", "INFO");
    link_tell(prober->link, "INFO", "memory");
}

static bool read_number(struct link *link, const char *label, double *number, struct error *error)
{
    const redisReply *reply = link_read(link, error);

    *number = reply ? info_number(reply->str, label) : 0;
    return reply != NULL;
}

static bool read_meter(const struct prober *prober, struct meter *meter, struct error *error)
{
    struct link *link = prober->link;

    if (!read_number(link, "\nexpired_keys:", &meter->expired, error) ||
        (prober->can_weigh_replies && !read_number(link, " omem=", &meter->replies, error)))
        return false;

    const redisReply *memory = link_read(link, error);
    if (!memory)
        return false;
    meter->used = info_number(memory->str, "\nused_memory:");
    meter->overhead = info_number(memory->str, "\nused_memory_overhead:");
    return true;
}

static void note_dead(const struct prober *prober, struct batch *batch, const struct meter *before,
                      const struct meter *after)
{
    double replies = after->replies - before->replies;

    for (size_t i = 0; !prober->can_weigh_replies && i < batch->count; i++)
        replies += (double)batch->keys[i].facts.name_length + FRAMING;
    batch->dead_keys = before->used > 0 ? fmax(0, after->expired - before->expired) : 0;

    /* A delete may be the step that ends a rehash, and so free a whole table. */
    double table =
        fmax(0, before->overhead - after->overhead - batch->dead_keys * MOST_KEY_OVERHEAD);
    if (batch->dead_keys > 0)
        batch->dead_bytes =
            fmax(before->used - after->used + replies - table, batch->dead_keys * LEAST_KEY_BYTES);
}

static void ask_scan(struct link *link, const struct batch *batch, const char *type)
{
    char cursor[24], count[24];

    snprintf(cursor, sizeof cursor, "%" PRIu64, *batch->cursor);
    snprintf(count, sizeof count, "%zu", batch->wanted);
    link_queue(link, type ? 6 : 4, (const char *[]){"SCAN", cursor, "COUNT", count, "TYPE", type},
               NULL);
}

void probe_ask_names(struct prober *prober, struct batch *batch)
{
    bool filters = batch->cursor && !batch->only_type && batch->only_above == 0;

    batch->filters = filters ? prober->common_kinds : 0;
    if (is_metered(prober, batch))
        ask_meter(prober);
    if (batch->cursor)
        ask_scan(prober->link, batch, batch->only_type);
    for (size_t i = 0; !batch->cursor && i < batch->wanted; i++)
        link_tell(prober->link, "RANDOMKEY");
    if (is_metered(prober, batch))
        ask_meter(prober);
    for (unsigned left = batch->filters; left; left &= left - 1)
        ask_scan(prober->link, batch, key_kind_name((enum key_kind)__builtin_ctz(left)));
}

static bool add_name(struct batch *batch, FILE *names, const redisReply *name)
{
    if (name->type != REDIS_REPLY_STRING)
        return true;
    if (batch->count == batch->capacity) {
        struct sighting *more = reallocarray(batch->keys, 2 * batch->count + 256, sizeof *more);
        if (!more)
            return false;
        batch->keys = more;
        batch->capacity = 2 * batch->count + 256;
    }
    batch->keys[batch->count++] = (struct sighting){
        .facts = {.name_length = name->len,
                  .database = batch->database->number,
                  .field_deadlines = batch->database->field_deadlines},
        .kind = KEY_OTHER,
    };
    return fwrite_unlocked(name->str, 1, name->len, names) == name->len;
}

static const redisReply *scanned(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_ARRAY && reply->elements == 2 && reply->element[0]->str &&
                   reply->element[1]->type == REDIS_REPLY_ARRAY
               ? reply->element[1]
               : NULL;
}

static bool read_into(struct prober *prober, struct batch *batch, FILE *names, struct error *error)
{
    bool stored = true;

    for (size_t i = 0; i < (batch->cursor ? 1 : batch->wanted); i++) {
        const redisReply *reply = link_read(prober->link, error);
        if (!reply)
            return false;
        const redisReply *list = batch->cursor ? scanned(reply) : NULL;
        if (link_refusal(prober->link) || (batch->cursor && !list)) {
            prober_note_refusal(prober, batch->cursor ? "SCAN" : "RANDOMKEY");
            batch->failed = true;
        } else if (list) {
            *batch->cursor = strtoull(reply->element[0]->str, NULL, 10);
            for (size_t j = 0; stored && j < list->elements; j++)
                stored = add_name(batch, names, list->element[j]);
        } else {
            stored = stored && add_name(batch, names, reply);
        }
    }
    return stored || error_set(error, "out of memory");
}

static bool read_names(struct prober *prober, struct batch *batch, struct error *error)
{
    size_t size;

    free(batch->names);
    batch->names = NULL;
    FILE *names = open_memstream(&batch->names, &size);
    if (!names)
        return error_set(error, "out of memory");
    bool read = read_into(prober, batch, names, error);
    if (fclose(names) != 0)
        return error_set(error, "out of memory");

    const char *name = batch->names;
    for (struct sighting *key = batch->keys; read && key < batch->keys + batch->count; key++) {
        key->facts.name = name;
        name += key->facts.name_length;
        if (batch->only_type)
            sighting_set_type(key, batch->only_type);
    }
    return read;
}

static bool is_named(const struct sighting *key, const redisReply *name)
{
    return name->str && key->facts.name_length == name->len &&
           memcmp(key->facts.name, name->str, name->len) == 0;
}

/* A SCAN for one type gives a part of the same names, in the same order unless the table changed in
 * between. A key that is not matched is only asked its type. */
static bool read_filtered(struct prober *prober, struct batch *batch, enum key_kind kind,
                          struct error *error)
{
    const redisReply *reply = link_read(prober->link, error);
    const redisReply *list = reply ? scanned(reply) : NULL;
    size_t next = 0;

    for (size_t i = 0; list && i < batch->count; i++)
        for (size_t j = next; j < list->elements && j < next + LOOKAHEAD; j++)
            if (is_named(&batch->keys[i], list->element[j])) {
                sighting_set_type(&batch->keys[i], key_kind_name(kind));
                next = j + 1;
                break;
            }
    prober->hits += list && prober->filters_look_up ? (double)batch->count : 0;
    return reply != NULL;
}

bool probe_read_names(struct prober *prober, struct batch *batch, struct error *error)
{
    struct meter before = {0}, after = {0};
    bool metered = is_metered(prober, batch);

    if ((metered && !read_meter(prober, &before, error)) || !read_names(prober, batch, error) ||
        (metered && !read_meter(prober, &after, error)))
        return false;
    note_dead(prober, batch, &before, &after);
    for (unsigned left = batch->filters; left; left &= left - 1)
        if (!read_filtered(prober, batch, (enum key_kind)__builtin_ctz(left), error))
            return false;
    return true;
}

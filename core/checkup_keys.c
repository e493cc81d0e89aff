#include "core/checkup_keys.h"

#include "core/server.h"
#include "core/store/table_scan.h"
#include "doctor/tally.h"

enum {
    SAMPLE_KEYS = 500,
    LONGEST_NAME = 256, /* that is looked at */
};

struct sampling {
    struct server *server;
    struct tally *tally;
    int database;
    double weight;
    double dead_met, dead_keys, dead_bytes;
};

static double class_below(const struct heap *heap, size_t granted)
{
    size_t size = granted - 1;

    /* Classes are at most a fifth apart, or one quantum. */
    while (size && heap_class_size(heap, size) == granted)
        size -= size / 16 + 1;
    return size ? (double)heap_class_size(heap, size) : 0;
}

/* The parts of a large collection are of many classes, and are left out. */
static void describe_blocks(const struct heap *heap, const struct entry *entry,
                            struct key_facts *key)
{
    bool blob = entry->kind == KIND_BLOB;
    size_t value = blob ? value_ops(entry)->length(entry) : entry_body(entry).len;
    size_t asked = blob ? value : entry_size(entry);
    size_t granted = heap_class_size(heap, asked);

    key->blocks[0] = (struct block){(double)heap_class_size(heap, entry_size(entry)), 1};
    if (blob)
        key->blocks[1] = (struct block){(double)granted, 1};
    if (blob || !value_has_root(entry)) {
        key->asked = (double)asked;
        key->granted = (double)granted;
        key->class_below = class_below(heap, granted);
        key->value_size = (double)value;
    }
}

static void add_key(void *context, void *entry)
{
    struct sampling *sampling = context;
    const struct server *server = sampling->server;
    struct bytes name = entry_name(entry);
    struct key_facts key = {
        .name = name.data,
        .name_length = name.len < LONGEST_NAME ? name.len : LONGEST_NAME,
        .type = value_type_name(value_type(entry)),
        .database = sampling->database,
        .weight = sampling->weight,
        .bytes = (double)value_bytes(&server->store, entry),
        .length = (double)value_ops(entry)->length(entry),
        .expires = entry_deadline(entry) != NO_DEADLINE,
        .deadline_ms = entry_deadline(entry),
    };

    if (key.expires && key.deadline_ms < server->now_ms) {
        sampling->dead_met++;
        sampling->dead_keys += key.weight;
        sampling->dead_bytes += key.bytes * key.weight;
        return;
    }
    describe_blocks(server->heap, entry, &key);
    tally_add(sampling->tally, &key);
}

static bool is_giant(const struct keyspace *space, const struct entry *entry)
{
    for (unsigned i = 0; i < GIANTS && value_has_root(entry); i++)
        if (giants_get(space, i) == entry)
            return true;
    return false;
}

/* The giants stand only for themselves, and the draws for the rest. */
static void draw_from(struct sampling *sampling, const struct keyspace *space, size_t draws)
{
    struct store *store = space->store;

    sampling->weight = 1;
    for (unsigned i = 0; i < GIANTS; i++)
        if (giants_get(space, i))
            add_key(sampling, giants_get(space, i));
    sampling->weight = (double)store->keys / SAMPLE_KEYS;
    while (draws--) {
        struct entry *entry = table_sample(&space->table, &store->random);

        if (!is_giant(space, entry))
            add_key(sampling, entry);
    }
}

/* Each database gets its share of the draws, and the fractions carry over to the next. */
static void draw_keys(struct sampling *sampling, bool all)
{
    struct server *server = sampling->server;
    size_t keys_passed = 0, drawn = 0;

    for (; sampling->database < server->config.databases; sampling->database++) {
        const struct keyspace *space = &server->spaces[sampling->database];

        if (!space->table.count)
            continue;
        keys_passed += space->table.count;

        size_t draws = keys_passed * SAMPLE_KEYS / server->store.keys - drawn;
        drawn += draws;
        if (all)
            table_scan(&space->table, 0, SIZE_MAX, add_key, sampling);
        else
            draw_from(sampling, space, draws);
    }
}

void checkup_keys(struct server *server, struct snapshot *snapshot)
{
    struct survey *survey = &snapshot->survey;
    bool all = server->store.keys <= SAMPLE_KEYS;
    struct sampling sampling = {
        .server = server,
        .tally = tally_new(server->now_ms, SAMPLE_KEYS),
        .weight = 1,
    };

    if (!sampling.tally) {
        snapshot_forget(snapshot, SOURCE_KEYS, "out of memory");
        return;
    }
    draw_keys(&sampling, all);
    tally_finish(sampling.tally, 1, survey);
    tally_free(sampling.tally);
    survey->exact = all;
    survey->dead_met = sampling.dead_met;
    survey->dead_keys = sampling.dead_keys;
    survey->dead_bytes = sampling.dead_bytes;
    snapshot_mark_read(snapshot, SOURCE_KEYS);
}

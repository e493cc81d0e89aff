#include "core/store/reaper.h"

#include "core/base/memory.h"
#include "core/store/value.h"

enum {
    LAZY_LENGTH = 64,
    /* Once the thread is this far behind, a value that is freed well within a millisecond is not
     * added to its queue. */
    BACKLOG_BYTES = 8 << 20,
    QUICK_BYTES = 1 << 20,
};

/* An entry without a name, or else a table of entries. */
struct corpse {
    struct corpse *next;
    struct entry *entry;
    struct table table;
    size_t bytes;
    size_t objects;
};

void reaper_init(struct reaper *reaper, struct store *store)
{
    *reaper = (struct reaper){.store = store,
                              .heap = store->heap,
                              .proxy = {.heap = must(heap_create_proxy(store->heap))}};
    store->reaper = reaper;
    worker_init(&reaper->worker, "snug-free");
}

void reaper_free(struct reaper *reaper)
{
    reaper_wait(reaper);
    worker_stop(&reaper->worker);
    heap_destroy_proxy(reaper->proxy.heap);
}

/* Runs on the thread. */
static void free_taken(void *argument)
{
    struct reaper *reaper = argument;

    for (struct corpse *corpse = reaper->taken; corpse; corpse = corpse->next) {
        if (corpse->entry)
            value_destroy(&reaper->proxy, corpse->entry);
        else
            table_clear(&corpse->table, &reaper->proxy, value_destroy);
    }
}

static void settle_taken(struct reaper *reaper)
{
    heap_absorb(reaper->heap, reaper->proxy.heap);
    while (reaper->taken) {
        struct corpse *corpse = reaper->taken;

        reaper->taken = corpse->next;
        reaper->heap->doomed_bytes -= corpse->bytes;
        reaper->pending_tables -= !corpse->entry;
        reaper->pending_objects -= corpse->objects;
        reaper->freed_objects += corpse->objects;
        heap_free_pinned(reaper->heap, corpse, sizeof *corpse);
    }
}

bool reaper_poll(struct reaper *reaper)
{
    if (reaper->taken && worker_finished(&reaper->worker))
        settle_taken(reaper);
    if (!reaper->taken && reaper->waiting) {
        reaper->taken = reaper->waiting;
        reaper->waiting = NULL;
        worker_post(&reaper->worker, free_taken, reaper);
    }
    return reaper->taken != NULL;
}

void reaper_wait(struct reaper *reaper)
{
    while (reaper_poll(reaper)) {
        worker_wait(&reaper->worker);
        settle_taken(reaper);
    }
}

static void take(struct reaper *reaper, struct corpse corpse)
{
    corpse.next = reaper->waiting;
    reaper->waiting = memory_zeroed(reaper->heap, sizeof corpse);
    *reaper->waiting = corpse;
    reaper->heap->doomed_bytes += corpse.bytes;
    reaper->pending_tables += !corpse.entry;
    reaper->pending_objects += corpse.objects;
}

bool reaper_wants(const struct reaper *reaper, const struct entry *entry)
{
    return value_has_root(entry) && value_type(entry) != TYPE_STRING &&
           value_ops(entry)->length(entry) > LAZY_LENGTH &&
           (reaper->heap->doomed_bytes < BACKLOG_BYTES ||
            value_bytes(reaper->store, entry) > QUICK_BYTES);
}

void reaper_take_value(struct reaper *reaper, const struct entry *entry)
{
    struct bytes body = entry_body(entry);
    struct entry *copy = entry_create(reaper->heap, bytes_of(""), body.len, NO_DEADLINE);

    copy->kind = entry->kind;
    memcpy(entry_writable_body(copy), body.data, body.len);
    take(reaper,
         (struct corpse){.entry = copy, .bytes = value_bytes(reaper->store, copy), .objects = 1});
}

void reaper_take_table(struct reaper *reaper, struct table *table)
{
    take(reaper, (struct corpse){.table = *table, .bytes = table->bytes, .objects = table->count});
    *table = (struct table){.type = table->type};
}

/* Frees large values and whole keyspaces on a thread of its own.
 *
 * What it takes is unlinked already, so the thread shares nothing with the rest of the server but
 * jemalloc. The bytes stay in the heap's count, and in its `doomed_bytes`, until reaper_poll() sees
 * that they are gone. */
#pragma once

#include "core/store/entry.h"
#include "core/store/table.h"

struct reaper {
    const struct store *store;
    struct heap *heap;
    struct store proxy; /* the thread's view of the store */
    struct worker worker;
    struct corpse *waiting;
    struct corpse *taken; /* by the thread */
    size_t pending_tables;
    /* A keyspace counts as its keys. */
    size_t pending_objects;
    uint64_t freed_objects;
};

void reaper_init(struct reaper *reaper, struct store *store);
/* Waits for what is pending. */
void reaper_free(struct reaper *reaper);

/* Whether the value has enough parts to be worth handing over. */
bool reaper_wants(const struct reaper *reaper, const struct entry *entry);
/* Takes what the value owns outside its entry. */
void reaper_take_value(struct reaper *reaper, const struct entry *entry);
/* Takes a table of entries, and leaves it empty. Only the table's own bytes are known. */
void reaper_take_table(struct reaper *reaper, struct table *table);

/* Accounts for what the thread has done, and gives it more. True while anything is pending. */
bool reaper_poll(struct reaper *reaper);
void reaper_wait(struct reaper *reaper);

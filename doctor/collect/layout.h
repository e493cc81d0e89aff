/* How each server lays a key out in memory: from its replies about a key to the key's allocations.
 *
 * The sizes here were observed, by storing keys of one kind and comparing jemalloc's bins before
 * and after, on Redis 7.0 and 8.8 and Valkey 9.1. */
#pragma once

#include "doctor/snapshot.h"
#include "doctor/tally.h"

enum key_kind {
    KEY_STRING,
    KEY_LIST,
    KEY_SET,
    KEY_ZSET,
    KEY_HASH,
    KEY_STREAM,
    KEY_OTHER,
};

enum key_form {
    FORM_UNKNOWN,
    FORM_PACKED,
    FORM_SPREAD, /* an allocation for each element, or each run of them */
};

/* What a server said about one key. */
struct sighting {
    struct key_facts facts;
    char type[SURVEY_TYPE_SIZE];
    enum key_kind kind;
    enum key_form form;
    double usage;   /* MEMORY USAGE, or 0 */
    unsigned asked; /* the questions whose answers are awaited */
    bool detailed;  /* its length was asked for, if that can be done */

    /* Those of a collection's elements that were read. */
    double elements, packed_size, longest;
};

struct layout {
    enum {
        LAYOUT_APART,    /* table entry, name, object: Redis to 8.0, and Valkey to 8.0 */
        LAYOUT_TOGETHER, /* the name is inside the object */
        LAYOUT_SNUG,
    } style;
    double quantum;
    bool classes;       /* whether the allocator has jemalloc's size classes */
    double embed_limit; /* a string's object takes in its bytes up to this size */
    double embed_gain;  /* the pointer that such an object does without */
    bool merges_fields; /* a short field, its value and its table entry are one allocation */
    bool deadlines_unpack;
    double pack_entries[KEY_OTHER + 1], pack_value[KEY_OTHER + 1];
};

void layout_init(struct layout *layout, const struct snapshot *snapshot);

/* jemalloc's size class for a request. */
double layout_class(const struct layout *layout, double size);
/* What MEMORY USAGE counts for each key, and INFO counts as overhead too. */
double layout_overlap(const struct layout *layout);

/* Whether a collection's length would let it be packed. */
bool layout_is_short(const struct layout *layout, const struct sighting *key);
/* `value` is the length of a hash field's value, and 0 for other elements. */
void layout_note_element(const struct layout *layout, struct sighting *key, double name,
                         double value);
/* Completes the facts: bytes, blocks, rounding and packing. */
void layout_explain(const struct layout *layout, struct sighting *key);

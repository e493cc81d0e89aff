/* The nodes of a large sorted set.
 *
 *     leaf     header | a mark for each item | each item's score and member
 *     inner    header | a branch for each child
 *
 * A node takes only the size class that its contents need, so one that is half full wastes nothing.
 * Nodes refer to each other by number. The one pointer to each is in a table, so a node can move,
 * to grow or for the defrag engine, and nothing else need know. */
#pragma once

#include "core/store/table.h"
#include "core/store/zset_item.h"

enum {
    ZNODE_ID_BITS = 25,
    ZNODE_MOST_ENTRIES = 64,
    /* With the header and marks. Only a leaf with a single item can be larger. */
    ZNODE_MOST_BYTES = 4096,
};

struct znode {
    uint32_t id;     /* never 0 */
    uint16_t height; /* 0 for a leaf */
    uint16_t count;  /* of entries: items or branches */
    size_t size;     /* of the entries, without their marks */
    char rest[];
};

struct __attribute__((packed)) mark {
    uint16_t start; /* of the item, which ends where the next starts */
    uint8_t print;  /* the low byte of its member's hash */
};

struct branch {
    double score; /* of the first item below */
    uint32_t id;
    uint32_t items;
};

struct znodes {
    struct store *store;
    struct table table;
    size_t bytes; /* of the nodes themselves */
};

void znodes_init(struct znodes *nodes, struct store *store);
void znodes_clear(struct znodes *nodes);
/* The copies keep their numbers. False if memory ran out, and then there are none. */
bool znodes_copy(struct znodes *copy, struct store *store, const struct znodes *nodes);

/* There must be such a node. */
struct znode *znode_get(const struct znodes *nodes, uint32_t id);

/* An empty node. */
struct znode *znode_create(struct znodes *nodes, unsigned height);
void znode_free(struct znodes *nodes, struct znode *node);

/* The next four may move the nodes that they change. The first takes the hash of each member. It
 * fails, changing nothing, only if there is no memory for an item larger than ZNODE_MOST_BYTES. */
bool znode_insert_items(struct znodes *nodes, struct znode **leaf, size_t at,
                        const struct zset_item *items, const uint64_t *hashes, size_t count);
void znode_insert_branch(struct znodes *nodes, struct znode **inner, size_t at,
                         struct branch branch);
void znode_remove(struct znodes *nodes, struct znode **link, size_t at, size_t count);
/* Inserts a copy of the entries of `from`, from `first` to its end. */
void znode_copy(struct znodes *nodes, struct znode **to, size_t at, const struct znode *from,
                size_t first);

/* The branch that describes a node, which must not be empty. */
struct branch znode_branch(const struct znode *node);
double znode_first_score(const struct znode *node);

static inline struct branch *znode_branches(const struct znode *inner)
{
    return (struct branch *)(inner + 1);
}

static inline struct mark *znode_marks(const struct znode *leaf)
{
    return (struct mark *)(leaf + 1);
}

static inline size_t znode_marks_size(const struct znode *node, size_t count)
{
    return node->height ? 0 : count * sizeof(struct mark);
}

static inline size_t znode_bytes(const struct znode *node)
{
    return sizeof *node + znode_marks_size(node, node->count) + node->size;
}

static inline struct zset_item znode_item(const struct znode *leaf, size_t at)
{
    const struct mark *marks = znode_marks(leaf);
    const char *items = (const char *)(marks + leaf->count);
    const char *score = items + marks[at].start;
    const char *member = element_skip(score);
    const char *end = items + (at + 1 < leaf->count ? marks[at + 1].start : leaf->size);

    return (struct zset_item){{member, (size_t)(end - member)}, zset_score_read(score)};
}

/* Starts fetching the whole node, so that a search in it waits for memory once. */
void znode_prefetch(const struct znode *node);
/* Start fetching the header and marks of the node that most likely has this number, if any does,
 * and then, once those have come, all of it. */
void znode_prefetch_head(const struct znodes *nodes, uint32_t id);
void znode_prefetch_whole(const struct znodes *nodes, uint32_t id);

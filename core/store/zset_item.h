/* What both forms of a sorted set share: items, their order, and the encoding of a score. */
#pragma once

#include <math.h>

#include "core/base/compact.h"
#include "core/store/element.h"

/* Items are ordered by score, and then by member. No score is NaN. */
struct zset_item {
    struct bytes member;
    double score;
};

/* A visitor must not change the set. A packed set's member lasts until the call returns, and a
 * tree's until the tree changes. */
typedef void zset_visitor(void *context, struct zset_item item);

/* `count` items from rank `first` up. `reverse` meets the same items from the last down. */
struct zset_range {
    size_t first;
    size_t count;
    bool reverse;
};

enum zset_order {
    ZSET_BY_ITEM,
    ZSET_BY_SCORE,
    ZSET_BY_MEMBER, /* makes sense only where all scores are equal */
};

/* A place between two items: just before or `after` those that equal `item` in the given order. */
struct zset_bound {
    struct zset_item item;
    enum zset_order order;
    bool after;
};

/* Whether it takes the member to tell on which side of the bound an item with this score lies. */
static inline bool zset_bound_needs_member(const struct zset_bound *bound, double score)
{
    return bound->order == ZSET_BY_ITEM ? score == bound->item.score
                                        : bound->order == ZSET_BY_MEMBER;
}

static inline bool zset_is_before(struct zset_item item, const struct zset_bound *bound)
{
    if (zset_bound_needs_member(bound, item.score))
        return bytes_compare(item.member, bound->item.member) < (int)bound->after;
    return bound->after ? item.score <= bound->item.score : item.score < bound->item.score;
}

/* A score is stored as an element (see element.h): an integer if it is whole, or else as text,
 * which is either a compact count of thousandths or the eight bytes of the double. */
static inline struct element zset_score_element(double score)
{
    struct element element = {.head = {sizeof score}, .text = {"", 0}};
    bool is_modest = fabs(score) < 0x1p53 && !(score == 0 && signbit(score));

    if (is_modest && score == (double)(int64_t)score)
        return element_of_integer((int64_t)score);

    int64_t thousandths = is_modest ? (int64_t)(score * 1000 + copysign(0.5, score)) : INT64_MAX;
    size_t size = compact_size(thousandths);
    if (size < sizeof score && (double)thousandths / 1000 == score) {
        element.head[0] = (char)size;
        compact_write(element.head + 1, thousandths, size);
    } else {
        memcpy(element.head + 1, &score, sizeof score);
    }
    element.head_len = (uint8_t)(1 + element.head[0]);
    return element;
}

static inline double zset_score_read(const char *at)
{
    unsigned first = (unsigned char)*at++;
    double score;

    if (first >= ELEMENT_INTEGER)
        return (double)compact_read(at, first - ELEMENT_LONG);
    if (first >= ELEMENT_TINY)
        return first - ELEMENT_TINY;
    if (first < sizeof score)
        return (double)compact_read(at, first) / 1000;
    memcpy(&score, at, sizeof score);
    return score;
}

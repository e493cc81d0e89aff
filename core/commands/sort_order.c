#include "core/commands/sort_order.h"

#include <endian.h>
#include <stdlib.h>

#include "core/base/varint.h"

enum {
    /* Fewer items than this are not worth the passes of a radix sort. */
    FEW = 48,
    /* A rank holds this many bytes of a text, and then their number. */
    RANK_TEXT = 7,
    /* Texts that agree this far are left to comparisons, which are quick over long stretches. */
    DEEPEST = 10 * RANK_TEXT,
};

struct item {
    uint64_t rank;
    size_t at; /* in `records`, which also gives the original order */
};

struct sorter sorter_make(struct heap *heap)
{
    return (struct sorter){.items = {.heap = heap}, .records = {.heap = heap}};
}

void sorter_free(struct sorter *sorter)
{
    buffer_free(&sorter->items);
    buffer_free(&sorter->records);
}

uint64_t sorter_rank_of(double number)
{
    uint64_t bits;

    number += 0.0; /* makes -0 into 0 */
    memcpy(&bits, &number, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static uint64_t directed(const struct sorter *sorter, uint64_t rank)
{
    return sorter->descending ? ~rank : rank;
}

/* ---- A record is a member's length, the member, and twice the text's length. If that is odd, the
 * text follows. ---- */

static void add_counted(struct buffer *records, size_t number, struct bytes bytes)
{
    char *end = buffer_reserve(records, varint_size(number) + bytes.len);

    if (end)
        records->end +=
            (size_t)((char *)mempcpy(varint_write(end, number), bytes.data, bytes.len) - end);
}

void sorter_add(struct sorter *sorter, struct bytes member, uint64_t rank, struct bytes text)
{
    struct item item = {directed(sorter, rank), buffer_length(&sorter->records)};
    bool apart = text.data != member.data || text.len > member.len;

    add_counted(&sorter->records, member.len, member);
    add_counted(&sorter->records, 2 * text.len + apart, apart ? text : bytes_of(""));
    buffer_append(&sorter->items, &item, sizeof item);
}

static struct bytes member_of(const struct sorter *sorter, const struct item *item)
{
    struct bytes member;

    member.data = varint_read(sorter->records.data + item->at, &member.len);
    return member;
}

static struct bytes text_of(const struct sorter *sorter, const struct item *item)
{
    struct bytes member = member_of(sorter, item);
    size_t number;
    const char *rest = varint_read(member.data + member.len, &number);

    return (struct bytes){number % 2 ? rest : member.data, number / 2};
}

struct bytes sorter_member(const struct sorter *sorter, size_t index)
{
    return member_of(sorter, (const struct item *)sorter->items.data + index);
}

/* ---- Sorting ---- */

static int compare(const void *left, const void *right, void *context)
{
    const struct sorter *sorter = context;
    const struct item *a = left;
    const struct item *b = right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;

    int order = bytes_compare(text_of(sorter, a), text_of(sorter, b));
    if (order)
        return (order < 0) != sorter->descending ? -1 : 1;
    return (a->at > b->at) - (a->at < b->at);
}

/* A stable pass for each byte in which the ranks differ, lowest first. */
static void sort_by_rank(struct item *items, struct item *spare, size_t count)
{
    struct item *from = items;
    uint64_t differing = 0;

    for (size_t i = 0; i < count; i++)
        differing |= items[i].rank ^ items[0].rank;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(differing >> shift & 0xff))
            continue;

        struct item *to = from == items ? spare : items;
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].rank >> shift & 0xff) + 1]++;
        for (size_t byte = 1; byte < 256; byte++)
            starts[byte] += starts[byte - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[from[i].rank >> shift & 0xff]++] = from[i];
        from = to;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}

/* Ranks by the texts from byte `depth` on. False if none has so many. */
static bool rank_by_text(const struct sorter *sorter, struct item *items, size_t count,
                         size_t depth)
{
    bool any = false;

    for (struct item *item = items; item < items + count; item++) {
        struct bytes text = text_of(sorter, item);
        size_t length = text.len > depth ? text.len - depth : 0;
        uint64_t bits = 0;

        length = length < RANK_TEXT ? length : RANK_TEXT;
        if (length)
            memcpy(&bits, text.data + depth, length);
        item->rank = directed(sorter, be64toh(bits) | length);
        any |= length != 0;
    }
    return any;
}

/* Where ranks are equal, so are the first `depth` bytes of the texts. */
static void sort(struct sorter *sorter, struct item *items, struct item *spare, size_t count,
                 size_t depth)
{
    if (count < FEW || depth > DEEPEST) {
        qsort_r(items, count, sizeof *items, compare, sorter);
        return;
    }
    sort_by_rank(items, spare, count);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && items[end].rank == items[first].rank)
            end++;
        if (end - first > 1 && rank_by_text(sorter, items + first, end - first, depth))
            sort(sorter, items + first, spare, end - first, depth + RANK_TEXT);
    }
}

bool sorter_sort(struct sorter *sorter)
{
    size_t size = buffer_length(&sorter->items);
    char *spare = buffer_reserve(&sorter->items, size);

    if (!spare || sorter->records.failed)
        return false;
    sort(sorter, (struct item *)sorter->items.data, (struct item *)spare,
         size / sizeof(struct item), 0);
    return true;
}

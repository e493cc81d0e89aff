#include "core/store/zset_packed.h"

enum {
    /* A run can be read only forwards, so going back takes a note of where its items start. */
    NOTED_ITEMS = 128
};

static const char *skip_items(const char *at, size_t count)
{
    while (count--)
        at = element_skip(element_skip(at));
    return at;
}

struct zset_item zset_packed_read(const char *at, char room[static INTEGER_TEXT_SIZE])
{
    return (struct zset_item){element_read(at, room), zset_score_read(element_skip(at))};
}

static const char *find_member(const struct entry *entry, struct bytes member)
{
    struct element wanted = element_of(member);

    return element_find(packed_of(entry).run, &wanted, 2);
}

bool zset_packed_find(const struct entry *entry, struct bytes member, double *score)
{
    const char *at = find_member(entry, member);

    if (at)
        *score = zset_score_read(element_skip(at));
    return at != NULL;
}

/* Returns the rank of the bound, and sets its offset in the run. */
static size_t seek(struct packed packed, const struct zset_bound *bound, size_t *offset)
{
    const char *at = packed.run.data;
    size_t rank = 0;

    for (; rank < packed.count; rank++) {
        char room[INTEGER_TEXT_SIZE];
        const char *score = element_skip(at);
        struct zset_item item = {{"", 0}, zset_score_read(score)};

        if (zset_bound_needs_member(bound, item.score))
            item.member = element_read(at, room);
        if (!zset_is_before(item, bound))
            break;
        at = element_skip(score);
    }
    *offset = (size_t)(at - packed.run.data);
    return rank;
}

size_t zset_packed_rank(const struct entry *entry, const struct zset_bound *bound)
{
    size_t offset;

    return seek(packed_of(entry), bound, &offset);
}

static void visit_backwards(const char *at, size_t count, zset_visitor *visit, void *context)
{
    const char *starts[NOTED_ITEMS];
    char room[INTEGER_TEXT_SIZE];

    for (; count > NOTED_ITEMS; count /= 2)
        visit_backwards(skip_items(at, count / 2), count - count / 2, visit, context);
    for (size_t i = 0; i < count; i++, at = skip_items(at, 1))
        starts[i] = at;
    while (count--)
        visit(context, zset_packed_read(starts[count], room));
}

void zset_packed_visit(const struct entry *entry, struct zset_range range, zset_visitor *visit,
                       void *context)
{
    const char *at = skip_items(packed_of(entry).run.data, range.first);
    char room[INTEGER_TEXT_SIZE];

    if (range.reverse) {
        visit_backwards(at, range.count, visit, context);
        return;
    }
    for (size_t i = 0; i < range.count; i++, at = skip_items(at, 1))
        visit(context, zset_packed_read(at, room));
}

static struct element score_of(struct zset_item item)
{
    return zset_score_element(item.score == 0 ? 0 : item.score);
}

size_t zset_packed_size(struct zset_item item)
{
    struct element member = element_of(item.member);
    struct element score = score_of(item);

    return element_size(&member) + element_size(&score);
}

char *zset_packed_write(char *at, struct zset_item item)
{
    struct element member = element_of(item.member);
    struct element score = score_of(item);

    return element_write(element_write(at, &member), &score);
}

void zset_packed_insert(struct key *key, struct zset_item item)
{
    struct packed packed = key->entry ? packed_of(key->entry) : (struct packed){.run = {"", 0}};
    size_t offset;

    seek(packed, &(struct zset_bound){.item = item}, &offset);
    zset_packed_write(
        packed_splice(key, KIND_ZSET_PACKED, offset, 0, zset_packed_size(item), packed.count + 1),
        item);
}

static void remove_items(struct key *key, const char *at, size_t count)
{
    struct packed packed = packed_of(key->entry);

    packed_splice(key, KIND_ZSET_PACKED, (size_t)(at - packed.run.data),
                  (size_t)(skip_items(at, count) - at), 0, packed.count - count);
}

void zset_packed_remove(struct key *key, struct bytes member)
{
    remove_items(key, find_member(key->entry, member), 1);
}

void zset_packed_remove_range(struct key *key, size_t first, size_t count)
{
    remove_items(key, skip_items(packed_of(key->entry).run.data, first), count);
}

#include "core/store/set_index.h"

enum {
    FEWEST_MEMBERS = 8
};

bool set_index_suits(const struct entry *set)
{
    return set && set->kind == KIND_SET_PACKED && members_count(set) >= FEWEST_MEMBERS &&
           members_count(set) <= SET_INDEX_CELLS / 2 && members_run(set).len < UINT16_MAX;
}

/* The hash needs no secret: at worst, a search is as slow as it would be without an index. */
static size_t first_cell(const struct set_index *index, struct atom member)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = member.text ? member.len : (uint64_t)member.integer;
    uint64_t word = 0;

    if (member.text && member.len >= sizeof word) {
        for (size_t i = 0; i + sizeof word < member.len; i += sizeof word) {
            memcpy(&word, member.text + i, sizeof word);
            hash = (hash ^ word) * odd;
            hash ^= hash >> 32;
        }
        memcpy(&word, member.text + member.len - sizeof word, sizeof word);
    } else {
        for (size_t i = 0; member.text && i < member.len; i++)
            word = word << 8 | (unsigned char)member.text[i];
    }
    hash = (hash ^ word) * odd;
    return (hash ^ hash >> 32) * odd >> index->shift;
}

static size_t last_cell(const struct set_index *index)
{
    return UINT64_MAX >> index->shift;
}

void set_index_build(struct set_index *index, const struct entry *set)
{
    struct bytes run = members_run(set);
    size_t wanted = 4 * members_count(set);

    index->run = run.data;
    index->shift =
        (unsigned)__builtin_clzll((wanted < SET_INDEX_CELLS ? wanted : SET_INDEX_CELLS) - 1);
    memset(index->cells, 0, (last_cell(index) + 1) * sizeof *index->cells);
    for (const char *at = run.data; at < run.data + run.len; at = element_skip(at)) {
        size_t cell = first_cell(index, atom_read(at));

        while (index->cells[cell])
            cell = (cell + 1) & last_cell(index);
        index->cells[cell] = (uint16_t)(at - run.data + 1);
    }
}

bool set_index_has(const struct set_index *index, struct atom member)
{
    for (size_t cell = first_cell(index, member); index->cells[cell];
         cell = (cell + 1) & last_cell(index))
        if (atom_equal(atom_read(index->run + index->cells[cell] - 1), member))
            return true;
    return false;
}

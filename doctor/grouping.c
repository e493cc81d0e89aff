#include "doctor/grouping.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* This many sibling words are values, if each has few keys and no pattern that recurs... */
    MANY_RARE = 12,
    RARE_KEYS = 8,
    /* ...and this many in any case, except those with far more keys than the median. */
    MANY = 64,
    STANDS_OUT = 8,
    /* First words name applications and tables, so they need more evidence. */
    FIRST_WORD_FACTOR = 3,
};

/* The groups that have the same word at some offset. */
struct branch {
    size_t count;
    double sampled;
};

struct grouping {
    size_t capacity, count;
    struct group *pool;
    struct group **groups; /* all of the pool; the first `count` are in use */
    struct group **index;  /* open addressing, with twice the capacity */
    double *scratch;
    struct group other;
};

struct grouping *grouping_new(size_t capacity)
{
    struct grouping *grouping = malloc(sizeof *grouping);

    if (!grouping)
        return NULL;
    *grouping = (struct grouping){
        .capacity = capacity,
        .pool = malloc(capacity * sizeof(struct group)),
        .groups = malloc(capacity * sizeof(struct group *)),
        .index = calloc(2 * capacity, sizeof(struct group *)),
        .scratch = malloc(capacity * sizeof(double)),
        .other.shape = "(other)",
    };
    if (!grouping->pool || !grouping->groups || !grouping->index || !grouping->scratch) {
        grouping_free(grouping);
        return NULL;
    }
    for (size_t i = 0; i < capacity; i++)
        grouping->groups[i] = &grouping->pool[i];
    return grouping;
}

void grouping_free(struct grouping *grouping)
{
    if (!grouping)
        return;
    free(grouping->pool);
    free(grouping->groups);
    free(grouping->index);
    free(grouping->scratch);
    free(grouping);
}

static struct group **slot_of(const struct grouping *grouping, const char *shape)
{
    size_t slots = 2 * grouping->capacity;
    uint32_t hash = 2166136261U; /* FNV-1a */

    for (const char *c = shape; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 16777619U;
    for (size_t i = hash % slots;; i = (i + 1) % slots)
        if (!grouping->index[i] || strcmp(grouping->index[i]->shape, shape) == 0)
            return &grouping->index[i];
}

/* Moves the last group into its place. */
static void drop(struct grouping *grouping, size_t i)
{
    struct group *dropped = grouping->groups[i];

    grouping->groups[i] = grouping->groups[--grouping->count];
    grouping->groups[grouping->count] = dropped;
}

/* Builds the index anew, and merges the groups whose shapes have become the same. */
static void reindex(struct grouping *grouping)
{
    memset(grouping->index, 0, 2 * grouping->capacity * sizeof(struct group *));
    for (size_t i = 0; i < grouping->count;) {
        struct group **slot = slot_of(grouping, grouping->groups[i]->shape);
        if (*slot) {
            group_merge(*slot, grouping->groups[i]);
            drop(grouping, i);
        } else {
            *slot = grouping->groups[i++];
        }
    }
}

/* A word, or else one separator. */
static size_t step_length(const char *rest)
{
    size_t word = shape_word(rest);

    return word ? word : *rest != '\0';
}

static int compare_steps(const char *a, const char *b)
{
    size_t length = step_length(a), other = step_length(b);

    return length != other ? (length > other) - (length < other) : memcmp(a, b, length);
}

static int by_step(const void *left, const void *right, void *offset)
{
    return compare_steps((*(struct group *const *)left)->shape + *(size_t *)offset,
                         (*(struct group *const *)right)->shape + *(size_t *)offset);
}

static int by_bytes(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

    if (a->sums.bytes == b->sums.bytes)
        return strcmp(a->shape, b->shape);
    return a->sums.bytes < b->sums.bytes ? 1 : -1;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

/* The groups whose shapes agree up to an offset, sorted by their next step. */
struct fork {
    struct group **groups;
    size_t count, offset;
};

static struct branch branch_at(const struct fork *fork, size_t first)
{
    const char *step = fork->groups[first]->shape + fork->offset;
    struct branch branch = {0};

    for (size_t i = first;
         i < fork->count && compare_steps(fork->groups[i]->shape + fork->offset, step) == 0; i++) {
        branch.count++;
        branch.sampled += fork->groups[i]->sums.sampled;
    }
    return branch;
}

static bool is_rare(struct branch branch)
{
    return branch.count <= RARE_KEYS && branch.sampled == (double)branch.count;
}

/* How much of a word would stay if it were blurred: with `numbers`, the stem of `shard7`, and else
 * nothing. Returns the whole length if there is nothing to blur. */
static size_t kept_length(const char *word, bool numbers)
{
    size_t length = shape_word(word), stem = length;

    if (!numbers)
        return length == 1 && *word == '*' ? 1 : 0;
    while (stem > 0 && word[stem - 1] >= '0' && word[stem - 1] <= '9')
        stem--;
    return stem;
}

static void blur(char *part, size_t length)
{
    *part = '*';
    memmove(part + 1, part + length, strlen(part + length) + 1);
}

/* Returns whether it changed a shape. */
static bool blur_values(struct grouping *grouping, const struct fork *fork, bool numbers)
{
    size_t factor = fork->offset == 0 && !numbers ? FIRST_WORD_FACTOR : 1;
    size_t words = 0, rare = 0;
    struct branch branch;

    for (size_t i = 0; i < fork->count; i += branch.count) {
        const char *word = fork->groups[i]->shape + fork->offset;
        branch = branch_at(fork, i);
        if (kept_length(word, numbers) < shape_word(word)) {
            grouping->scratch[words++] = branch.sampled;
            rare += is_rare(branch);
        }
    }
    if (rare < factor * MANY_RARE && words <= factor * MANY)
        return false;
    qsort(grouping->scratch, words, sizeof(double), by_value);
    double ordinary = words > factor * MANY ? STANDS_OUT * grouping->scratch[words / 2] : 0;

    for (size_t i = 0; i < fork->count; i += branch.count) {
        const char *word = fork->groups[i]->shape + fork->offset;
        size_t length = shape_word(word), kept = kept_length(word, numbers);
        branch = branch_at(fork, i);
        if (kept < length && (branch.sampled <= ordinary || is_rare(branch)))
            for (size_t j = i; j < i + branch.count; j++)
                blur(fork->groups[j]->shape + fork->offset + kept, length - kept);
    }
    return true;
}

static void sort_fork(struct fork *fork)
{
    qsort_r(fork->groups, fork->count, sizeof(struct group *), by_step, &fork->offset);
}

/* Each level is at least a byte further into the shapes, so SHAPE_SIZE bounds the depth. */
static void generalise(struct grouping *grouping, struct fork fork) /* NOLINT(misc-no-recursion) */
{
    if (fork.count < MANY_RARE)
        return;
    sort_fork(&fork);
    if (blur_values(grouping, &fork, true))
        sort_fork(&fork);
    if (blur_values(grouping, &fork, false))
        sort_fork(&fork);

    for (size_t i = 0, count; i < fork.count; i += count) {
        size_t step = step_length(fork.groups[i]->shape + fork.offset);
        count = branch_at(&fork, i).count;
        if (step)
            generalise(grouping, (struct fork){fork.groups + i, count, fork.offset + step});
    }
}

static void keep_largest(struct grouping *grouping, size_t most)
{
    qsort(grouping->groups, grouping->count, sizeof(struct group *), by_bytes);
    while (grouping->count > most)
        group_merge(&grouping->other, grouping->groups[--grouping->count]);
}

static void condense(struct grouping *grouping)
{
    generalise(grouping, (struct fork){grouping->groups, grouping->count, 0});
    for (size_t i = 0; i < grouping->count; i++)
        shape_tidy(grouping->groups[i]->shape);
    reindex(grouping);
}

struct group *grouping_find(struct grouping *grouping, const char *shape)
{
    struct group **slot = slot_of(grouping, shape);

    if (!*slot && grouping->count == grouping->capacity) {
        condense(grouping);
        keep_largest(grouping, grouping->capacity * 3 / 4);
        reindex(grouping);
        slot = slot_of(grouping, shape);
    }
    if (!*slot) {
        *slot = memset(grouping->groups[grouping->count++], 0, sizeof **slot);
        memcpy((*slot)->shape, shape, strlen(shape));
    }
    return *slot;
}

/* A few values of any large pattern happen to look like words. */
static bool is_stray_of(const struct group *stray, const struct group *host)
{
    return host->sums.sampled >= 8 * stray->sums.sampled && stray->sums.sampled <= 2 &&
           strcmp(host->shape, "*") != 0 && shape_fits(stray->shape, host->shape) &&
           group_type(stray) == group_type(host);
}

static void adopt_strays(struct grouping *grouping, size_t hosts)
{
    for (size_t i = grouping->count; i-- > 0;)
        for (size_t host = 0; host < i && host < hosts; host++)
            if (is_stray_of(grouping->groups[i], grouping->groups[host])) {
                group_merge(grouping->groups[host], grouping->groups[i]);
                drop(grouping, i);
                break;
            }
}

struct group **grouping_finish(struct grouping *grouping, size_t most, size_t *count)
{
    condense(grouping);
    keep_largest(grouping, grouping->capacity);
    adopt_strays(grouping, most);
    keep_largest(grouping, most - 1);
    if (grouping->other.sums.sampled > 0)
        grouping->groups[grouping->count++] = &grouping->other;
    *count = grouping->count;
    return grouping->groups;
}

/* Sorted sets against a plain model, with the tree's invariants checked and its nodes moved. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/base/double.h"
#include "core/store/digest.h"
#include "core/store/zset.h"
#include "core/store/zset_draft.h"
#include "core/store/zset_tree.h"

enum {
    LONGEST_MEMBER = 70000
};

struct shape {
    size_t members; /* that there can be */
    size_t padding; /* at most */
    unsigned scores;
    int64_t packed_up_to;
};

struct world {
    struct shape shape;
    struct store store;
    struct keyspace space;
    struct key key;
    struct random random;
    struct mover mover;
    uint64_t defrag_cursor;
    size_t empty_bytes;

    /* The model. A member's text starts with its number, so numbers order them. */
    double *scores; /* NaN if absent */
    size_t count;
};

static struct bytes member_numbered(const struct world *world, size_t number)
{
    static char text[LONGEST_MEMBER + 16];
    /* Mostly short, and now and then as long as the shape allows. */
    size_t padding = world->shape.padding >> number * 7 % 13;

    snprintf(text, sizeof text, "%zu", 1000000 + number);
    memset(text + 7, 'x', padding);
    return (struct bytes){text, 7 + padding};
}

static size_t number_of(const struct world *world, struct bytes member)
{
    int64_t number;

    assert_true(number_parse((struct bytes){member.data, 7}, &number));
    number -= 1000000;
    assert_true(bytes_equal(member, member_numbered(world, (size_t)number)));
    return (size_t)number;
}

static int open_world(void **state)
{
    struct world *world = calloc(1, sizeof *world);

    world->shape = *(const struct shape *)*state;
    store_init(&world->store, heap_create(), bytes_of("seed"));
    world->store.limits.zset_max_listpack_entries = world->shape.packed_up_to;
    world->store.limits.zset_max_listpack_value = 64;
    keyspace_init(&world->space, &world->store);
    world->key = keyspace_find(&world->space, bytes_of("z"));
    world->mover = (struct mover){.heap = world->store.heap, .move_all = true};
    world->empty_bytes = heap_used(world->store.heap);
    world->scores = calloc(world->shape.members, sizeof *world->scores);
    for (size_t i = 0; i < world->shape.members; i++)
        world->scores[i] = NAN;
    *state = world;
    return 0;
}

static int close_world(void **state)
{
    struct world *world = *state;

    keyspace_clear(&world->space, false);
    assert_int_equal(heap_used(world->store.heap), world->empty_bytes);
    heap_destroy(world->store.heap);
    free(world->scores);
    free(world);
    return 0;
}

static struct ztree *tree_of(const struct world *world)
{
    const struct entry *entry = world->key.entry;

    return entry && entry->kind == KIND_ZSET_LARGE ? value_root(entry) : NULL;
}

/* ---- Changes, made to both ---- */

static void put(struct world *world, size_t number, double score)
{
    struct zset_item old = {member_numbered(world, number), world->scores[number]};

    if (isnan(old.score)) {
        assert_true(zset_insert(&world->key, (struct zset_item){old.member, score}));
        world->count++;
    } else if (old.score != score) {
        assert_true(zset_rescore(&world->key, old, score));
    }
    world->scores[number] = score;
}

static void forget(void *context, struct zset_item item)
{
    struct world *world = context;

    world->scores[number_of(world, item.member)] = NAN;
    world->count--;
}

static void drop(struct world *world, size_t number)
{
    struct zset_item item = {member_numbered(world, number), world->scores[number]};

    assert_int_equal(zset_remove(&world->key, item.member), !isnan(item.score));
    if (!isnan(item.score))
        forget(world, item);
}

static void drop_range(struct world *world)
{
    struct zset_range range = {.count = random_below(&world->random, world->count / 20 + 1)};

    range.first = random_below(&world->random, world->count - range.count + 1);
    zset_visit(world->key.entry, range, forget, world);
    zset_remove_range(&world->key, range);
}

/* Whole, short and long, so that every encoding of a score is used. */
static double any_score(struct world *world)
{
    return ((double)random_below(&world->random, world->shape.scores) - 20) / 6;
}

static void change_at_random(struct world *world, unsigned percent_puts)
{
    size_t number = random_below(&world->random, world->shape.members);
    bool nudge = !isnan(world->scores[number]) && random_below(&world->random, 2);

    if (random_below(&world->random, 100) < percent_puts)
        put(world, number,
            nudge ? world->scores[number] + (double)random_below(&world->random, 5) / 2 - 1
                  : any_score(world));
    else if (random_below(&world->random, 300))
        drop(world, number);
    else
        drop_range(world);
    if (tree_of(world) && !random_below(&world->random, 500) &&
        !ztree_defrag(tree_of(world), &world->defrag_cursor, &world->mover))
        world->defrag_cursor = 0;
}

/* Replaces the set with a draft of the model. */
static void rebuild(struct world *world)
{
    struct draft draft;

    draft_init(&draft, &world->store);
    for (size_t i = 0; i < world->shape.members; i++)
        if (!isnan(world->scores[i]))
            assert_null(draft_place(
                &draft, (struct zset_item){member_numbered(world, i), world->scores[i]}));
    draft_sort(&draft);
    assert_true(draft_store(&draft, &world->key));
    draft_free(&draft);
}

/* ---- Checks ---- */

/* Returns the number of nodes. */
static size_t check_node(const struct ztree *tree, const struct znode *node)
{
    size_t nodes = 1;

    assert_in_range(node->count, node->id == tree->root ? 2 * (node->height > 0) : 1,
                    ZNODE_MOST_ENTRIES);
    assert_true(node->count == 1 || znode_bytes(node) <= ZNODE_MOST_BYTES);
    for (size_t i = 0; node->height && i < node->count; i++) {
        const struct znode *child = znode_get(&tree->nodes, znode_branches(node)[i].id);

        assert_int_equal(child->height, node->height - 1);
        assert_int_equal(znode_branches(node)[i].items, znode_branch(child).items);
        assert_true(znode_branches(node)[i].score == znode_branch(child).score);
        nodes += check_node(tree, child);
    }
    return nodes;
}

struct reading {
    struct world *world;
    bool reverse;
    size_t seen;
    size_t last;
};

static void check_item(void *context, struct zset_item item)
{
    struct reading *reading = context;
    struct world *world = reading->world;
    size_t number = number_of(world, item.member);
    size_t low = reading->reverse ? number : reading->last;
    size_t high = reading->reverse ? reading->last : number;
    double score;

    assert_true(item.score == world->scores[number]);
    assert_true(zset_find(world->key.entry, item.member, &score) && score == item.score);
    assert_true(!reading->seen || world->scores[low] < world->scores[high] ||
                (world->scores[low] == world->scores[high] && low < high));
    assert_int_equal(zset_rank(world->key.entry, &(struct zset_bound){.item = item}),
                     reading->reverse ? world->count - 1 - reading->seen : reading->seen);
    reading->seen++;
    reading->last = number;
}

static void check_score_bounds(struct world *world)
{
    struct zset_bound bound = {.item.score = any_score(world), .order = ZSET_BY_SCORE};
    size_t below = 0;
    size_t equal = 0;

    for (size_t i = 0; i < world->shape.members; i++) {
        below += world->scores[i] < bound.item.score;
        equal += world->scores[i] == bound.item.score;
    }
    assert_int_equal(zset_rank(world->key.entry, &bound), below);
    bound.after = true;
    assert_int_equal(zset_rank(world->key.entry, &bound), below + equal);
}

static void check(struct world *world)
{
    const struct heap *heap = world->store.heap;
    const struct ztree *tree = tree_of(world);
    struct reading reading = {world, .reverse = random_below(&world->random, 2)};

    assert_int_equal(zset_count(world->key.entry), world->count);
    zset_visit(world->key.entry, (struct zset_range){0, world->count, reading.reverse}, check_item,
               &reading);
    assert_int_equal(reading.seen, world->count);
    check_score_bounds(world);
    if (!tree)
        return;
    assert_int_equal(check_node(tree, znode_get(&tree->nodes, tree->root)),
                     tree->nodes.table.count);
    assert_int_equal(heap_used(heap) - world->empty_bytes,
                     ztree_bytes(tree) + world->space.table.bytes +
                         heap_class_size(heap, entry_size(world->key.entry)));
}

/* ---- Tests ---- */

static void follows_the_model(void **state)
{
    static const unsigned percent_puts[] = {95, 95, 50, 5, 0, 90, 20, 0};
    struct world *world = *state;

    for (size_t phase = 0; phase < LENGTH_OF(percent_puts); phase++) {
        for (size_t i = 0; i < world->shape.members; i++)
            change_at_random(world, percent_puts[phase]);
        check(world);
        if (phase == 5) {
            rebuild(world);
            check(world);
        }
    }
    for (size_t i = 0; i < world->shape.members; i++)
        drop(world, i);
    check(world);
}

static void ordered_inserts_fill_the_leaves(void **state)
{
    struct world *world = *state;

    for (size_t i = 0; i < world->shape.members; i++)
        put(world, i, i < world->shape.members / 2 ? (double)i : -(double)i);
    check(world);
    assert_true(tree_of(world)->nodes.table.count < world->count / (ZNODE_MOST_ENTRIES - 4));
}

static void a_thinned_tree_gives_its_memory_back(void **state)
{
    struct world *world = *state;

    for (size_t i = 0; i < world->shape.members; i++)
        put(world, i, any_score(world));

    size_t full = ztree_bytes(tree_of(world));
    for (size_t i = 0; i < world->shape.members; i++)
        if (i % 20)
            drop(world, i);
    check(world);
    assert_true(ztree_bytes(tree_of(world)) < full / 14);
}

struct sightings {
    struct world *world;
    unsigned *times;
};

static void note_sighting(void *context, struct zset_item item)
{
    struct sightings *sightings = context;

    sightings->times[number_of(sightings->world, item.member)]++;
}

static void a_scan_meets_each_lasting_member_once(void **state)
{
    struct world *world = *state;
    size_t members = world->shape.members;
    size_t lasting = members / 10;
    struct sightings sightings = {world, test_calloc(members, sizeof *sightings.times)};
    uint64_t cursor = 0;
    size_t step = 0;

    for (size_t i = 0; i < lasting; i++)
        put(world, i, any_score(world));
    do {
        /* The rest come and go in waves, which split and merge the index. */
        for (size_t i = 0; i < 200; i++, step++) {
            size_t other = lasting + step % (members - lasting);

            if (isnan(world->scores[other]))
                put(world, other, any_score(world));
            else
                drop(world, other);
        }
        put(world, random_below(&world->random, lasting), any_score(world));
        cursor = zset_scan(world->key.entry, cursor, 40, note_sighting, &sightings);
    } while (cursor);
    for (size_t i = 0; i < lasting; i++)
        assert_int_equal(sightings.times[i], 1);
    test_free(sightings.times);
}

static void the_defrag_walk_shows_every_object(void **state)
{
    struct world *world = *state;
    uint64_t cursor = 0;

    for (size_t i = 0; i < world->shape.members; i++)
        put(world, i, any_score(world));
    while (ztree_defrag(tree_of(world), &cursor, &world->mover))
        continue;
    /* All but the keyspace's one segment, the entry and the root, which are not the tree's. */
    assert_int_equal(world->mover.moves, world->store.heap->objects - 3);
    for (int i = 0; i < 100; i++) {
        cursor = random_next(&world->random);
        ztree_defrag(tree_of(world), &cursor, &world->mover);
    }
    check(world);
}

static void the_digest_ignores_the_form(void **state)
{
    struct world *world = *state;
    struct digest packed = {0};
    struct digest large = {0};
    struct digest changed = {0};

    for (size_t i = 0; i < world->shape.members; i++)
        put(world, i, any_score(world));
    assert_null(tree_of(world));
    digest_append_value(&packed, world->key.entry);
    zset_expect(&world->key, SIZE_MAX);
    assert_non_null(tree_of(world));
    digest_append_value(&large, world->key.entry);
    assert_memory_equal(&packed, &large, sizeof packed);
    put(world, 0, world->scores[0] + 1e-9);
    digest_append_value(&changed, world->key.entry);
    assert_memory_not_equal(&changed, &large, sizeof large);
}

static void check_round_trips(double score)
{
    char room[DOUBLE_TEXT_SIZE];
    double parsed;
    double stored = zset_score_read(zset_score_element(score).head);

    assert_memory_equal(&stored, &score, sizeof score);
    assert_true(double_parse(double_format(score, room), &parsed));
    assert_memory_equal(&parsed, &score, sizeof score);
}

static void scores_survive_storing_and_printing(void **state)
{
    struct random random = {1};

    (void)state;
    check_round_trips(-0.0);
    for (int exponent = -1074; exponent <= 1024; exponent++)
        check_round_trips(ldexp(1, exponent));
    for (int i = 0; i < 100000; i++) {
        uint64_t bits = random_next(&random);
        double any;

        memcpy(&any, &bits, sizeof any);
        if (!isnan(any))
            check_round_trips(any);
        check_round_trips((double)((int64_t)bits >> i % 64) / pow(10, i % 5));
    }
}

#define TEST_ON(shape, function)                                                                   \
    {                                                                                              \
#function " (" #shape ")", function, open_world, close_world, &(shape)                     \
    }

int main(void)
{
    static struct shape packed = {600, 50, 100, 1000};
    static struct shape crossing = {400, 50, 100, 128};
    static struct shape large = {30000, 12, 1000000, 128};
    static struct shape tied = {15000, 12, 3, 128};
    static struct shape lengthy = {6000, 3000, 500, 128};
    static struct shape huge = {1500, LONGEST_MEMBER, 50, 0};
    const struct CMUnitTest tests[] = {
        TEST_ON(packed, follows_the_model),
        TEST_ON(crossing, follows_the_model),
        TEST_ON(large, follows_the_model),
        TEST_ON(tied, follows_the_model),
        TEST_ON(lengthy, follows_the_model),
        TEST_ON(huge, follows_the_model),
        TEST_ON(large, ordered_inserts_fill_the_leaves),
        TEST_ON(large, a_thinned_tree_gives_its_memory_back),
        TEST_ON(large, a_scan_meets_each_lasting_member_once),
        TEST_ON(large, the_defrag_walk_shows_every_object),
        TEST_ON(packed, the_digest_ignores_the_form),
        cmocka_unit_test(scores_survive_storing_and_printing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

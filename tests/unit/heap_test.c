#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "defrag/heap.h"

static int create(void **state)
{
    *state = heap_create();
    return !*state;
}

static int destroy(void **state)
{
    heap_destroy(*state);
    return 0;
}

static void an_object_counts_as_much_as_jemalloc_gave_it(void **state)
{
    struct heap *heap = *state;

    for (size_t size = 1; size < 300000; size += 1 + size / 50) {
        void *object = heap_alloc(heap, size);
        void *pinned = heap_alloc_pinned(heap, size);

        assert_int_equal((uintptr_t)object % CLASS_QUANTUM, 0);
        assert_int_equal(heap_class_size(heap, size), sallocx(object, 0));
        assert_int_equal(heap_used(heap), sallocx(object, 0) + sallocx(pinned, 0));
        heap_free(heap, object, size);
        heap_free_pinned(heap, pinned, size);
        assert_int_equal(heap_used(heap), 0);
    }
}

static void resizing_keeps_the_contents_and_the_count(void **state)
{
    static const size_t sizes[] = {10, 16, 100, 5000, 20000, 70000, 3000000, 40000, 16384, 30, 10};
    struct heap *heap = *state;
    char *object = memcpy(heap_alloc(heap, sizes[0]), "contents", sizeof "contents");

    for (size_t i = 1; i < sizeof sizes / sizeof *sizes; i++) {
        object = heap_resize(heap, object, sizes[i - 1], sizes[i]);
        object[sizes[i] - 1] = 1;
        assert_string_equal(object, "contents");
        assert_int_equal(heap_used(heap), sallocx(object, 0));
    }
}

static void an_impossible_size_fails_and_changes_nothing(void **state)
{
    struct heap *heap = *state;
    void *object = heap_alloc(heap, 100000);
    size_t used = heap_used(heap);

    assert_null(heap_alloc(heap, SIZE_MAX));
    assert_null(heap_alloc_pinned(heap, SIZE_MAX / 4));
    assert_null(heap_resize(heap, object, 100000, SIZE_MAX / 4));
    assert_int_equal(heap_used(heap), used);
    assert_int_equal(heap->objects, 1);
}

/* jemalloc names the base of the slab that it is filling, which the rule must agree with. */
static void the_census_finds_the_slab_of_every_region(void **state)
{
    struct heap *heap = *state;

    for (unsigned i = 0; i < heap->classes.count; i++) {
        const struct size_class *class = &heap->classes.list[i];

        for (size_t n = 0; class->packable && n < 2 * class->regions; n++) {
            const void *object = arena_alloc(&heap->movable, class->size, ARENA_UNCACHED);
            struct slab whole = census_query_latest(&heap->plan.census, i, object);
            struct slab block;

            census_query(&heap->plan.census, &object, 1, &block);
            assert_int_equal(whole.bytes, class->slab_bytes);
            assert_int_equal(block.base, whole.base);
            assert_int_equal(block.class, i);
            assert_int_equal(block.holes, class->regions - 1 - n % class->regions);
        }
    }
}

static void a_pile_gives_back_each_region_once(void **state)
{
    enum {
        COUNT = 100
    };
    struct heap *heap = *state;

    for (size_t size = 16; size <= 256; size *= 2) {
        struct pile pile = pile_of(size);
        void *regions[COUNT];

        for (size_t i = 0; i < COUNT; i++) {
            regions[i] = heap_alloc(heap, size);
            pile_push(&pile, regions[i]);
        }
        for (size_t i = COUNT; i-- > 0;)
            assert_ptr_equal(memset(pile_pop(&pile), 0xff, size), regions[i]);
        assert_int_equal(pile.count, 0);
    }
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_object_counts_as_much_as_jemalloc_gave_it),
        TEST(resizing_keeps_the_contents_and_the_count),
        TEST(an_impossible_size_fails_and_changes_nothing),
        TEST(the_census_finds_the_slab_of_every_region),
        TEST(a_pile_gives_back_each_region_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

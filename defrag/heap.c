#include "defrag/heap.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

static void close_heap(struct heap *heap)
{
    census_clear(&heap->plan.census);
    arena_cache_close(heap->own_cache);
    arena_cache_close(heap->drain);
    arena_close(&heap->movable);
    arena_close(&heap->pinned);
    munmap(heap, sizeof *heap);
}

/* Its tables are sparse, and a mapping of its own leaves the unused parts unbacked. */
static struct heap *map_heap(void)
{
    void *heap =
        mmap(NULL, sizeof(struct heap), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return heap == MAP_FAILED ? NULL : heap;
}

struct heap *heap_create(void)
{
    struct heap *heap = map_heap();

    if (!heap)
        return NULL;
    if (!classes_read(&heap->classes) || !arena_open(&heap->movable) ||
        !arena_open(&heap->pinned) || !arena_cache_open(&heap->own_cache) ||
        !arena_cache_open(&heap->drain)) {
        close_heap(heap);
        return NULL;
    }
    worker_init(&heap->worker, "snug-purge");
    heap->cache = heap->own_cache;
    heap->can_defrag =
        plan_open(&heap->plan, &heap->classes, &heap->movable, heap->live, heap->own_cache);
    return heap;
}

void heap_destroy(struct heap *heap)
{
    heap_await_tidy(heap);
    worker_stop(&heap->worker);
    close_heap(heap);
}

struct heap *heap_create_proxy(const struct heap *heap)
{
    struct heap *proxy = map_heap();

    if (proxy) {
        classes_read(&proxy->classes);
        proxy->movable = heap->movable;
        proxy->pinned = heap->pinned;
        proxy->cache = ARENA_UNCACHED;
    }
    return proxy;
}

/* The proxy's counts have gone below zero, and wrapped. */
void heap_absorb(struct heap *heap, struct heap *proxy)
{
    heap->movable_bytes += proxy->movable_bytes;
    heap->pinned_bytes += proxy->pinned_bytes;
    heap->objects += proxy->objects;
    heap->frees += proxy->frees;
    proxy->movable_bytes = proxy->pinned_bytes = proxy->objects = proxy->frees = 0;
    for (unsigned i = 0; i < heap->classes.count; i++) {
        heap->live[i] += proxy->live[i];
        proxy->live[i] = 0;
    }
}

void heap_destroy_proxy(struct heap *proxy)
{
    munmap(proxy, sizeof *proxy);
}

static bool is_small(const struct heap *heap, size_t size)
{
    return size <= heap->classes.largest;
}

size_t heap_class_size(const struct heap *heap, size_t size)
{
    if (is_small(heap, size))
        return heap->classes.list[classes_index(&heap->classes, size)].size;
    return nallocx(size, 0);
}

/* jemalloc gives a large object a spare page and starts it at a random offset into that. Asking
 * for page alignment leaves the spare page untouched. */
static int uncached_flags(const struct heap *heap, size_t size)
{
    return ARENA_UNCACHED | (is_small(heap, size) ? 0 : MALLOCX_ALIGN(heap->classes.page));
}

static void check_size(const void *object, size_t class_size)
{
#ifdef __SANITIZE_ADDRESS__
    assert(sallocx(object, 0) == class_size && !__asan_address_is_poisoned(object));
#else
    (void)object, (void)class_size;
#endif
}

static void *alloc_uncached(struct heap *heap, const struct arena *arena, size_t size,
                            size_t *account)
{
    size_t bytes = heap_class_size(heap, size);
    void *object = bytes ? arena_alloc(arena, bytes, uncached_flags(heap, bytes)) : NULL;

    if (object)
        *account += bytes;
    return object;
}

static void free_uncached(struct heap *heap, void *object, size_t size, size_t *account)
{
    size_t bytes = heap_class_size(heap, size);

    check_size(object, bytes);
    *account -= bytes;
    arena_free(object, bytes, uncached_flags(heap, bytes));
}

static void *alloc_small(struct heap *heap, unsigned class)
{
    size_t bytes = heap->classes.list[class].size;
    void *object = heap->plan.by_class[class].steered
                       ? plan_alloc(&heap->plan, class)
                       : arena_alloc(&heap->movable, bytes, heap->cache);

    if (object) {
        heap->live[class]++;
        heap->movable_bytes += bytes;
    }
    return object;
}

static void free_small(struct heap *heap, unsigned class, void *object)
{
    size_t bytes = heap->classes.list[class].size;

    check_size(object, bytes);
    heap->live[class]--;
    heap->movable_bytes -= bytes;
    if (heap->plan.by_class[class].steered)
        plan_free(&heap->plan, class, object, heap->tidying ? ARENA_UNCACHED : heap->drain);
    else
        arena_free(object, bytes, heap->cache);
}

void *heap_alloc(struct heap *heap, size_t size)
{
    void *object = is_small(heap, size)
                       ? alloc_small(heap, classes_index(&heap->classes, size))
                       : alloc_uncached(heap, &heap->movable, size, &heap->movable_bytes);

    heap->objects += object != NULL;
    return object;
}

void heap_free(struct heap *heap, void *object, size_t size)
{
    heap->objects--;
    heap->frees++;
    if (is_small(heap, size))
        free_small(heap, classes_index(&heap->classes, size), object);
    else
        free_uncached(heap, object, size, &heap->movable_bytes);
}

void *heap_alloc_pinned(struct heap *heap, size_t size)
{
    return alloc_uncached(heap, &heap->pinned, size, &heap->pinned_bytes);
}

void heap_free_pinned(struct heap *heap, void *object, size_t size)
{
    if (!object)
        return;
    heap->frees++;
    free_uncached(heap, object, size, &heap->pinned_bytes);
}

/* A large object can often grow into the free pages behind it, and can always shrink. */
static bool resize_in_place(struct heap *heap, void *object, size_t old_size, size_t size,
                            size_t *account)
{
    size_t old_bytes = heap_class_size(heap, old_size);
    size_t bytes = heap_class_size(heap, size);

    if (bytes == old_bytes)
        return true;
    if (is_small(heap, old_size) || is_small(heap, size) || !bytes ||
        xallocx(object, bytes, 0, uncached_flags(heap, bytes)) != bytes)
        return false;
    ASAN_POISON_MEMORY_REGION(object, old_bytes);
    ASAN_UNPOISON_MEMORY_REGION(object, bytes);
    heap->frees += bytes < old_bytes;
    *account += bytes - old_bytes;
    return true;
}

void *heap_resize(struct heap *heap, void *object, size_t old_size, size_t size)
{
    if (resize_in_place(heap, object, old_size, size, &heap->movable_bytes))
        return object;

    void *resized = heap_alloc(heap, size);
    if (resized) {
        memcpy(resized, object, size < old_size ? size : old_size);
        heap_free(heap, object, old_size);
    }
    return resized;
}

void *heap_resize_pinned(struct heap *heap, void *object, size_t old_size, size_t size)
{
    if (object && resize_in_place(heap, object, old_size, size, &heap->pinned_bytes))
        return object;

    void *resized = heap_alloc_pinned(heap, size);
    if (resized && object) {
        memcpy(resized, object, size < old_size ? size : old_size);
        heap_free_pinned(heap, object, old_size);
    }
    return resized;
}

static bool system_has_room(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return pages != MAP_FAILED && munmap(pages, size) == 0;
}

/* An arena never unmaps what it has freed. Purged, that serves objects of any size that fit. */
static bool arena_has_room(const struct arena *arena, size_t total, size_t piece)
{
    arena_purge(arena);
    if (arena_retained(arena) < total)
        return false;
    if (piece < HEAP_PROBE_STEP)
        return true;

    void *object = mallocx(piece, MALLOCX_ARENA(arena->index) | ARENA_UNCACHED);
    if (object) {
        dallocx(object, ARENA_UNCACHED);
        arena_purge(arena);
    }
    return object;
}

bool heap_probe(struct heap *heap, const struct arena *arena, size_t size)
{
    /* Rounding up to a class adds a quarter at most. */
    size_t piece = size + size / 4;
    size_t total = piece + 4 * (size_t)HEAP_PROBE_STEP;
    bool found = system_has_room(total) || arena_has_room(arena, total, piece);

    if (found)
        heap->used_at_probe = heap_used(heap);
    return found;
}

static void flush(void *argument)
{
    const struct heap *heap = argument;

    arena_cache_flush(heap->own_cache);
    arena_cache_flush(heap->drain);
}

static void flush_and_purge(void *argument)
{
    const struct heap *heap = argument;

    flush(argument);
    arena_purge(&heap->movable);
    arena_purge(&heap->pinned);
}

void heap_tidy(struct heap *heap, enum heap_chore chore)
{
    heap_await_tidy(heap);
    heap->tidying = true;
    heap->cache = ARENA_UNCACHED;
    worker_post(&heap->worker, chore == HEAP_FLUSH ? flush : flush_and_purge, heap);
}

static void end_tidying(struct heap *heap)
{
    heap->tidying = false;
    heap->cache = heap->own_cache;
    heap->tidy_cpu_ns += heap->worker.cpu_ns;
}

bool heap_tidied(struct heap *heap)
{
    if (heap->tidying && worker_finished(&heap->worker))
        end_tidying(heap);
    return !heap->tidying;
}

void heap_await_tidy(struct heap *heap)
{
    if (heap->tidying) {
        worker_wait(&heap->worker);
        end_tidying(heap);
    }
}

#include "defrag/chart.h"

#include <string.h>
#include <sys/mman.h>

#include "defrag/usage.h"

enum {
    PAGE_BYTES = 1 << PAGEMAP_PAGE_BITS,
    STRIPE_BYTES = 2 << 20,
    STRIPE_PAGES = STRIPE_BYTES / PAGE_BYTES,
    SMALLEST_CELL = 32 << 10, /* holds any block, which is counted where it starts */
    FULL = UINT8_MAX,
};

/* Estimates in nanoseconds, which only decide how often the clock is read. */
enum {
    COST_STEP = 50,
    COST_SLOT = 2,
    COST_QUERY = 150,
    COST_STRIPE = 2000,
};

enum mark {
    MARK_UNSEEN,
    MARK_SEEN,
    MARK_BLOCK, /* plus the class of the block that starts here */
};

struct class_census {
    size_t blocks;
    size_t fill_sum;
    /* What one block stands for: its bytes of slabs, and how full they are for each `fill`. */
    double bytes, fill_base, fill_step;
};

struct chart {
    struct heap *heap;
    struct defrag_walk walk;
    struct mover mover;
    bool drawing; /* the walk has ended */

    struct pagemap marks;
    struct pagemap fills; /* of a block's slab, up to FULL */
    struct class_census by_class[CLASS_COUNT_LIMIT];

    /* Those that have ever had a slab, each as if it were one page. */
    struct pagemap stripes;
    size_t stripe_count;
    uintptr_t lowest_stripe;

    /* Sums are rounded as they run, so that the cells add up to them. */
    uintptr_t next_stripe;
    size_t stripes_drawn;
    double slabs_drawn, live_drawn;
    unsigned shown;
    struct picture pictures[2];
};

/* A mapping of its own leaves the unused parts unbacked, and goes back to the kernel at once. */
struct chart *chart_create(struct heap *heap, struct defrag_walk walk, clock_reader *clock)
{
    struct chart *chart =
        mmap(NULL, sizeof *chart, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (chart == MAP_FAILED)
        return NULL;
    chart->heap = heap;
    chart->walk = walk;
    chart->mover = (struct mover){.heap = heap, .clock = clock, .chart = chart};
    chart->lowest_stripe = UINTPTR_MAX;
    return chart;
}

static void forget_census(struct chart *chart)
{
    chart->walk.rewind(chart->walk.owner);
    pagemap_clear(&chart->marks);
    pagemap_clear(&chart->fills);
    memset(chart->by_class, 0, sizeof chart->by_class);
}

void chart_destroy(struct chart *chart)
{
    forget_census(chart);
    pagemap_clear(&chart->stripes);
    munmap(chart, sizeof *chart);
}

const struct picture *chart_picture(const struct chart *chart)
{
    return &chart->pictures[chart->shown];
}

/* ---- The census ---- */

static bool has_stripe(const struct chart *chart, uintptr_t address)
{
    return pagemap_get(&chart->stripes, address / STRIPE_PAGES);
}

static void note_block(struct chart *chart, const struct slab *slab)
{
    size_t regions = chart->heap->classes.list[slab->class].regions;
    size_t fill = ((regions - slab->holes) * FULL + regions / 2) / regions;
    uintptr_t stripe = slab->base / STRIPE_BYTES * STRIPE_BYTES;

    if (pagemap_get(&chart->marks, slab->base) >= MARK_BLOCK)
        return;
    if (!has_stripe(chart, stripe)) {
        chart->stripe_count += pagemap_set(&chart->stripes, stripe / STRIPE_PAGES, 1, true);
        chart->lowest_stripe = stripe < chart->lowest_stripe ? stripe : chart->lowest_stripe;
    }
    if (pagemap_set(&chart->marks, slab->base, 1, (uint8_t)(MARK_BLOCK + slab->class)) &&
        pagemap_set(&chart->fills, slab->base, 1, (uint8_t)fill)) {
        chart->by_class[slab->class].blocks++;
        chart->by_class[slab->class].fill_sum += fill;
    }
}

static void ask_about(struct chart *chart, const void **objects, size_t count)
{
    const struct classes *classes = &chart->heap->classes;
    struct slab slabs[CENSUS_BATCH];

    census_query(&chart->heap->plan.census, objects, count, slabs);
    for (size_t i = 0; i < count; i++) {
        /* A lone object is large, or has a slab to itself. */
        size_t lone_size = slabs[i].bytes < PAGE_BYTES ? sallocx(objects[i], 0) : 0;

        if (lone_size && lone_size <= classes->largest)
            slabs[i].class = classes_index(classes, lone_size);
        if (lone_size <= classes->largest)
            note_block(chart, &slabs[i]);
        if (pagemap_get(&chart->marks, (uintptr_t)objects[i]) == MARK_UNSEEN)
            pagemap_set(&chart->marks, (uintptr_t)objects[i], 1, MARK_SEEN);
    }
}

int64_t chart_see(struct chart *chart, const void *slots, size_t count)
{
    const void *unseen[CENSUS_BATCH];
    size_t waiting = 0, asked = 0;

    /* Empty slots come at random, and with page 0 seen they need no branch. */
    if (!pagemap_get(&chart->marks, 0) && !pagemap_set(&chart->marks, 0, 1, MARK_SEEN))
        return 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t slot;

        memcpy(&slot, (const char *)slots + i * sizeof slot, sizeof slot);
        slot &= SLOT_ADDRESS_MASK;
        unseen[waiting] = (const void *)(uintptr_t)slot;
        waiting += pagemap_get(&chart->marks, slot) == MARK_UNSEEN;
        if (waiting == CENSUS_BATCH || (waiting && i + 1 == count)) {
            ask_about(chart, unseen, waiting);
            asked += waiting;
            waiting = 0;
        }
    }
    return (int64_t)(count * COST_SLOT + asked * COST_QUERY);
}

/* ---- The picture ---- */

/* Too full a class has its objects scaled down, and too empty a one its holes. */
static void scale_class(struct class_census *census, const struct size_class *class,
                        struct class_usage usage)
{
    double seen = (double)census->fill_sum / FULL / (double)census->blocks;
    double real = usage.slabs ? (double)usage.live / (double)(usage.slabs * class->regions) : 0;
    double factor = real < seen ? real / seen : seen < 1 ? (1 - real) / (1 - seen) : 1;

    census->bytes = (double)(usage.slabs * class->slab_bytes) / (double)census->blocks;
    census->fill_base = real < seen ? 0 : 1 - factor;
    census->fill_step = factor / FULL;
}

static void begin_drawing(struct chart *chart)
{
    const struct heap *heap = chart->heap;
    struct picture *picture = &chart->pictures[!chart->shown];
    size_t bytes = chart->stripe_count * STRIPE_BYTES;

    ctl_refresh_stats();
    for (unsigned i = 0; i < heap->classes.count; i++)
        if (chart->by_class[i].blocks)
            scale_class(&chart->by_class[i], &heap->classes.list[i], heap_class_usage(heap, i));
    picture->cell_bytes = SMALLEST_CELL;
    while (picture->cell_bytes * CHART_CELLS < bytes)
        picture->cell_bytes *= 2;
    picture->count = (bytes + picture->cell_bytes - 1) / picture->cell_bytes;
    memset(picture->cells, 0, picture->count * sizeof *picture->cells);
    chart->next_stripe = chart->lowest_stripe;
    chart->stripes_drawn = 0;
    chart->slabs_drawn = chart->live_drawn = 0.5;
}

/* By how many whole bytes the sum grows. */
static size_t add_to(double *sum, double bytes)
{
    size_t before = (size_t)*sum;

    return (size_t)(*sum += bytes) - before;
}

static void draw_stripe(struct chart *chart, uintptr_t stripe)
{
    struct picture *picture = &chart->pictures[!chart->shown];
    size_t start = chart->stripes_drawn++ * STRIPE_BYTES;

    for (size_t offset = 0; offset < STRIPE_BYTES; offset += PAGE_BYTES) {
        unsigned mark = pagemap_get(&chart->marks, stripe + offset);

        if (mark < MARK_BLOCK)
            continue;

        const struct class_census *census = &chart->by_class[mark - MARK_BLOCK];
        struct chart_cell *cell = &picture->cells[(start + offset) / picture->cell_bytes];
        double fill =
            census->fill_base + census->fill_step * pagemap_get(&chart->fills, stripe + offset);

        cell->slabs += add_to(&chart->slabs_drawn, census->bytes);
        cell->live += add_to(&chart->live_drawn, census->bytes * fill);
    }
}

/* False when the census has ended. */
static bool step(struct chart *chart)
{
    if (!chart->drawing) {
        chart->drawing = !chart->walk.step(chart->walk.owner, &chart->mover);
        if (chart->drawing)
            begin_drawing(chart);
        return true;
    }
    if (chart->stripes_drawn == chart->stripe_count)
        return false;
    if (has_stripe(chart, chart->next_stripe)) {
        draw_stripe(chart, chart->next_stripe);
        mover_spend(&chart->mover, COST_STRIPE);
    }
    chart->next_stripe += STRIPE_BYTES;
    return true;
}

bool chart_advance(struct chart *chart, int64_t deadline)
{
    mover_allow(&chart->mover, deadline);
    while (step(chart))
        if (!mover_spend(&chart->mover, COST_STEP))
            return false;
    forget_census(chart);
    chart->shown = !chart->shown;
    chart->drawing = false;
    return true;
}

/* The heap as a grid: snug's slabs in address order, or another server's occupancy by class. */
#include "tui/views/panels.h"
#include "tui/widgets/bar.h"

/* A cell whose slabs cover less of its addresses than this counts as having few. */
#define SPARSE 0.25

enum {
    CLASS_LABEL_WIDTH = 14,
};

/* Colour tells how full the slabs are, and height how many there are. Where the terminal lacks
 * either, shades tell the first. */
static const char *shade_of(enum style fill, double coverage)
{
    static const enum glyph shades[] = {GLYPH_LIGHT, GLYPH_LIGHT, GLYPH_MEDIUM, GLYPH_DARK,
                                        GLYPH_SOLID};

    if (theme_has_colour() && theme_has_unicode())
        return glyph_level((int)ceil(7 * fmin(coverage, 1)));
    return glyph(coverage <= SPARSE ? GLYPH_SPECK : shades[fill - STYLE_FILL_1]);
}

/* Folds or stretches the map's cells into the grid's, and returns how many it took. */
static size_t gather(const struct heapmap *map, size_t index, size_t total,
                     struct heapmap_cell *sum)
{
    size_t first = index * map->count / total, end = (index + 1) * map->count / total;

    end += end == first;
    *sum = (struct heapmap_cell){0};
    for (size_t i = first; i < end; i++) {
        sum->slabs += map->cells[i].slabs;
        sum->live += map->cells[i].live;
    }
    return end - first;
}

static void draw_grid(const struct heapmap *map, struct area area)
{
    int total = area.width * area.height;

    for (int i = 0; i < total && map->count > 0; i++) {
        struct heapmap_cell cell;
        double span = (double)gather(map, (size_t)i, (size_t)total, &cell) * map->cell_bytes;
        bool held = cell.slabs > 0 && span > 0;
        enum style fill = held ? bar_fill_style(cell.live / cell.slabs) : STYLE_FRAME;

        area_cell(area, i % area.width, i / area.width, fill,
                  held ? shade_of(fill, cell.slabs / span) : glyph(GLYPH_METER_TRACK));
    }
}

static void put_legend(struct area line)
{
    static const char *const names[] = {"<25%", "<50%", "<75%", "<90%", "full"};

    for (enum style fill = theme_has_colour() ? STYLE_FILL_1 : STYLE_FILL_2; fill <= STYLE_FILL_5;
         fill++)
        put_swatch(&line, fill, shade_of(fill, 1), names[fill - STYLE_FILL_1]);
    put_swatch(&line, STYLE_FILL_5, shade_of(STYLE_FILL_5, SPARSE), "few slabs");
    put_swatch(&line, STYLE_FRAME, glyph(GLYPH_METER_TRACK), "given back");
}

static void put_totals(struct area *line, double slabs, double live)
{
    put_pair(line, "slabs", STYLE_STRONG, as_size(slabs).text);
    put_pair(line, "live", STYLE_STRONG, as_size(live).text);
    put_pair(line, "holes", STYLE_STRONG, as_size(slabs - live).text);
}

static void draw_map(const struct scene *scene, struct area area)
{
    const struct heapmap *map = &scene->closeup->heapmap;
    char note[96] = "slabs in address order";

    if (map->ready && map->age >= 3)
        snprintf(note, sizeof note, "slabs in address order, %s ago",
                 as_duration(round(map->age)).text);

    struct area inside = area_frame(area, "Heap map", note);
    if (!map->ready) {
        put_notice(inside, "The server is counting its slabs...",
                   "It does so in slices, within the defrag budget, while this view is open.");
        return;
    }

    struct area line = cut_top(&inside, 1);
    put_totals(&line, map->slab_bytes, map->live_bytes);
    line = cut_right(&line, clamp(line.width, 0, 48));
    put(&line, STYLE_MUTED, "defrag ");
    put_defrag_progress(line, &scene->node->now);
    put_legend(cut_bottom(&inside, 1));
    if (map->slab_bytes > 0)
        draw_grid(map, inside);
    else
        put_notice(inside, "The heap holds no slabs.", "");
}

static int cells_of(const struct bin *bin, double cell_bytes)
{
    return (int)fmin(round(bin->slabs * bin_slab_bytes(bin) / cell_bytes), 1e6);
}

/* The finest scale at which the classes fit, each on rows of its own. */
static double choose_scale(const struct snapshot *snapshot, int across, int height)
{
    double cell_bytes = 4096;

    for (;;) {
        int rows = 0;

        for (size_t i = 0; i < snapshot->bin_count; i++)
            rows += (cells_of(&snapshot->bins[i], cell_bytes) + across - 1) / across;
        if (rows <= height || isinf(cell_bytes))
            return cell_bytes;
        cell_bytes += pow(2, floor(log2(cell_bytes))) / 4;
    }
}

static void draw_class(const struct bin *bin, struct area *area, double cell_bytes)
{
    int cells = cells_of(bin, cell_bytes), live = (int)round(cells * fmin(bin_fullness(bin), 1));
    int across = area->width - CLASS_LABEL_WIDTH;
    struct area rows = cut_top(area, (cells + across - 1) / across);
    struct area label = cut_left(&rows, CLASS_LABEL_WIDTH);

    put(&label, STYLE_STRONG, "%7s", as_class(bin->size).text);
    put(&label, STYLE_MUTED, "%5s", as_percent(bin_fullness(bin)).text);
    for (int i = 0; i < cells; i++)
        area_cell(rows, i % across, i / across, i < live ? STYLE_DATA : STYLE_WASTE,
                  glyph(i < live ? GLYPH_SWATCH : GLYPH_HOLLOW));
}

static void draw_occupancy(const struct scene *scene, struct area area, const char *why)
{
    const struct snapshot *now = &scene->node->now;
    struct area inside = area_frame(area, "Occupancy by size class", "not a map of addresses");
    struct bin_totals totals = total_bins(now);

    if (!(now->sources & FROM(BINS))) {
        put_gap(inside, now, SOURCE_BINS, "The server does not tell its size classes.");
        return;
    }

    struct area line = cut_top(&inside, 1);
    put_totals(&line, totals.slabs, totals.slabs - totals.waste);
    put_pair(&line, "defrag", STYLE_STRONG, defrag_state(now));
    line = cut_bottom(&inside, 1);
    if (inside.width <= CLASS_LABEL_WIDTH)
        return;

    double cell_bytes = choose_scale(now, inside.width - CLASS_LABEL_WIDTH, inside.height);
    for (size_t i = 0; i < now->bin_count; i++)
        draw_class(&now->bins[i], &inside, cell_bytes);
    put_swatch(&line, STYLE_DATA, glyph(GLYPH_SWATCH), "live");
    put_swatch(&line, STYLE_WASTE, glyph(GLYPH_HOLLOW), "holes");
    put(&line, STYLE_MUTED, "%s a cell. %s", as_size(cell_bytes).text, why);
}

static void draw_heap(const struct scene *scene, struct view_state *state, struct area area)
{
    (void)state;
    if (area.height >= 3 * CHARTS_HEIGHT)
        panel_charts(scene, cut_bottom(&area, CHARTS_HEIGHT));
    if (snapshot_flavour(&scene->node->now) != FLAVOUR_SNUG)
        draw_occupancy(scene, area, "Only snug tells where its slabs are.");
    else if (scene->replaying)
        draw_occupancy(scene, area, "A recording holds no heap map.");
    else if (scene->closeup->reason[0])
        draw_occupancy(scene, area, scene->closeup->reason);
    else
        draw_map(scene, area);
}

const struct view heap_view = {
    .name = "Heap map",
    .short_name = "Heap",
    .wants = WANT_BINS | WANT_HEAPMAP,
    .charts = true,
    .draw = draw_heap,
};

/* The size classes: how full each is, what packing would return, and whose keys live there. */
#include <string.h>

#include "tui/views/panels.h"
#include "tui/widgets/bar.h"

#define LEAST_TENANCY 0.02

enum {
    CLASS,
    METER,
    FULL,
    OBJECTS,
    SLABS,
    HELD,
    WASTE,
    RECLAIMABLE,
    TENANTS,
    COLUMNS
};

static const struct column columns[COLUMNS + 1] = {
    [CLASS] = {"Class", COLUMN_NUMBER, 7, 0, 0},
    [METER] = {"Use", COLUMN_METER, 8, 1, 56},
    [FULL] = {"Full", COLUMN_NUMBER, 4, 0, 0},
    [OBJECTS] = {"Objects", COLUMN_NUMBER, 11, 0, 110},
    [SLABS] = {"Slabs", COLUMN_NUMBER, 7, 0, 46},
    [HELD] = {"Held", COLUMN_NUMBER, 7, 0, 96},
    [WASTE] = {"Waste", COLUMN_NUMBER, 7, 0, 0},
    [RECLAIMABLE] = {"Reclaimable", COLUMN_NUMBER, 11, 0, 0},
    [TENANTS] = {"Key patterns", COLUMN_TEXT, 18, 2, 74},
};

/* The patterns with the largest shares of the class, first. */
static struct cell tenants_of(const struct snapshot *snapshot, const struct bin *bin)
{
    const struct survey *survey = &snapshot->survey;
    struct cell cell = {0};
    double shares[SURVEY_PATTERNS] = {0};

    for (size_t i = 0; i < survey->pattern_count; i++)
        shares[i] = snapshot_tenancy(snapshot, &survey->patterns[i], bin);
    for (;;) {
        size_t most = 0, length = strlen(cell.text);

        for (size_t i = 1; i < survey->pattern_count; i++)
            most = shares[i] > shares[most] ? i : most;
        if (!(shares[most] >= LEAST_TENANCY))
            return cell;
        if (snprintf(cell.text + length, CELL_SIZE - length, "%s%s %s", length ? ", " : "",
                     survey->patterns[most].name,
                     as_percent(shares[most]).text) >= (int)(CELL_SIZE - length))
            return cell;
        shares[most] = 0;
    }
}

static struct phrase as_slabs(double count)
{
    return count < 1e6 ? as_count(count) : as_brief(count);
}

static void fill_class(const void *context, size_t row, struct cell *cells)
{
    const struct snapshot *snapshot = context;
    const struct bin *bin = &snapshot->bins[row];
    double full = bin_fullness(bin);

    cells[CLASS] = cell_number(bin->size, as_class);
    cells[CLASS].style = STYLE_STRONG;
    cells[METER] =
        cell_meter(full, bin_reclaimable(bin) > 0 ? bar_fill_style(full) : STYLE_FIXED_2);
    cells[FULL] = cell_number(full, as_percent);
    cells[OBJECTS] = cell_number(bin->live, as_count);
    cells[SLABS] = cell_number(bin->slabs, as_slabs);
    cells[HELD] = cell_number(bin->slabs * bin_slab_bytes(bin), as_size);
    cells[WASTE] = cell_number(bin_waste(bin), as_size);
    cells[RECLAIMABLE] = cell_number(bin_reclaimable(bin), as_size);
    cells[TENANTS] = tenants_of(snapshot, bin);
}

static void draw_classes(const struct scene *scene, struct view_state *state, struct area area)
{
    const struct snapshot *now = &scene->node->now;
    const struct table_rows rows = {columns,    now->bin_count, now,
                                    fill_class, RECLAIMABLE,    "The server holds no data."};
    struct bin_totals totals = total_bins(now);
    char note[160];

    if (area.height >= 4 * CHARTS_HEIGHT)
        panel_charts(scene, cut_bottom(&area, CHARTS_HEIGHT));
    if (!(now->sources & FROM(BINS))) {
        put_gap(area_frame(area, "Size classes", NULL), now, SOURCE_BINS,
                "The server does not tell its size classes.");
        return;
    }
    snprintf(note, sizeof note, "%s in slabs, %s waste, %s reclaimable", as_size(totals.slabs).text,
             as_size(totals.waste).text, as_size(totals.reclaimable).text);
    draw_pane(state, 0, area, "Size classes", note, &rows);
}

const struct view classes_view = {
    .name = "Size classes",
    .short_name = "Classes",
    .wants = WANT_BINS | WANT_KEYS,
    .panes = 1,
    .draw = draw_classes,
};

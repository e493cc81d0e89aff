#include "tui/views/view.h"

#include <string.h>

#include "tui/widgets/chart.h"

struct bin_totals total_bins(const struct snapshot *snapshot)
{
    struct bin_totals totals = {0};

    for (const struct bin *bin = snapshot->bins; bin < snapshot->bins + snapshot->bin_count;
         bin++) {
        totals.slabs += bin->slabs * bin_slab_bytes(bin);
        totals.waste += bin_waste(bin);
        totals.reclaimable += bin_reclaimable(bin);
    }
    return totals;
}

const char *role_of(const struct snapshot *snapshot)
{
    const char *role = snapshot->words[W_ROLE];

    return strcmp(role, "master") == 0 ? "primary" : strcmp(role, "slave") == 0 ? "replica" : role;
}

enum style severity_style(enum severity severity)
{
    return severity == SEVERITY_CRITICAL  ? STYLE_CRITICAL
           : severity == SEVERITY_WARNING ? STYLE_WARNING
                                          : STYLE_MUTED;
}

void put_health(struct area *line, enum severity worst)
{
    static const struct {
        const char *word;
        enum style style;
    } badges[] = {
        [SEVERITY_INFO] = {"HEALTHY", STYLE_GOOD_BADGE},
        [SEVERITY_WARNING] = {"WARNING", STYLE_WARNING_BADGE},
        [SEVERITY_CRITICAL] = {"CRITICAL", STYLE_CRITICAL_BADGE},
    };

    put(line, badges[worst].style, " %s ", badges[worst].word);
    cut_left(line, 1);
}

void put_gap(struct area area, const struct snapshot *snapshot, enum source source,
             const char *headline)
{
    char text[2 * WORD_SIZE];
    const char *why = snapshot->gaps[source];

    snprintf(text, sizeof text, "%s: %s", source_name(source), *why ? why : "not read");
    put_notice(area, headline, text);
}

void draw_pane(struct view_state *state, int pane, struct area area, const char *title,
               const char *note, const struct table_rows *rows)
{
    struct table *table = &state->panes[pane];
    char filter[sizeof "filter: " + FILTER_SIZE];

    snprintf(filter, sizeof filter, "filter: %s", table->filter);
    table_draw(table, area_frame(area, title, table->filter[0] ? filter : note), rows,
               state->focus == pane);
}

void scene_columns(const struct scene *scene, struct area *area, struct sample *columns)
{
    *area = cut_right(area, CHART_COLUMNS);
    history_resample(&scene->node->history, scene->node->latest.time, scene->seconds, columns,
                     area->width);
}

void draw_trend(const struct scene *scene, struct area area, enum series series, enum style style)
{
    struct sample columns[CHART_COLUMNS];
    double values[CHART_COLUMNS];

    scene_columns(scene, &area, columns);
    for (int x = 0; x < area.width; x++)
        values[x] = columns[x].values[series];
    chart_sparkline(area, values, style);
}

/* All the servers, one to a row. */
#include "tui/views/panels.h"

static const struct column columns[] = {
    {"Address", COLUMN_TEXT, 15, 2, 0},        {"Server", COLUMN_TEXT, 13, 0, 110},
    {"Role", COLUMN_TEXT, 7, 0, 70},           {"Used", COLUMN_NUMBER, 7, 0, 0},
    {"RSS", COLUMN_NUMBER, 7, 0, 50},          {"Ratio", COLUMN_NUMBER, 5, 0, 0},
    {"Reclaimable", COLUMN_NUMBER, 11, 0, 96}, {"Keys", COLUMN_NUMBER, 5, 0, 120},
    {"Cmd/s", COLUMN_NUMBER, 5, 0, 60},        {"Defrag", COLUMN_TEXT, 7, 0, 130},
    {"Health", COLUMN_TEXT, 10, 3, 0},         {0},
};

static struct cell health_of(const struct node *node)
{
    const struct diagnosis *diagnosis = &node->diagnosis;

    if (node->trouble[0])
        return cell_text(STYLE_CRITICAL, "%s: %s", node->has_figures ? "stale" : "down",
                         node->trouble);
    if (!node->has_figures)
        return cell_text(STYLE_MUTED, "connecting");
    if (diagnosis->worst == SEVERITY_INFO)
        return cell_text(STYLE_GOOD, "healthy");
    return cell_text(severity_style(diagnosis->worst), "%s: %s", severity_name(diagnosis->worst),
                     node_worst_finding(node)->id);
}

static void fill_node(const void *context, size_t row, struct cell *cells)
{
    const struct node *node = (const struct node *)context + row;
    const struct snapshot *now = &node->now;
    bool heard = node->has_figures;

    *cells++ = cell_text(STYLE_STRONG, "%s", node->name);
    *cells++ =
        cell_text(STYLE_PLAIN, "%s %s", heard ? snapshot_product(now) : "-", snapshot_version(now));
    *cells++ = cell_text(STYLE_MUTED, "%s", node->departed ? "removed" : role_of(now));
    *cells++ = cell_number(now->figures[F_USED], as_size);
    *cells++ = cell_number(now->figures[F_RSS], as_size);
    *cells++ = cell_number(now->figures[F_RATIO], as_ratio);
    *cells++ = cell_number(heard ? node->diagnosis.reclaimable : NAN, as_size);
    *cells++ = cell_number(now->figures[F_KEYS], as_brief);
    *cells++ = cell_number(heard ? node->latest.values[SERIES_COMMANDS] : NAN, as_brief);
    *cells++ = cell_text(STYLE_PLAIN, "%s", heard ? defrag_state(now) : "-");
    *cells = health_of(node);
}

static void draw_nodes(const struct scene *scene, struct view_state *state, struct area area)
{
    const struct table_rows rows = {columns, scene->node_count, scene->nodes, fill_node, -1, ""};
    int spare = area.height - (int)scene->node_count - 3;
    struct area preview = cut_bottom(&area, spare >= 8 ? clamp(spare, 0, area.height * 3 / 5) : 0);
    double used = 0, rss = 0;
    char note[128];

    for (size_t i = 0; i < scene->node_count; i++) {
        used += known_or(scene->nodes[i].now.figures[F_USED], 0);
        rss += known_or(scene->nodes[i].now.figures[F_RSS], 0);
    }
    snprintf(note, sizeof note, "%zu in all: %s used, %s RSS", scene->node_count,
             as_size(used).text, as_size(rss).text);
    draw_pane(state, 0, area, "Nodes", note, &rows);

    long chosen = state->panes[0].chosen;
    if (chosen >= 0 && scene->nodes[chosen].has_figures) {
        struct scene its = *scene;

        its.node = &scene->nodes[chosen];
        panel_charts(&its, preview);
    }
}

const struct view nodes_view = {
    .name = "Nodes", .short_name = "Nodes", .panes = 1, .charts = true, .draw = draw_nodes};

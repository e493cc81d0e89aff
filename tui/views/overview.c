/* The overview: the panels, laid out for the room that there is, over the worst finding. */
#include "tui/views/panels.h"

enum {
    TWO_COLUMNS = 72, /* the least width for panels side by side */
    ROOMY = 36,       /* the least height for their larger forms */
    CHART_HEIGHT = 7, /* panels are left out before the charts get lower */
};

static void draw_verdict(const struct node *node, struct area area)
{
    const struct diagnosis *diagnosis = &node->diagnosis;
    const struct finding *worst = node_worst_finding(node);

    put_health(&area, diagnosis->worst);
    if (worst) {
        put(&area, STYLE_STRONG, "%s  ", worst->id);
        put(&area, STYLE_PLAIN, "%s", worst->summary);
    } else {
        put(&area, STYLE_PLAIN, "%s", diagnosis->verdict);
    }
}

static void draw_findings(const struct diagnosis *diagnosis, struct area area)
{
    struct area inside = area_frame(area, "Doctor", NULL);
    struct area line = cut_top(&inside, 1);

    put_health(&line, diagnosis->worst);
    put(&line, STYLE_STRONG, "%s", diagnosis->verdict);
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];

        line = cut_top(&inside, 1);
        put(&line, severity_style(finding->severity), " %-9s", severity_name(finding->severity));
        put(&line, STYLE_STRONG, "%s  ", finding->id);
        put(&line, STYLE_PLAIN, "%s", finding->summary);
    }
}

static void draw_overview(const struct scene *scene, struct view_state *state, struct area area)
{
    bool roomy = area.height >= ROOMY, wide = area.width >= TWO_COLUMNS;
    int work_height = area.height >= ROOMY + 12 ? 14 : roomy ? 10 : 6;
    int ledger_height = roomy ? 8 : area.height > 24 ? 6 : 5;

    (void)state;
    if (roomy)
        draw_findings(&scene->node->diagnosis, cut_bottom(&area, 6));
    else
        draw_verdict(scene->node, cut_bottom(&area, 1));

    int spare = area.height - (wide ? 1 : 2) * CHART_HEIGHT - ledger_height;
    if (spare >= work_height) {
        struct area work = cut_bottom(&area, work_height);

        panel_defrag(scene, cut_left(&work, wide ? work.width / 2 : work.width));
        panel_activity(scene, work);
    }
    if (spare >= 0)
        panel_ledger(scene, cut_bottom(&area, ledger_height));
    if (wide)
        panel_ratio(scene, cut_left(&area, area.width / 2));
    else
        panel_ratio(scene, cut_top(&area, area.height / (area.height < 10 ? 1 : 2)));
    panel_memory(scene, area);
}

const struct view overview_view = {
    .name = "Overview", .short_name = "Overview", .charts = true, .draw = draw_overview};

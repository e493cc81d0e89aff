/* The ratio and the memory, over time. */
#include "tui/views/panels.h"
#include "tui/widgets/chart.h"

#define HEADROOM 1.04
/* A limit further than this above the RSS would flatten the chart, and is only written. */
#define LIMIT_IN_SIGHT 3.0

/* How operators customarily read the ratio. Whether it matters is for the doctor to say. */
static const struct band {
    double floor;
    const char *name;
    enum style style;
} bands[] = {
    {2.0, "severe", STYLE_CRITICAL},
    {1.5, "high", STYLE_WARNING},
    {1.0, "normal", STYLE_GOOD},
    {-INFINITY, "low", STYLE_BUFFER},
};

static const struct band *band_of(double ratio)
{
    const struct band *band = bands;

    while (ratio < band->floor)
        band++;
    return band;
}

/* An almost empty server has a high ratio and nothing wrong with it. */
static bool is_harmless(const struct sample *sample)
{
    return !sample->troubled && band_of(sample->values[SERIES_RATIO])->style != STYLE_GOOD;
}

static enum style ratio_style(const struct sample *sample)
{
    return is_harmless(sample) ? STYLE_FIXED_2 : band_of(sample->values[SERIES_RATIO])->style;
}

static double peak_of(const struct sample *columns, int count, enum series series)
{
    double peak = 0;

    for (int x = 0; x < count; x++)
        peak = fmax(peak, columns[x].values[series]);
    return peak;
}

static void mark_restarts(const struct chart *chart, const struct sample *columns)
{
    for (int x = 0; x < chart->plot.width; x++)
        if (columns[x].restarted) {
            struct area left = chart->plot;
            struct area mark = {left.x + x, left.y, 1, left.height};

            area_fill(mark, STYLE_STRONG, glyph(GLYPH_RESTART));
            left.width = x;
            put_right(&left, STYLE_STRONG, " restart");
        }
}

static void put_ratio(const struct node *node, struct area line)
{
    const double *f = node->now.figures;
    double wasted = f[F_RSS] - f[F_USED];

    put(&line, STYLE_STRONG, "%s ", as_ratio(f[F_RATIO]).text);
    if (known(f[F_RATIO]))
        put(&line, ratio_style(&node->latest), "%s  ",
            is_harmless(&node->latest) ? "harmless" : band_of(f[F_RATIO])->name);
    put_pair(&line, wasted < 0 ? "not resident" : "wasted", STYLE_STRONG,
             as_size(fabs(wasted)).text);
    put_pair(&line, "reclaimable", STYLE_PLAIN, as_size(node->diagnosis.reclaimable).text);
}

/* Each band has a rule at its floor, and its name in the margin, where there is a row for it. */
static void draw_bands(const struct chart *chart, struct area margin)
{
    struct area top = margin;
    int taken = -1;

    put(&top, STYLE_MUTED, " %.*f", chart->high < 10, chart->high);
    for (const struct band *band = bands; band->floor > 0; band++) {
        int y = chart_row(chart, band->floor + 1e-6);
        struct area label = margin;

        if (y <= taken || y >= margin.height)
            continue;
        taken = y;
        chart_rule(chart, band->floor + 1e-6, STYLE_FRAME);
        cut_top(&label, y);
        put(&label, band->style, " %.1f", band->floor);
        if (label.width > 0)
            put(&label, band->style, " %s", band->name);
    }
}

void panel_ratio(const struct scene *scene, struct area area)
{
    struct sample columns[CHART_COLUMNS];
    struct area inside = area_frame(area, "mem_fragmentation_ratio", NULL);

    put_ratio(scene->node, cut_top(&inside, 1));

    struct area margin = cut_right(&inside, inside.width >= 30 ? 11 : 4);
    scene_columns(scene, &inside, columns);

    /* Harmless spikes, as of a server that has just started, do not set the scale. */
    double peak = known_or(scene->node->latest.values[SERIES_RATIO], 0);
    double low = inside.height < CHART_TALL ? 0.75 : 0;
    for (int x = 0; x < inside.width; x++) {
        peak = is_harmless(&columns[x]) ? peak : fmax(peak, columns[x].values[SERIES_RATIO]);
        low = columns[x].values[SERIES_RATIO] < 0.8 ? 0 : low;
    }
    struct chart chart = {inside, peak > 6 ? 0 : low, chart_ceiling(fmax(2.5, peak * HEADROOM))};

    draw_bands(&chart, margin);
    for (int x = 0; x < inside.width; x++)
        chart_column(&chart, x, columns[x].values[SERIES_RATIO], ratio_style(&columns[x]));
    mark_restarts(&chart, columns);
    chart_label_time(&chart, scene->seconds);
}

static void put_colour(struct area *line, enum style style, enum glyph colourless)
{
    put(line, style, "%s ",
        glyph(theme_has_colour() && theme_has_unicode() ? GLYPH_SWATCH : colourless));
}

void panel_memory(const struct scene *scene, struct area area)
{
    const double *f = scene->node->now.figures;
    struct sample columns[CHART_COLUMNS];
    char limit[64] = "no maxmemory";

    if (f[F_MAXMEMORY] > 0)
        snprintf(limit, sizeof limit, "%s%s maxmemory %s", glyph(GLYPH_DASHED), glyph(GLYPH_DASHED),
                 as_size(f[F_MAXMEMORY]).text);

    struct area inside = area_frame(area, "Memory", known(f[F_MAXMEMORY]) ? limit : NULL);
    struct area line = cut_top(&inside, 1);
    put_colour(&line, STYLE_DATA, GLYPH_SOLID);
    put_pair(&line, "used", STYLE_STRONG, as_size(f[F_USED]).text);
    put_colour(&line, STYLE_WASTE, GLYPH_LIGHT);
    put_pair(&line, "RSS", STYLE_STRONG, as_size(f[F_RSS]).text);
    put_pair(&line, "peak", STYLE_PLAIN, as_size(f[F_PEAK]).text);

    struct area axis = cut_left(&inside, CHART_AXIS_WIDTH);
    scene_columns(scene, &inside, columns);

    double peak = fmax(peak_of(columns, inside.width, SERIES_RSS),
                       peak_of(columns, inside.width, SERIES_USED));
    if (f[F_MAXMEMORY] < LIMIT_IN_SIGHT * peak)
        peak = fmax(peak, f[F_MAXMEMORY]);
    struct chart chart = {inside, 0, chart_size_ceiling(peak * HEADROOM)};

    for (int x = 0; x < inside.width; x++) {
        const float *values = columns[x].values;
        double maxmemory = known_or(values[SERIES_MAXMEMORY], f[F_MAXMEMORY]);

        chart_two_columns(&chart, x, values[SERIES_USED], values[SERIES_RSS]);
        if (maxmemory > 0)
            chart_limit(&chart, x, maxmemory, values[SERIES_USED], values[SERIES_RSS]);
    }
    mark_restarts(&chart, columns);
    chart_label_values(&chart, axis, as_size);
    chart_label_time(&chart, scene->seconds);
}

void panel_charts(const struct scene *scene, struct area area)
{
    panel_ratio(scene, cut_left(&area, area.width / 2));
    panel_memory(scene, area);
}

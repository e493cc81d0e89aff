#include "tui/widgets/chart.h"

#include <math.h>

enum {
    EIGHTHS = 8,
    COLUMNS_FOR_MIDDLE_LABEL = 60,
};

double chart_peak(const double *values, int count)
{
    double peak = 0;

    for (int i = 0; i < count; i++)
        peak = fmax(peak, values[i]);
    return peak;
}

double chart_ceiling(double value)
{
    static const double steps[] = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10};
    const double *step = steps;

    if (!(value > 0))
        return 1;
    double power = pow(10, floor(log10(value)));
    while (*step < 10 && *step * power < value)
        step++;
    return *step * power;
}

double chart_size_ceiling(double bytes)
{
    double unit = bytes > 1 ? pow(1024, floor(log2(bytes) / 10)) : 1;

    return fmin(chart_ceiling(bytes / unit), 1024) * unit;
}

double chart_span_above(double seconds)
{
    static const double spans[] = {60, 120, 300, 900, 3600, 6 * 3600, 24 * 3600};
    size_t i = 0;

    while (i + 1 < sizeof spans / sizeof *spans && spans[i] <= seconds)
        i++;
    return spans[i];
}

static double share_of(const struct chart *chart, double value)
{
    return (value - chart->low) / (chart->high - chart->low);
}

int chart_row(const struct chart *chart, double value)
{
    double share = fmin(fmax(share_of(chart, value), -1), 2);

    return chart->plot.height - (int)ceil(share * chart->plot.height);
}

static int eighths_of(const struct chart *chart, double value)
{
    double share = share_of(chart, value);

    return share > 0 ? (int)fmax(1, round(fmin(share, 1) * chart->plot.height * EIGHTHS)) : 0;
}

static void draw_cell(const struct chart *chart, int x, int row, enum style style, const char *cell)
{
    area_cell(chart->plot, x, chart->plot.height - 1 - row, style, cell);
}

void chart_column(const struct chart *chart, int x, double value, enum style style)
{
    for (int row = 0, left = eighths_of(chart, value); left > 0; row++, left -= EIGHTHS)
        draw_cell(chart, x, row, style, glyph_level(clamp(left, 0, EIGHTHS)));
}

/* A cell has two colours. Where both columns end in the same one, the data's end is kept, unless
 * more of the cell is waste than is empty. */
void chart_two_columns(const struct chart *chart, int x, double data, double held)
{
    bool blends = theme_has_colour() && theme_has_unicode();
    int front = eighths_of(chart, data), back = eighths_of(chart, held);

    for (int row = 0; front > 0 || back > 0; row++, front -= EIGHTHS, back -= EIGHTHS) {
        bool backed = blends && back - front > EIGHTHS - back;

        if (front > 0)
            draw_cell(chart, x, row, backed && front < EIGHTHS ? STYLE_DATA_ON_WASTE : STYLE_DATA,
                      glyph_level(clamp(front, 0, EIGHTHS)));
        else if (blends)
            draw_cell(chart, x, row, STYLE_WASTE, glyph_level(clamp(back, 0, EIGHTHS)));
        else if (back >= EIGHTHS / 2)
            draw_cell(chart, x, row, STYLE_WASTE, glyph(GLYPH_LIGHT));
    }
}

void chart_limit(const struct chart *chart, int x, double limit, double data, double held)
{
    int y = chart_row(chart, limit);
    int middle = (chart->plot.height - y) * EIGHTHS - EIGHTHS / 2;
    enum style style = eighths_of(chart, data) >= middle   ? STYLE_LIMIT_ON_DATA
                       : eighths_of(chart, held) >= middle ? STYLE_LIMIT_ON_WASTE
                                                           : STYLE_CRITICAL;

    area_cell(chart->plot, x, y, style, glyph(GLYPH_DASHED));
}

void chart_rule(const struct chart *chart, double value, enum style style)
{
    for (int x = 0, y = chart_row(chart, value); x < chart->plot.width; x++)
        area_cell(chart->plot, x, y, style, glyph(GLYPH_DASHED));
}

static void label_row(struct area axis, int y, struct phrase label)
{
    cut_top(&axis, y);
    put_right(&axis, STYLE_MUTED, "%s ", label.text);
}

void chart_label_values(const struct chart *chart, struct area axis,
                        struct phrase (*format)(double))
{
    double middle = (chart->low + chart->high) / 2;

    if (chart->plot.height >= CHART_TALL)
        label_row(axis, chart_row(chart, middle), format(middle));
    if (chart->plot.height > 1)
        label_row(axis, chart->plot.height - 1, format(chart->low));
    label_row(axis, 0, format(chart->high));
}

void chart_label_time(const struct chart *chart, double seconds)
{
    struct area line = {chart->plot.x, chart->plot.y + chart->plot.height, chart->plot.width, 1};
    struct area later = line;

    put_right(&line, STYLE_MUTED, " now ");
    put(&line, STYLE_MUTED, " -%s ", as_duration(seconds).text);
    cut_left(&later, later.width / 2 - 3);
    if (chart->plot.width >= COLUMNS_FOR_MIDDLE_LABEL && fmod(seconds, 120) == 0)
        put(&later, STYLE_MUTED, " -%s ", as_duration(seconds / 2).text);
}

void chart_sparkline(struct area area, const double *values, enum style style)
{
    /* The top of the area stays clear, to part it from one above. */
    double fill = 1 - 0.25 / fmax(area.height, 1);
    struct chart chart = {area, 0, chart_peak(values, area.width) / fill};

    for (int x = 0; x < area.width; x++)
        if (values[x] == 0)
            draw_cell(&chart, x, 0, STYLE_FRAME, glyph_level(1));
        else
            chart_column(&chart, x, values[x], style);
}

#include "tui/widgets/bar.h"

#include <math.h>

void bar_meter(struct area line, double share, enum style style)
{
    int filled = share > 0 ? (int)fmax(1, round(fmin(share, 1) * line.width)) : 0;

    line = cut_top(&line, 1);
    area_fill(cut_left(&line, filled), style, glyph(GLYPH_METER));
    area_fill(line, STYLE_FRAME, glyph(GLYPH_METER_TRACK));
}

/* Rounding each end, and not each size, leaves no gap. */
void bar_stack(struct area area, const struct segment *segments, size_t count)
{
    double total = 0, sum = 0;
    struct area rest = area;

    for (size_t i = 0; i < count; i++)
        total += fmax(segments[i].size, 0);
    for (size_t i = 0; i < count && total > 0; i++) {
        sum += fmax(segments[i].size, 0);
        int end = area.x + (int)round(area.width * sum / total);
        area_fill(cut_left(&rest, end - rest.x), segments[i].style, segments[i].cell);
    }
}

enum style bar_fill_style(double share)
{
    static const double ceilings[] = {0.25, 0.5, 0.75, 0.9};
    enum style style = STYLE_FILL_1;

    while (style < STYLE_FILL_5 && share >= ceilings[style - STYLE_FILL_1])
        style++;
    return style;
}

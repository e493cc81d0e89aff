/* Bars on one row. An unknown share draws as none. */
#pragma once

#include "tui/screen/area.h"

/* A share of 1, on a track. */
void bar_meter(struct area line, double share, enum style style);

struct segment {
    double size;
    enum style style;
    const char *cell;
};

/* Segments side by side, which fill the area between them. Those not above zero take no room. */
void bar_stack(struct area area, const struct segment *segments, size_t count);

/* The colour for something that is this full, where full is good. */
enum style bar_fill_style(double share);

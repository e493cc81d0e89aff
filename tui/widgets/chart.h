/* Charts of values over time, as columns that are exact to an eighth of a row. */
#pragma once

#include "doctor/units.h"
#include "tui/screen/area.h"

enum {
    CHART_COLUMNS = 1024, /* the most that are drawn */
    CHART_AXIS_WIDTH = 8,
    CHART_TALL = 10, /* from this height, the middle has a label too */
};

struct chart {
    struct area plot;
    double low, high; /* at its bottom edge and its top */
};

/* The greatest value that is known, or 0. */
double chart_peak(const double *values, int count);
/* A round number at or above the value; for bytes, round in KB, MB and so on. */
double chart_ceiling(double value);
double chart_size_ceiling(double bytes);
/* The next span of time that a chart may show, in seconds; the longest, if there is none above. */
double chart_span_above(double seconds);

/* The row that a value falls in, from the top. It may be outside the plot. */
int chart_row(const struct chart *chart, double value);

/* An unknown value draws nothing, and one above the bottom edge draws something. */
void chart_column(const struct chart *chart, int x, double value, enum style style);
/* Data in front, and what is held beyond it behind. */
void chart_two_columns(const struct chart *chart, int x, double data, double held);
/* A dash across those two, in front of whichever reaches it. */
void chart_limit(const struct chart *chart, int x, double limit, double data, double held);
/* A dashed line. Draw it first, and columns hide it. */
void chart_rule(const struct chart *chart, double value, enum style style);

/* Labels the values in `axis`, which is to the left of the plot. */
void chart_label_values(const struct chart *chart, struct area axis,
                        struct phrase (*format)(double));
/* Labels the time, on the row under the plot. */
void chart_label_time(const struct chart *chart, double seconds);

/* A chart without axes, from zero to the peak. There is a value for each column. */
void chart_sparkline(struct area area, const double *values, enum style style);

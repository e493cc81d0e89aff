/* A table that sorts, filters and scrolls. It keeps no rows: it asks for them each time it is
 * drawn, and the cursor stays with its row as the order changes. */
#pragma once

#include "doctor/units.h"
#include "tui/screen/area.h"

enum {
    TABLE_COLUMNS = 12,
    CELL_SIZE = 256,
    FILTER_SIZE = 48,
};

enum column_kind {
    COLUMN_TEXT,
    COLUMN_NUMBER, /* sorts by value, greatest first */
    COLUMN_METER,  /* draws its value, a share of 1, and does not sort */
};

struct column {
    const char *title; /* NULL ends the list */
    enum column_kind kind;
    int width;
    int stretch; /* its share of the room that is left over */
    int needs;   /* it is left out of a table narrower than this */
};

struct cell {
    char text[CELL_SIZE];
    double value;
    enum style style;
};

struct table_rows {
    const struct column *columns;
    size_t count;
    const void *context;
    /* The text of the first cell tells the row from the others. */
    void (*fill)(const void *context, size_t row, struct cell *cells);
    int sort;          /* the column to begin with, or -1 for the rows' own order */
    const char *empty; /* said when there are none */
};

/* Starts as zeros. */
struct table {
    char filter[FILTER_SIZE];
    bool reversed;
    int cursor;
    long chosen; /* the row under the cursor when last drawn, or -1 */

    /* Private. */
    int first, page;
    int sort, sort_steps;
    bool drawn;
    char anchor[CELL_SIZE];
};

/* `inside` is that of a frame. A table without the focus has no cursor. */
void table_draw(struct table *table, struct area inside, const struct table_rows *source,
                bool focused);
/* For an arrow, a paging key, Home or End. */
void table_move(struct table *table, int key);
void table_sort_by_next(struct table *table);

/* Where such a key takes a position. The caller clamps it. */
int scroll_by_key(int position, int key, int page);

struct cell cell_text(enum style style, const char *format, ...) FORMAT(2);
/* An unknown value is a dash, and zero is muted. */
struct cell cell_number(double value, struct phrase (*format)(double));
struct cell cell_meter(double share, enum style style);

/* Rectangles of the screen, and text inside them. Nothing is ever drawn outside its area, so a
 * layout may hand out areas that are too small, or empty.
 *
 * Text is printable ASCII and the theme's glyphs, so a character is a column. Whatever comes from a
 * server has been escaped before it gets here. */
#pragma once

#include "tui/screen/theme.h"

#define FORMAT(n) __attribute__((format(printf, n, (n) + 1)))

struct area {
    int x, y, width, height;
};

static inline int clamp(int value, int low, int high)
{
    return value > high ? (high > low ? high : low) : value < low ? low : value;
}

struct area area_of_screen(void);

/* Each cuts a strip off `area`, as much of it as there is, and returns the strip. */
struct area cut_top(struct area *area, int height);
struct area cut_bottom(struct area *area, int height);
struct area cut_left(struct area *area, int width);
struct area cut_right(struct area *area, int width);

int text_width(const char *text);

/* Each writes on the first row of `line`, and cuts off what it used. Text that does not fit ends in
 * an ellipsis, but put_right() writes all or nothing. */
void put(struct area *line, enum style style, const char *format, ...) FORMAT(3);
void put_right(struct area *line, enum style style, const char *format, ...) FORMAT(3);
/* "label value  ", or nothing if that does not fit. */
void put_pair(struct area *line, const char *label, enum style style, const char *value);
/* "# meaning  " in a legend, or nothing likewise. */
void put_swatch(struct area *line, enum style style, const char *cell, const char *meaning);

/* Cuts a row off the top, and writes on it. */
void put_line(struct area *area, enum style style, const char *format, ...) FORMAT(3);

/* Breaks text at newlines and between words, and cuts the rows that it used off the top. The first
 * `*skip` rows are counted off and not drawn; `skip` may be NULL. Returns the rows that all of the
 * text needs, so an area of no height measures it. */
int put_wrapped(struct area *area, enum style style, const char *text, int *skip);

/* Wraps the text in the middle of an area that has nothing else to show. */
void put_notice(struct area area, const char *headline, const char *text);

void area_cell(struct area area, int x, int y, enum style style, const char *cell);
void area_fill(struct area area, enum style style, const char *cell);

/* Draws a frame, and returns its inside, less a margin at each side. The note may be NULL. */
struct area area_frame(struct area area, const char *title, const char *note);
struct area area_frame_in(struct area area, enum style style, const char *title, const char *note);
/* Marks, on the frame around `inside`, which of `total` rows are shown. */
void area_scrollbar(struct area inside, int first, int total);

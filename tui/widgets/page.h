/* Text that scrolls inside a frame. It is written from its top each time, and the rows that are out
 * of sight are only counted. */
#pragma once

#include "tui/screen/area.h"

/* Starts as zeros. */
struct scroll {
    int position;
    int furthest, height; /* when last drawn */
};

/* For an arrow, a paging key, Home or End. */
void scroll_move(struct scroll *scroll, int key);

struct page {
    struct scroll *scroll;
    struct area inside, rest;
    int skip, rows;
};

struct page page_begin(struct area inside, struct scroll *scroll);
/* The next row, which has no height if it is out of sight. */
struct area page_row(struct page *page);
/* After a blank row, unless it is the first thing on the page. */
void page_heading(struct page *page, const char *text);
void page_text(struct page *page, int indent, enum style style, const char *text);
/* A label, and beside it a value that wraps. */
void page_fact(struct page *page, const char *label, const char *format, ...) FORMAT(3);
void page_end(const struct page *page);

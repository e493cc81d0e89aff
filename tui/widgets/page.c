#include "tui/widgets/page.h"

#include <stdarg.h>

#include "tui/widgets/table.h"

enum {
    LABEL_WIDTH = 12
};

void scroll_move(struct scroll *scroll, int key)
{
    scroll->position =
        clamp(scroll_by_key(scroll->position, key, scroll->height), 0, scroll->furthest);
}

struct page page_begin(struct area inside, struct scroll *scroll)
{
    return (struct page){scroll, inside, inside, .skip = scroll->position};
}

struct area page_row(struct page *page)
{
    bool hidden = page->skip > 0;

    page->rows++;
    page->skip -= hidden;
    return cut_top(&page->rest, !hidden);
}

void page_heading(struct page *page, const char *text)
{
    if (page->rows > 0)
        page_row(page);
    page_text(page, 0, STYLE_ACCENT, text);
}

void page_text(struct page *page, int indent, enum style style, const char *text)
{
    struct area column = page->rest;

    cut_left(&column, indent);
    page->rows += put_wrapped(&column, style, text, &page->skip);
    cut_top(&page->rest, column.y - page->rest.y);
}

void page_fact(struct page *page, const char *label, const char *format, ...)
{
    struct area line = page->rest;
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (page->skip == 0)
        put(&line, STYLE_MUTED, "%s", label);
    page_text(page, LABEL_WIDTH, STYLE_PLAIN, text);
}

void page_end(const struct page *page)
{
    struct scroll *scroll = page->scroll;

    scroll->height = page->inside.height;
    scroll->furthest = page->rows - scroll->height;
    scroll->position = clamp(scroll->position, 0, scroll->furthest);
    area_scrollbar(page->inside, scroll->position, page->rows);
}

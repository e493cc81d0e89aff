#include "tui/screen/area.h"

#include <stdarg.h>
#include <string.h>

enum {
    TEXT_SIZE = 2048,
    FRAME_MARGIN = 2,
    NOTICE_WIDTH = 68,
};

#define FORMAT_INTO(text, format)                                                                  \
    char text[TEXT_SIZE];                                                                          \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(text, sizeof(text), format, arguments);                                              \
    va_end(arguments)

struct area area_of_screen(void)
{
    return (struct area){0, 0, COLS, LINES};
}

struct area cut_top(struct area *area, int height)
{
    struct area strip = {area->x, area->y, area->width, clamp(height, 0, area->height)};

    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

struct area cut_bottom(struct area *area, int height)
{
    height = clamp(height, 0, area->height);
    area->height -= height;
    return (struct area){area->x, area->y + area->height, area->width, height};
}

struct area cut_left(struct area *area, int width)
{
    struct area strip = {area->x, area->y, clamp(width, 0, area->width), area->height};

    area->x += strip.width;
    area->width -= strip.width;
    return strip;
}

struct area cut_right(struct area *area, int width)
{
    width = clamp(width, 0, area->width);
    area->width -= width;
    return (struct area){area->x + area->width, area->y, width, area->height};
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

int text_width(const char *text)
{
    int width = 0;

    for (; *text; text++)
        width += !continues_character(*text);
    return width;
}

/* The bytes of the first `width` columns. */
static int text_prefix(const char *text, int width)
{
    int length = 0;

    while (text[length] && (continues_character(text[length]) || width-- > 0))
        length++;
    return length;
}

static void draw(struct area at, enum style style, const char *text)
{
    if (at.width <= 0 || at.height <= 0)
        return;

    bool fits = text_width(text) <= at.width;
    attrset(theme_attributes(style));
    mvaddnstr(at.y, at.x, text, text_prefix(text, fits ? at.width : at.width - 1));
    if (!fits)
        addstr(glyph(GLYPH_ELLIPSIS));
}

void put(struct area *line, enum style style, const char *format, ...)
{
    FORMAT_INTO(text, format);
    draw(cut_left(line, text_width(text)), style, text);
}

void put_right(struct area *line, enum style style, const char *format, ...)
{
    FORMAT_INTO(text, format);
    if (text_width(text) <= line->width)
        draw(cut_right(line, text_width(text)), style, text);
}

void put_pair(struct area *line, const char *label, enum style style, const char *value)
{
    if (text_width(label) + 1 + text_width(value) > line->width)
        return;
    put(line, STYLE_MUTED, "%s ", label);
    put(line, style, "%s", value);
    cut_left(line, 2);
}

void put_swatch(struct area *line, enum style style, const char *cell, const char *meaning)
{
    if (text_width(meaning) + 2 > line->width)
        return;
    put(line, style, "%s ", cell);
    put(line, STYLE_MUTED, "%s", meaning);
    cut_left(line, 2);
}

void put_line(struct area *area, enum style style, const char *format, ...)
{
    FORMAT_INTO(text, format);
    draw(cut_top(area, 1), style, text);
}

/* The bytes of `text` that go on one row. */
static int row_length(const char *text, int width)
{
    int line = (int)strcspn(text, "\n");
    int fitting = text_prefix(text, width);

    if (line <= fitting)
        return line;
    for (int length = fitting; length > 0; length--)
        if (text[length] == ' ')
            return length;
    return fitting;
}

int put_wrapped(struct area *area, enum style style, const char *text, int *skip)
{
    int rows = 0;

    for (; *text && area->width > 0; rows++) {
        int length = row_length(text, area->width);

        if (skip && *skip > 0)
            --*skip;
        else
            put_line(area, style, "%.*s", length, text);
        text += length + (text[length] == ' ' || text[length] == '\n');
    }
    return rows;
}

void put_notice(struct area area, const char *headline, const char *text)
{
    int widest = text_width(text) > text_width(headline) ? text_width(text) : text_width(headline);
    int width = clamp(widest, 0, clamp(NOTICE_WIDTH, 0, area.width));
    int rows = put_wrapped(&(struct area){.width = width}, STYLE_PLAIN, text, NULL);

    cut_left(&area, (area.width - width) / 2);
    area.width = width;
    cut_top(&area, (area.height - rows - 2) / 2);
    put_wrapped(&area, STYLE_STRONG, headline, NULL);
    cut_top(&area, area.height > rows);
    put_wrapped(&area, STYLE_MUTED, text, NULL);
}

void area_cell(struct area area, int x, int y, enum style style, const char *cell)
{
    if (x >= 0 && x < area.width && y >= 0 && y < area.height) {
        attrset(theme_attributes(style));
        mvaddstr(area.y + y, area.x + x, cell);
    }
}

void area_fill(struct area area, enum style style, const char *cell)
{
    for (int y = 0; y < area.height; y++)
        for (int x = 0; x < area.width; x++)
            area_cell(area, x, y, style, cell);
}

static struct area draw_edge(struct area row, enum style style, enum glyph left, enum glyph right)
{
    area_fill(row, style, glyph(GLYPH_ACROSS));
    area_fill(cut_left(&row, 1), style, glyph(left));
    area_fill(cut_right(&row, 1), style, glyph(right));
    return row;
}

struct area area_frame_in(struct area area, enum style style, const char *title, const char *note)
{
    struct area top = draw_edge(cut_top(&area, 1), style, GLYPH_TOP_LEFT, GLYPH_TOP_RIGHT);

    put(&top, STYLE_STRONG, " %s ", title);
    cut_right(&top, 1);
    if (note && *note)
        put_right(&top, STYLE_MUTED, " %s ", note);
    draw_edge(cut_bottom(&area, 1), style, GLYPH_BOTTOM_LEFT, GLYPH_BOTTOM_RIGHT);
    area_fill(cut_left(&area, 1), style, glyph(GLYPH_DOWN));
    area_fill(cut_right(&area, 1), style, glyph(GLYPH_DOWN));
    cut_left(&area, FRAME_MARGIN - 1);
    cut_right(&area, FRAME_MARGIN - 1);
    return area;
}

struct area area_frame(struct area area, const char *title, const char *note)
{
    return area_frame_in(area, STYLE_FRAME, title, note);
}

void area_scrollbar(struct area inside, int first, int total)
{
    if (total <= inside.height || inside.height <= 0)
        return;

    int length = clamp(inside.height * inside.height / total, 1, inside.height);
    int offset = first * (inside.height - length) / (total - inside.height);
    struct area thumb = {inside.x + inside.width + FRAME_MARGIN - 1, inside.y + offset, 1, length};
    area_fill(thumb, STYLE_ACCENT, glyph(GLYPH_THUMB));
}

#include "tui/widgets/table.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tui/widgets/bar.h"

enum {
    GAP = 2
};

struct row {
    size_t index;
    struct cell cells[TABLE_COLUMNS];
};

struct order {
    const struct column *columns;
    int column;
    bool reversed;
};

struct cell cell_text(enum style style, const char *format, ...)
{
    struct cell cell = {.style = style};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cell.text, sizeof cell.text, format, arguments);
    va_end(arguments);
    return cell;
}

struct cell cell_number(double value, struct phrase (*format)(double))
{
    struct cell cell = cell_text(isnan(value) || value == 0 ? STYLE_MUTED : STYLE_PLAIN, "%s",
                                 isnan(value) ? "-" : format(value).text);

    cell.value = isnan(value) ? -INFINITY : value;
    return cell;
}

struct cell cell_meter(double share, enum style style)
{
    return (struct cell){.value = share, .style = style};
}

int scroll_by_key(int position, int key, int page)
{
    switch (key) {
    case KEY_UP:
    case 'k':
        return position - 1;
    case KEY_PPAGE:
        return position - page;
    case KEY_NPAGE:
        return position + page;
    case KEY_HOME:
        return 0;
    case KEY_END:
        return SHRT_MAX;
    default:
        return position + 1;
    }
}

void table_move(struct table *table, int key)
{
    table->cursor = scroll_by_key(table->cursor, key, table->page);
    table->anchor[0] = '\0';
}

void table_sort_by_next(struct table *table)
{
    table->sort_steps++;
    table->reversed = false;
}

/* A column that is left out has no width. Returns how many columns there are. */
static int lay_out(const struct column *columns, int room, int *widths)
{
    int count = 0, spare = room + GAP, stretch = 0;

    for (; columns[count].title; count++) {
        widths[count] = columns[count].needs <= room ? columns[count].width : 0;
        spare -= widths[count] ? widths[count] + GAP : 0;
        stretch += widths[count] ? columns[count].stretch : 0;
    }
    for (int i = 0; i < count && stretch > 0; i++)
        if (widths[i]) {
            int share = spare * columns[i].stretch / stretch;
            widths[i] = clamp(widths[i] + share, 1, room);
            spare -= share;
            stretch -= columns[i].stretch;
        }
    return count;
}

/* Steps through the columns that are shown, and the rows' own order if they begin in it. */
static void settle_sort(struct table *table, const struct table_rows *rows, const int *widths,
                        int count)
{
    if (!table->drawn)
        table->sort = rows->sort;
    table->drawn = true;
    while (table->sort_steps > 0) {
        int next = table->sort + 1 < count ? table->sort + 1 : rows->sort < 0 ? -1 : 0;
        table->sort_steps -=
            next <= 0 || (widths[next] && rows->columns[next].kind != COLUMN_METER);
        table->sort = next;
    }
}

static int compare_rows(const void *one, const void *other, void *context)
{
    const struct order *order = context;
    const struct row *a = one, *b = other;
    int result = 0;

    if (order->column >= 0) {
        const struct cell *left = &a->cells[order->column], *right = &b->cells[order->column];
        result = order->columns[order->column].kind == COLUMN_TEXT
                     ? strverscmp(left->text, right->text)
                     : (left->value < right->value) - (left->value > right->value);
    }
    if (result == 0)
        result = a->index < b->index ? -1 : 1;
    return order->reversed ? -result : result;
}

static bool matches(const struct row *row, const char *filter)
{
    for (int i = 0; i < TABLE_COLUMNS; i++)
        if (strcasestr(row->cells[i].text, filter))
            return true;
    return false;
}

static int gather(const struct table *table, const struct table_rows *source, struct row *rows)
{
    struct order order = {source->columns, table->sort, table->reversed};
    size_t count = 0;

    for (size_t i = 0; i < source->count; i++) {
        rows[count] = (struct row){.index = i};
        source->fill(source->context, i, rows[count].cells);
        count += matches(&rows[count], table->filter);
    }
    qsort_r(rows, count, sizeof *rows, compare_rows, &order);
    return (int)count;
}

/* A cursor on the first row stays there, and shows whichever row leads. */
static void place_cursor(struct table *table, const struct row *rows, int count)
{
    table->cursor = clamp(table->cursor, 0, count - 1);
    if (table->cursor > 0 && strcmp(rows[table->cursor].cells[0].text, table->anchor) != 0)
        for (int i = 0; i < count && table->anchor[0]; i++)
            if (strcmp(rows[i].cells[0].text, table->anchor) == 0)
                table->cursor = i;

    table->chosen = count ? (long)rows[table->cursor].index : -1;
    if (count)
        memcpy(table->anchor, rows[table->cursor].cells[0].text, CELL_SIZE);
    table->first = clamp(table->first, table->cursor - table->page + 1, table->cursor);
    table->first = clamp(table->first, 0, count - table->page);
}

static void draw_cell(struct area at, enum column_kind kind, const struct cell *cell, bool selected)
{
    enum style style = selected ? STYLE_SELECTED : cell->style;

    if (kind == COLUMN_METER && selected)
        area_fill(cut_left(&at, (int)round(fmin(fmax(cell->value, 0), 1) * at.width)), style,
                  glyph(GLYPH_METER));
    else if (kind == COLUMN_METER)
        bar_meter(at, cell->value, style);
    else if (kind == COLUMN_NUMBER && text_width(cell->text) <= at.width)
        put_right(&at, style, "%s", cell->text);
    else
        put(&at, style, "%s", cell->text);
}

static void draw_row(struct area line, const struct column *columns, const int *widths,
                     const struct row *row, bool selected)
{
    if (selected)
        area_fill((struct area){line.x - 1, line.y, line.width + 2, line.height}, STYLE_SELECTED,
                  " ");
    for (int i = 0; columns[i].title; i++)
        if (widths[i]) {
            draw_cell(cut_left(&line, widths[i]), columns[i].kind, &row->cells[i], selected);
            cut_left(&line, GAP);
        }
}

/* The mark of the order goes in the gap after a title, so that titles never move. */
static void draw_titles(const struct table *table, struct area line, const struct column *columns,
                        const int *widths)
{
    line.width += line.width > 0;
    for (int i = 0; columns[i].title; i++) {
        if (!widths[i])
            continue;
        struct area at = cut_left(&line, widths[i] + GAP);
        bool number = columns[i].kind == COLUMN_NUMBER;
        enum glyph mark = number != table->reversed ? GLYPH_DESCENDING : GLYPH_ASCENDING;

        cut_left(&at, number ? widths[i] - text_width(columns[i].title) : 0);
        put(&at, i == table->sort ? STYLE_ACCENT : STYLE_MUTED, "%s%s", columns[i].title,
            i == table->sort ? glyph(mark) : "");
    }
}

void table_draw(struct table *table, struct area inside, const struct table_rows *source,
                bool focused)
{
    int widths[TABLE_COLUMNS] = {0};
    struct row *rows = calloc(source->count + 1, sizeof *rows);

    table->chosen = -1;
    if (!rows)
        return;
    settle_sort(table, source, widths, lay_out(source->columns, inside.width, widths));
    draw_titles(table, cut_top(&inside, 1), source->columns, widths);

    int count = gather(table, source, rows);
    table->page = clamp(inside.height, 1, INT_MAX);
    place_cursor(table, rows, count);
    area_scrollbar(inside, table->first, count);
    for (int i = table->first; i < count && inside.height > 0; i++)
        draw_row(cut_top(&inside, 1), source->columns, widths, &rows[i],
                 focused && i == table->cursor);
    if (count == 0)
        put_wrapped(&inside, STYLE_MUTED,
                    source->count ? "Nothing matches the filter." : source->empty, NULL);
    free(rows);
}

/* The ledger: a stacked bar, and its lines. */
#include <stdlib.h>

#include "tui/views/panels.h"
#include "tui/widgets/bar.h"

enum {
    ENTRY_WIDTH = 36,
    WIDE_ENTRY_WIDTH = 44, /* with room for a percentage */
    ENTRY_GAP = 3,
    SHADES = 4,
};

static const struct {
    enum style styles[SHADES]; /* the accounts of a kind take turns, in their order */
    enum glyph colourless;
} looks[] = {
    [KIND_DATA] = {{STYLE_DATA, STYLE_DATA_2, STYLE_DATA, STYLE_DATA_2}, GLYPH_SOLID},
    [KIND_BUFFER] = {{STYLE_BUFFER, STYLE_BUFFER_2, STYLE_BUFFER, STYLE_BUFFER_2}, GLYPH_DARK},
    [KIND_WASTE] = {{STYLE_FILL_3, STYLE_CRITICAL, STYLE_WASTE, STYLE_WASTE_2}, GLYPH_LIGHT},
    [KIND_FIXED] = {{STYLE_FIXED, STYLE_FIXED_2, STYLE_FIXED, STYLE_FIXED_2}, GLYPH_MEDIUM},
};

struct entry {
    const char *name;
    double bytes;
    bool estimated;
    enum account_kind kind;
    enum style style;
};

static int by_size(const void *one, const void *other)
{
    double a = fabs(((const struct entry *)one)->bytes);
    double b = fabs(((const struct entry *)other)->bytes);

    return (a < b) - (a > b);
}

/* The largest lines that there is room for, and then one for all the others, so that they add up.
 */
static size_t choose_entries(const struct ledger *ledger, struct entry *entries, size_t room)
{
    size_t count = 0, turns[KIND_FIXED + 1] = {0};

    for (size_t i = 0; i < ACCOUNTS; i++) {
        const struct account_row *row = &account_rows[i];
        enum style style = looks[row->kind].styles[turns[row->kind]++ % SHADES];

        if (known_or(ledger->bytes[i], 0) != 0)
            entries[count++] =
                (struct entry){row->name, ledger->bytes[i], ledger->estimated[i], row->kind, style};
    }
    qsort(entries, count, sizeof *entries, by_size);
    if (count > room) {
        struct entry *rest = &entries[room - 1];

        for (; count > room; count--)
            rest->bytes += entries[count - 1].bytes;
        *rest = (struct entry){"the rest", rest->bytes, false, KIND_FIXED, STYLE_FRAME};
    }
    return count;
}

static const char *cell_of(const struct entry *entry, enum glyph coloured)
{
    return glyph(theme_has_colour() ? coloured : looks[entry->kind].colourless);
}

/* By kind, so that a segment does not jump about as the sizes change. */
static void draw_bar(struct area area, const struct entry *entries, size_t count)
{
    struct segment segments[ACCOUNTS];
    size_t filled = 0;

    for (enum account_kind kind = KIND_DATA; kind <= KIND_FIXED; kind++)
        for (const struct entry *entry = entries; entry < entries + count; entry++)
            if (entry->kind == kind)
                segments[filled++] =
                    (struct segment){entry->bytes, entry->style, cell_of(entry, GLYPH_SOLID)};
    bar_stack(area, segments, filled);
}

static void put_entry(struct area line, const struct entry *entry, double total)
{
    if (line.width >= WIDE_ENTRY_WIDTH)
        put_right(&line, STYLE_MUTED, "%6s", as_percent(entry->bytes / total).text);
    put_right(&line, STYLE_STRONG, " %s%s", entry->estimated ? "~" : "",
              as_size(entry->bytes).text);
    put(&line, entry->style, "%s ", entry->bytes > 0 ? cell_of(entry, GLYPH_SWATCH) : " ");
    put(&line, STYLE_PLAIN, "%s", entry->name);
}

void panel_ledger(const struct scene *scene, struct area area)
{
    const struct ledger *ledger = &scene->node->diagnosis.process;
    const double *f = scene->node->now.figures;
    struct entry entries[ACCOUNTS];
    char title[64], note[128] = "";

    snprintf(title, sizeof title, "Where %s of RSS went", as_size(ledger->total).text);
    if (known(f[F_GROUP_USAGE] + f[F_LIMIT]))
        snprintf(note, sizeof note, "cgroup %s of %s", as_size(f[F_GROUP_USAGE]).text,
                 as_size(f[F_LIMIT]).text);

    struct area inside = area_frame(area, title, note);
    struct area bar = cut_top(&inside, 1);
    cut_top(&inside, inside.height > 3);

    int room = inside.width + ENTRY_GAP;
    int columns = clamp(room / ((room > 140 ? WIDE_ENTRY_WIDTH : ENTRY_WIDTH) + ENTRY_GAP), 1, 4);
    size_t count =
        choose_entries(ledger, entries, (size_t)clamp(columns * inside.height, 2, ACCOUNTS));

    draw_bar(bar, entries, count);
    for (size_t i = 0; i < count && inside.width > 0 && inside.height > 0;) {
        struct area column = cut_left(&inside, room / columns - ENTRY_GAP);

        while (column.height > 0 && i < count)
            put_entry(cut_top(&column, 1), &entries[i++], ledger->total);
        cut_left(&inside, ENTRY_GAP);
    }
}

#include "tui/console/chrome.h"

#include <time.h>

#include "doctor/clock.h"
#include "tui/console/bindings.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/dialog.h"

/* Seconds for which the header tells of a restart. */
#define RESTART_NEWS 60.0

enum {
    LEAST_WIDTH = 30,
    LEAST_HEIGHT = 8,
    STATUS_ROWS = 3,
};

static bool restarted_lately(const struct node *node)
{
    return node->latest.time - node->restarted_at < RESTART_NEWS;
}

static void put_state(struct area *line, const struct console *console, const struct node *node)
{
    const struct watch *watch = console->watch;

    if (node->has_figures && line->width >= 60)
        put_right(line, STYLE_PLAIN, " %s ", as_clock(node->latest.time).text);
    if (console_is_paused(console))
        put_right(line, STYLE_WARNING_BADGE, " PAUSED ");
    else if (node->trouble[0])
        put_right(line, STYLE_CRITICAL_BADGE, " STALE ");
    else if (watch->replaying)
        put_right(line, STYLE_TAB, " REPLAY ");
    else
        put_right(line, STYLE_MUTED, " every %g s ", watch->interval);
    if (watch->recorder)
        put_right(line, STYLE_CRITICAL, " REC ");
    if (console->options.read_only)
        put_right(line, STYLE_MUTED, " read-only ");
    if (restarted_lately(node))
        put_right(line, STYLE_WARNING, " restarted ");
}

static void put_detail(struct area *line, const char *label, const char *value)
{
    if (*value && text_width(label) + text_width(value) + 3 <= line->width)
        put(line, STYLE_MUTED, " %s %s%s", glyph(GLYPH_DOT), label, value);
}

static void draw_header(const struct console *console, const struct node *node, struct area line)
{
    const struct snapshot *now = &node->now;

    put(&line, STYLE_ACCENT, " %s  ", console->options.title);
    put_state(&line, console, node);
    if (node->has_figures)
        put(&line, STYLE_STRONG, "%s %s  ", snapshot_product(now), snapshot_version(now));
    put(&line, STYLE_PLAIN, "%s", console->options.name ? console->options.name : node->name);
    put_detail(&line, "", now->figures[F_LOADING] == 1 ? "loading" : role_of(now));
    if (known(now->figures[F_UPTIME]))
        put_detail(&line, "up ",
                   now->figures[F_UPTIME] < 1 ? "0 s" : as_duration(now->figures[F_UPTIME]).text);
    put_detail(&line, "", now->words[W_POLICY]);
    put_detail(&line, "", now->words[W_ALLOCATOR]);
}

static int tabs_width(bool full)
{
    int width = 0;

    for (size_t i = 0; i < VIEWS; i++)
        width += text_width(full ? views[i]->name : views[i]->short_name) + 4;
    return width;
}

/* Names shorten to fit, and at last only the open view keeps its own. */
static void draw_tabs(const struct console *console, const struct node *node, struct area line)
{
    bool full = tabs_width(true) <= line.width, brief = tabs_width(false) <= line.width;

    for (enum view_number i = 0; i < VIEWS; i++) {
        const char *name = full ? views[i]->name : views[i]->short_name;
        bool alarmed = i == VIEW_DOCTOR && node->diagnosis.worst > SEVERITY_INFO;

        if (i == console->view) {
            put(&line, STYLE_TAB, " %d %s ", i + 1, name);
        } else {
            put(&line, STYLE_ACCENT, " %d", i + 1);
            if (brief)
                put(&line, alarmed ? severity_style(node->diagnosis.worst) : STYLE_PLAIN, " %s%s",
                    name, alarmed ? "!" : " ");
        }
    }
}

/* Takes as many rows from the bottom as the text needs, up to a few. */
static void draw_status(struct area *area, enum style style, const char *text)
{
    struct area measure = {.width = area->width - 2};
    int rows = put_wrapped(&measure, style, text, NULL);
    struct area lines = cut_bottom(area, clamp(rows, 1, STATUS_ROWS));

    cut_left(&lines, 1);
    cut_right(&lines, 1);
    put_wrapped(&lines, style, text, NULL);
}

static void draw_staleness(const struct node *node, struct area *area, bool replaying)
{
    double age = fmax(difftime(time(NULL), (time_t)node->latest.time), 1);
    char text[2 * TROUBLE_SIZE];

    snprintf(text, sizeof text, "Stale for %s, trying again: %s", as_duration(age).text,
             node->trouble);
    draw_status(area, STYLE_CRITICAL, replaying ? node->trouble : text);
}

static void draw_progress(const struct playback *playback, struct area line)
{
    double reached = playback_reached(playback), length = playback->end - playback->start;
    time_t start = (time_t)playback->start;
    struct tm local;
    char date[32] = "";

    if (localtime_r(&start, &local))
        strftime(date, sizeof date, "%F ", &local);
    put(&line, STYLE_MUTED, " %s%s ", line.width >= 70 ? date : "", as_clock(playback->start).text);
    if (playback_has_ended(playback))
        put_right(&line, STYLE_STRONG, " the end ");
    else
        put_right(&line, STYLE_STRONG, " %6gx ", playback->speed);
    if (playback->past_missing)
        put_right(&line, STYLE_WARNING, " reading the past ");
    put_right(&line, STYLE_MUTED, " %s", as_clock(playback->end).text);
    bar_meter(line, length > 0 ? (reached - playback->start) / length : 1, STYLE_ACCENT);
}

static void draw_filter(struct console *console, struct area line)
{
    put(&line, STYLE_ACCENT, " Filter: ");
    field_draw(&line, console_table(console)->filter);
    cut_left(&line, 3);
    put_key_hint(&line, "Enter", "Keep");
    put_key_hint(&line, "Esc", "Drop");
}

struct area chrome_draw(struct console *console, const struct scene *scene)
{
    struct area area = area_of_screen();
    const struct node *node = scene->node;

    if (area.width < LEAST_WIDTH || area.height < LEAST_HEIGHT) {
        put_wrapped(&area, STYLE_PLAIN, "Too small; q quits.", NULL);
        return (struct area){0};
    }
    draw_header(console, node, cut_top(&area, 1));
    draw_tabs(console, node, cut_top(&area, 1));
    if (console->mode == MODE_FILTER)
        draw_filter(console, cut_bottom(&area, 1));
    else
        bindings_draw_bar(console, cut_bottom(&area, 1));

    if (scene->replaying)
        draw_progress(&console->watch->playback, cut_bottom(&area, 1));
    if (node->trouble[0] && node->has_figures)
        draw_staleness(node, &area, scene->replaying);
    if (clock_now() < console->message_until)
        draw_status(&area, console->message_style, console->message);
    else if (console->caption[0])
        draw_status(&area, STYLE_STRONG, console->caption);
    return area;
}

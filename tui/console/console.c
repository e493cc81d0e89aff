#include "tui/console/console.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/clock.h"
#include "doctor/escape.h"
#include "tui/console/actions.h"
#include "tui/console/bindings.h"
#include "tui/console/chrome.h"
#include "tui/screen/terminal.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/dialog.h"

#define MESSAGE_NS (6 * NS_PER_SECOND)
/* Without news the screen is drawn this often, in seconds, to tell that it is stale. It is longer
 * than the usual interval, so that then only news draws it. */
#define LONGEST_SLEEP 1.25
/* The least time between two drawings for news, since a cluster's nodes each bring their own. */
#define NEWS_SECONDS 0.05

const struct view *const views[VIEWS] = {
    [VIEW_OVERVIEW] = &overview_view, [VIEW_CLASSES] = &classes_view, [VIEW_HEAP] = &heap_view,
    [VIEW_KEYS] = &keys_view,         [VIEW_DOCTOR] = &doctor_view,   [VIEW_NODES] = &nodes_view,
    [VIEW_KERNEL] = &kernel_view,
};

/* Long enough for the history, up to a quarter of an hour, and for some tens of samples. */
static double fitting_seconds(const struct node *node)
{
    double lived = fmin(known_or(node->latest.time - node->history.began, 0), 900);

    return chart_span_above(fmax(lived, 20 * node->latest.span) - 1);
}

struct scene console_scene(const struct console *console)
{
    const struct watch *watch = console->watch;
    const struct node *nodes = console->still_nodes ? console->still_nodes : watch->nodes;

    return (struct scene){
        .node = &nodes[watch->focus],
        .closeup = console->still_closeup ? console->still_closeup : watch->closeup,
        .nodes = nodes,
        .node_count = console->still_nodes ? console->still_count : watch->count,
        .seconds = console->seconds > 0 ? console->seconds : fitting_seconds(&nodes[watch->focus]),
        .replaying = watch->replaying,
    };
}

void console_say(struct console *console, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(console->message, sizeof console->message, format, arguments);
    va_end(arguments);
    console->message_style = style;
    console->message_until = clock_now() + MESSAGE_NS;
}

void console_show(struct console *console, enum view_number view, size_t node)
{
    if (view != console->view || node != console->watch->focus) {
        free(console->still_closeup);
        console->still_closeup = NULL;
    }
    console->view = view;
    watch_focus(console->watch, node, views[view]->wants);
}

static void thaw(struct console *console)
{
    free(console->still_nodes);
    free(console->still_closeup);
    console->still_nodes = NULL;
    console->still_closeup = NULL;
}

static void freeze(struct console *console)
{
    const struct watch *watch = console->watch;

    console->still_count = watch->count;
    console->still_nodes = calloc(watch->count, sizeof *watch->nodes);
    console->still_closeup = malloc(sizeof *watch->closeup);
    if (console->still_nodes && console->still_closeup) {
        memcpy(console->still_nodes, watch->nodes, watch->count * sizeof *watch->nodes);
        *console->still_closeup = *watch->closeup;
    } else {
        thaw(console);
    }
}

/* Collecting and recording go on behind a paused screen. */
void console_toggle_pause(struct console *console)
{
    struct playback *playback = &console->watch->playback;

    if (console->watch->replaying) {
        playback_seek(playback, playback->position); /* so that the pause does not count as play */
        playback->paused ^= true;
    } else if (console->still_nodes) {
        thaw(console);
    } else {
        freeze(console);
    }
}

bool console_open(struct console *console, struct watch *watch, struct console_options options,
                  struct error *error)
{
    *console = (struct console){.watch = watch, .options = options};
    console_show(console, watch->count > 1 ? VIEW_NODES : VIEW_OVERVIEW, watch->focus);
    console->states[VIEW_NODES].panes[0].cursor = (int)watch->focus;
    if (watch->replaying && recording_damaged(watch->playback.recording))
        console_say(console, STYLE_WARNING,
                    "Lines of the recording that were cut, and skipped: %zu",
                    recording_damaged(watch->playback.recording));
    return terminal_open(error);
}

void console_close(struct console *console)
{
    terminal_close();
    thaw(console);
}

static void press_in_filter(struct console *console, int key)
{
    struct table *table = console_table(console);

    if (key == KEY_ESCAPE)
        table->filter[0] = '\0';
    if (key == KEY_ESCAPE || key == '\n')
        console->mode = MODE_VIEW;
    else if (key == KEY_UP || key == KEY_DOWN)
        table_move(table, key);
    else
        field_edit(table->filter, sizeof table->filter, key);
}

static void press(struct console *console, int key)
{
    if (key == KEY_HANG_UP)
        console->mode = MODE_QUIT;
    else if (console->mode == MODE_VIEW)
        bindings_press(console, key);
    else if (console->mode == MODE_FILTER)
        press_in_filter(console, key);
    else if (console->mode == MODE_HELP)
        help_press(console, key);
    else
        action_press(console, key);
}

/* Returns the seconds until there may be more. */
static double take_news(struct console *console)
{
    struct watch *watch = console->watch;
    struct error error;

    if (watch->replaying)
        return playback_run(&watch->playback);
    if (!watch_update(watch, &error)) {
        char why[CELL_SIZE / 2];

        escape_line(why, sizeof why, error.text);
        snprintf(console->caption, sizeof console->caption, "The recording has ended: %s", why);
    }
    if (watch->answer[0])
        console_say(console, watch->refused ? STYLE_CRITICAL : STYLE_GOOD, "%s", watch->answer);
    watch->answer[0] = '\0';
    return INFINITY;
}

static void draw(struct console *console)
{
    struct scene scene = console_scene(console);

    erase();

    struct area body = chrome_draw(console, &scene);
    if (scene.node->has_figures || console->view == VIEW_NODES)
        views[console->view]->draw(&scene, console_state(console), body);
    else
        put_notice(body,
                   scene.replaying ? "The recording has nothing of this server yet."
                                   : "Waiting for the server...",
                   scene.node->trouble);
    if (console->mode == MODE_HELP)
        help_draw(console);
    else if (console->mode == MODE_BUDGET || console->mode == MODE_CONFIRM)
        action_draw(console);
    refresh();
}

/* A key acts on what the screen showed, so it is drawn between any two. */
bool console_turn(struct console *console, int descriptor)
{
    watch_focus(console->watch, console->watch->focus, views[console->view]->wants);

    double sleep = fmin(take_news(console), LONGEST_SLEEP);

    draw(console);

    int key = terminal_key();
    if (key == KEY_NONE) {
        double rest =
            fmin(sleep, console->watch->count > 1 ? console->watch->interval / 2 : NEWS_SECONDS);

        if (!terminal_wait(-1, descriptor, rest))
            terminal_wait(console->watch->bell, descriptor, sleep - rest);
        key = terminal_key();
    }
    if (key != KEY_NONE && key != KEY_RESIZE)
        press(console, key);
    return console->mode != MODE_QUIT;
}

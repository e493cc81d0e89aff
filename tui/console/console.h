/* The screen of `snug top`, on a watch that somebody else opens and closes.
 *
 *     if (console_open(&console, &watch, options, &error)) {
 *         while (console_turn(&console, -1))
 *             continue;
 *         console_close(&console);
 *     }
 *
 *   console.c    the loop, and where each key goes
 *   bindings.c   one row a key, which also gives the key bar and the help
 *   actions.c    the commands that the user may send, and their dialogs
 *   chrome.c     what surrounds a view
 */
#pragma once

#include "tui/views/view.h"
#include "tui/watch/watch.h"

enum view_number {
    VIEW_OVERVIEW,
    VIEW_CLASSES,
    VIEW_HEAP,
    VIEW_KEYS,
    VIEW_DOCTOR,
    VIEW_NODES,
    VIEW_KERNEL,
    VIEWS
};

extern const struct view *const views[VIEWS];

enum mode {
    MODE_VIEW,
    MODE_FILTER,
    MODE_HELP,
    MODE_BUDGET,
    MODE_CONFIRM,
    MODE_QUIT,
};

struct console_options {
    const char *title; /* "snug top" */
    const char *name;  /* shown in place of the server's address; or NULL */
    bool read_only;
};

struct console {
    char caption[CELL_SIZE]; /* the caller's line under the view, escaped; or empty */

    /* Private to this folder. */
    struct watch *watch;
    struct console_options options;
    enum mode mode;
    enum view_number view;
    struct view_state states[VIEWS];
    double seconds; /* that charts reach back; 0 to fit the history */
    struct scroll help;

    /* While a live screen is paused, it shows these copies. The closeup goes with its view. */
    struct node *still_nodes;
    size_t still_count;
    struct closeup *still_closeup;

    const char *consequence; /* of the command that awaits a yes */
    char command[COMMAND_SIZE];
    char budget[3];

    char message[ANSWER_SIZE];
    enum style message_style;
    int64_t message_until;
};

/* Takes over the terminal. */
bool console_open(struct console *console, struct watch *watch, struct console_options options,
                  struct error *error);
void console_close(struct console *console);

/* Draws, then waits for a key, for news, or for input on `descriptor`, which may be -1. Returns
 * false when the user has left. */
bool console_turn(struct console *console, int descriptor);

/* For the rest of this folder. */

struct scene console_scene(const struct console *console);
void console_show(struct console *console, enum view_number view, size_t node);
void console_say(struct console *console, enum style style, const char *format, ...) FORMAT(3);
void console_toggle_pause(struct console *console);

static inline struct view_state *console_state(struct console *console)
{
    return &console->states[console->view];
}

static inline struct table *console_table(struct console *console)
{
    return &console_state(console)->panes[console_state(console)->focus];
}

static inline bool console_is_paused(const struct console *console)
{
    return console->still_nodes || console->watch->playback.paused;
}

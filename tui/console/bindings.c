#include "tui/console/bindings.h"

#include <string.h>
#include <sys/ttydefaults.h>

#include "tui/console/actions.h"
#include "tui/screen/terminal.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/dialog.h"

enum {
    BINDING_KEYS = 8,
    HELP_WIDTH = 70,
};

/* ---- When a key applies ---- */

static const struct view_state *state_of(const struct console *console)
{
    return &console->states[console->view];
}

static bool is_live(const struct console *console)
{
    return !console->watch->replaying;
}

static bool is_replay(const struct console *console)
{
    return console->watch->replaying;
}

static bool may_write(const struct console *console)
{
    return is_live(console) && !console->options.read_only;
}

static bool has_table(const struct console *console)
{
    return views[console->view]->panes > 0 && !state_of(console)->subject[0];
}

static bool has_panes(const struct console *console)
{
    return has_table(console) && views[console->view]->panes > 1;
}

static bool has_charts(const struct console *console)
{
    return views[console->view]->charts;
}

static bool can_open(const struct console *console)
{
    return has_table(console) && (views[console->view]->subject_of || console->view == VIEW_NODES);
}

static bool can_go_back(const struct console *console)
{
    const struct view_state *state = state_of(console);

    return state->subject[0] || state->panes[state->focus].filter[0] ||
           (console->watch->count > 1 && console->view != VIEW_NODES);
}

static bool has_verdict(const struct console *console)
{
    return console->view == VIEW_DOCTOR && has_table(console);
}

/* ---- What it does ---- */

static void quit(struct console *console, int key)
{
    (void)key;
    console->mode = MODE_QUIT;
}

static void enter_mode(struct console *console, int key)
{
    console->mode = key == '/' ? MODE_FILTER : MODE_HELP;
    console->help.position = 0;
}

static void change_view(struct console *console, int key)
{
    int step = key == KEY_BTAB ? VIEWS - 1 : 1;
    int view = key == '\t' || key == KEY_BTAB ? ((int)console->view + step) % VIEWS : key - '1';

    console_show(console, (enum view_number)view, console->watch->focus);
}

static void move_cursor(struct console *console, int key)
{
    if (console_state(console)->subject[0])
        scroll_move(&console_state(console)->scroll, key);
    else
        table_move(console_table(console), key);
}

static void open_row(struct console *console, int key)
{
    struct view_state *state = console_state(console);
    size_t row = (size_t)console_table(console)->chosen;

    (void)key;
    if (console->view != VIEW_NODES)
        snprintf(state->subject, sizeof state->subject, "%s",
                 views[console->view]->subject_of(console_scene(console).node, state->focus, row));
    else if (row < console->watch->count)
        console_show(console, VIEW_OVERVIEW, row);
    state->scroll.position = 0;
}

static void open_verdict(struct console *console, int key)
{
    (void)key;
    strcpy(console_state(console)->subject, SUBJECT_VERDICT);
    console_state(console)->scroll.position = 0;
}

static void go_back(struct console *console, int key)
{
    (void)key;
    if (console_state(console)->subject[0])
        console_state(console)->subject[0] = '\0';
    else if (console_table(console)->filter[0])
        console_table(console)->filter[0] = '\0';
    else
        console_show(console, VIEW_NODES, console->watch->focus);
}

static void change_pane(struct console *console, int key)
{
    (void)key;
    console_state(console)->focus =
        (console_state(console)->focus + 1) % views[console->view]->panes;
}

static void sort(struct console *console, int key)
{
    if (key == 's')
        table_sort_by_next(console_table(console));
    else
        console_table(console)->reversed ^= true;
}

static void zoom(struct console *console, int key)
{
    double shown = console_scene(console).seconds, longer = chart_span_above(shown);

    (void)key;
    console->seconds = longer > shown ? longer : chart_span_above(0);
}

static void toggle_pause(struct console *console, int key)
{
    (void)key;
    console_toggle_pause(console);
}

/* The next of some round numbers, up or down. */
static double step_through(const double *steps, size_t count, double value, int key)
{
    bool up = key == '+' || key == '=';

    for (size_t i = 0; i < count; i++) {
        double step = steps[up ? i : count - 1 - i];

        if (up ? step > value : step < value)
            return step;
    }
    return value;
}

static void change_interval(struct console *console, int key)
{
    static const double steps[] = {0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60};

    watch_set_interval(console->watch, step_through(steps, sizeof steps / sizeof *steps,
                                                    console->watch->interval, key));
}

static void change_speed(struct console *console, int key)
{
    static const double steps[] = {0.25, 0.5, 1, 2, 5, 10, 30, 100};
    struct playback *playback = &console->watch->playback;

    playback->speed = step_through(steps, sizeof steps / sizeof *steps, playback->speed, key);
}

static void seek(struct console *console, int key)
{
    struct playback *playback = &console->watch->playback;
    double seconds = key == KEY_LEFT || key == KEY_RIGHT ? 10
                     : key == '<' || key == '>'          ? 300
                                                         : INFINITY;
    bool back = key == KEY_LEFT || key == '<' || key == 'g';

    playback_seek(playback, playback_reached(playback) + (back ? -seconds : seconds));
}

static void repaint(struct console *console, int key)
{
    (void)console, (void)key;
    clearok(curscr, true);
}

static const struct binding {
    int keys[BINDING_KEYS];
    const char *label;
    const char *hint; /* for the key bar; or NULL */
    const char *help;
    void (*run)(struct console *console, int key);
    bool (*applies)(const struct console *console); /* NULL for always */
    bool (*exists)(const struct console *console);  /* in this run at all; likewise */
} bindings[] = {
    // clang-format off
    {{'q', 'Q', KEY_F(10)}, "q", "Quit", "Quit", quit, NULL, NULL},
    {{'?', 'h', KEY_F(1)}, "?", "Help", "Show this help", enter_mode, NULL, NULL},
    {{'1', '2', '3', '4', '5', '6', '7'}, "1-7", NULL, "Go to a view", change_view, NULL, NULL},
    {{'\t', KEY_BTAB}, "Tab", NULL, "Go to the next view; with Shift, the one before", change_view, NULL, NULL},
    {{KEY_UP, KEY_DOWN, KEY_PPAGE, KEY_NPAGE, KEY_HOME, KEY_END, 'j', 'k'}, "Up Down", NULL,
     "Move; also PgUp, PgDn, Home, End, j and k", move_cursor, NULL, NULL},
    {{'\n'}, "Enter", "Open", "Open a pattern, a key, a finding or a node", open_row, can_open, NULL},
    {{KEY_ESCAPE, KEY_BACKSPACE}, "Esc", "Back", "Go back, or drop the filter", go_back, can_go_back, NULL},
    {{'v'}, "v", "Verdict", "Open the doctor's verdict, and what was not checked", open_verdict, has_verdict, NULL},
    {{'/'}, "/", "Filter", "Show only the rows that contain a text", enter_mode, has_table, NULL},
    {{'s', 'r'}, "s r", "Sort", "Sort by the next column; reverse the order", sort, has_table, NULL},
    {{'o'}, "o", "Other pane", "Move to the view's other table", change_pane, has_panes, NULL},
    {{' '}, "Space", "Pause", "Pause, or go on", toggle_pause, NULL, NULL},
    {{KEY_LEFT, KEY_RIGHT}, "Left Right", "Seek", "Seek by ten seconds", seek, NULL, is_replay},
    {{'+', '=', '-'}, "+ -", "Speed", "Play faster, or slower", change_speed, NULL, is_replay},
    {{'<', '>'}, "< >", "5 min", "Seek by five minutes", seek, NULL, is_replay},
    {{'g', 'G'}, "g G", "Ends", "Seek to the start, or the end", seek, NULL, is_replay},
    {{'d'}, "d", "Defrag", "Switch active defrag on or off", action_switch, action_can_switch, may_write},
    {{'p'}, "p", "Pass", "Run one defrag pass now (snug only)", action_pass, action_can_pass, may_write},
    {{'b'}, "b", "Budget", "Change the CPU that defrag may take", action_budget, action_can_switch, may_write},
    {{'u'}, "u", "Purge", "Give free pages back to the kernel", action_purge, action_can_purge, may_write},
    {{'z'}, "z", "Zoom", "Chart a longer time, from a minute to a day", zoom, has_charts, NULL},
    {{'+', '=', '-'}, "+ -", "Interval", "Lengthen or shorten the interval", change_interval, NULL, is_live},
    {{CTRL('L')}, "Ctrl-L", NULL, "Draw the screen again", repaint, NULL, NULL},
    {{0}, NULL, NULL, NULL, NULL, NULL, NULL},
    // clang-format on
};

static bool exists(const struct binding *binding, const struct console *console)
{
    return !binding->exists || binding->exists(console);
}

static bool applies(const struct binding *binding, const struct console *console)
{
    return exists(binding, console) && (!binding->applies || binding->applies(console));
}

static const struct binding *binding_of(const struct console *console, int key)
{
    for (const struct binding *binding = bindings; binding->run && key; binding++)
        for (size_t i = 0; i < BINDING_KEYS; i++)
            if (binding->keys[i] == key && exists(binding, console))
                return binding;
    return NULL;
}

void bindings_press(struct console *console, int key)
{
    const struct binding *binding = binding_of(console, key);

    console->message_until = 0;
    if (binding && applies(binding, console))
        binding->run(console, key);
    else if (binding && binding->exists == may_write)
        console_say(console, STYLE_WARNING, "%s",
                    console->view == VIEW_NODES ? "Open a node first."
                                                : "This server would not accept that now.");
}

void bindings_draw_bar(const struct console *console, struct area line)
{
    cut_left(&line, 1);
    for (const struct binding *binding = bindings; binding->run; binding++)
        if (binding->hint && applies(binding, console))
            put_key_hint(&line, binding->label, binding->hint);
}

void help_draw(struct console *console)
{
    int rows = 0;

    for (const struct binding *binding = bindings; binding->run; binding++)
        rows += exists(binding, console);

    struct page page = page_begin(dialog_open("Keys", HELP_WIDTH, rows + 2), &console->help);
    for (const struct binding *binding = bindings; binding->run; binding++)
        if (exists(binding, console)) {
            struct area line = page_row(&page);

            put(&line, STYLE_ACCENT, "%10s  ", binding->label);
            put(&line, STYLE_PLAIN, "%s", binding->help);
        }
    page_row(&page);
    page_text(&page, 0, STYLE_MUTED,
              may_write(console) ? "An action shows its command, and asks before it sends it."
                                 : "Nothing here changes a server.");
    page_end(&page);
}

void help_press(struct console *console, int key)
{
    const struct binding *binding = binding_of(console, key);

    if (binding && binding->run == move_cursor)
        scroll_move(&console->help, key);
    else
        console->mode = MODE_VIEW;
}

#include "tui/console/actions.h"

#include <stdlib.h>

#include "tui/screen/terminal.h"
#include "tui/widgets/dialog.h"

enum {
    DIALOG_WIDTH = 66
};

/* As it is now, even behind a paused screen. */
static const struct node *target(const struct console *console)
{
    return &console->watch->nodes[console->watch->focus];
}

/* In the Nodes view it would not be plain which server is meant. */
static bool may_act(const struct console *console)
{
    return !console->options.read_only && !console->watch->replaying &&
           console->view != VIEW_NODES && target(console)->has_figures &&
           !target(console)->trouble[0];
}

bool action_can_switch(const struct console *console)
{
    const struct snapshot *now = &target(console)->now;

    return may_act(console) && known(now->figures[F_DEFRAG_ON]) && snapshot_can_defragment(now);
}

bool action_can_pass(const struct console *console)
{
    return may_act(console) && snapshot_flavour(&target(console)->now) == FLAVOUR_SNUG;
}

bool action_can_purge(const struct console *console)
{
    return may_act(console) && ledger_sees_allocator(&target(console)->now);
}

static void propose(struct console *console, const char *command, const char *consequence)
{
    snprintf(console->command, sizeof console->command, "%s", command);
    console->consequence = consequence;
    console->mode = MODE_CONFIRM;
}

void action_switch(struct console *console, int key)
{
    (void)key;
    if (target(console)->now.figures[F_DEFRAG_ON] > 0)
        propose(console, "CONFIG SET activedefrag no", "A pass that is under way stops.");
    else
        propose(console, "CONFIG SET activedefrag yes",
                "A pass starts whenever the waste is over the server's thresholds.");
}

void action_pass(struct console *console, int key)
{
    (void)key;
    propose(console, "MEMORY DEFRAG", "One pass starts now, with the whole budget.");
}

void action_purge(struct console *console, int key)
{
    (void)key;
    propose(console, "MEMORY PURGE",
            "Free pages go back to the kernel. Clients may have to wait for that.");
}

void action_budget(struct console *console, int key)
{
    (void)key;
    console->budget[0] = '\0';
    console->mode = MODE_BUDGET;
}

/* A least effort above the greatest would override it. */
static void propose_budget(struct console *console, long percent)
{
    char command[COMMAND_SIZE];
    int length =
        snprintf(command, sizeof command, "CONFIG SET active-defrag-cycle-max %ld", percent);

    if (target(console)->now.figures[F_DEFRAG_CYCLE_MIN] > (double)percent &&
        snapshot_is_at_least(&target(console)->now, 7, 0))
        snprintf(command + length, sizeof command - (size_t)length, " active-defrag-cycle-min %ld",
                 percent);
    propose(console, command, "Defrag takes at most that percentage of one core.");
}

static void press_in_budget(struct console *console, int key)
{
    long percent = strtol(console->budget, NULL, 10);

    if (key == '\n' && percent > 0)
        propose_budget(console, percent);
    else if (key == KEY_BACKSPACE || (key >= '0' && key <= '9'))
        field_edit(console->budget, sizeof console->budget, key);
}

void action_press(struct console *console, int key)
{
    if (key == KEY_ESCAPE || key == 'n' || key == 'N' || key == 'q') {
        console->mode = MODE_VIEW;
    } else if (console->mode == MODE_BUDGET) {
        press_in_budget(console, key);
    } else if (key == 'y' || key == 'Y') {
        console->mode = MODE_VIEW;
        if (watch_send(console->watch, console->command))
            console_say(console, STYLE_MUTED, "%s: awaiting the answer", console->command);
        else
            console_say(console, STYLE_CRITICAL, "%s: not sent, since another command is waiting",
                        console->command);
    }
}

static void draw_budget(const struct console *console)
{
    struct area inside = dialog_open("Defrag budget", DIALOG_WIDTH, 5);
    struct area keys = cut_bottom(&inside, 1);

    put_line(&inside, STYLE_PLAIN, "The most that defrag may take of one core is %s now.",
             as_percent(target(console)->now.figures[F_DEFRAG_CYCLE_MAX] / 100).text);
    cut_top(&inside, 1);
    put(&inside, STYLE_PLAIN, "New percentage, from 1 to 99: ");
    field_draw(&inside, console->budget);
    put_key_hint(&keys, "Enter", "Go on");
    put_key_hint(&keys, "Esc", "Cancel");
}

/* On a small screen the command is the last thing to be cut. */
static void draw_confirmation(const struct console *console)
{
    struct area inside = dialog_open("Send this command?", DIALOG_WIDTH, 7);
    struct area keys = cut_bottom(&inside, 1);
    const char *name = console->options.name ? console->options.name : target(console)->name;

    cut_top(&inside, inside.height > 5);
    put_wrapped(&inside, STYLE_ACCENT, console->command, NULL);
    put_line(&inside, STYLE_MUTED, "to %s", name);
    cut_top(&inside, inside.height > 2);
    put_wrapped(&inside, STYLE_PLAIN, console->consequence, NULL);
    put_key_hint(&keys, "y", "Send");
    put_key_hint(&keys, "n", "Cancel");
}

void action_draw(const struct console *console)
{
    (console->mode == MODE_BUDGET ? draw_budget : draw_confirmation)(console);
}

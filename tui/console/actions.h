/* The commands that the user may send to the server. None goes out without a yes to its exact
 * words, and each is offered only where the server should accept it. */
#pragma once

#include "tui/console/console.h"

bool action_can_switch(const struct console *console);
bool action_can_pass(const struct console *console);
bool action_can_purge(const struct console *console);

/* Each opens a dialog. They take a key, to be bindings. */
void action_switch(struct console *console, int key);
void action_pass(struct console *console, int key);
void action_budget(struct console *console, int key);
void action_purge(struct console *console, int key);

/* While a dialog is open. */
void action_press(struct console *console, int key);
void action_draw(const struct console *console);

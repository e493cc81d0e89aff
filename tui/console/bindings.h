/* The keys. One table says what each does, and gives the key bar and the help. */
#pragma once

#include "tui/console/console.h"

void bindings_press(struct console *console, int key);
/* The keys that apply now, as many as fit, the most telling first. */
void bindings_draw_bar(const struct console *console, struct area line);

void help_draw(struct console *console);
void help_press(struct console *console, int key);

/* The terminal, from taking it over to giving it back.
 *
 * It is given back on close, on suspend and on a crash. Signals arrive only inside terminal_wait(),
 * so every other thread must block them. There is one terminal, and only the main thread uses it.
 */
#pragma once

#include <curses.h>
#include <poll.h>

#include "doctor/error.h"

/* Beside characters and curses' KEY_ codes. Return is always '\n', and rubout KEY_BACKSPACE. */
enum {
    KEY_NONE = ERR,
    KEY_ESCAPE = 27,
    KEY_HANG_UP = KEY_MAX + 0x1000, /* the terminal has gone, or a signal asks us to end */
};

/* Whether a person is at a terminal that can show a screen. If only its type stands in the way,
 * says so on standard error. */
bool terminal_is_usable(void);

bool terminal_open(struct error *error);
void terminal_close(void);

/* Waits for a key, a resize, or input on one of two descriptors, which may be -1. Returns false
 * if the time ran out. */
bool terminal_wait(int first, int second, double seconds);
/* The next key that was typed, or KEY_NONE. */
int terminal_key(void);

/* If a signal caused KEY_HANG_UP, dies of it, as the parent expects. For after all cleaning up. */
void terminal_pass_signal_on(void);

/*
 * A real terminal: a private tmux, whose only pane runs a shell. It starts with 256 colours and a
 * UTF-8 locale, and has the programs under test on its PATH.
 *
 * Waiting for a text that never comes fails the test, and shows the screen.
 */
#pragma once

#include "tests/support/server.h"

struct screen;

/* Types a command line into the shell. When that ends, the shell prints "status N". */
struct screen *screen_open(int width, int height, const char *format, ...) PRINTF_LIKE(3);

/* Presses keys, as tmux names them: "q", "Enter", "C-z". Any other word is typed. */
#define screen_press(screen, ...) screen_send(screen, ARGV(__VA_ARGS__))
void screen_send(struct screen *screen, const char *const keys[]);
void screen_resize(struct screen *screen, int width, int height);

/* What it shows now; with its colours, as escape sequences. */
const char *screen_text(struct screen *screen);
const char *screen_colours(struct screen *screen);
/* One of tmux's variables, such as "alternate_on". */
const char *screen_fact(struct screen *screen, const char *name);

/* Each waits until it is so, and returns the screen's text. A pattern is an extended regular
 * expression, whose ^ and $ are those of a row. */
const char *screen_await(struct screen *screen, const char *pattern);
const char *screen_await_no(struct screen *screen, const char *pattern);
bool text_matches(const char *text, const char *pattern);

/* The process that the shell runs. */
pid_t screen_program(struct screen *screen);
/* Waits for the program to end with this status, and to leave the terminal as it found it. */
void screen_await_exit(struct screen *screen, int status);
/* Presses q, and expects status 0. */
void screen_quit(struct screen *screen);

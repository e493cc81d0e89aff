/* A box over the middle of the screen, and a line of text that the user types. */
#pragma once

#include "tui/screen/area.h"

/* Clears and frames room for this much, or for what fits, and returns the inside. */
struct area dialog_open(const char *title, int width, int height);

/* Applies a key to the text: a printable character, rubout, or Ctrl-U. */
void field_edit(char *text, size_t size, int key);
void field_draw(struct area *line, const char *text);

/* "q Quit  ", or nothing if that does not fit. */
void put_key_hint(struct area *line, const char *key, const char *meaning);

/* Undoes what terminals, editors, chats and mail do to a server's output. */
#pragma once

#include <stddef.h>

#include "doctor/error.h"

/* Makes a string, for the caller to free, of UTF-8 or of UTF-16 with a byte order mark. */
char *paste_decode(const char *bytes, size_t length, struct error *error);

/* Leaves lines that end in LF, with plain spaces and quotes, and without colours, line numbers,
 * quote marks, indentation or the commands that were typed. */
void paste_clean(char *text);

/* Opens a file that a user named, in such a way that it can be read twice. */
#pragma once

#include <stdio.h>

#include "doctor/error.h"

/* "-" is standard input. What cannot seek, like a pipe, is first copied to a temporary file, and is
 * refused beyond a gigabyte. */
FILE *input_open(const char *path, struct error *error);

/* For messages. */
const char *input_name(const char *path);
/* Puts the name before the error, and returns false. */
bool input_blame(const char *name, struct error *error);

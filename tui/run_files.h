/* The text that `snug run` reads. The caller frees what these return. */
#pragma once

#include "doctor/error.h"

/* A whole file, less any byte order mark. One that is empty or is not text is an error. */
char *run_read_text(const char *path, struct error *error);

/* A built-in workload, or a file if the name looks like one. */
char *run_load_script(const char *name, struct error *error);

/* Runs a workload on a private server, with the screen of `snug top` open on it. What the script
 * says is the screen's caption.
 *
 * The workload runs in a child process, which removes the server when the user leaves, and also if
 * this process is killed. Call it while there is no other thread. */
#pragma once

#include "doctor/workload/workload.h"
#include "tui/console/console.h"

/* Returns when the user leaves or the workload ends; false if that could not run, or failed. */
bool stage_run(const struct workload *workload, const char *program, struct console_options options,
               double interval, struct error *error);

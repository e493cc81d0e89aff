/* Runs a workload with the screen of `snug top` open on its server. What the script
 * says is the screen's caption.
 *
 * The workload runs in a child process, which cleans up when the user leaves, and also if
 * this process is killed. Call it while there is no other thread. */
#pragma once

#include "doctor/workload/workload.h"
#include "tui/console/console.h"

/* Returns when the user leaves or the workload ends; false if that could not run, or failed. */
bool stage_run(const struct workload *workload, const char *program, struct console_options options,
               double interval, struct error *error);

/* Runs any number of workloads, and passes on their `serving` and `said`. Returns an exit status.
 */
typedef int stage_play(void *context, const struct observer *stage);

/* Returns the play's status, or -1 if the user left before its end or the screen failed. What it
 * prints is held back until the screen has closed. */
int stage_present(stage_play *play, void *context, struct console_options options, double interval,
                  struct error *error);

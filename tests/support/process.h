/*
 * Programs that a test runs, with their output captured.
 *
 * A process is killed when its test ends or the suite dies. If the test failed, the end of what
 * the process wrote is shown.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct process;

struct process_options {
    const char *folder; /* the working directory; by default the test's own */
    const char *input;  /* standard input; by default empty */
    bool terminal;      /* an 80x24 pseudo-terminal in place of all three standard streams */
};

/* argv[0] is looked up in PATH. To set variables, run the program through env. */
struct process *process_start(const char *const argv[], struct process_options options);

/* Starts a program with the default options and waits for it. */
struct process *process_run(const char *const argv[]);

pid_t process_id(const struct process *process);
bool process_is_running(struct process *process);
void process_signal(struct process *process, int signal);

/* Waits for the exit. Returns the status as a shell does: 128 + N after signal N. */
int process_wait(struct process *process);

/* All that was written so far, valid until the next call for the same stream. */
const char *process_stdout(struct process *process);
const char *process_stderr(struct process *process);

/* Types on the process's terminal. */
void process_type(struct process *process, const char *keys);

/* From /proc, of any process. */

/* As in ps, or 0 if there is no such process. */
char pid_state(pid_t pid);
bool pid_has_ended(pid_t pid); /* though it may not have been waited for */
/* A field of /proc/PID/stat after the third, as proc(5) numbers them. */
long long pid_stat(pid_t pid, int field);
/* Its first child, or 0. */
pid_t pid_child(pid_t pid);

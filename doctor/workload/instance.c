#include "doctor/workload/instance.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor/clock.h"

#define POLL_NS (NS_PER_SECOND / 500)
#define START_TIMEOUT_NS (30 * NS_PER_SECOND)
#define DEATH_TIMEOUT_NS (NS_PER_SECOND / 4) /* a dying server closes its sockets first */

enum {
    LOG_TAIL_BYTES = 1500,
    EXIT_CANNOT_EXECUTE = 127
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

/* The only place that reaps the server, so until here its pid cannot be anyone else's. */
static void demolish(void *context)
{
    const struct instance *instance = context;
    if (instance->pid > 0) {
        kill(-instance->pid, SIGKILL); /* with any child that it forked */
        waitpid(instance->pid, NULL, 0);
    }
    if (instance->directory[0])
        nftw(instance->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* A container may have no /tmp, or a read-only one. */
static const char *temporary_parent(char here[static PATH_MAX])
{
    const char *chosen = getenv("TMPDIR");
    const char *const places[] = {P_tmpdir, "/var/tmp", "/dev/shm", getcwd(here, PATH_MAX), NULL};

    if (chosen && chosen[0] == '/')
        return chosen;
    for (const char *const *place = places; *place; place++)
        if (access(*place, W_OK | X_OK) == 0)
            return *place;
    return P_tmpdir;
}

static bool make_directory(struct instance *instance, struct error *error)
{
    char here[PATH_MAX];
    const char *parent = temporary_parent(here);

    snprintf(instance->directory, sizeof instance->directory, "%s/snug-run-XXXXXX", parent);
    if (!mkdtemp(instance->directory)) {
        instance->directory[0] = '\0';
        return error_set(error, "cannot make a directory in %s: %m; set TMPDIR", parent);
    }
    if (snprintf(instance->socket_path, sizeof instance->socket_path, "%s/socket",
                 instance->directory) >= (int)sizeof instance->socket_path)
        return error_set(error, "%s is too long a path for a socket: set TMPDIR", parent);

    char log_path[sizeof instance->directory + sizeof "/log"];
    snprintf(log_path, sizeof log_path, "%s/log", instance->directory);
    instance->log = open(log_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return instance->log >= 0 || error_set(error, "cannot create %s: %m", log_path);
}

/* In the child. The user's options come last, and so override ours. */
static _Noreturn void execute(const struct instance *instance, const char *program,
                              char *const *options)
{
    /* clang-format off */
    const char *ours[] = {
        program,
        "--port", "0",
        "--unixsocket", instance->socket_path,
        "--dir", instance->directory,
        "--save", "",
        "--appendonly", "no",
        "--enable-debug-command", "yes",
    };
    /* clang-format on */
    size_t count = 0;
    while (options[count])
        count++;

    char **arguments = malloc(sizeof ours + (count + 1) * sizeof *options);
    if (arguments) {
        memcpy(mempcpy(arguments, ours, sizeof ours), options, (count + 1) * sizeof *options);
        execvp(program, arguments);
    }
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", program);
    _exit(EXIT_CANNOT_EXECUTE);
}

static bool spawn(struct instance *instance, const char *program, char *const *options,
                  struct error *error)
{
    pid_t runner = getpid();
    instance->pid = fork();
    if (instance->pid < 0)
        return error_set(error, "cannot fork: %m");

    /* Its own group hides it from the terminal's Ctrl-C. Both sides ask, as either may be first. */
    setpgid(instance->pid, 0);
    if (instance->pid > 0)
        return true;

    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    if (getppid() != runner)
        _exit(EXIT_FAILURE);
    dup2(instance->log, STDOUT_FILENO);
    dup2(instance->log, STDERR_FILENO);
    guard_unblock(&instance->guard);
    execute(instance, program, options);
}

static bool has_died(const struct instance *instance, siginfo_t *death)
{
    death->si_pid = 0;
    return waitid(P_PID, (id_t)instance->pid, death, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           death->si_pid != 0;
}

static void append_log_tail(const struct instance *instance, struct error *error)
{
    char tail[LOG_TAIL_BYTES + 1];
    off_t size = lseek(instance->log, 0, SEEK_END);
    off_t start = size > LOG_TAIL_BYTES ? size - LOG_TAIL_BYTES : 0;
    ssize_t length = pread(instance->log, tail, LOG_TAIL_BYTES, start);
    if (length <= 0)
        return;
    tail[length] = '\0';

    error_append(error, "; its log ends:");
    char *rest = tail;
    if (start > 0 && strchr(tail, '\n'))
        strsep(&rest, "\n"); /* the end of a line that began earlier */
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (line[0])
            error_append(error, "\n    %s", line);
}

static void append_death(const struct instance *instance, const siginfo_t *death,
                         struct error *error)
{
    if (death->si_code == CLD_EXITED)
        error_append(error, "the server exited with status %d", death->si_status);
    else
        error_append(error, "the server died (%s)", strsignal(death->si_status));
    append_log_tail(instance, error);
}

static bool await_answer(struct instance *instance, struct error *error)
{
    int64_t deadline = clock_now() + START_TIMEOUT_NS;
    while (!(instance->link = link_open_private(instance->socket_path, error))) {
        siginfo_t death;
        if (has_died(instance, &death)) {
            error_set(error, "could not start: ");
            append_death(instance, &death, error);
            return false;
        }
        if (clock_now() > deadline) {
            error_set(error, "could not start: the server never opened its socket");
            append_log_tail(instance, error);
            return false;
        }
        clock_sleep(POLL_NS);
    }
    while (!link_ask(instance->link, error, "PING")) {
        const char *refusal = link_refusal(instance->link);

        if (!refusal || strncmp(refusal, "LOADING", strlen("LOADING")) != 0) {
            instance_explain(instance, error);
            return false;
        }
        clock_sleep(POLL_NS);
    }
    return true;
}

char *instance_snug_server(void)
{
    static char path[PATH_MAX + sizeof "/snug-server"];
    char self[PATH_MAX];

    if (realpath((const char *)getauxval(AT_EXECFN), self))
        snprintf(path, sizeof path, "%s/snug-server", dirname(self));
    return access(path, X_OK) == 0 ? path : "snug-server";
}

bool instance_start(struct instance *instance, const char *program, char *const *options,
                    struct error *error)
{
    *instance = (struct instance){.log = -1};
    guard_block(&instance->guard);
    if (make_directory(instance, error) && spawn(instance, program, options, error) &&
        guard_post(&instance->guard, demolish, instance, error) && await_answer(instance, error))
        return true;
    instance_stop(instance);
    return false;
}

void instance_stop(struct instance *instance)
{
    guard_dismiss(&instance->guard);
    link_close(instance->link);
    demolish(instance);
    if (instance->log >= 0)
        close(instance->log);
    guard_unblock(&instance->guard);
}

void instance_explain(const struct instance *instance, struct error *error)
{
    siginfo_t death;
    for (int64_t deadline = clock_now() + DEATH_TIMEOUT_NS; !has_died(instance, &death);) {
        if (clock_now() > deadline)
            return;
        clock_sleep(POLL_NS);
    }
    error_append(error, "\n");
    append_death(instance, &death, error);
}

#include "tests/support/process.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/test.h"

enum {
    LONGEST_RUN_SECONDS = 120,
    SHOWN_BYTES = 16384,
    CANNOT_EXECUTE = 127
};

/* A stream goes to a file in memory, so that the writer never waits for the test to read. */
struct capture {
    int file;
    char *text;
};

struct process {
    const char *program;
    pid_t pid;
    bool exited;
    int status;
    int terminal; /* our end of it, or -1 */
    struct capture out, err;
};

static int memory_file(const char *contents)
{
    int file = memfd_create("stream", MFD_CLOEXEC);
    if (file < 0 || pwrite(file, contents, strlen(contents), 0) < 0)
        test_fail("cannot make a file in memory: %m");
    return file;
}

static const char *capture_read(struct capture *capture)
{
    struct stat status;
    assert_return_code(fstat(capture->file, &status), 0);
    free(capture->text);
    capture->text = calloc(1, (size_t)status.st_size + 1);
    if (!capture->text || pread(capture->file, capture->text, (size_t)status.st_size, 0) < 0)
        test_fail("cannot read captured output: %m");
    return capture->text;
}

static void capture_close(struct capture *capture)
{
    close(capture->file);
    free(capture->text);
}

static void drain_terminal(struct process *process)
{
    char bytes[4096];
    ssize_t count;
    while (process->terminal >= 0 && (count = read(process->terminal, bytes, sizeof bytes)) > 0)
        assert_int_equal(write(process->out.file, bytes, (size_t)count), count);
}

static void show_tail(const struct process *process, const char *stream, const char *text)
{
    size_t length = strlen(text);
    if (length > 0)
        fprintf(stderr, "---- %s of %s (pid %d)\n%s\n", stream, process->program, process->pid,
                length > SHOWN_BYTES ? text + length - SHOWN_BYTES : text);
}

static void release(void *argument)
{
    struct process *process = argument;
    if (!process->exited) {
        kill(process->pid, SIGKILL);
        waitpid(process->pid, NULL, 0);
    }
    if (test_has_failed()) {
        show_tail(process, "stdout", process_stdout(process));
        show_tail(process, "stderr", process_stderr(process));
    }
    if (process->terminal >= 0)
        close(process->terminal);
    capture_close(&process->out);
    capture_close(&process->err);
}

static _Noreturn void execute(const char *const argv[], const char *folder)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!folder || chdir(folder) == 0)
        execvp(argv[0], (char *const *)argv);
    perror(argv[0]);
    _exit(CANNOT_EXECUTE);
}

static pid_t fork_on_terminal(struct process *process)
{
    struct winsize size = {.ws_row = 24, .ws_col = 80};
    pid_t pid = forkpty(&process->terminal, NULL, NULL, &size);
    if (pid > 0) {
        fcntl(process->terminal, F_SETFL, O_NONBLOCK);
        fcntl(process->terminal, F_SETFD, FD_CLOEXEC);
    }
    return pid;
}

static pid_t fork_on_files(const struct process *process, const char *input)
{
    int input_file = memory_file(input ? input : "");
    pid_t pid = fork();
    if (pid == 0) {
        dup2(input_file, STDIN_FILENO);
        dup2(process->out.file, STDOUT_FILENO);
        dup2(process->err.file, STDERR_FILENO);
    }
    close(input_file);
    return pid;
}

struct process *process_start(const char *const argv[], struct process_options options)
{
    struct process *process = test_alloc(sizeof *process);
    process->program = test_format("%s", argv[0]);
    process->terminal = -1;
    process->out.file = memory_file("");
    process->err.file = memory_file("");
    process->pid =
        options.terminal ? fork_on_terminal(process) : fork_on_files(process, options.input);
    if (process->pid < 0)
        test_fail("cannot start %s: %m", argv[0]);
    if (process->pid == 0)
        execute(argv, options.folder);
    test_defer(release, process);
    return process;
}

struct process *process_run(const char *const argv[])
{
    struct process *process = process_start(argv, (struct process_options){0});
    process_wait(process);
    return process;
}

pid_t process_id(const struct process *process)
{
    return process->pid;
}

bool process_is_running(struct process *process)
{
    int status;
    drain_terminal(process);
    if (!process->exited && waitpid(process->pid, &status, WNOHANG) == process->pid) {
        process->exited = true;
        process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return !process->exited;
}

void process_signal(struct process *process, int signal)
{
    if (process_is_running(process))
        kill(process->pid, signal);
}

int process_wait(struct process *process)
{
    wait_at_most(LONGEST_RUN_SECONDS, !process_is_running(process));
    return process->status;
}

const char *process_stdout(struct process *process)
{
    drain_terminal(process);
    return capture_read(&process->out);
}

const char *process_stderr(struct process *process)
{
    return capture_read(&process->err);
}

void process_type(struct process *process, const char *keys)
{
    assert_int_equal(write(process->terminal, keys, strlen(keys)), strlen(keys));
}

/* Empty if the process has gone. */
static const char *read_proc(pid_t pid, const char *name)
{
    FILE *file = fopen(test_format("/proc/%d/%s", pid, name), "re");
    char line[1024];
    bool any = file && fgets(line, sizeof line, file);

    if (file)
        fclose(file);
    return any ? test_format("%s", line) : "";
}

char pid_state(pid_t pid)
{
    const char *name_end = strrchr(read_proc(pid, "stat"), ')');

    return name_end ? name_end[2] : 0;
}

bool pid_has_ended(pid_t pid)
{
    char state = pid_state(pid);

    return !state || state == 'Z';
}

long long pid_stat(pid_t pid, int field)
{
    const char *at = strrchr(read_proc(pid, "stat"), ')');

    for (int i = 2; at && i < field; i++)
        at = strchr(at + 1, ' ');
    if (!at)
        test_fail("process %d has no field %d", pid, field);
    return strtoll(at, NULL, 10);
}

pid_t pid_child(pid_t pid)
{
    return (pid_t)strtol(read_proc(pid, test_format("task/%d/children", pid)), NULL, 10);
}

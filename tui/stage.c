#include "tui/stage.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor/escape.h"

enum cue {
    CUE_END,
    CUE_NONE,
    CUE_SERVING, /* the child then waits for a byte, so that the server is there to be watched */
    CUE_SAID,
    CUE_FAILED,
};

/* From the child, whose pointers are also the parent's. */
struct packet {
    enum cue cue;
    union {
        struct error message;
        struct address address;
    };
};

/* ---- The child ---- */

static void send_cue(void *context, enum cue cue, const char *text)
{
    struct packet packet = {.cue = cue};

    error_set(&packet.message, "%s", text);
    send(*(int *)context, &packet, sizeof packet, MSG_NOSIGNAL);
}

static void on_serving(void *context, const struct address *address)
{
    const struct packet packet = {.cue = CUE_SERVING, .address = *address};

    send(*(int *)context, &packet, sizeof packet, MSG_NOSIGNAL);
    recv(*(int *)context, &(char){0}, 1, 0);
}

static void on_said(void *context, const char *text)
{
    send_cue(context, CUE_SAID, text);
}

static void on_checked(void *context, const struct expectation *expectation)
{
    struct error error;

    error_set(&error, "%s: expected %s, measured %s", expectation->name, expectation->expected,
              expectation->measured);
    if (!expectation->met)
        send_cue(context, CUE_FAILED, error.text);
}

/* In a group of its own, it outlives whatever ends its parent's, and can then clean up. */
static _Noreturn void perform(stage_play *play, void *context, int channel, pid_t parent)
{
    const struct observer observer = {
        .context = &channel, .serving = on_serving, .said = on_said, .checked = on_checked};

    setpgid(0, 0);
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
    int status = getppid() == parent ? play(context, &observer) : EXIT_FAILURE;
    fflush(stdout);
    _exit(status);
}

struct solo {
    const struct workload *workload;
    const char *program;
};

static int play_solo(void *context, const struct observer *stage)
{
    const struct solo *solo = context;
    struct error error;

    if (!workload_run(solo->workload, solo->program, stage, &error))
        send_cue(stage->context, CUE_FAILED, error.text);
    return 0;
}

/* ---- The parent ---- */

struct stage {
    int channel;
    double interval;
    struct watch watch;
    struct console console;
    bool failed, ended;
};

static enum cue receive_cue(int channel, int flags, struct packet *packet)
{
    ssize_t length = recv(channel, packet, sizeof *packet, flags);

    if (length <= 0)
        return length < 0 && errno == EAGAIN ? CUE_NONE : CUE_END;
    return packet->cue;
}

/* A script may replace its server, and the screen then starts over. */
static bool watch_server(struct stage *stage, const struct address *address, struct error *error)
{
    watch_close(&stage->watch);
    if (!watch_connect(&stage->watch, address, 1, false, stage->interval, error))
        return false;
    send(stage->channel, "", 1, MSG_NOSIGNAL);
    return true;
}

/* Returns false when the show is over. */
static bool follow_cues(struct stage *stage, struct error *error)
{
    for (struct packet packet;;) {
        const char *text = packet.message.text;

        switch (receive_cue(stage->channel, stage->watch.count ? MSG_DONTWAIT : 0, &packet)) {
        case CUE_NONE:
            return true;
        case CUE_SAID:
            escape_line(stage->console.caption, CELL_SIZE, text + strspn(text, "\n"));
            break;
        case CUE_SERVING:
            stage->failed = !watch_server(stage, &packet.address, error);
            return !stage->failed;
        case CUE_FAILED:
            *error = packet.message;
            stage->failed = true;
            return false;
        default:
            stage->ended = true;
            return false;
        }
    }
}

static void attend(struct stage *stage, struct console_options options, struct error *error)
{
    struct console *console = &stage->console;

    if (!follow_cues(stage, error))
        return;

    stage->failed = !console_open(console, &stage->watch, options, error);
    if (stage->failed)
        return;
    while (console_turn(console, stage->channel) && follow_cues(stage, error))
        continue;
    console_close(console);
}

/* Writes out what the child printed to a stream, and closes it. */
static void release(int held, FILE *out)
{
    char bytes[BUFSIZ];

    lseek(held, 0, SEEK_SET);
    for (ssize_t count; (count = read(held, bytes, sizeof bytes)) > 0;)
        fwrite(bytes, 1, (size_t)count, out);
    fflush(out);
    close(held);
}

/* Returns the child's status, as wait() gives it. */
static int produce(struct stage *stage, stage_play *play, void *context,
                   struct console_options options, struct error *error)
{
    pid_t parent = getpid();
    int ends[2], status = 0;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        stage->failed = !error_set(error, "cannot make a pair of sockets: %m");
        return status;
    }

    int output = memfd_create("stdout", MFD_CLOEXEC), errors = memfd_create("stderr", MFD_CLOEXEC);
    pid_t child = output < 0 || errors < 0 ? -1 : fork();
    if (child == 0) {
        close(ends[0]);
        dup2(output, STDOUT_FILENO);
        dup2(errors, STDERR_FILENO);
        perform(play, context, ends[1], parent);
    }
    stage->failed = child < 0 && !error_set(error, "cannot start a process: %m");
    close(ends[1]);
    stage->channel = ends[0];
    if (child > 0) {
        attend(stage, options, error);
        watch_close(&stage->watch);
        if (!stage->ended)
            kill(child, SIGTERM);
        shutdown(ends[0], SHUT_RDWR); /* in case it is waiting to be heard */
        while (waitpid(child, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    close(ends[0]);
    release(errors, stderr);
    release(output, stdout);
    return status;
}

bool stage_run(const struct workload *workload, const char *program, struct console_options options,
               double interval, struct error *error)
{
    struct stage stage = {.interval = interval, .watch.bell = -1};

    produce(&stage, play_solo, &(struct solo){workload, program}, options, error);
    return !stage.failed;
}

int stage_present(stage_play *play, void *context, struct console_options options, double interval,
                  struct error *error)
{
    struct stage stage = {.interval = interval, .watch.bell = -1};
    int status = produce(&stage, play, context, options, error);

    if (!stage.failed && WIFEXITED(status))
        return WEXITSTATUS(status);
    if (!stage.failed)
        error_set(error, "stopped before the end");
    return -1;
}

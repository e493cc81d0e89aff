#include "tui/stage.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor/escape.h"

/* A packet from the child is one of these bytes, and a text. */
enum cue {
    CUE_END,
    CUE_NONE,
    CUE_SERVING = 'S',
    CUE_SAID = 'T',
    CUE_FAILED = 'F',
};

/* ---- The child ---- */

static void send_cue(void *context, enum cue cue, const char *text)
{
    char packet[sizeof(struct error)];

    snprintf(packet, sizeof packet, "%c%.4000s", cue, text);
    send(*(int *)context, packet, strlen(packet), MSG_NOSIGNAL);
}

static void on_serving(void *context, const char *socket_path)
{
    send_cue(context, CUE_SERVING, socket_path);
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
static _Noreturn void perform(const struct workload *workload, const char *program, int channel,
                              pid_t parent)
{
    const struct observer observer = {
        .context = &channel, .serving = on_serving, .said = on_said, .checked = on_checked};
    struct error error;

    setpgid(0, 0);
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
    if (getppid() == parent && !workload_run(workload, program, &observer, &error))
        send_cue(&channel, CUE_FAILED, error.text);
    _exit(0);
}

/* ---- The parent ---- */

struct stage {
    int channel;
    double interval;
    struct watch watch;
    struct console console;
    bool failed;
};

static enum cue receive_cue(int channel, int flags, struct error *text)
{
    char packet[sizeof text->text];
    ssize_t length = recv(channel, packet, sizeof packet - 1, flags);

    if (length <= 0)
        return length < 0 && errno == EAGAIN ? CUE_NONE : CUE_END;
    packet[length] = '\0';
    error_set(text, "%s", packet + 1);
    return (enum cue)packet[0];
}

/* A script may replace its server, and the screen then starts over. */
static bool watch_server(struct stage *stage, const char *socket_path, struct error *error)
{
    struct address address;

    address_init(&address);
    snprintf(address.path, sizeof address.path, "%.200s", socket_path);
    watch_close(&stage->watch);
    return watch_connect(&stage->watch, &address, 1, false, stage->interval, error);
}

/* Returns false when the show is over. */
static bool follow_cues(struct stage *stage, struct error *error)
{
    for (struct error text;;) {
        switch (receive_cue(stage->channel, stage->watch.count ? MSG_DONTWAIT : 0, &text)) {
        case CUE_NONE:
            return true;
        case CUE_SAID:
            escape_line(stage->console.caption, CELL_SIZE, text.text + strspn(text.text, "\n"));
            break;
        case CUE_SERVING:
            stage->failed = !watch_server(stage, text.text, error);
            return !stage->failed;
        case CUE_FAILED:
            *error = text;
            stage->failed = true;
            return false;
        default:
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

bool stage_run(const struct workload *workload, const char *program, struct console_options options,
               double interval, struct error *error)
{
    struct stage stage = {.interval = interval, .watch.bell = -1};
    pid_t parent = getpid();
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, "cannot make a pair of sockets: %m");

    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        perform(workload, program, ends[1], parent);
    }
    stage.failed = child < 0 && !error_set(error, "cannot fork: %m");
    close(ends[1]);
    stage.channel = ends[0];
    if (child > 0) {
        attend(&stage, options, error);
        watch_close(&stage.watch);
        kill(child, SIGTERM);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close(ends[0]);
    return !stage.failed;
}

#include "core/net/network.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/net/connection.h"
#include "core/persist/aof_load.h"
#include "core/replicate/upstream.h"
#include "core/script/run.h"
#include "core/shutdown.h"

enum {
    ACCEPTS_PER_TURN = 64
};

static void on_signal(struct watch *watch, uint32_t events)
{
    struct server *server = ((struct network_watch *)watch)->network->server;
    struct signalfd_siginfo signal;

    (void)events;
    if (read(watch->fd, &signal, sizeof signal) != sizeof signal)
        return;
    server_read_clock(server);
    if (signal.ssi_signo == SIGCHLD) {
        child_reap(server);
        return;
    }
    log_write(&server->log, LOG_NOTICE, "Received SIG%s", sigabbrev_np((int)signal.ssi_signo));
    if (!server->stopping)
        shutdown_begin(server, (struct shutdown_request){.now = server->shutdown.waiting});
}

static int accept_from(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static int open_spare(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

/* Left waiting, the client would keep the listener ready and the loop spinning. */
static void turn_away_without_descriptors(struct network *network, int listener)
{
    close(network->spare_fd);

    int fd = accept_from(listener);
    if (fd >= 0)
        connection_refuse(network, fd, "-ERR max number of clients reached\r\n");
    network->spare_fd = open_spare();
}

static void on_listener(struct watch *watch, uint32_t events)
{
    struct network *network = ((struct network_watch *)watch)->network;

    (void)events;
    if (network->spare_fd < 0)
        network->spare_fd = open_spare();
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept_from(watch->fd);

        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE)
                turn_away_without_descriptors(network, watch->fd);
            return;
        }
        connection_open(network, fd);
    }
}

static void serve_aside(struct watch *watch, uint32_t events)
{
    if (watch->ready == on_listener)
        on_listener(watch, events);
    else
        connection_serve_aside(watch);
}

/* A signal to stop waits for the end of the script, and brings that about if nothing is lost. */
static void hold_interlude(void *context)
{
    struct network *network = context;
    sigset_t pending;

    sigpending(&pending);
    if (sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT))
        run_kill(network->server);
    aof_flush(network->server);
    loop_glance(&network->loop, serve_aside);
}

static bool add_watch(struct network *network, struct network_watch *added, int fd,
                      void (*ready)(struct watch *watch, uint32_t events))
{
    *added = (struct network_watch){{.fd = fd, .ready = ready}, network};
    return loop_watch(&network->loop, &added->watch, EPOLLIN);
}

static bool open_network(struct network *network, const int *fds, size_t count)
{
    struct heap *heap = network->server->heap;
    sigset_t awaited;

    network->input_scratch = must(heap_alloc_pinned(heap, INPUT_SCRATCH_SIZE));
    network->output_scratch = must(heap_alloc_pinned(heap, OUTPUT_SCRATCH_SIZE));
    arguments_init(&network->arguments, heap);
    network->spare_fd = open_spare();

    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, a child's status would be lost */
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    if (!loop_open(&network->loop) ||
        !add_watch(network, &network->signals, signalfd(-1, &awaited, SFD_CLOEXEC), on_signal))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!add_watch(network, &network->listeners[network->listener_count++], fds[i],
                       on_listener))
            return false;
    return true;
}

static void close_network(struct network *network)
{
    struct heap *heap = network->server->heap;

    upstream_set_loop(network->server, NULL);
    connections_close_all(network);
    for (size_t i = 0; i < network->listener_count; i++)
        close(network->listeners[i].watch.fd);
    close(network->signals.watch.fd);
    close(network->spare_fd);
    loop_close(&network->loop);
    arguments_free(&network->arguments);
    heap_free_pinned(heap, network->input_scratch, INPUT_SCRATCH_SIZE);
    heap_free_pinned(heap, network->output_scratch, OUTPUT_SCRATCH_SIZE);
}

static void take_turn(struct network *network)
{
    struct server *server = network->server;
    bool was_loading = server->loading.active;

    server_read_clock(server);
    loading_run(server);
    aof_start(server);

    int64_t due = server_run_timers(server);
    if (!TAILQ_EMPTY(&server->clients.woken) || server->stopping || was_loading ||
        server->loading.active)
        due = server->now;
    loop_turn(&network->loop, server->now, due);
    connections_serve_woken(network);
}

bool network_serve(struct server *server, const int *fds, size_t count)
{
    struct network network = {.server = server};

    if (!open_network(&network, fds, count)) {
        log_write(&server->log, LOG_WARNING, "Cannot start the event loop: %m");
        return false;
    }
    upstream_set_loop(server, &network.loop);
    server->scripts.interlude = hold_interlude;
    server->scripts.interlude_context = &network;
    server->startup_memory = heap_used(server->heap);
    if (!aof_load(server))
        saving_load(server);
    aof_start(server);
    while (server->loading.active && !server->stopping)
        take_turn(&network);
    if (!server->stopping) {
        log_write(&server->log, LOG_NOTICE, "Ready to accept connections");
        supervisor_note_ready(server);
    }
    while (!server->stopping)
        take_turn(&network);
    supervisor_note_stopping(server);
    close_network(&network);
    return !server->failed;
}

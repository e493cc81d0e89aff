#include "core/supervisor.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/server.h"

/* The protocol of sd_notify(3) is one datagram, and libsystemd would bring six more libraries. */
static void notify(struct server *server, const char *state)
{
    const char *path = server->supervisor.notify_socket;
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (!path)
        return;

    size_t length = strnlen(path, sizeof address.sun_path);
    memcpy(address.sun_path, path, length);
    if (*path == '@') /* in the abstract namespace */
        address.sun_path[0] = '\0';

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
                         (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) < 0)
        log_write(&server->log, LOG_WARNING, "Cannot notify systemd at %s: %m", path);
    if (fd >= 0)
        close(fd);
}

__attribute__((noreturn)) static void await_child(const struct server *server, int child)
{
    const char *logfile = server->config.logfile.data;
    char ready;

    if (read(child, &ready, 1) == 1)
        _exit(EXIT_SUCCESS);
    fprintf(stderr, "snug-server: the start failed%s%s\n", *logfile ? ": see " : "", logfile);
    _exit(EXIT_FAILURE);
}

static void go_into_background(struct server *server)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

    if (child < 0) {
        log_write(&server->log, LOG_WARNING, "Cannot go into the background: %m");
        return;
    }
    close(ends[child ? 1 : 0]);
    if (child)
        await_child(server, ends[0]);
    setsid();
    server->supervisor.parent = ends[1];
}

void supervisor_start(struct server *server)
{
    const char *path = getenv("NOTIFY_SOCKET");
    int64_t supervised = server->config.supervised;

    if (supervised != SUPERVISED_NO && path && *path)
        server->supervisor.notify_socket = path;
    else if (supervised == SUPERVISED_SYSTEMD)
        log_write(&server->log, LOG_WARNING, "Supervised by systemd, but NOTIFY_SOCKET is not set");
    if (server->config.daemonize && !server->supervisor.notify_socket)
        go_into_background(server);
    notify(server, "STATUS=Loading the data\n");
}

/* Until now they have shown the shell why a start failed. */
static void leave_standard_streams(void)
{
    int null = open("/dev/null", O_RDWR);

    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
}

void supervisor_note_ready(struct server *server)
{
    struct supervisor *supervisor = &server->supervisor;

    notify(server, "STATUS=Ready to accept connections\nREADY=1\n");
    if (supervisor->parent) {
        leave_standard_streams();
        send(supervisor->parent, "", 1, MSG_NOSIGNAL);
        close(supervisor->parent);
        supervisor->parent = 0;
    }
}

void supervisor_note_stopping(struct server *server)
{
    notify(server, "STOPPING=1\n");
}

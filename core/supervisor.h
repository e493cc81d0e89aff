/* Whoever started the server and waits to hear that it is up: systemd, or the shell that a daemon
 * leaves. Up means that the data is loaded. */
#pragma once

struct server;

enum supervision {
    SUPERVISED_NO,
    SUPERVISED_SYSTEMD,
    SUPERVISED_AUTO, /* by systemd if there is a NOTIFY_SOCKET */
};

/* Zeroed, there is nobody to tell. */
struct supervisor {
    const char *notify_socket;
    int parent; /* a socket to the process that waits, or 0 */
};

/* Must come before any thread starts. Under `daemonize` and no supervisor it forks, and returns in
 * the child alone: the parent exits with 0 once that is ready, and with 1 if it ends first. */
void supervisor_start(struct server *server);

void supervisor_note_ready(struct server *server);
void supervisor_note_stopping(struct server *server);

/*
 * A private server: a child process with a temporary directory of its own, reached through a
 * Unix socket there and through nothing else.
 *
 * It does not outlive the runner. SIGINT, SIGTERM and SIGHUP remove the server and its directory
 * before they take effect, and if the runner is killed outright the kernel kills the server.
 * For that, start and stop an instance from the main thread while there is no other.
 */
#pragma once

#include <limits.h>
#include <sys/un.h>

#include "doctor/collect/link.h"
#include "doctor/workload/guard.h"

struct instance {
    pid_t pid;
    char socket_path[sizeof((struct sockaddr_un){0}.sun_path)];
    struct link *link;

    /* Private. */
    char directory[PATH_MAX];
    int log;
    struct guard guard;
};

/* The one beside this program, or else the one in PATH. */
char *instance_snug_server(void);

/*
 * Runs `program`, looked up in PATH if it has no slash, with the NULL-terminated `options`, and
 * waits until it has loaded any data, and answers. A failure leaves nothing behind.
 */
bool instance_start(struct instance *instance, const char *program, char *const *options,
                    struct error *error);
void instance_stop(struct instance *instance);

/* If the server has died, adds to `error` how, and the end of its log. */
void instance_explain(const struct instance *instance, struct error *error);

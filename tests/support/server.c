#include "tests/support/server.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/client.h"

enum {
    MOST_ARGUMENTS = 128
};

static const char *const names[SERVER_KINDS] = {
    [SNUG] = "snug",
    [VALKEY_9] = "valkey-9.1",
    [REDIS_8] = "redis-8.8",
    [REDIS_7] = "redis-7.0",
};

const char *server_name(enum server_kind kind)
{
    return names[kind];
}

enum server_kind server_kind_named(const char *name)
{
    enum server_kind kind = SNUG;
    while (kind < SERVER_KINDS && strcmp(name, names[kind]) != 0)
        kind++;
    return kind;
}

enum server_kind server_stand_in(enum server_kind kind)
{
    const char *name = getenv("TEST_SERVER");
    if (kind != SNUG || !name)
        return kind;
    kind = server_kind_named(name);
    if (kind == SERVER_KINDS)
        test_fail("TEST_SERVER=%s: there is no such server", name);
    return kind;
}

const char *server_program(enum server_kind kind)
{
    if (kind == SNUG)
        return build_path("bin/snug-server");
    const char *path = source_path(test_format("build/peers/%s/bin/redis-server", names[kind]));
    return test_require(path, "make peers");
}

static void close_reservation(void *socket)
{
    close(*(int *)socket);
}

int reserve_port(void)
{
    int *holder = test_alloc(sizeof *holder);
    *holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    test_defer(close_reservation, holder);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (setsockopt(*holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(*holder, (struct sockaddr *)&address, size) != 0 ||
        getsockname(*holder, (struct sockaddr *)&address, &size) != 0)
        test_fail("cannot reserve a port: %m");
    return ntohs(address.sin_port);
}

static void append_arguments(const char *argv[static MOST_ARGUMENTS], const char *const more[])
{
    size_t count = 0;
    while (argv[count])
        count++;
    for (; more && *more; more++) {
        if (count + 1 == MOST_ARGUMENTS)
            test_fail("too many options for a server");
        argv[count++] = *more;
    }
}

static void wait_until_serving(struct server *server)
{
    struct client *client = NULL;
    wait_until(!process_is_running(server->process) ||
               (client = client_try_connect(server, OVER_UNIX_SOCKET)));
    if (!client)
        test_fail("%s exited with status %d at start-up", names[server->kind],
                  process_wait(server->process));

    /* Any reply, NOAUTH included, shows that the event loop runs and signals are handled. */
    client_call(client, "PING");
    client_hang_up(client);
    assert_true(client_is_closed(client));
    client_close(client);
}

static void stop_at_the_end(void *argument)
{
    /* Killing a peer saves the tenth of a second that it takes to notice SIGTERM. */
    struct server *server = argument;
    if (server->kind == SNUG && !server->killed && !test_has_failed())
        server_stop(server);
}

struct server *server_start(enum server_kind kind, const char *const options[])
{
    struct server *server = test_alloc(sizeof *server);
    server->kind = server_stand_in(kind);
    server->folder = test_folder();
    server->socket_path = test_format("%s/socket", server->folder);
    server->port = reserve_port();
    server->port_text = test_format("%d", server->port);

    const char *argv[MOST_ARGUMENTS] = {server_program(server->kind)};
    append_arguments(argv, ARGV("--bind", "127.0.0.1", "-::1", "--port", server->port_text));
    append_arguments(argv, ARGV("--unixsocket", server->socket_path));
    append_arguments(argv, ARGV("--save", ""));
    append_arguments(argv, options);

    server->process = process_start(argv, (struct process_options){.folder = server->folder});
    test_defer(stop_at_the_end, server);
    wait_until_serving(server);
    return server;
}

void server_kill(struct server *server)
{
    server->killed = true;
    process_signal(server->process, SIGKILL);
    assert_int_equal(process_wait(server->process), 128 + SIGKILL);
}

void server_stop(struct server *server)
{
    process_signal(server->process, SIGTERM);
    int status = process_wait(server->process);
    if (status != 0)
        test_fail("%s exited with status %d", names[server->kind], status);
}

const char *make_certificate(const char *name)
{
    const char *path = test_format("%s/both.pem", test_folder());

    test_require("/usr/bin/openssl", "apt-get install openssl");
    assert_int_equal(
        process_wait(process_run(ARGV("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                                      "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", path,
                                      "-out", path, "-subj", test_format("/CN=%s", name)))),
        0);
    return path;
}

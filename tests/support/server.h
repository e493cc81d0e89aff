/*
 * Private servers: each has its own folder, loopback port and Unix socket.
 *
 * When the test ends, snug gets SIGTERM and must exit with status 0, so a crash or a sanitizer's
 * report fails the test that caused it. A test that needs an absent peer is skipped.
 *
 * TEST_SERVER names a peer (valkey-9.1, say) to start wherever a test asks for snug. That tells a
 * wrong test from a wrong server.
 */
#pragma once

#include "tests/support/process.h"
#include "tests/support/test.h"

enum server_kind {
    SNUG,
    VALKEY_9,
    REDIS_8,
    REDIS_7,
    SERVER_KINDS
};

struct server {
    enum server_kind kind; /* what really runs, after TEST_SERVER */
    const char *folder;
    const char *socket_path;
    int port;                /* on 127.0.0.1, and on ::1 if the machine has it */
    const char *port_text;   /* the same, for command lines */
    struct process *process; /* its stdout is the log */
    bool killed;
};

/* Returns once the server answers. `options` is NULL or ARGV("--name", "value", ...). */
struct server *server_start(enum server_kind kind, const char *const options[]);

/* Stops the server before the test ends. It may have exited already. */
void server_stop(struct server *server);

/* Ends it with SIGKILL, unless that has come already. */
void server_kill(struct server *server);

/* "snug", or the peer's folder under build/peers. */
const char *server_name(enum server_kind kind);

/* Returns SERVER_KINDS for an unknown name. */
enum server_kind server_kind_named(const char *name);

/* What server_start(kind) would start, after TEST_SERVER. */
enum server_kind server_stand_in(enum server_kind kind);

/* The path of the server's executable. */
const char *server_program(enum server_kind kind);

/* A loopback port that, until the test ends, only a listener with SO_REUSEADDR can take. */
int reserve_port(void);

/* Returns a file with a new self-signed certificate for the name, and its key. */
const char *make_certificate(const char *name);

/* Bytes to and from a server: over TCP, a Unix socket or TLS, and never past a deadline.
 *
 * Deadlines are on clock_now(). OpenSSL writes with write(2), so the program ignores SIGPIPE. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "doctor/collect/address.h"

struct transport {
    int descriptor; /* non-blocking */
    struct ssl_st *tls;
    double timeout; /* for messages */
    bool timed_out;
};

/* Close it whether this succeeds or not. */
bool transport_open(struct transport *transport, const struct address *address, int64_t deadline,
                    struct error *error);
void transport_close(struct transport *transport);

bool transport_send(struct transport *transport, const char *bytes, size_t length, int64_t deadline,
                    struct error *error);
/* Returns how many bytes came; 0 is a failure. */
size_t transport_receive(struct transport *transport, char *bytes, size_t size, int64_t deadline,
                         struct error *error);

/* The same without waiting: each returns how many bytes moved, which may be 0, or -1. What was not
 * sent must be offered again, though from anywhere and with more after it. */
ssize_t transport_offer(struct transport *transport, const char *bytes, size_t length,
                        struct error *error);
ssize_t transport_take(struct transport *transport, char *bytes, size_t size, struct error *error);

/* Where a server is, and how to be let in. An address owns no memory, so assignment copies it; the
 * paths of its TLS files are the caller's. */
#pragma once

#include "doctor/error.h"

enum {
    ADDRESS_HOST_SIZE = 256,
    ADDRESS_DEFAULT_PORT = 6379,
    ADDRESS_DEFAULT_TIMEOUT = 5,
};

struct tls_settings {
    bool enabled;
    bool insecure;                /* check neither the certificate nor its name */
    const char *cacert;           /* NULL for the system's authorities */
    const char *cert, *key;       /* ours, for a server that asks */
    char name[ADDRESS_HOST_SIZE]; /* sent as SNI; the certificate may be for it or for the host */
};

struct address {
    char host[ADDRESS_HOST_SIZE];
    int port;
    char path[ADDRESS_HOST_SIZE]; /* a Unix socket, used in place of those if it is set */
    char user[256];
    char password[4096]; /* cloud tokens are long */
    struct tls_settings tls;
    double timeout; /* in seconds: for connecting, and for each exchange as a whole */
};

struct address_name {
    char text[ADDRESS_HOST_SIZE + 16];
};

/* 127.0.0.1:6379, without a password or TLS. */
void address_init(struct address *address);
/* Changes what the URL names, and keeps the rest: redis://[[USER:]PASSWORD@]HOST[:PORT][/DB], with
 * percent-escapes; rediss, valkey and valkeys likewise; or unix://[[USER:]PASSWORD@]/PATH. The
 * error never quotes the URL. */
bool address_read_url(struct address *address, const char *url, struct error *error);
/* Another node of the same cluster: the same credentials, and the same name on its certificate. */
struct address address_of_node(const struct address *address, const char *host, int port);

/* "cache:6379", "[::1]:6379" or the socket's path: escaped, and without credentials. */
struct address_name address_name(const struct address *address);
bool address_is_numeric(const char *host);

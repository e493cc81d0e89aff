/* redis-cli's connection flags, for every subcommand that talks to a running server. */
#pragma once

#include "doctor/collect/address.h"
#include "tui/options.h"

/* Starts as zeros. */
struct connection_options {
    char *host, *socket, *user, *password, *sni;
    uint64_t port;
    struct word_list urls;
    struct tls_settings tls;
    double timeout;
};

extern const struct option_row connection_rows[];

#define CONNECTION_GROUP(type, member)                                                             \
    {                                                                                              \
        "Connection", connection_rows, offsetof(type, member)                                      \
    }

/* Fills in an address for each -u, or else one, and returns how many; 0 is a failure, as is having
 * more than `capacity`. What a URL leaves out comes from the other flags, and a password at last
 * from REDISCLI_AUTH or VALKEYCLI_AUTH. */
size_t connection_addresses(const struct connection_options *options, struct address *addresses,
                            size_t capacity, struct error *error);
/* Whether any flag says where the server is. */
bool connection_is_named(const struct connection_options *options);

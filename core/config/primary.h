/* The value of replicaof: "host port", or empty on a primary. */
#pragma once

#include "core/config/config.h"

/* The option's `check`. It also takes "no one". */
const char *primary_check(struct config *config, struct heap *heap);

/* An empty value gives an empty host. False if it has no port. */
bool primary_split(struct bytes value, struct bytes *host, int64_t *port);

/* Whether a host's name is safe in a configuration file and in a line of INFO. */
bool host_is_plain(struct bytes host);

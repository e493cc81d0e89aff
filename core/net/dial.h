/* Opens outgoing connections without ever waiting, for a name server or for the other end. */
#pragma once

#include <netdb.h>

/* Zeroed, it is ready. */
struct dial {
    struct lookup *lookup; /* under way on a thread of libc's */
    unsigned attempts;     /* a name's addresses are tried in turn */
};

/* A non-blocking socket that may still be connecting. Otherwise -1, and `*why` is the cause, or
 * NULL while the name is being looked up: call again in a while. */
int dial_try(struct dial *dial, const char *host, int port, const char **why);

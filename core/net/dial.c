#include "core/net/dial.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/memory.h"

/* From malloc(), since libc may still write to it when the server and its heap are gone. */
struct lookup {
    struct gaicb request;
    char host[NI_MAXHOST];
    char service[NI_MAXSERV];
};

static int start_lookup(struct dial *dial, const char *host, const char *service)
{
    static const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct lookup *lookup = must(calloc(1, sizeof *lookup));

    snprintf(lookup->host, sizeof lookup->host, "%s", host);
    snprintf(lookup->service, sizeof lookup->service, "%s", service);
    lookup->request = (struct gaicb){
        .ar_name = lookup->host, .ar_service = lookup->service, .ar_request = &hints};

    int status = getaddrinfo_a(GAI_NOWAIT, (struct gaicb *[]){&lookup->request}, 1, NULL);
    if (status) {
        free(lookup);
        return status;
    }
    dial->lookup = lookup;
    return EAI_INPROGRESS;
}

/* As getaddrinfo(), or EAI_INPROGRESS. A lookup cannot be stopped, so one for an earlier name is
 * seen out first. */
static int look_up(struct dial *dial, const char *host, const char *service,
                   struct addrinfo **found)
{
    struct lookup *lookup = dial->lookup;

    if (!lookup)
        return start_lookup(dial, host, service);

    int status = gai_error(&lookup->request);
    /* libc sets the result before it lets go of the request. */
    if (status == EAI_INPROGRESS || gai_cancel(&lookup->request) == EAI_NOTCANCELED)
        return EAI_INPROGRESS;
    *found = lookup->request.ar_result;
    if (strcmp(lookup->host, host) != 0 || strcmp(lookup->service, service) != 0)
        status = EAI_INPROGRESS;
    free(lookup);
    dial->lookup = NULL;
    return status;
}

static int connect_in_turn(struct dial *dial, const struct addrinfo *found, const char **why)
{
    unsigned count = 1;

    for (const struct addrinfo *other = found->ai_next; other; other = other->ai_next)
        count++;
    for (unsigned skipped = dial->attempts++ % count; skipped && found->ai_next; skipped--)
        found = found->ai_next;

    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (connect(fd, found->ai_addr, found->ai_addrlen) == 0 || errno == EINPROGRESS))
        return fd;
    *why = strerror(errno);
    if (fd >= 0)
        close(fd);
    return -1;
}

int dial_try(struct dial *dial, const char *host, int port, const char **why)
{
    struct addrinfo numeric = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    struct addrinfo *found = NULL;
    char service[NI_MAXSERV];

    snprintf(service, sizeof service, "%d", port);

    int status = getaddrinfo(host, service, &numeric, &found);
    if (status)
        status = look_up(dial, host, service, &found);
    *why = status && status != EAI_INPROGRESS ? gai_strerror(status) : NULL;

    int fd = !status && found ? connect_in_turn(dial, found, why) : -1;
    if (found)
        freeaddrinfo(found);
    return fd;
}

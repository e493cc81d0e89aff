#include "doctor/collect/link.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/time.h>

struct link {
    redisContext *context;
    redisReply *reply;
};

struct link *link_open(const char *socket_path, struct error *error)
{
    const struct timeval timeout = {.tv_sec = LINK_TIMEOUT_SECONDS};
    struct link *link = calloc(1, sizeof *link);
    if (link)
        link->context = redisConnectUnixWithTimeout(socket_path, timeout);

    if (!link || !link->context)
        error_set(error, "out of memory");
    else if (link->context->err || redisSetTimeout(link->context, timeout) != REDIS_OK)
        error_set(error, "cannot connect to %s: %s", socket_path, link->context->errstr);
    else
        return link;
    link_close(link);
    return NULL;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    freeReplyObject(link->reply);
    redisFree(link->context);
    free(link);
}

const redisReply *link_command(struct link *link, int count, const char **words,
                               const size_t *lengths, struct error *error)
{
    freeReplyObject(link->reply);
    link->reply = redisCommandArgv(link->context, count, words, lengths);

    if (link->reply && link->reply->type != REDIS_REPLY_ERROR)
        return link->reply;
    if (link->reply)
        error_set(error, "%s: %s", words[0], link->reply->str);
    else if (link->context->err == REDIS_ERR_IO && errno == EAGAIN)
        error_set(error, "%s: no reply in %d s", words[0], LINK_TIMEOUT_SECONDS);
    else
        error_set(error, "%s: %s", words[0], link->context->errstr);
    return NULL;
}

int link_descriptor(const struct link *link)
{
    return link->context->fd;
}

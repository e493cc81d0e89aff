#include "doctor/collect/link.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "doctor/clock.h"
#include "doctor/collect/transport.h"

enum {
    REPLY_LIMIT = 64 << 20, /* CLIENT LIST of 100,000 clients fits */
    ELEMENT_COST = 64,      /* what hiredis allocates for one */
    LINE_LIMIT = 64 << 10,
    READ_SIZE = 16 << 10, /* hiredis moves what it has not parsed after each kilobyte */
};

struct link {
    struct address address;
    struct transport transport;
    int64_t deadline;

    char *queue;
    size_t queued, capacity;

    redisReader *reader;
    redisReplyObjectFunctions builders;
    void *(*build_array)(const redisReadTask *, int);
    redisReply *reply;
    size_t reply_limit, reply_cost;
    char opening[8]; /* the first bytes that came, to name another protocol by */

    bool broken;
    struct error failure;
};

static const struct refusal {
    const char *start, *meaning;
    bool fatal; /* nothing can be learnt on such a connection */
} refusals[] = {
    {"NOAUTH", "the server needs a password; give it with -a or REDISCLI_AUTH", true},
    {"WRONGPASS", "wrong password or user name, or the user is disabled", true},
    {"DENIED", "the server is in protected mode, and takes only local connections", true},
    {"ERR max number of clients", "the server has no room for another client", true},
    {"LOADING", "the server is still loading its data; try again when it has finished", false},
    {"BUSY ", "the server is busy with a script or a module's command", false},
    {"MASTERDOWN", "this replica has lost its master, and serves no stale data", false},
    {0},
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const struct refusal *find_refusal(const char *text)
{
    const struct refusal *row = refusals;

    while (row->start && !starts_with(text, row->start))
        row++;
    return row;
}

bool link_explain(const char *refusal, struct error *error)
{
    const char *meaning = find_refusal(refusal)->meaning;

    if (!meaning)
        return error_set(error, "%s", refusal);
    return error_set(error, "%s (%.*s)", meaning, (int)strcspn(refusal, " "), refusal);
}

/* hiredis allocates an array at the length that is announced. */
static void *build_bounded_array(const redisReadTask *task, int elements)
{
    struct link *link = task->privdata;

    link->reply_cost += (size_t)elements * ELEMENT_COST;
    return link->reply_cost > link->reply_limit ? NULL : link->build_array(task, elements);
}

static void start_exchange(struct link *link)
{
    link->deadline = clock_now() + (int64_t)(link->address.timeout * (double)NS_PER_SECOND);
}

static struct link *link_new(const struct address *address, size_t reply_limit, struct error *error)
{
    struct link *link = calloc(1, sizeof *link);

    if (!link || !(link->reader = redisReaderCreate())) {
        free(link);
        error_set(error, "out of memory");
        return NULL;
    }
    link->address = *address;
    link->reply_limit = reply_limit;
    link->builders = *link->reader->fn;
    link->build_array = link->builders.createArray;
    link->builders.createArray = build_bounded_array;
    link->reader->fn = &link->builders;
    link->reader->privdata = link;
    start_exchange(link);
    link->broken = !transport_open(&link->transport, address, link->deadline, &link->failure);
    return link;
}

static struct link *give_up(struct link *link, struct error *error)
{
    error_set(error, "cannot connect to %s: %s", address_name(&link->address).text,
              link->failure.text);
    link_close(link);
    return NULL;
}

static bool log_in(struct link *link)
{
    const struct address *address = &link->address;
    struct error ignored;

    if (address->user[0])
        link_tell(link, "AUTH", address->user, address->password);
    else
        link_tell(link, "AUTH", address->password);
    if (!link_read(link, &ignored))
        return false;

    /* A server without a password is served as it is, since REDISCLI_AUTH may be for another. */
    const char *refusal = link_refusal(link);
    if (!refusal || strstr(refusal, "without any password") ||
        strstr(refusal, "no password is set"))
        return true;
    if (find_refusal(refusal)->meaning)
        return link_explain(refusal, &link->failure);
    /* Not quoted, since "unknown command" repeats the arguments. */
    return error_set(&link->failure, "the server refused AUTH: wrong password or user name?");
}

static bool greet(struct link *link)
{
    struct error ignored;

    if ((link->address.user[0] || link->address.password[0]) && !log_in(link))
        return false;
    link_tell(link, "PING");
    if (!link_read(link, &ignored))
        return false;
    const char *refusal = link_refusal(link);
    if (refusal)
        return !find_refusal(refusal)->fatal || link_explain(refusal, &link->failure);
    return (link->reply->str && strcasecmp(link->reply->str, "PONG") == 0) ||
           error_set(&link->failure, "not a Redis server: it does not answer PING with PONG");
}

struct link *link_open(const struct address *address, struct error *error)
{
    struct link *link = link_new(address, REPLY_LIMIT, error);

    if (!link || (!link->broken && greet(link)))
        return link;
    if (strstr(link->failure.text, "closed the connection") && !address->tls.enabled &&
        !address->path[0])
        error_append(&link->failure, "; if this is a TLS port, add --tls");
    return give_up(link, error);
}

struct link *link_open_private(const char *socket_path, struct error *error)
{
    struct address address = {.timeout = LINK_PRIVATE_TIMEOUT_SECONDS};

    snprintf(address.path, sizeof address.path, "%s", socket_path);
    struct link *link = link_new(&address, SIZE_MAX, error);
    return link && link->broken ? give_up(link, error) : link;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    transport_close(&link->transport);
    freeReplyObject(link->reply);
    redisReaderFree(link->reader);
    free(link->queue);
    free(link);
}

/* Queues "*3" or "$5", and makes room for what follows it. */
static bool queue_header(struct link *link, char type, size_t number, size_t following)
{
    char digits[24], *end = digits + sizeof digits, *first = end;
    size_t needed = link->queued + sizeof digits + 2 + following;

    if (needed > link->capacity) {
        char *larger = realloc(link->queue, 2 * needed);
        if (!larger) {
            link->broken = true;
            return error_set(&link->failure, "out of memory");
        }
        link->queue = larger;
        link->capacity = 2 * needed;
    }
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    *--first = type;
    char *out = mempcpy(link->queue + link->queued, first, (size_t)(end - first));
    link->queued = (size_t)((char *)mempcpy(out, "\r\n", 2) - link->queue);
    return true;
}

void link_queue(struct link *link, int count, const char **words, const size_t *lengths)
{
    if (link->broken || !queue_header(link, '*', (size_t)count, 0))
        return;
    for (int i = 0; i < count; i++) {
        size_t length = lengths ? lengths[i] : strlen(words[i]);
        if (!queue_header(link, '$', length, length + 2))
            return;
        mempcpy(mempcpy(link->queue + link->queued, words[i], length), "\r\n", 2);
        link->queued += length + 2;
    }
}

void link_flush(struct link *link)
{
    if (link->broken || !link->queued)
        return;
    start_exchange(link);
    /* A server that hangs up may have said why, so it is left to reading to fail. */
    if (!transport_send(&link->transport, link->queue, link->queued, link->deadline,
                        &link->failure))
        link->broken = link->transport.timed_out;
    link->queued = 0;
}

static bool reject(struct link *link)
{
    const redisReader *reader = link->reader;

    if (link->reply_cost > link->reply_limit)
        return error_set(&link->failure, "not a Redis server, or a reply of over %zu MB",
                         link->reply_limit >> 20);
    if (starts_with(link->opening, "HTTP/"))
        return error_set(&link->failure, "not a Redis server: it speaks HTTP");
    if (starts_with(link->opening, "\x15\x03"))
        return error_set(&link->failure, "the server speaks TLS on this port; add --tls");
    return error_set(&link->failure, "not a Redis server: its reply is not RESP (%s)",
                     reader->err ? reader->errstr : "a line without end");
}

/* hiredis searches an unfinished line from its start each time that it is fed. */
static bool line_is_endless(const redisReader *reader)
{
    return reader->len - reader->pos > LINE_LIMIT &&
           !memmem(reader->buf + reader->pos, LINE_LIMIT, "\r\n", 2);
}

static bool receive(struct link *link)
{
    for (link->reply_cost = 0;;) {
        void *reply;
        if (redisReaderGetReply(link->reader, &reply) != REDIS_OK)
            return reject(link);
        link->reply = reply;
        if (reply)
            return true;
        if (link->reply_cost > link->reply_limit || line_is_endless(link->reader))
            return reject(link);

        char bytes[READ_SIZE];
        size_t count = transport_receive(&link->transport, bytes, sizeof bytes, link->deadline,
                                         &link->failure);
        if (count == 0)
            return false;
        if (!link->opening[0])
            memcpy(link->opening, bytes, MIN(count, sizeof link->opening - 1));
        link->reply_cost += count;
        redisReaderFeed(link->reader, bytes, count);
    }
}

const redisReply *link_read(struct link *link, struct error *error)
{
    freeReplyObject(link->reply);
    link->reply = NULL;
    link_flush(link);
    link->broken = link->broken || !receive(link);
    if (link->broken)
        error_set(error, "%s", link->failure.text);
    return link->reply;
}

const redisReply *link_command(struct link *link, int count, const char **words,
                               const size_t *lengths, struct error *error)
{
    struct error cause;

    link_queue(link, count, words, lengths);
    if (link_read(link, &cause) && !link_refusal(link))
        return link->reply;
    if (!link->broken)
        link_explain(link_refusal(link), &cause);
    error_set(error, "%s: %s", words[0], cause.text);
    return NULL;
}

bool link_broken(const struct link *link)
{
    return link->broken;
}

const char *link_refusal(const struct link *link)
{
    return link->reply && link->reply->type == REDIS_REPLY_ERROR ? link->reply->str : NULL;
}

const struct address *link_address(const struct link *link)
{
    return &link->address;
}

int link_descriptor(const struct link *link)
{
    return link->transport.descriptor;
}

struct transport *link_transport(struct link *link)
{
    return &link->transport;
}

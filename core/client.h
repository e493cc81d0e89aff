/* A client as commands see it. The socket and the parser are in net/connection.h. */
#pragma once

#include <sys/queue.h>

#include "core/base/alarms.h"
#include "core/commands/registry.h"
#include "core/commands/transaction.h"
#include "core/config/output_limits.h"
#include "core/pubsub.h"
#include "core/reply.h"
#include "core/waiting.h"
#include "core/watching.h"

enum client_fate {
    CLIENT_OPEN,
    CLIENT_CLOSING, /* runs no more commands, and is closed once its replies are sent */
    CLIENT_DROPPED, /* is closed at once */
};

/* What sets a client apart. Most have none of these, which one test shows. */
enum client_mode {
    CLIENT_IN_MULTI = 1 << 0, /* until EXEC has ended */
    CLIENT_SUBSCRIBED = 1 << 1,
    CLIENT_MONITOR = 1 << 2,
    CLIENT_MUTED = 1 << 3,
    CLIENT_SKIPS_THIS = 1 << 4, /* reply */
    CLIENT_SKIPS_NEXT = 1 << 5,
    CLIENT_HAS_DEFERRED = 1 << 6, /* pushes */
    CLIENT_NO_TOUCH = 1 << 7,
    CLIENT_NO_EVICT = 1 << 8,
    CLIENT_APPLIES = 1 << 9,      /* a log or a primary's stream; see apply.h */
    CLIENT_SCRIPT = 1 << 10,      /* runs the commands of scripts */
    CLIENT_REPLICA = 1 << 12,     /* has asked to sync */
    CLIENT_UNCONFIRMED = 1 << 13, /* see struct unconfirmed */

    CLIENT_SILENT = CLIENT_MUTED | CLIENT_SKIPS_THIS | CLIENT_SKIPS_NEXT,
};

/* What the network knows of a client. An address is "host:port", or a socket's path and ":0". */
struct origin {
    int fd;
    bool local; /* on loopback or a Unix socket */
    bool over_unix;
    const char *address;
    const char *server_address;
};

/* The replies that a client has had since a write that has yet to be synced. See persist/aof.h. */
struct unconfirmed {
    size_t mark;
    size_t count;
};

struct client {
    struct reply reply;
    struct buffer input; /* read but not yet run */
    size_t database;
    const struct verb *last_verb;
    size_t largest_reply; /* since its output was last empty */
    enum client_fate fate;
    unsigned modes;
    bool authenticated;
    bool woken;
    bool cut_off;
    bool owed_turn; /* its last was ended by the clock, or by the hold on its output */

    struct replica *replica; /* NULL until it speaks as one */
    struct unconfirmed unconfirmed;
    struct wait wait;
    struct transaction transaction;
    struct watches watches;
    struct ties subscriptions[CHANNEL_KINDS];

    /* Monotonic times. */
    int64_t joined;
    int64_t active;          /* when it last sent or took anything */
    int64_t backlogged_from; /* since when its output is over the soft limit, or NEVER */
    struct alarm alarm;

    uint64_t id;
    struct origin origin;
    /* Pinned copies, or empty. */
    struct bytes name;
    struct bytes library_name;
    struct bytes library_version;

    TAILQ_ENTRY(client) link;
    TAILQ_ENTRY(client) woken_link;
    LIST_ENTRY(client) monitor_link;
};

struct clients {
    TAILQ_HEAD(, client) all; /* oldest first */
    size_t count;
    uint64_t last_id;
    TAILQ_HEAD(, client) woken;
    LIST_HEAD(, client) monitors;
    struct alarms alarms;
    int64_t recount_due; /* see client_budget.h */

    struct client *running; /* whose reply is being written */
    size_t push_mark;
    struct reply deferred; /* pushes that wait for the end of that reply */
};

#define FOR_EACH_CLIENT(name, clients)                                                             \
    for (struct client * (name) = TAILQ_FIRST(&(clients)->all); (name);                            \
         (name) = TAILQ_NEXT(name, link))

static inline enum client_class client_class(const struct client *client)
{
    if (client->modes & CLIENT_REPLICA)
        return CLASS_REPLICA;
    return client->modes & CLIENT_SUBSCRIBED ? CLASS_PUBSUB : CLASS_NORMAL;
}

/* The flags of a command. Those of EXEC include those of all that it would run. */
static inline unsigned client_command_flags(const struct client *client, const struct verb *verb)
{
    unsigned flags = verb->row->flags;

    return flags & COMMAND_RUNS_QUEUE ? flags | client->transaction.flags : flags;
}

/* Follows a reply or a push that began at `mark`. */
static inline void client_note_reply(struct client *client, size_t mark)
{
    if (reply_mark(&client->reply) > mark + client->largest_reply)
        client->largest_reply = reply_mark(&client->reply) - mark;
}

struct server;

void clients_init(struct clients *clients, struct heap *heap);

/* `client` is zeroed. The addresses are copied. */
void client_join(struct server *server, struct client *client, const struct origin *origin);
void client_leave(struct server *server, struct client *client);

/* Makes it as it was when it joined, but for its buffers and what it said of its library. */
void client_reset(struct server *server, struct client *client);

/* Has the network look at a client other than the one that it is serving, once the turn is over:
 * to send its replies, run its requests or close it. */
void client_wake(struct server *server, struct client *client);
/* The client that was woken first, or NULL. */
struct client *clients_take_woken(struct clients *clients);

/* Discards its replies and has it closed. Until then it stays on every list, so this is safe in the
 * middle of a walk over one. */
void client_drop(struct server *server, struct client *client);

/* Closes its socket and discards its replies, but still runs what it has sent. */
void client_cut_off(struct server *server, struct client *client);

/* Whatever a client did not just ask for is written between these two, so that it never lands
 * inside a reply. */
struct reply *client_begin_push(struct server *server, struct client *client);
void client_end_push(struct server *server, struct client *client);

/* Follows a command of a client that has any mode: discards the reply from `mark` on if it is not
 * wanted, and adds the pushes that waited for it. */
void client_end_reply(struct server *server, struct client *client, size_t mark);

/* Sets one of its three names. False, with an error about `what` replied, if `text` has a space or
 * an odd character. */
bool client_set_label(struct client *client, struct bytes *label, struct bytes what,
                      struct bytes text);
bool client_set_name(struct client *client, struct bytes name);

/* The bytes of its buffers and queued commands, and of all clients'. */
size_t client_buffer_bytes(const struct client *client);
size_t clients_buffer_bytes(const struct clients *clients);

/* Which clients are interested in which names: keys that they wait for or watch, channels that they
 * listen to.
 *
 * A *tie* joins one client to one *topic*, and is on a list of each. A topic lasts as long as it
 * has a tie or a hold. Nothing here searches a list, so a client may have many topics and a topic
 * many clients. All of it is pinned memory. */
#pragma once

#include <sys/queue.h>

#include "core/store/table.h"

struct client;

struct roster {
    struct store *store;
    struct table topics; /* by name */
    struct table ties;   /* by their two ends */
};

struct topic {
    struct roster *roster;
    TAILQ_HEAD(, tie) ties; /* oldest first */
    size_t tie_count;
    size_t holds;
    bool queued; /* this and the link are for the roster's owner */
    STAILQ_ENTRY(topic) queue;
    size_t name_len;
    char name[];
};

struct tie {
    struct tie_ends {
        struct topic *topic;
        struct client *client;
    } ends;
    TAILQ_ENTRY(tie) of_topic;
    LIST_ENTRY(tie) of_client;
};

/* One client's ties of one sort, in any number of rosters. Zeroed, it is empty. */
struct ties {
    LIST_HEAD(, tie) list;
    size_t count;
};

#define FOR_EACH_TIE(name, topic)                                                                  \
    for (struct tie * (name) = TAILQ_FIRST(&(topic)->ties); (name);                                \
         (name) = TAILQ_NEXT(name, of_topic))

/* An array of empty rosters. They must be empty again when they are freed. */
struct roster *rosters_create(struct store *store, size_t count);
void rosters_free(struct roster *rosters, size_t count);

/* NULL if there is none. */
struct topic *roster_find(const struct roster *roster, struct bytes name);
struct tie *roster_find_tie(const struct roster *roster, struct bytes name, struct client *client);

/* Passes every topic to `visit`, which must not add or remove any. */
void roster_each(const struct roster *roster, void (*visit)(void *context, void *topic),
                 void *context);

/* Does nothing if the client is tied to that name already. */
void roster_tie(struct roster *roster, struct bytes name, struct client *client, struct ties *ties);
void ties_remove(struct ties *ties, struct tie *tie);
void ties_clear(struct ties *ties);

static inline struct bytes topic_name(const struct topic *topic)
{
    return (struct bytes){topic->name, topic->name_len};
}

static inline void topic_hold(struct topic *topic)
{
    topic->holds++;
}

void topic_release(struct topic *topic);

/* The one point that every change to the data passes through, after it has been made. It feeds the
 * size histograms, WATCH, blocked clients and keyspace notifications. */
#pragma once

#include "core/config/events.h"
#include "core/store/keyspace.h"

struct server;

/* `event` is Redis's name for what happened to the key. Changes no key, so `key` stays valid. */
void changes_announce(struct server *server, struct key *key, enum event_class class,
                      const char *event);

/* Only publishes the event, if its class is switched on. */
void changes_notify(struct server *server, const struct key *key, enum event_class class,
                    const char *event);

/* Deletes a key that is present, and announces it. */
void changes_remove(struct server *server, struct key *key, bool lazily, enum event_class class,
                    const char *event);

/* Empties a database. */
void changes_flush(struct server *server, struct keyspace *space, bool lazily);

/* Replaces the contents of all databases with those of `fresh`, and leaves these empty. */
void changes_replace_all(struct server *server, struct keyspace *fresh);

/* Exchanges the contents of two databases. Clients stay with the numbers. */
void changes_swap(struct server *server, size_t a, size_t b);

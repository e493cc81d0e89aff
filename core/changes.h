/* The one point that every change to the data passes through, after it has been made. */
#pragma once

#include "core/store/keyspace.h"

/* The classes of keyspace notifications. */
enum event_class {
    EVENT_GENERIC = 1 << 0,
    EVENT_STRING = 1 << 1,
    EVENT_LIST = 1 << 2,
    EVENT_SET = 1 << 3,
    EVENT_HASH = 1 << 4,
    EVENT_ZSET = 1 << 5,
    EVENT_EXPIRED = 1 << 6,
};

struct server;

/* `event` is Redis's name for what happened to the key. Changes no key, so `key` stays valid. */
void changes_announce(struct server *server, struct key *key, enum event_class class,
                      const char *event);

/* Empties a database. */
void changes_flush(struct server *server, struct keyspace *space);

/* Hiding the expired fields of a hash where they may not be deleted: on a replica, or in a pause.
 *
 * A reader is given a *view*, which is a copy of the live fields in a keyspace apart. There is one
 * at a time, and it lasts until the next is made or the timers run. */
#pragma once

#include "core/store/keyspace.h"

struct server;

/* Whether every field of the hash has expired. It reads only as far as the first that has not. */
bool veil_covers(const struct server *server, const struct entry *entry);

bool veil_hides(const struct server *server, int64_t field_deadline);

/* Replaces `*key`, a hash that may have expired fields, with a view of it. If `count` is not 0, the
 * view needs only the fields of those names. */
void veil_view(struct server *server, struct key *key, const struct bytes *names, size_t count);
void veil_clear(struct server *server);

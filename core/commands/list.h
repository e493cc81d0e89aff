/* What the list commands share. An end of a list is named by the way that leads in from it:
 * LIST_FORWARD is the head, which the commands call left. */
#pragma once

#include "core/commands/call.h"
#include "core/store/list.h"

/* Replies with an array of `count` elements, read from `index` on. */
void list_reply_range(struct call *call, const struct entry *entry, size_t index, size_t count,
                      enum list_way way);

/* Adds all the values at one end and announces it, or fails for lack of memory and adds none. */
bool list_push(struct call *call, struct key *key, enum list_way end, const struct bytes *values,
               size_t count);

/* Removes elements from one end. */
void list_drop(struct key *key, enum list_way end, size_t count);

/* Announces a removal, and deletes the key if that emptied it. */
void list_announce_removal(struct call *call, struct key *key, const char *event);

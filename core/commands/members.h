/* What the commands of hashes and of sets share. Each works on the key at `argv[1]`. */
#pragma once

#include "core/commands/call.h"
#include "core/store/members.h"

/* Which parts of each member a reply has. */
enum member_parts {
    NAMES = 1,
    VALUES = 2,
    NAMES_AND_VALUES = NAMES | VALUES,
};

void reply_atom(struct reply *reply, struct atom atom);
/* The value of a hash's field, or null. Returns whether there is such a field. */
bool reply_field(struct reply *reply, const struct key *key, struct bytes field);
/* All members of a collection, which may be NULL. */
void reply_members(struct reply *reply, const struct entry *entry, enum aggregate type,
                   enum member_parts parts);

/* Announces that members have gone, and deletes the key if they were its last. */
void call_members_removed(struct call *call, struct key *key, const char *event);

/* States a field of the hash at `argv[1]`, with its deadline. It is a pair_visitor. */
void call_state_field(void *context, const struct pair *field);

/* For a loop over the members at `argv[2]`, `argv[2 + step]` and so on, as call_prefetch(). */
static inline void call_prefetch_members(const struct call *call, const struct key *key,
                                         size_t step, size_t i)
{
    members_prefetch(key_store(key), key->entry, call->argv + 2, call->argc - 2, step, i - 2);
}

/* ---- Whole commands ---- */

void members_count_command(struct call *call, enum value_type type);
void members_exists_command(struct call *call, enum value_type type);
void members_all_command(struct call *call, enum value_type type, enum aggregate aggregate,
                         enum member_parts parts);
void members_remove_command(struct call *call, enum value_type type, const char *event);
void members_scan_command(struct call *call, enum value_type type);
void members_random_command(struct call *call, enum value_type type);

#include "core/expiry.h"

#include "core/changes.h"
#include "core/server.h"
#include "core/store/hash.h"
#include "core/veil.h"
#include "defrag/probe.h"

#define SLICE (250 * MICROSECOND)

enum {
    FIELDS_PER_STEP = 200
};

bool expiry_has_passed(const struct server *server, int64_t deadline)
{
    return deadline != NO_DEADLINE && deadline < server->now_ms && !server->expiry.applying;
}

static void gather_field(void *server, const struct pair *pair)
{
    char room[INTEGER_TEXT_SIZE];

    propagate_gather(server, atom_bytes(pair->name, room));
}

static bool expire_field(struct server *server, struct key *key, struct bytes field)
{
    int64_t deadline;

    if (!hash_get_deadline(key, atom_of(field), &deadline) ||
        !field_deadline_before(deadline, server->now_ms))
        return false;
    propagate_gather(server, field);
    return members_remove(key, atom_of(field));
}

/* Takes about `limit` of those that are due, and then any of the `named` that still is. */
static size_t expire_fields(struct server *server, struct key *key, size_t limit,
                            const struct bytes *fields, size_t named)
{
    key_note_size(key);

    struct field_expiry expiry = {server->now_ms, limit,
                                  server->propagation.open ? gather_field : NULL, server};
    size_t count = value_ops(key->entry)->expire_fields(key, &expiry);

    if (!count)
        return 0;
    for (size_t i = 0; i < named && count >= limit; i++)
        count += expire_field(server, key, fields[i]);
    server->stats.expired.fields += count;
    propagate(server, key->space, WORDS(WORD("HDEL"), key->name));
    changes_announce(server, key, EVENT_HASH, "hexpired");
    if (!value_ops(key->entry)->length(key->entry)) {
        key_delete(key, false);
        changes_announce(server, key, EVENT_GENERIC, "del");
    }
    return count;
}

bool expiry_has_due_fields(const struct server *server, const struct key *key)
{
    return *key->slot & SLOT_HAS_FIELD_DEADLINES &&
           expiry_has_passed(server, value_ops(key->entry)->next_deadline(key->entry));
}

static void expire_key(struct server *server, struct key *key)
{
    key_note_size(key);
    server->stats.expired.keys++;
    propagate_removal(server, key, server->config.lazyfree.expire);
    changes_remove(server, key, server->config.lazyfree.expire, EVENT_EXPIRED, "expired");
}

static void hide_if_expired(const struct server *server, struct key *key)
{
    if (expiry_has_passed(server, entry_deadline(key->entry)) ||
        (expiry_has_due_fields(server, key) && veil_covers(server, key->entry))) {
        key->entry = NULL;
        key->slot = NULL;
    }
}

struct key expiry_find_fields(struct server *server, struct keyspace *space, struct bytes name,
                              bool writing, const struct bytes *fields, size_t count)
{
    struct key key = keyspace_find(space, name);

    if (!key.entry || !(*key.slot & SLOT_TIMED))
        return key;
    if (!writing && server_keeps_keys(server)) {
        hide_if_expired(server, &key);
        return key;
    }

    uint64_t changes = server->changes;
    if (expiry_has_passed(server, entry_deadline(key.entry)))
        expire_key(server, &key);
    else if (expiry_has_due_fields(server, &key))
        expire_fields(server, &key, count ? FIELDS_PER_STEP : SIZE_MAX, fields, count);
    server->propagation.incidental += server->changes - changes;
    return key;
}

struct key expiry_find(struct server *server, struct keyspace *space, struct bytes name,
                       bool writing)
{
    return expiry_find_fields(server, space, name, writing, NULL, 0);
}

/* The entry has been taken off the schedule. */
static void expire_entry(struct server *server, struct keyspace *space, const struct entry *entry)
{
    struct key key = keyspace_find(space, entry_name(entry));
    struct buffer name;
    char scratch[256];

    key_own_name(&key, &name, scratch, sizeof scratch);
    if (expiry_has_passed(server, entry_deadline(entry))) {
        server->stats.expired.keys_active++;
        expire_key(server, &key);
    } else {
        server->stats.expired.fields_active +=
            expire_fields(server, &key, FIELDS_PER_STEP, NULL, 0);
    }
    if (key.entry) {
        schedule_note(&space->schedule, &space->table, key.hash, entry_deadline(key.entry));
        key_schedule_fields(&key);
    }
    buffer_free(&name);
}

bool expiry_is_due(const struct server *server)
{
    for (int64_t i = 0; i < server->config.databases; i++)
        if (schedule_is_due(&server->spaces[i].schedule, server->now_ms))
            return true;
    return false;
}

/* Starts from where it stopped, so that the databases take turns. */
static struct keyspace *next_due_space(struct server *server)
{
    size_t count = (size_t)server->config.databases;
    size_t *next = &server->expiry.next_space;

    for (size_t i = 0; i < count; i++) {
        struct keyspace *space = &server->spaces[*next];

        *next = *next + 1 < count ? *next + 1 : 0;
        if (schedule_is_due(&space->schedule, server->now_ms))
            return space;
    }
    return NULL;
}

bool expiry_step(struct server *server)
{
    struct keyspace *space = server_keeps_keys(server) ? NULL : next_due_space(server);
    struct entry *due[SEGMENT_FULL_SIZE];

    if (!space)
        return false;

    size_t count = schedule_take_due(&space->schedule, &space->table, server->now_ms, due);
    for (size_t i = 0; i < count; i++)
        expire_entry(server, space, due[i]);
    return true;
}

static int64_t extra_effort(const struct server *server)
{
    return server->config.active_expire_effort - 1;
}

void expiry_tick(struct server *server)
{
    struct expiry *expiry = &server->expiry;

    expiry->budget = SECOND / server->config.hz * (25 + 2 * extra_effort(server)) / 100;
    expiry->due = expiry->off ? NEVER : server->now;
    expiry->behind = false;
}

static void start_fast_cycle(struct server *server)
{
    struct expiry *expiry = &server->expiry;

    expiry->budget = MILLISECOND + extra_effort(server) * MILLISECOND / 4;
    expiry->fast_due = server->now + 2 * expiry->budget;
    expiry->due = server->now;
}

static void run_slice(struct server *server)
{
    struct expiry *expiry = &server->expiry;
    int64_t began = clock_ns(CLOCK_MONOTONIC);
    int64_t spent;
    bool more;

    PROBE(expiry_begin);
    do {
        more = expiry_step(server);
        spent = clock_ns(CLOCK_MONOTONIC) - began;
    } while (more && spent < earlier(SLICE, expiry->budget));
    PROBE(expiry_end);

    expiry->budget -= spent;
    server->stats.expired.ns += spent;
    server->stats.expired.cycles_cut_short += more && expiry->budget <= 0 && !expiry->behind;
    expiry->behind = more && (expiry->behind || expiry->budget <= 0);
    /* The gap lets in the clients that came meanwhile, so that none waits for two slices. */
    expiry->due = more && expiry->budget > 0 ? began + spent + SLICE / 2 : NEVER;
    latency_note(server, LATENCY_EXPIRY, spent);
}

void expiry_run(struct server *server)
{
    const struct expiry *expiry = &server->expiry;

    if (server->loading.active) {
        server->expiry.due = NEVER;
        return;
    }
    if (expiry->behind && expiry->due == NEVER && server->now >= expiry->fast_due)
        start_fast_cycle(server);
    if (server->now >= expiry->due)
        run_slice(server);
}

struct backlog expiry_backlog(const struct server *server)
{
    struct backlog total = {0};

    for (int64_t i = 0; i < server->config.databases; i++) {
        const struct keyspace *space = &server->spaces[i];
        struct backlog part = schedule_backlog(&space->schedule, &space->table, server->now_ms);

        total.keys += part.keys;
        if (part.late_ms > total.late_ms)
            total.late_ms = part.late_ms;
    }
    return total;
}

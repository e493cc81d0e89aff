/* The deadlines of a hash's fields, and the commands that read or write fields along with them. */
#include "core/commands/hash_request.h"
#include "core/commands/members.h"
#include "core/store/hash.h"

/* What became of a field, as the replies put it. */
enum outcome {
    FIELD_ABSENT = -2,
    FIELD_UNTIMED = -1,
    FIELD_REFUSED = 0,
    FIELD_CHANGED = 1,
    FIELD_DELETED = 2,
};

/* Returns the `i`th field, and starts fetching some that follow. */
static struct bytes field_at(const struct key *key, const struct hash_request *request, size_t i)
{
    members_prefetch(key_store(key), key->entry, request->fields, request->count, 1, i);
    return request->fields[i];
}

static bool deletes(const struct call *call, const struct hash_request *request)
{
    return request->change == DEADLINE_GIVEN && deadline_has_come(call, request->deadline);
}

/* Gives a field the request's deadline, or takes its own away. */
static enum outcome change_field(struct call *call, struct key *key,
                                 const struct hash_request *request, struct atom field)
{
    int64_t present;

    if (!hash_get_deadline(key, field, &present))
        return FIELD_ABSENT;
    if (request->change == DEADLINE_REMOVED && !present)
        return FIELD_UNTIMED;
    if (!deadline_conditions_hold(request->conditions, present ? present : NO_DEADLINE,
                                  request->deadline))
        return FIELD_REFUSED;
    if (deletes(call, request)) {
        members_remove(key, field);
        return FIELD_DELETED;
    }
    hash_set_deadline(key, field,
                      request->change == DEADLINE_GIVEN ? request->deadline : NO_FIELD_DEADLINE);
    return FIELD_CHANGED;
}

static void announce(struct call *call, struct key *key, const struct hash_request *request)
{
    if (deletes(call, request))
        call_members_removed(call, key, "hdel");
    else
        call_changed(call, key, EVENT_HASH,
                     request->change == DEADLINE_GIVEN ? "hexpire" : "hpersist");
}

/* The fields that changed have been gathered. */
static void state_changes(struct call *call, const struct key *key,
                          const struct hash_request *request)
{
    char digits[2][INTEGER_TEXT_SIZE];
    struct bytes count =
        number_format((int64_t)call->server->propagation.gathered_count, digits[0]);

    if (deletes(call, request))
        call_state(call, WORDS(WORD("HDEL"), key->name));
    else if (request->change == DEADLINE_REMOVED)
        call_state(call, WORDS(WORD("HPERSIST"), key->name, WORD("FIELDS"), count));
    else
        call_state(call, WORDS(WORD("HPEXPIREAT"), key->name,
                               number_format(request->deadline, digits[1]), WORD("FIELDS"), count));
}

/* Replies with each field's outcome or, if `shows_values`, with the value that it had. */
static void change_fields(struct call *call, struct key *key, const struct hash_request *request,
                          bool shows_values)
{
    bool changed = false;

    reply_array(call->reply, request->count);
    for (size_t i = 0; i < request->count; i++) {
        struct bytes field = field_at(key, request, i);

        if (shows_values &&
            (!reply_field(call->reply, key, field) || request->change == DEADLINE_UNSAID))
            continue;

        enum outcome outcome = change_field(call, key, request, atom_of(field));
        changed |= outcome >= FIELD_CHANGED;
        if (outcome >= FIELD_CHANGED)
            propagate_gather(call->server, field);
        if (!shows_values)
            reply_integer(call->reply, outcome);
    }
    if (changed) {
        announce(call, key, request);
        state_changes(call, key, request);
    }
}

static void set_deadlines(struct call *call, struct time_form form)
{
    struct hash_request request = {0};
    struct key key;

    if (call_write(call, call->argv[1], TYPE_HASH, &key) &&
        hash_request_of_hexpire(call, form, &request))
        change_fields(call, &key, &request, false);
}

static void hpersist(struct call *call)
{
    struct hash_request request = {0};
    struct key key;

    if (!call_write(call, call->argv[1], TYPE_HASH, &key) ||
        !hash_request_of_fields(call, &request))
        return;
    request.change = DEADLINE_REMOVED;
    change_fields(call, &key, &request, false);
}

static void hgetex(struct call *call)
{
    struct hash_request request = {0};
    struct key key;

    if (call_write(call, call->argv[1], TYPE_HASH, &key) && hash_request_of_hgetex(call, &request))
        change_fields(call, &key, &request, true);
}

/* It is HGETEX with a deadline long past. */
static void hgetdel(struct call *call)
{
    struct hash_request request = {0};
    struct key key;

    if (!call_write(call, call->argv[1], TYPE_HASH, &key) ||
        !hash_request_of_fields(call, &request))
        return;
    request.change = DEADLINE_GIVEN;
    change_fields(call, &key, &request, true);
}

static bool may_set(const struct key *key, const struct hash_request *request)
{
    if (!request->if_all_absent && !request->if_all_present)
        return true;
    for (size_t i = 0; i < request->count; i++)
        if (members_get(key_store(key), key->entry, atom_of(request->fields[2 * i]), NULL) !=
            request->if_all_present)
            return false;
    return true;
}

/* Returns how many fields were set before memory ran out. */
static size_t set_fields(struct call *call, struct key *key, const struct hash_request *request)
{
    int64_t deadline = request->change == DEADLINE_KEPT ? SAME_FIELD_DEADLINE : NO_FIELD_DEADLINE;
    const struct bytes *fields = request->fields;
    size_t i = 0;

    if (request->change == DEADLINE_GIVEN && !deletes(call, request))
        deadline = request->deadline;
    for (; i < request->count; i++) {
        members_prefetch(key_store(key), key->entry, fields, 2 * request->count, 2, 2 * i);
        if (hash_put(key, fields[2 * i], fields[2 * i + 1], deadline, request->count) == PUT_FAILED)
            break;
    }
    return i;
}

static bool any_has_deadline(const struct key *key, const struct hash_request *request)
{
    int64_t deadline = NO_FIELD_DEADLINE;

    for (size_t i = 0; i < request->count && !deadline; i++)
        hash_get_deadline(key, atom_of(request->fields[2 * i]), &deadline);
    return deadline;
}

static void state_fields(struct call *call, const struct key *key,
                         const struct hash_request *request)
{
    char digits[2][INTEGER_TEXT_SIZE];
    struct bytes count = number_format((int64_t)request->count, digits[0]);

    for (size_t i = 0; i < 2 * request->count; i += deletes(call, request) ? 2 : 1)
        propagate_gather(call->server, request->fields[i]);
    if (deletes(call, request))
        call_state(call, WORDS(WORD("HDEL"), key->name));
    else if (!any_has_deadline(key, request))
        call_state(call, WORDS(WORD("HSET"), key->name));
    else if (request->change == DEADLINE_KEPT)
        call_state(call, WORDS(WORD("HSETEX"), key->name, WORD("KEEPTTL"), WORD("FIELDS"), count));
    else
        call_state(call, WORDS(WORD("HSETEX"), key->name, WORD("PXAT"),
                               number_format(request->deadline, digits[1]), WORD("FIELDS"), count));
}

static void hsetex(struct call *call)
{
    struct hash_request request = {0};
    struct key key;

    if (!hash_request_of_hsetex(call, &request) ||
        !call_write(call, call->argv[1], TYPE_HASH, &key))
        return;
    if (!may_set(&key, &request)) {
        reply_integer(call->reply, 0);
        return;
    }

    size_t count = set_fields(call, &key, &request);
    if (count)
        call_changed(call, &key, EVENT_HASH, "hset");
    if (count && request.change == DEADLINE_GIVEN) {
        for (size_t i = 0; deletes(call, &request) && i < count; i++)
            members_remove(&key, atom_of(request.fields[2 * i]));
        announce(call, &key, &request);
    }
    if (count < request.count) {
        call_fail_memory(call);
        return;
    }
    if (call_is_propagated(call))
        state_fields(call, &key, &request);
    reply_integer(call->reply, 1);
}

/* Unlike a key's, a field's time is rounded up. */
static void show_deadlines(struct call *call, struct time_form form)
{
    int64_t origin = form.relative ? call->server->now_ms : 0;
    struct hash_request request = {0};
    struct key key;

    if (!call_read(call, call->argv[1], TYPE_HASH, &key) || !hash_request_of_fields(call, &request))
        return;
    reply_array(call->reply, request.count);
    for (size_t i = 0; i < request.count; i++) {
        int64_t deadline;

        if (!hash_get_deadline(&key, atom_of(field_at(&key, &request, i)), &deadline))
            reply_integer(call->reply, FIELD_ABSENT);
        else if (!deadline)
            reply_integer(call->reply, FIELD_UNTIMED);
        else
            reply_integer(call->reply, (deadline - origin + form.unit_ms - 1) / form.unit_ms);
    }
}

static void hexpire(struct call *call)
{
    set_deadlines(call, SECONDS_FROM_NOW);
}

static void hpexpire(struct call *call)
{
    set_deadlines(call, MILLISECONDS_FROM_NOW);
}

static void hexpireat(struct call *call)
{
    set_deadlines(call, UNIX_SECONDS);
}

static void hpexpireat(struct call *call)
{
    set_deadlines(call, UNIX_MILLISECONDS);
}

static void httl(struct call *call)
{
    show_deadlines(call, SECONDS_FROM_NOW);
}

static void hpttl(struct call *call)
{
    show_deadlines(call, MILLISECONDS_FROM_NOW);
}

static void hexpiretime(struct call *call)
{
    show_deadlines(call, UNIX_SECONDS);
}

static void hpexpiretime(struct call *call)
{
    show_deadlines(call, UNIX_MILLISECONDS);
}

enum {
    CHANGES = COMMAND_WRITE | COMMAND_FAST,
    SHOWS = COMMAND_READONLY | COMMAND_FAST,
};

#define FIELDS "FIELDS numfields field [field ...]"

static const struct command rows[] = {
    {"hexpire", hexpire, -6, CHANGES, KEY_AND_MEMBER(5), "key seconds [NX | XX | GT | LT] " FIELDS,
     "Makes fields expire in so many seconds."},
    {"hpexpire", hpexpire, -6, CHANGES, KEY_AND_MEMBER(5),
     "key milliseconds [NX | XX | GT | LT] " FIELDS,
     "Makes fields expire in so many milliseconds."},
    {"hexpireat", hexpireat, -6, CHANGES, KEY_AND_MEMBER(5),
     "key unix-time-seconds [NX | XX | GT | LT] " FIELDS,
     "Makes fields expire at a time in seconds."},
    {"hpexpireat", hpexpireat, -6, CHANGES, KEY_AND_MEMBER(5),
     "key unix-time-milliseconds [NX | XX | GT | LT] " FIELDS,
     "Makes fields expire at a time in milliseconds."},
    {"httl", httl, -5, SHOWS, KEY_AND_MEMBER(4), "key " FIELDS, "Seconds until fields expire."},
    {"hpttl", hpttl, -5, SHOWS, KEY_AND_MEMBER(4), "key " FIELDS,
     "Milliseconds until fields expire."},
    {"hexpiretime", hexpiretime, -5, SHOWS, KEY_AND_MEMBER(4), "key " FIELDS,
     "When fields expire, in Unix seconds."},
    {"hpexpiretime", hpexpiretime, -5, SHOWS, KEY_AND_MEMBER(4), "key " FIELDS,
     "When fields expire, in Unix milliseconds."},
    {"hpersist", hpersist, -5, CHANGES, KEY_AND_MEMBER(4), "key " FIELDS,
     "Takes fields' deadlines away."},
    {"hgetex", hgetex, -5, CHANGES, ONE_KEY, "key [" DEADLINE_SYNTAX " | PERSIST] " FIELDS,
     "The values of fields, whose deadlines it can change."},
    {"hgetdel", hgetdel, -5, CHANGES, KEY_AND_MEMBER(4), "key " FIELDS,
     "Removes fields, and answers with their values."},
    {"hsetex", hsetex, -6, CHANGES | COMMAND_DENYOOM, ONE_KEY,
     "key [FNX | FXX] [" DEADLINE_SYNTAX
     " | KEEPTTL] FIELDS numfields field value [field value ...]",
     "Stores fields with a deadline."},
};

COMMAND_FAMILY(hash_deadline_commands, "hash", rows);

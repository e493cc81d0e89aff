#include "core/commands/members.h"

#include "core/commands/scan.h"
#include "core/store/sampler.h"
#include "core/veil.h"

enum {
    SMALLEST_BULK = sizeof "$0\r\n\r\n" - 1
};

void reply_atom(struct reply *reply, struct atom atom)
{
    char room[INTEGER_TEXT_SIZE];

    reply_bulk(reply, atom_bytes(atom, room));
}

struct listing {
    struct reply *reply;
    enum member_parts parts;
    bool nested; /* each member is an array of its two parts */
};

static void list_member(void *context, const struct pair *pair)
{
    const struct listing *listing = context;

    if (listing->nested)
        reply_array(listing->reply, 2);
    if (listing->parts & NAMES)
        reply_atom(listing->reply, pair->name);
    if (listing->parts & VALUES)
        reply_atom(listing->reply, pair->value);
}

void reply_members(struct reply *reply, const struct entry *entry, enum aggregate type,
                   enum member_parts parts)
{
    reply_open(reply, type, members_count(entry));
    members_each(entry, list_member, &(struct listing){.reply = reply, .parts = parts});
}

bool reply_field(struct reply *reply, const struct key *key, struct bytes field)
{
    struct atom value;
    bool found = members_get(key_store(key), key->entry, atom_of(field), &value);

    if (found)
        reply_atom(reply, value);
    else
        reply_null(reply);
    return found;
}

void call_state_field(void *context, const struct pair *field)
{
    struct call *call = context;
    char digits[3][INTEGER_TEXT_SIZE];
    struct bytes name = atom_bytes(field->name, digits[0]);
    struct bytes value = atom_bytes(field->value, digits[1]);

    if (field->deadline)
        call_state(call, WORDS(WORD("HSETEX"), call->argv[1], WORD("PXAT"),
                               number_format(field->deadline, digits[2]), WORD("FIELDS"), WORD("1"),
                               name, value));
    else
        call_state(call, WORDS(WORD("HSET"), call->argv[1], name, value));
}

void call_members_removed(struct call *call, struct key *key, const char *event)
{
    call_changed(call, key, value_type(key->entry) == TYPE_HASH ? EVENT_HASH : EVENT_SET, event);
    if (!members_count(key->entry))
        call_delete(call, key);
}

void members_count_command(struct call *call, enum value_type type)
{
    struct key key;

    if (call_read(call, call->argv[1], type, &key))
        reply_count(call->reply, members_count(key.entry));
}

void members_exists_command(struct call *call, enum value_type type)
{
    struct key key;

    if (call_read(call, call->argv[1], type, &key))
        reply_integer(call->reply,
                      members_get(key_store(&key), key.entry, atom_of(call->argv[2]), NULL));
}

void members_all_command(struct call *call, enum value_type type, enum aggregate aggregate,
                         enum member_parts parts)
{
    struct key key;

    if (call_read(call, call->argv[1], type, &key))
        reply_members(call->reply, key.entry, aggregate, parts);
}

void members_remove_command(struct call *call, enum value_type type, const char *event)
{
    size_t removed = 0;
    struct key key;

    if (!call_write(call, call->argv[1], type, &key))
        return;
    for (size_t i = 2; i < call->argc; i++) {
        call_prefetch_members(call, &key, 1, i);
        removed += members_remove(&key, atom_of(call->argv[i]));
    }
    if (removed)
        call_members_removed(call, &key, event);
    reply_count(call->reply, removed);
}

/* ---- Scanning ---- */

struct member_scan {
    struct scan scan;
    bool with_values;
};

static void scan_member(void *context, const struct pair *pair)
{
    struct member_scan *members = context;
    struct scan *scan = &members->scan;
    char room[INTEGER_TEXT_SIZE];
    struct bytes name = atom_bytes(pair->name, room);

    if (!scan_matches(scan, name) || veil_hides(scan->call->server, pair->deadline))
        return;
    reply_bulk(scan->call->reply, name);
    if (members->with_values)
        reply_atom(scan->call->reply, pair->value);
    scan->replied += 1 + members->with_values;
}

void members_scan_command(struct call *call, enum value_type type)
{
    struct member_scan members;
    struct scan *scan = &members.scan;
    struct key key;

    if (!scan_parse_cursor(scan, call, 2) || !call_read_unveiled(call, call->argv[1], type, &key))
        return;
    /* The options of an absent key are not looked at. */
    if (!scan_parse_options(scan, key.entry ? 3 : call->argc))
        return;
    members.with_values = type == TYPE_HASH && !scan->names_only;
    scan_finish(scan, members_scan(key.entry, scan->cursor, scan->wanted, scan_member, &members));
}

/* ---- Sampling ---- */

static void open_listing(const struct listing *listing, size_t count)
{
    bool flat_pairs = listing->parts == NAMES_AND_VALUES && !listing->nested;

    reply_array(listing->reply, flat_pairs ? 2 * count : count);
}

/* Repeats let a short request ask for a reply of any size, so it is held to that of a string. */
static void list_sample(struct call *call, struct listing *listing, const struct entry *entry,
                        size_t count, bool distinct)
{
    size_t limit = distinct ? SIZE_MAX : (size_t)call->server->config.proto_max_bulk_len;
    size_t mark = reply_mark(call->reply);
    bool fits = count <= limit / SMALLEST_BULK;
    struct sampler sampler;

    open_listing(listing, count);
    sampler_open(&sampler, &call->server->store, entry, fits ? count : 0, distinct);
    for (; fits && count && !call->reply->buffer.failed; count--) {
        struct pair pair = sampler_draw(&sampler);

        list_member(listing, &pair);
        fits = call->reply->buffer.failed || reply_mark(call->reply) - mark <= limit;
    }
    sampler_close(&sampler);
    if (!fits) {
        buffer_truncate(&call->reply->buffer, mark);
        call_fail(call, "ERR value is out of range");
    }
}

static bool parse_sample(struct call *call, enum value_type type, int64_t *count,
                         struct listing *listing)
{
    *listing = (struct listing){.reply = call->reply, .parts = NAMES};
    if (type == TYPE_SET && call->argc > 3)
        return call_fail_syntax(call);
    if (!call_integer_in(call, call->argv[2], -INT64_MAX, INT64_MAX, NULL, count))
        return false;
    if (call->argc == 3)
        return true;
    if (call->argc > 4 || !bytes_is(call->argv[3], "withvalues"))
        return call_fail_syntax(call);
    listing->parts = NAMES_AND_VALUES;
    listing->nested = call->reply->resp3;
    return (*count >= -INT64_MAX / 2 && *count <= INT64_MAX / 2) ||
           call_fail(call, "ERR value is out of range");
}

static void random_members(struct call *call, enum value_type type)
{
    struct listing listing;
    struct key key;
    int64_t count = 0;

    if (!parse_sample(call, type, &count, &listing) || !call_read(call, call->argv[1], type, &key))
        return;

    size_t size = members_count(key.entry);
    if (!size || count >= (int64_t)size) {
        open_listing(&listing, size);
        members_each(key.entry, list_member, &listing);
    } else {
        list_sample(call, &listing, key.entry, (size_t)(count < 0 ? -count : count), count > 1);
    }
}

void members_random_command(struct call *call, enum value_type type)
{
    struct key key;

    if (call->argc > 2)
        random_members(call, type);
    else if (!call_read(call, call->argv[1], type, &key))
        return;
    else if (key.entry)
        reply_atom(call->reply, members_any(key_store(&key), key.entry).name);
    else
        reply_null(call->reply);
}

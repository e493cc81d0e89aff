/* Integers of any width, at any offset in a string. */
#include "core/commands/bit.h"
#include "core/store/string.h"

/* Holds any field plus any increment. */
typedef __int128 wide_t;

enum action {
    ACTION_GET,
    ACTION_SET,
    ACTION_ADD,
    ACTION_OVERFLOW,
};

enum overflow {
    OVERFLOW_WRAP,
    OVERFLOW_SATURATE,
    OVERFLOW_FAIL,
};

struct step {
    enum action action;
    enum overflow overflow; /* lasts from one step to the next */
    bool is_signed;
    unsigned width;
    uint64_t offset;
    int64_t operand;
};

static bool parse_overflow(struct call *call, struct bytes word, enum overflow *overflow)
{
    static const char *const names[] = {"wrap", "sat", "fail"};

    for (*overflow = OVERFLOW_WRAP; *overflow <= OVERFLOW_FAIL; ++*overflow)
        if (bytes_is(word, names[*overflow]))
            return true;
    return call_fail(call, "ERR Invalid OVERFLOW type specified");
}

static bool parse_type(struct call *call, struct bytes word, struct step *step)
{
    int64_t width;

    step->is_signed = word.len && word.data[0] == 'i';
    if (!word.len || (!step->is_signed && word.data[0] != 'u') ||
        !number_parse((struct bytes){word.data + 1, word.len - 1}, &width) || width < 1 ||
        width > 63 + step->is_signed)
        return call_fail(call, "ERR Invalid bitfield type. Use something like i16 u8. Note that "
                               "u64 is not supported but i64 is.");
    step->width = (unsigned)width;
    return true;
}

/* Takes the step at `*next`. */
static bool parse_step(struct call *call, size_t *next, struct step *step)
{
    static const struct {
        const char *name;
        size_t words;
    } actions[] = {{"get", 3}, {"set", 4}, {"incrby", 4}, {"overflow", 2}};
    const struct bytes *words = &call->argv[*next];
    size_t found = 0;

    while (found < LENGTH_OF(actions) && !bytes_is(words[0], actions[found].name))
        found++;
    if (found == LENGTH_OF(actions) || *next + actions[found].words > call->argc)
        return call_fail_syntax(call);
    *next += actions[found].words;
    step->action = (enum action)found;
    if (step->action == ACTION_OVERFLOW)
        return parse_overflow(call, words[1], &step->overflow);
    return parse_type(call, words[1], step) &&
           bit_parse_offset(call, words[2], step->width, &step->offset) &&
           (step->action == ACTION_GET || call_integer(call, words[3], &step->operand));
}

static wide_t lowest(const struct step *step)
{
    return step->is_signed ? -((wide_t)1 << step->width) / 2 : 0;
}

static wide_t wrap(const struct step *step, wide_t value)
{
    return ((value - lowest(step)) & (((wide_t)1 << step->width) - 1)) + lowest(step);
}

static int64_t read_field(struct bytes bytes, const struct step *step)
{
    uint64_t bits = 0;

    for (unsigned i = 0; i < step->width; i++)
        bits = bits << 1 | bit_at(bytes, step->offset + i);
    return (int64_t)wrap(step, bits);
}

static void write_field(char *bytes, const struct step *step, int64_t value)
{
    for (unsigned i = 0; i < step->width; i++)
        bit_put(bytes, step->offset + i, (uint64_t)value >> (step->width - 1 - i) & 1);
}

/* False if the result does not fit and the step must fail. */
static bool apply(const struct step *step, int64_t before, int64_t *after)
{
    wide_t low = lowest(step);
    wide_t high = wrap(step, low - 1);
    wide_t value = (wide_t)before + step->operand;

    if (step->action == ACTION_SET)
        value = step->is_signed ? (wide_t)step->operand : (wide_t)(uint64_t)step->operand;
    if (step->overflow == OVERFLOW_SATURATE && (value < low || value > high))
        value = value < low ? low : high;
    *after = (int64_t)wrap(step, value);
    return step->overflow != OVERFLOW_FAIL || *after == value;
}

/* The steps are known to parse. `writable` is `bytes` if any writes. Returns whether one changed
 * anything. */
static bool run_steps(struct call *call, struct bytes bytes, char *writable)
{
    struct step step = {0};
    bool changed = false;

    for (size_t next = 2; next < call->argc && parse_step(call, &next, &step);) {
        if (step.action == ACTION_OVERFLOW)
            continue;

        int64_t before = read_field(bytes, &step);
        int64_t after;
        if (step.action == ACTION_GET || !writable) {
            reply_integer(call->reply, before);
        } else if (apply(&step, before, &after)) {
            write_field(writable, &step, after);
            changed |= after != before;
            reply_integer(call->reply, step.action == ACTION_SET ? before : after);
        } else {
            reply_null(call->reply);
        }
    }
    return changed;
}

static void read_fields(struct call *call, size_t replies)
{
    char room[INTEGER_TEXT_SIZE];
    struct key key;

    if (!call_read(call, call->argv[1], TYPE_STRING, &key))
        return;
    reply_array(call->reply, replies);
    run_steps(call, key.entry ? string_get(key.entry, room) : bytes_of(""), NULL);
}

static void write_fields(struct call *call, size_t replies, size_t length)
{
    struct key key;

    if (!call_write(call, call->argv[1], TYPE_STRING, &key))
        return;

    bool grows = !key.entry || string_length(key.entry) < length;
    char *bytes = string_open(&key, length);
    if (!bytes) {
        call_fail_memory(call);
        return;
    }
    reply_array(call->reply, replies);
    if (run_steps(call, (struct bytes){bytes, string_length(key.entry)}, bytes) || grows)
        call_changed(call, &key, EVENT_STRING, "setbit");
}

static void bitfield(struct call *call)
{
    struct step step = {0};
    size_t replies = 0;
    size_t length = 0; /* that the writes reach */

    for (size_t next = 2; next < call->argc;) {
        if (!parse_step(call, &next, &step))
            return;
        replies += step.action != ACTION_OVERFLOW;

        size_t reach = (step.offset + step.width + 7) / 8;
        if ((step.action == ACTION_SET || step.action == ACTION_ADD) && reach > length)
            length = reach;
    }
    if (!length)
        read_fields(call, replies);
    else if (call->verb->row->flags & COMMAND_READONLY)
        call_fail(call, "ERR BITFIELD_RO only supports the GET subcommand");
    else
        write_fields(call, replies, length);
}

static const struct command rows[] = {
    {"bitfield", bitfield, -2, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY,
     "key [<GET encoding offset | SET encoding offset value | INCRBY encoding offset increment | "
     "OVERFLOW <WRAP | SAT | FAIL>> ...]",
     "Reads, writes and adds to integers inside a string."},
    {"bitfield_ro", bitfield, -2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY,
     "key [GET encoding offset ...]", "Reads integers inside a string."},
};

COMMAND_FAMILY(bitfield_commands, "bitmap", rows);

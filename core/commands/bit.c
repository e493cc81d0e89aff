#include "core/commands/bit.h"

#include "core/commands/span.h"
#include "core/store/string.h"

/* Builds a loop once for plain x86-64 and once for processors with AVX2 and POPCNT. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default"), optimize("O3")))
#else
#define VECTORISED
#endif

bool bit_parse_offset(struct call *call, struct bytes argument, unsigned width, uint64_t *offset)
{
    bool in_fields = width && argument.len && argument.data[0] == '#';
    int64_t number;

    if (!number_parse((struct bytes){argument.data + in_fields, argument.len - in_fields},
                      &number) ||
        __builtin_mul_overflow(number, in_fields ? width : 1, &number) || number < 0 ||
        number / 8 >= call_longest_string(call))
        return call_fail(call, "ERR bit offset is not an integer or out of range");
    *offset = (uint64_t)number;
    return true;
}

static void getbit(struct call *call)
{
    char room[INTEGER_TEXT_SIZE];
    uint64_t offset;
    struct key key;

    if (bit_parse_offset(call, call->argv[2], 0, &offset) &&
        call_read(call, call->argv[1], TYPE_STRING, &key))
        reply_integer(call->reply, key.entry && bit_at(string_get(key.entry, room), offset));
}

static void setbit(struct call *call)
{
    uint64_t offset;
    int64_t bit;
    struct key key;

    if (!bit_parse_offset(call, call->argv[2], 0, &offset) ||
        !call_integer_in(call, call->argv[3], 0, 1, "ERR bit is not an integer or out of range",
                         &bit) ||
        !call_write(call, call->argv[1], TYPE_STRING, &key))
        return;

    size_t length = offset / 8 + 1;
    bool grows = !key.entry || string_length(key.entry) < length;
    char *bytes = string_open(&key, length);
    if (!bytes) {
        call_fail_memory(call);
        return;
    }

    bool before = bit_at((struct bytes){bytes, length}, offset);
    bit_put(bytes, offset, bit);
    if (grows || before != bit)
        call_changed(call, &key, EVENT_STRING, "setbit");
    reply_integer(call->reply, before);
}

/* ---- Counting and finding ---- */

static uint64_t word_at(const char *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return word;
}

typedef uint64_t block __attribute__((vector_size(32), aligned(1), may_alias));

enum {
    BLOCK_WORDS = sizeof(block) / sizeof(uint64_t),
    STRETCH = 4096, /* bytes */
};

/* Adds two blocks to `sum`, each bit on its own. */
__attribute__((always_inline)) static inline void add_blocks(block *sum, const block terms[2],
                                                             block *carry)
{
    block partial = terms[0] ^ terms[1];

    *carry = (terms[0] & terms[1]) | (partial & *sum);
    *sum ^= partial;
}

__attribute__((always_inline)) static inline size_t count_in_block(const block *bits)
{
    size_t count = 0;

    for (size_t i = 0; i < BLOCK_WORDS; i++)
        count += (size_t)__builtin_popcountll((*bits)[i]);
    return count;
}

/* Harley and Seal's method: blocks are added up bitwise, and only the carries out of the fours are
 * counted, which is one block in eight. */
VECTORISED static size_t count_in_words(const char *bytes, size_t words)
{
    const block *next = (const block *)bytes;
    block ones = {0}, twos = {0}, fours = {0};
    size_t count = 0;

    for (; words >= 8 * (size_t)BLOCK_WORDS; words -= 8 * (size_t)BLOCK_WORDS) {
        block into_twos[2], into_fours[2], eights;

        for (size_t half = 0; half < 2; half++, next += 4) {
            add_blocks(&ones, next, &into_twos[0]);
            add_blocks(&ones, next + 2, &into_twos[1]);
            add_blocks(&twos, into_twos, &into_fours[half]);
        }
        add_blocks(&fours, into_fours, &eights);
        count += 8 * count_in_block(&eights);
    }
    count += 4 * count_in_block(&fours) + 2 * count_in_block(&twos) + count_in_block(&ones);
    for (size_t i = 0; i < words; i++)
        count += (size_t)__builtin_popcountll(word_at((const char *)next + 8 * i));
    return count;
}

/* These two take the bits [from, to). */
static size_t count_bits(struct bytes bytes, uint64_t from, uint64_t to)
{
    size_t count = 0;

    for (; from < to && from % 8; from++)
        count += bit_at(bytes, from);

    size_t words = (to - from) / 64;
    count += count_in_words(bytes.data + from / 8, words);
    for (from += 64 * words; from < to; from++)
        count += bit_at(bytes, from);
    return count;
}

/* Returns `to` if there is none. */
static uint64_t find_bit(struct bytes bytes, uint64_t from, uint64_t to, bool bit)
{
    uint64_t without = bit ? 0 : UINT64_MAX;

    for (; from < to && from % 8; from++)
        if (bit_at(bytes, from) == bit)
            return from;
    /* A stretch is all like its first word if it equals itself shifted by one. */
    for (const char *at = bytes.data + from / 8;
         to - from >= 8 * (uint64_t)STRETCH && word_at(at) == without &&
         memcmp(at, at + 8, STRETCH - 8) == 0;
         at += STRETCH)
        from += 8 * (uint64_t)STRETCH;
    while (to - from >= 64 && word_at(bytes.data + from / 8) == without)
        from += 64;
    while (from < to && bit_at(bytes, from) != bit)
        from++;
    return from;
}

struct bit_range {
    struct span span;
    uint64_t unit; /* in bits */
};

static bool parse_unit(struct call *call, size_t at, struct bit_range *range)
{
    if (at >= call->argc || bytes_is(call->argv[at], "byte"))
        return true;
    range->unit = 1;
    return bytes_is(call->argv[at], "bit") || call_fail_syntax(call);
}

static bool parse_position(struct call *call, size_t at, int64_t *position)
{
    return at >= call->argc || call_integer(call, call->argv[at], position);
}

static void bitcount(struct call *call)
{
    char room[INTEGER_TEXT_SIZE];
    struct bit_range range = {{0, -1}, 8};
    struct key key;

    if ((call->argc > 5 && !call_fail_syntax(call)) ||
        !parse_position(call, 2, &range.span.first) || !parse_position(call, 3, &range.span.last) ||
        !parse_unit(call, 4, &range) || !call_read(call, call->argv[1], TYPE_STRING, &key))
        return;

    struct bytes bytes = key.entry ? string_get(key.entry, room) : bytes_of("");
    if (span_is_backwards(range.span) || !span_clamp(&range.span, bytes.len * 8 / range.unit))
        reply_count(call->reply, 0);
    else
        reply_count(call->reply, count_bits(bytes, (uint64_t)range.span.first * range.unit,
                                            (uint64_t)(range.span.last + 1) * range.unit));
}

static void bitpos(struct call *call)
{
    char room[INTEGER_TEXT_SIZE];
    struct bit_range range = {{0, -1}, 8};
    int64_t bit;
    struct key key;

    if (!call_integer(call, call->argv[2], &bit))
        return;
    if (bit != 0 && bit != 1) {
        call_fail(call, "ERR The bit argument must be 1 or 0.");
        return;
    }
    if ((call->argc > 6 && !call_fail_syntax(call)) ||
        !parse_position(call, 3, &range.span.first) || !parse_unit(call, 5, &range) ||
        !parse_position(call, 4, &range.span.last) ||
        !call_read(call, call->argv[1], TYPE_STRING, &key))
        return;
    if (!key.entry) {
        reply_integer(call->reply, -bit);
        return;
    }

    struct bytes bytes = string_get(key.entry, room);
    int64_t position = -1;
    if (span_clamp(&range.span, bytes.len * 8 / range.unit)) {
        uint64_t end = (uint64_t)(range.span.last + 1) * range.unit;
        uint64_t found = find_bit(bytes, (uint64_t)range.span.first * range.unit, end, bit);

        /* With no end given, the string goes on in zeros. */
        if (found < end || (!bit && call->argc < 5))
            position = (int64_t)found;
    }
    reply_integer(call->reply, position);
}

/* ---- Combining ---- */

enum operation {
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_NOT,
};

VECTORISED static void combine(enum operation operation, unsigned char *restrict into,
                               const unsigned char *restrict operand, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (operation == OPERATION_AND)
            into[i] &= operand[i];
        else if (operation == OPERATION_OR)
            into[i] |= operand[i];
        else
            into[i] ^= operand[i];
    }
}

static bool parse_operation(struct call *call, enum operation *operation)
{
    static const char *const names[] = {"and", "or", "xor", "not"};

    for (*operation = OPERATION_AND; *operation <= OPERATION_NOT; ++*operation)
        if (bytes_is(call->argv[1], names[*operation]))
            return *operation != OPERATION_NOT || call->argc == 4 ||
                   call_fail(call, "ERR BITOP NOT must be called with a single source key.");
    return call_fail_syntax(call);
}

/* Shorter operands go on in zeros. NOT is XOR with all ones. */
static void compute(struct call *call, enum operation operation, unsigned char *result,
                    size_t length)
{
    bool from_ones = operation == OPERATION_AND || operation == OPERATION_NOT;

    memset(result, from_ones ? 0xff : 0, length);
    for (size_t i = 3; i < call->argc; i++) {
        const struct entry *entry = call_find(call, call->argv[i]).entry;
        char room[INTEGER_TEXT_SIZE];
        struct bytes operand = entry ? string_get(entry, room) : bytes_of("");

        combine(operation, result, (const unsigned char *)operand.data, operand.len);
        if (operation == OPERATION_AND)
            memset(result + operand.len, 0, length - operand.len);
    }
}

/* A long result needs no copy if its key is no operand, and has room of the right size or none. */
static bool fits_in_place(const struct call *call, const struct key *key, size_t length)
{
    for (size_t i = 3; i < call->argc; i++)
        if (bytes_equal(call->argv[i], key->name))
            return false;
    return length > STRETCH && (!key->entry || (value_type(key->entry) == TYPE_STRING &&
                                                string_length(key->entry) == length));
}

static bool store_result(struct call *call, enum operation operation, size_t length)
{
    struct key key = call_find(call, call->argv[2]);
    bool in_place = fits_in_place(call, &key, length);
    struct buffer room = {.heap = call->server->heap};
    char scratch[STRETCH];

    buffer_borrow(&room, scratch, sizeof scratch);

    char *result = in_place ? string_open(&key, length) : buffer_reserve(&room, length);
    if (!result)
        return false;
    compute(call, operation, (unsigned char *)result, length);
    if (in_place)
        key_set_deadline(&key, NO_DEADLINE);

    bool stored = in_place || string_set(&key, (struct bytes){result, length}, NO_DEADLINE);
    if (stored)
        call_changed(call, &key, EVENT_STRING, "set");
    buffer_free(&room);
    return stored;
}

static void bitop(struct call *call)
{
    enum operation operation;
    size_t length = 0;
    struct key key;

    if (!parse_operation(call, &operation))
        return;
    for (size_t i = 3; i < call->argc; i++) {
        if (!call_read(call, call->argv[i], TYPE_STRING, &key))
            return;
        if (key.entry && string_length(key.entry) > length)
            length = string_length(key.entry);
    }
    if (!length) {
        key = call_find(call, call->argv[2]);
        if (key.entry)
            call_delete(call, &key);
    } else if (!store_result(call, operation, length)) {
        call_fail_memory(call);
        return;
    }
    reply_count(call->reply, length);
}

static const struct command rows[] = {
    {"getbit", getbit, 3, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key offset",
     "One bit of a string."},
    {"setbit", setbit, 4, COMMAND_WRITE | COMMAND_DENYOOM, ONE_KEY, "key offset value",
     "Sets or clears one bit, and returns what it was."},
    {"bitcount", bitcount, -2, COMMAND_READONLY, ONE_KEY, "key [start [end [BYTE | BIT]]]",
     "How many bits are set."},
    {"bitpos", bitpos, -3, COMMAND_READONLY, ONE_KEY, "key bit [start [end [BYTE | BIT]]]",
     "The first bit that is set, or clear."},
    {"bitop", bitop, -4, COMMAND_WRITE | COMMAND_DENYOOM, KEYS(2, -1, 1),
     "<AND | OR | XOR | NOT> destkey key [key ...]", "Combines strings bit by bit into a key."},
};

COMMAND_FAMILY(bit_commands, "bitmap", rows);

/* The longest common subsequence of two strings. */
#include "core/commands/call.h"
#include "core/store/string.h"

struct lcs_options {
    bool length_only;
    bool indexes;
    bool with_lengths;
    int64_t shortest_match;
};

/* `lengths` holds the answer for every pair of prefixes. */
struct lcs {
    struct bytes a;
    struct bytes b;
    uint32_t *lengths;
};

/* Bytes that are adjacent in both strings, by where they start. */
struct match {
    size_t in_a;
    size_t in_b;
    size_t length;
};

static uint32_t *cell(const struct lcs *lcs, size_t of_a, size_t of_b)
{
    return &lcs->lengths[of_a * (lcs->b.len + 1) + of_b];
}

static void fill(const struct lcs *lcs)
{
    memset(lcs->lengths, 0, (lcs->b.len + 1) * sizeof *lcs->lengths);
    for (size_t i = 1; i <= lcs->a.len; i++) {
        const uint32_t *above = cell(lcs, i - 1, 0);
        uint32_t *row = cell(lcs, i, 0);
        uint32_t best = row[0] = 0;

        for (size_t j = 1; j <= lcs->b.len; j++) {
            uint32_t diagonal = above[j - 1] + (lcs->a.data[i - 1] == lcs->b.data[j - 1]);

            best = above[j] > best ? above[j] : best;
            row[j] = best = diagonal > best ? diagonal : best;
        }
    }
}

/* Steps from one match to the one before it. Start with an empty one at the ends. */
static bool previous_match(const struct lcs *lcs, struct match *match)
{
    size_t i = match->in_a;
    size_t j = match->in_b;
    size_t length = 0;

    while (i && j && lcs->a.data[i - 1] != lcs->b.data[j - 1]) {
        if (*cell(lcs, i - 1, j) > *cell(lcs, i, j - 1))
            i--;
        else
            j--;
    }
    for (; i && j && lcs->a.data[i - 1] == lcs->b.data[j - 1]; i--, j--)
        length++;
    *match = (struct match){i, j, length};
    return length > 0;
}

static void reply_subsequence(struct reply *reply, const struct lcs *lcs, size_t length)
{
    size_t mark = reply_mark(reply);
    char *room = buffer_reserve(&reply->buffer, length);

    if (!room)
        return;
    reply->buffer.end += length;
    for (struct match match = {lcs->a.len, lcs->b.len, 0}; previous_match(lcs, &match);) {
        length -= match.length;
        memcpy(room + length, lcs->a.data + match.in_a, match.length);
    }
    reply_bulk_from(reply, mark);
}

static void reply_positions(struct reply *reply, size_t start, size_t length)
{
    reply_array(reply, 2);
    reply_count(reply, start);
    reply_count(reply, start + length - 1);
}

static void reply_matches(struct reply *reply, const struct lcs *lcs, size_t length,
                          const struct lcs_options *options)
{
    reply_open(reply, REPLY_MAP, 2);
    reply_text(reply, "matches");

    size_t mark = reply_mark(reply);
    size_t count = 0;
    for (struct match match = {lcs->a.len, lcs->b.len, 0}; previous_match(lcs, &match);) {
        if ((int64_t)match.length < options->shortest_match)
            continue;
        count++;
        reply_array(reply, options->with_lengths ? 3 : 2);
        reply_positions(reply, match.in_a, match.length);
        reply_positions(reply, match.in_b, match.length);
        if (options->with_lengths)
            reply_count(reply, match.length);
    }
    reply_open_at(reply, mark, REPLY_ARRAY, count);
    reply_text(reply, "len");
    reply_count(reply, length);
}

static bool parse_options(struct call *call, struct lcs_options *options)
{
    for (size_t i = 3; i < call->argc; i++) {
        if (bytes_is(call->argv[i], "len"))
            options->length_only = true;
        else if (bytes_is(call->argv[i], "idx"))
            options->indexes = true;
        else if (bytes_is(call->argv[i], "withmatchlen"))
            options->with_lengths = true;
        else if (!bytes_is(call->argv[i], "minmatchlen") || ++i == call->argc)
            return call_fail_syntax(call);
        else if (!call_integer(call, call->argv[i], &options->shortest_match))
            return false;
    }
    return !(options->length_only && options->indexes) ||
           call_fail(call, "ERR If you want both the length and indexes, please just use IDX.");
}

static bool read_operand(struct call *call, size_t index, char *room, struct bytes *operand)
{
    const struct entry *entry = call_look(call, call->argv[index]).entry;

    if (entry && value_type(entry) != TYPE_STRING)
        return call_fail(call, "ERR The specified keys must contain string values");
    *operand = entry ? string_get(entry, room) : bytes_of("");
    return true;
}

static void lcs_command(struct call *call)
{
    char rooms[2][INTEGER_TEXT_SIZE];
    struct lcs_options options = {0};
    struct lcs lcs;
    size_t size;

    if (!read_operand(call, 1, rooms[0], &lcs.a) || !read_operand(call, 2, rooms[1], &lcs.b) ||
        !parse_options(call, &options))
        return;
    if (__builtin_mul_overflow(lcs.a.len + 1, (lcs.b.len + 1) * sizeof *lcs.lengths, &size) ||
        size > (size_t)call->server->config.proto_max_bulk_len) {
        call_fail(call,
                  "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
        return;
    }
    lcs.lengths = heap_alloc_pinned(call->server->heap, size);
    if (!lcs.lengths) {
        call_fail_memory(call);
        return;
    }
    fill(&lcs);

    size_t length = *cell(&lcs, lcs.a.len, lcs.b.len);
    if (options.indexes)
        reply_matches(call->reply, &lcs, length, &options);
    else if (options.length_only)
        reply_count(call->reply, length);
    else
        reply_subsequence(call->reply, &lcs, length);
    heap_free_pinned(call->server->heap, lcs.lengths, size);
}

static const struct command rows[] = {
    {"lcs", lcs_command, -3, COMMAND_READONLY, TWO_KEYS,
     "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]",
     "The longest subsequence that two strings share."},
};

COMMAND_FAMILY(lcs_commands, "string", rows);

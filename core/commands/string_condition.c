#include "core/commands/string_condition.h"

#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/store/string.h"

enum {
    DIGEST_DIGITS = 16
};

static const char *digest_of(const struct entry *entry, char text[static DIGEST_DIGITS + 1])
{
    char room[INTEGER_TEXT_SIZE];
    struct bytes value = string_get(entry, room);

    sprintf(text, "%016" PRIx64, XXH3_64bits(value.data, value.len));
    return text;
}

bool string_condition_parse(const struct bytes *option, struct string_condition *condition)
{
    static const char *const words[] = {"ifeq", "ifne", "ifdeq", "ifdne"};

    for (size_t i = 0; i < LENGTH_OF(words); i++) {
        if (bytes_is(*option, words[i])) {
            *condition =
                (struct string_condition){option + 1, .negated = i % 2, .by_digest = i / 2};
            return true;
        }
    }
    return false;
}

bool string_condition_test(struct call *call, const struct string_condition *condition,
                           const struct key *key, bool *holds)
{
    char room[INTEGER_TEXT_SIZE];
    bool equal;

    if (!call_check_type(call, key, TYPE_STRING))
        return false;
    if (!key->entry)
        equal = false;
    else if (!condition->by_digest)
        equal = bytes_equal(string_get(key->entry, room), *condition->operand);
    else if (condition->operand->len == DIGEST_DIGITS)
        equal = bytes_is(*condition->operand, digest_of(key->entry, room));
    else
        return call_fail(call, "ERR must be exactly 16 hexadecimal characters");
    *holds = equal != condition->negated;
    return true;
}

static void digest(struct call *call)
{
    char text[DIGEST_DIGITS + 1];
    struct key key;

    if (!call_read(call, call->argv[1], TYPE_STRING, &key))
        return;
    if (key.entry)
        reply_text(call->reply, digest_of(key.entry, text));
    else
        reply_null(call->reply);
}

static void delete_if(struct call *call, struct key *key, const struct string_condition *condition)
{
    bool holds = key->entry;

    if (holds && condition->operand && !string_condition_test(call, condition, key, &holds))
        return;
    if (holds) {
        call_delete(call, key);
        call_state(call, WORDS(WORD("DEL"), key->name));
    }
    reply_integer(call->reply, holds);
}

static void delifeq(struct call *call)
{
    struct key key = call_find(call, call->argv[1]);

    delete_if(call, &key, &(struct string_condition){.operand = &call->argv[2]});
}

static void delex(struct call *call)
{
    struct string_condition condition = {0};

    if (call->argc != 2 && call->argc != 4) {
        call_fail_arity(call);
        return;
    }

    struct key key = call_find(call, call->argv[1]);
    bool conditional = key.entry && call->argc == 4;
    if (conditional && value_type(key.entry) != TYPE_STRING)
        call_fail(call, "ERR Key should be of string type if conditions are specified");
    else if (conditional && !string_condition_parse(&call->argv[2], &condition))
        call_fail(call, "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    else
        delete_if(call, &key, &condition);
}

static const struct command rows[] = {
    {"delex", delex, -2, COMMAND_WRITE | COMMAND_FAST, ONE_KEY,
     "key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]",
     "Deletes a key if its string is, or is not, the one given."},
    {"delifeq", delifeq, 3, COMMAND_WRITE | COMMAND_FAST, ONE_KEY, "key value",
     "The same as DELEX with IFEQ."},
    {"digest", digest, 2, COMMAND_READONLY | COMMAND_FAST, ONE_KEY, "key",
     "The XXH3 hash of a string, for IFDEQ and IFDNE."},
};

COMMAND_FAMILY(string_condition_commands, "string", rows);

/* COMMAND DOCS: a row's `syntax` as the tree of arguments from which clients make their hints. */
#include <ctype.h>

#include "core/base/memory.h"
#include "core/commands/command_info.h"

/* The first release, which had every command. Clients expect each to name one. */
#define SINCE "0.1.0"

enum shape {
    SHAPE_VALUE,
    SHAPE_TOKEN,
    SHAPE_BLOCK,
    SHAPE_CHOICE,
};

struct argument {
    enum shape shape;
    struct bytes name;
    struct bytes token; /* the word that introduces it */
    bool optional;
    bool repeats;
    bool token_repeats;
    const char *source; /* where it starts in the syntax */
    struct argument *parts;
    struct argument *next;
};

/* ---- Parsing. A sequence of arguments is its first, and NULL if empty. ---- */

struct syntax {
    const char *at;
    struct argument *unused; /* there are as many as the text has bytes */
};

static const char ellipsis[] = "...";

static bool accept(struct syntax *syntax, const char *symbol)
{
    syntax->at += strspn(syntax->at, " ");
    if (strncmp(syntax->at, symbol, strlen(symbol)) != 0)
        return false;
    syntax->at += strlen(symbol);
    return true;
}

static struct argument *group(struct syntax *syntax, enum shape shape, struct argument *parts)
{
    if (!parts->next)
        return parts;
    *syntax->unused = (struct argument){.shape = shape, .name = parts->name, .parts = parts};
    return syntax->unused++;
}

/* Makes one argument of a sequence. A token at its start introduces the rest. */
static struct argument *join(struct syntax *syntax, struct argument *first)
{
    struct argument *rest = first->next;

    if (first->shape != SHAPE_TOKEN || first->optional || !rest ||
        (!rest->next && (rest->optional || rest->token.len)))
        return group(syntax, SHAPE_BLOCK, first);
    rest = group(syntax, SHAPE_BLOCK, rest);
    rest->token = first->token;
    return rest;
}

static struct argument *repeat(struct syntax *syntax, struct argument *first)
{
    struct argument *argument = join(syntax, first);

    argument->repeats = true;
    argument->token_repeats = argument->token.len && argument->shape != SHAPE_TOKEN;
    return argument;
}

/* In `x [x ...]`, where x may be several arguments, takes the brackets and makes x repeat. */
static bool accept_repetition(struct syntax *syntax, struct argument **sequence)
{
    const char *at = syntax->at;

    for (; *at == '[' && *sequence; sequence = &(*sequence)->next) {
        const char *source = (*sequence)->source;
        size_t length = (size_t)(at - source); /* with the space after x */

        if (strncmp(at + 1, source, length) == 0 && strncmp(at + 1 + length, "...]", 4) == 0) {
            *sequence = repeat(syntax, *sequence);
            (*sequence)->source = source;
            syntax->at += 1 + length + 4;
            return true;
        }
    }
    return false;
}

static struct argument *parse_choice(struct syntax *syntax, const char *closer);

static struct argument *parse_argument(struct syntax *syntax)
{
    if (accept(syntax, "<"))
        return parse_choice(syntax, ">");
    if (accept(syntax, "[")) {
        struct argument *argument = parse_choice(syntax, "]");

        argument->optional = true;
        return argument;
    }

    struct argument *argument = syntax->unused++;
    argument->name = (struct bytes){syntax->at, strcspn(syntax->at, " []<>|")};
    if (isupper((unsigned char)*syntax->at)) {
        argument->shape = SHAPE_TOKEN;
        argument->token = argument->name;
    }
    syntax->at += argument->name.len;
    return argument;
}

static struct argument *parse_sequence(struct syntax *syntax)
{
    struct argument *first = NULL;

    for (;;) {
        if (first && accept(syntax, ellipsis))
            return repeat(syntax, first);
        if (!*syntax->at || strchr("]>|", *syntax->at))
            return first;
        if (accept_repetition(syntax, &first))
            continue;

        struct argument **end = &first;
        const char *source = syntax->at;
        while (*end)
            end = &(*end)->next;
        *end = parse_argument(syntax);
        (*end)->source = source;
    }
}

static struct argument *parse_choice(struct syntax *syntax, const char *closer)
{
    struct argument *first = NULL;
    struct argument **end = &first;

    do {
        syntax->at += strspn(syntax->at, " ");

        /* An empty alternative gives a nameless argument. */
        struct argument *sequence = parse_sequence(syntax);
        *end = sequence ? join(syntax, sequence) : syntax->unused++;
        end = &(*end)->next;
    } while (accept(syntax, "|"));
    accept(syntax, closer);
    return group(syntax, SHAPE_CHOICE, first);
}

/* ---- Replying ---- */

struct manual {
    struct reply *reply;
    size_t key_specs;
    size_t keys; /* arguments so far that were keys */
};

static const char *type_of(const struct manual *manual, const struct argument *argument)
{
    static const char *const shapes[] = {
        [SHAPE_TOKEN] = "pure-token", [SHAPE_BLOCK] = "block", [SHAPE_CHOICE] = "oneof"};
    static const char keys[] = "key key1 key2 newkey source destination destkey src dst";

    if (argument->shape != SHAPE_VALUE)
        return shapes[argument->shape];
    if (manual->key_specs && command_has_word(keys, argument->name))
        return "key";
    if (command_has_word("count cursor db index milliseconds numkeys seconds", argument->name))
        return "integer";
    if (command_has_word("unix-time-seconds unix-time-milliseconds", argument->name))
        return "unix-time";
    if (command_has_word("score timeout weight", argument->name))
        return "double";
    return bytes_is(argument->name, "pattern") ? "pattern" : "string";
}

static void reply_name(struct reply *reply, struct bytes name)
{
    size_t mark = reply_mark(reply);

    for (size_t i = 0; i < name.len; i++)
        buffer_append(&reply->buffer, &(char){(char)tolower((unsigned char)name.data[i])}, 1);
    reply_bulk_from(reply, mark);
}

static void reply_flags(struct reply *reply, const struct argument *argument)
{
    reply_open(reply, REPLY_SET,
               (size_t)argument->optional + argument->repeats + argument->token_repeats);
    if (argument->optional)
        reply_status(reply, "optional");
    if (argument->repeats)
        reply_status(reply, "multiple");
    if (argument->token_repeats)
        reply_status(reply, "multiple_token");
}

static void reply_arguments(struct manual *manual, const struct argument *first);

static void reply_argument(struct manual *manual, const struct argument *argument)
{
    struct reply *reply = manual->reply;
    const char *type = type_of(manual, argument);
    bool is_key = strcmp(type, "key") == 0;
    bool has_token = argument->token.len;
    bool has_flags = argument->optional || argument->repeats;

    reply_open(reply, REPLY_MAP, (size_t)3 + is_key + has_token + has_flags);
    reply_text(reply, "name");
    reply_name(reply, argument->name);
    reply_text(reply, "type");
    reply_text(reply, type);
    if (!argument->parts) {
        reply_text(reply, "display_text");
        reply_name(reply, argument->name);
    }
    if (is_key) {
        reply_text(reply, "key_spec_index");
        reply_count(reply, manual->keys++ ? manual->key_specs - 1 : 0);
    }
    if (has_token) {
        reply_text(reply, "token");
        reply_bulk(reply, argument->token);
    }
    if (has_flags) {
        reply_text(reply, "flags");
        reply_flags(reply, argument);
    }
    if (argument->parts)
        reply_arguments(manual, argument->parts);
}

/* One pair of a map. */
static void reply_arguments(struct manual *manual, const struct argument *first)
{
    size_t count = 0;

    for (const struct argument *argument = first; argument; argument = argument->next)
        count++;
    reply_text(manual->reply, "arguments");
    reply_array(manual->reply, count);
    for (const struct argument *argument = first; argument; argument = argument->next)
        reply_argument(manual, argument);
}

static void reply_syntax(struct reply *reply, const struct verb *verb)
{
    struct key_spec specs[KEY_SPEC_LIMIT];
    struct manual manual = {.reply = reply, .key_specs = command_key_specs(verb, specs)};
    size_t size = strlen(verb->row->syntax) * sizeof(struct argument);
    struct argument *pool = memory_zeroed(reply->buffer.heap, size);
    struct syntax syntax = {verb->row->syntax, pool};

    reply_arguments(&manual, parse_sequence(&syntax));
    heap_free_pinned(reply->buffer.heap, pool, size);
}

void command_reply_docs(struct reply *reply, const struct verb *verb)
{
    const struct command *row = verb->row;
    bool has_arguments = *row->syntax;

    reply_text(reply, row->name);
    reply_open(reply, REPLY_MAP, (size_t)3 + has_arguments + (verb->subcommands > 0));
    reply_text(reply, "summary");
    reply_text(reply, row->summary);
    reply_text(reply, "since");
    reply_text(reply, SINCE);
    reply_text(reply, "group");
    reply_text(reply, verb->group);
    if (has_arguments)
        reply_syntax(reply, verb);
    if (verb->subcommands) {
        reply_text(reply, "subcommands");
        reply_open(reply, REPLY_MAP, verb->subcommands);
        for (size_t i = 1; i <= verb->subcommands; i++)
            command_reply_docs(reply, verb + i);
    }
}

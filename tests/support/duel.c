#include "tests/support/duel.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_FORMS = 256,
    REMEMBERED = 25,
    /* One command in so many: */
    GARBLED = 10,
    STARTS_TRANSACTION = 25,
    RARE_ONE_RUNS = 20,
};

struct duel {
    struct client *ours, *theirs;
    struct reply *our_reply, *their_reply;
    struct grammar grammar;
    const struct form *forms[MOST_FORMS];
    size_t form_count;
    char *recent[REMEMBERED]; /* a ring */
    size_t sent;
};

static bool one_in(struct duel *duel, size_t odds)
{
    return grammar_pick(&duel->grammar, odds) == 0;
}

static void tell_the_story(void *argument)
{
    struct duel *duel = argument;
    if (test_has_failed())
        fprintf(stderr, "TEST_SEED=%u; the last of %zu commands:\n", test_setting("TEST_SEED", 1),
                duel->sent);
    for (size_t i = 0; i < REMEMBERED; i++) {
        char *command = duel->recent[(duel->sent + i) % REMEMBERED];
        if (command && test_has_failed())
            fprintf(stderr, "  %.300s\n", command);
        free(command);
    }
}

/* ---- Comparing */

static bool replies_agree(struct reply *ours, struct reply *theirs, unsigned flags)
{
    if (flags & TIME_LEFT && ours->integer > 0 && theirs->integer > 0)
        return llabs(ours->integer - theirs->integer) <= PATIENCE_SECONDS * 1000;
    if (flags & (ANY_ORDER | ANY_PAIR_ORDER)) {
        reply_sort(ours, flags & ANY_ORDER ? 1 : 2);
        reply_sort(theirs, flags & ANY_ORDER ? 1 : 2);
    }
    return reply_compare(ours, theirs) == 0;
}

static _Noreturn void fail_at_difference(const struct duel *duel)
{
    const char *ours = test_adopt(reply_render(duel->our_reply));
    const char *theirs = test_adopt(reply_render(duel->their_reply));
    size_t same = 0;
    while (ours[same] && ours[same] == theirs[same])
        same++;
    size_t from = same > 200 ? same - 200 : 0;
    test_fail("The replies differ; from character %zu:\n  snug:   %.500s\n  peer:   %.500s", from,
              ours + from, theirs + from);
}

/* Takes over the command, which must come from malloc. */
static void compare(struct duel *duel, char *command, unsigned flags)
{
    char **slot = &duel->recent[duel->sent++ % REMEMBERED];
    free(*slot);
    *slot = command;

    client_send(duel->ours, "%s", command);
    duel->their_reply = client_call(duel->theirs, "%s", command);
    duel->our_reply = client_read(duel->ours);
    if (!replies_agree(duel->our_reply, duel->their_reply, flags))
        fail_at_difference(duel);
}

void duel_send(struct duel *duel, const char *form)
{
    compare(duel, grammar_expand(&duel->grammar, form), 0);
}

/* ---- Making commands */

static const char *skip_word(const char *text)
{
    text += strspn(text, " ");
    return text + strcspn(text, " ");
}

/* Drops an argument, replaces it with junk, or adds junk after it. */
static char *garble(struct duel *duel, char *command)
{
    const char *start = skip_word(command);
    for (size_t skipped = grammar_pick(&duel->grammar, 7); skipped > 0; skipped--)
        start = *skip_word(start) ? skip_word(start) : start;
    const char *end = skip_word(start);
    if (one_in(duel, 4))
        start = end;

    char *junk = grammar_expand(&duel->grammar, "(<junk>|<junk>|<junk>|)");
    char *garbled;
    if (asprintf(&garbled, "%.*s %s%s", (int)(start - command), command, junk, end) < 0)
        abort();
    free(junk);
    free(command);
    return garbled;
}

static const struct form *pick_form(struct duel *duel, unsigned unwanted_flags)
{
    for (;;) {
        const struct form *form = duel->forms[grammar_pick(&duel->grammar, duel->form_count)];
        if (!(form->flags & unwanted_flags) &&
            (!(form->flags & RARE) || one_in(duel, RARE_ONE_RUNS)))
            return form;
    }
}

/* Two clocks gave the key nearly the same deadline. Checks that, then makes it exactly the same. */
static void align_deadline(struct duel *duel, const char *command)
{
    const char *key = skip_word(command);
    int length = (int)(skip_word(key) - key);
    compare(duel, strdup(test_format("PTTL %.*s", length, key)), TIME_LEFT);
    compare(duel, strdup(test_format("PEXPIREAT %.*s 9000000005000 XX", length, key)), 0);
}

static void run_command(struct duel *duel, unsigned unwanted_flags)
{
    const struct form *form = pick_form(duel, unwanted_flags);
    char *command = grammar_expand(&duel->grammar, form->text);
    if (!(form->flags & FRAGILE) && one_in(duel, GARBLED))
        command = garble(duel, command);
    compare(duel, command, form->flags);
    if (form->flags & TIMED)
        align_deadline(duel, command);
}

static void run_transaction(struct duel *duel, unsigned unwanted_flags)
{
    if (one_in(duel, 3)) {
        duel_send(duel, "WATCH {9 <other>}");
        run_command(duel, unwanted_flags | BLOCKING);
    }
    duel_send(duel, "MULTI");
    for (size_t left = grammar_pick(&duel->grammar, 12); left > 0; left--)
        run_command(duel, unwanted_flags | ANY_ORDER | ANY_PAIR_ORDER | TIME_LEFT | TIMED);
    duel_send(duel, "(EXEC|EXEC|EXEC|EXEC|EXEC|DISCARD)");
}

size_t duel_step(struct duel *duel, unsigned unwanted_flags)
{
    if (one_in(duel, STARTS_TRANSACTION))
        run_transaction(duel, unwanted_flags);
    else
        run_command(duel, unwanted_flags | BLOCKING);
    return duel->sent;
}

/* ---- Contents */

static void compare_key(struct duel *duel, const char *key)
{
    static const struct {
        const char *type, *command, *arguments;
        unsigned flags;
    } readers[] = {
        {"string", "GET", "", 0},
        {"hash", "HGETALL", "", ANY_PAIR_ORDER},
        {"list", "LRANGE", "0 -1", 0},
        {"set", "SMEMBERS", "", ANY_ORDER},
        {"zset", "ZRANGE", "0 -1 WITHSCORES", 0},
    };
    compare(duel, strdup(test_format("PEXPIRETIME %s", key)), 0);
    compare(duel, strdup(test_format("TYPE %s", key)), 0);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (strcmp(duel->their_reply->text, readers[i].type) == 0) {
            char *command = test_format("%s %s %s", readers[i].command, key, readers[i].arguments);
            compare(duel, strdup(command), readers[i].flags);
            return;
        }
    }
    test_fail("%s is of an unknown type", key);
}

void duel_compare_database(struct duel *duel, int database)
{
    compare(duel, strdup(test_format("SELECT %d", database)), 0);
    compare(duel, strdup("KEYS *"), ANY_ORDER);
    size_t count = duel->their_reply->count;
    const char **keys = test_alloc((count + 1) * sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = test_adopt(reply_render(&duel->their_reply->elements[i]));
    for (size_t i = 0; i < count; i++)
        compare_key(duel, keys[i]);
}

struct duel *duel_begin(struct client *ours, struct client *theirs, struct grammar grammar,
                        const struct form *const *tables)
{
    struct duel *duel = test_alloc(sizeof *duel);
    *duel = (struct duel){ours, theirs, .grammar = grammar};
    test_defer(tell_the_story, duel);
    for (; *tables; tables++) {
        for (const struct form *form = *tables; form->text; form++) {
            assert_true(duel->form_count < MOST_FORMS);
            duel->forms[duel->form_count++] = form;
        }
    }
    return duel;
}

/*
 * Sends the same random commands to snug and to a peer, some of them garbled, and demands the same
 * replies and, at the end, the same contents. All the while snug's defrag moves every object.
 *
 * TEST_SEED picks other commands, and TEST_LENGTH says how many each test sends.
 */
#include <stdlib.h>
#include <string.h>

#include "tests/server/differential_forms.h"
#include "tests/support/client.h"

enum {
    DEFAULT_LENGTH = 6000,
    DATABASES = 16,
    MOST_FORMS = 256,
    MOST_TABLES = 8,
    REMEMBERED = 25,
    /* One command in so many: */
    GARBLED = 10,
    STARTS_TRANSACTION = 25,
    STARTS_DEFRAG = 40,
    RARE_ONE_RUNS = 20,
};

struct subject {
    const char *name;
    enum server_kind peer;
    const struct form *tables[MOST_TABLES + 1]; /* ends in NULL */
};

struct variant {
    const struct subject *subject;
    int protocol;
};

struct duel {
    struct client *ours, *theirs;
    struct reply *our_reply, *their_reply;
    struct grammar grammar;
    unsigned seed;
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
        fprintf(stderr, "TEST_SEED=%u; the last of %zu commands:\n", duel->seed, duel->sent);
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

static void compare_form(struct duel *duel, const char *form)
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

static void run_transaction(struct duel *duel)
{
    if (one_in(duel, 3)) {
        compare_form(duel, "WATCH {9 <other>}");
        run_command(duel, BLOCKING);
    }
    compare_form(duel, "MULTI");
    for (size_t left = grammar_pick(&duel->grammar, 12); left > 0; left--)
        run_command(duel, ANY_ORDER | ANY_PAIR_ORDER | TIME_LEFT | TIMED);
    compare_form(duel, "(EXEC|EXEC|EXEC|EXEC|EXEC|DISCARD)");
}

/* ---- The final contents */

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

static void compare_contents(struct duel *duel)
{
    for (int database = 0; database < DATABASES; database++) {
        compare(duel, strdup(test_format("SELECT %d", database)), 0);
        compare(duel, strdup("KEYS *"), ANY_ORDER);
        size_t count = duel->their_reply->count;
        const char **keys = test_alloc((count + 1) * sizeof *keys);
        for (size_t i = 0; i < count; i++)
            keys[i] = test_adopt(reply_render(&duel->their_reply->elements[i]));
        for (size_t i = 0; i < count; i++)
            compare_key(duel, keys[i]);
    }
}

/* ---- The test */

static void gather_forms(struct duel *duel, const struct subject *subject)
{
    for (const struct form *const *table = subject->tables; *table; table++) {
        for (const struct form *form = *table; form->text; form++) {
            assert_true(duel->form_count < MOST_FORMS);
            duel->forms[duel->form_count++] = form;
        }
    }
}

static struct duel *duel_begin(const struct server *ours, const struct variant *variant)
{
    struct duel *duel = test_alloc(sizeof *duel);
    duel->ours = client_connect(ours);
    duel->theirs = client_connect(server_start(variant->subject->peer, NULL));
    duel->seed = test_setting("TEST_SEED", 1);
    duel->grammar = grammar_make(rules, COUNT_OF(rules), duel->seed * 2 + (variant->protocol == 3));
    test_defer(tell_the_story, duel);
    gather_forms(duel, variant->subject);
    client_call(duel->ours, "HELLO %d", variant->protocol);
    client_call(duel->theirs, "HELLO %d", variant->protocol);
    return duel;
}

static void random_commands_get_the_replies_of_the_peer(void **state)
{
    setenv("LC_ALL", "C", true); /* SORT ALPHA collates by the server's locale */
    bool is_snug = server_stand_in(SNUG) == SNUG;
    struct server *ours =
        server_start(SNUG, is_snug ? ARGV("--active-defrag-move-all", "yes") : NULL);
    struct duel *duel = duel_begin(ours, *state);
    long long empty = info_integer(duel->ours, "used_memory");

    for (size_t length = test_setting("TEST_LENGTH", DEFAULT_LENGTH); duel->sent < length;) {
        if (one_in(duel, STARTS_TRANSACTION))
            run_transaction(duel);
        else
            run_command(duel, BLOCKING);
        if (one_in(duel, STARTS_DEFRAG) && is_snug)
            assert_reply(duel->ours, "MEMORY DEFRAG", "like +*");
    }
    compare_contents(duel);

    if (is_snug) {
        assert_true(info_integer(duel->ours, "active_defrag_hits") > 0);
        assert_reply(duel->ours, "FLUSHALL", "+OK");
        assert_reply(duel->ours, "CONFIG SET active-defrag-move-all no", "+OK");
        wait_until(info_integer(duel->ours, "active_defrag_running") == 0);
        assert_int_equal(info_integer(duel->ours, "used_memory"), empty);
    }
}

int main(void)
{
    static const struct subject subjects[] = {
        {"strings", VALKEY_9, {string_forms, bit_forms, key_forms, stranger_forms}},
        {"hashes", VALKEY_9, {hash_forms, key_forms, stranger_forms}},
        {"field deadlines", REDIS_8, {field_deadline_forms, hash_forms, stranger_forms}},
        {"lists", VALKEY_9, {list_forms, key_forms, stranger_forms}},
        {"sets", VALKEY_9, {set_forms, key_forms, stranger_forms}},
        {"sorted sets", VALKEY_9, {sorted_set_forms, key_forms, stranger_forms}},
        {"all types",
         VALKEY_9,
         {string_forms, bit_forms, key_forms, moving_forms, hash_forms, list_forms, set_forms,
          sorted_set_forms}},
    };
    struct variant variants[2 * COUNT_OF(subjects)];
    char names[COUNT_OF(variants)][100];
    struct CMUnitTest tests[COUNT_OF(variants)];
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        variants[i] = (struct variant){&subjects[i / 2], i % 2 ? 3 : 2};
        snprintf(names[i], sizeof names[i], "random commands on %s get %s's replies in RESP%d",
                 variants[i].subject->name, server_name(variants[i].subject->peer),
                 variants[i].protocol);
        tests[i] = test_case(names[i], random_commands_get_the_replies_of_the_peer, &variants[i]);
    }
    return RUN_TESTS(tests);
}

/*
 * Sends the same random commands to snug and to a peer, some of them garbled, and demands the same
 * replies and, at the end, the same contents. All the while snug's defrag moves every object.
 *
 * TEST_SEED picks other commands, and TEST_LENGTH says how many each test sends.
 */
#include <stdlib.h>

#include "tests/server/differential_forms.h"

enum {
    DEFAULT_LENGTH = 6000,
    DATABASES = 16,
    MOST_TABLES = 8,
    STEPS_PER_DEFRAG = 40,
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

static void random_commands_get_the_replies_of_the_peer(void **state)
{
    setenv("LC_ALL", "C", true); /* SORT ALPHA collates by the server's locale */
    bool is_snug = server_stand_in(SNUG) == SNUG;
    const struct variant *variant = *state;
    struct client *ours = client_connect(
        server_start(SNUG, is_snug ? ARGV("--active-defrag-move-all", "yes") : NULL));
    struct client *theirs = client_connect(server_start(variant->subject->peer, NULL));
    unsigned seed = test_setting("TEST_SEED", 1) * 2 + (variant->protocol == 3);
    struct duel *duel = duel_begin(ours, theirs, grammar_make(rules, COUNT_OF(rules), seed),
                                   variant->subject->tables);
    client_call(ours, "HELLO %d", variant->protocol);
    client_call(theirs, "HELLO %d", variant->protocol);
    long long empty = info_integer(ours, "used_memory");

    size_t length = test_setting("TEST_LENGTH", DEFAULT_LENGTH);
    for (size_t steps = 1; duel_step(duel, 0) < length; steps++)
        if (steps % STEPS_PER_DEFRAG == 0 && is_snug)
            assert_reply(ours, "MEMORY DEFRAG", "like +*");
    for (int database = 0; database < DATABASES; database++)
        duel_compare_database(duel, database);

    if (is_snug) {
        assert_true(info_integer(ours, "active_defrag_hits") > 0);
        assert_reply(ours, "FLUSHALL", "+OK");
        assert_reply(ours, "CONFIG SET active-defrag-move-all no", "+OK");
        wait_until(info_integer(ours, "active_defrag_running") == 0);
        assert_int_equal(info_integer(ours, "used_memory"), empty);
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

/* Whatever a real primary makes of the commands that snug has, snug ends with the same data as the
 * primary's own replica. That may differ from the primary's: a BITFIELD that fails can lengthen a
 * string there alone.
 *
 * TEST_SEED picks other commands, and TEST_LENGTH says how many each test sends. */
#include <stdlib.h>

#include "tests/server/differential_forms.h"
#include "tests/support/contents.h"
#include "tests/support/node.h"

enum {
    COMMANDS_PER_CHECK = 2000
};

/* The last is for servers whose fields have deadlines. */
static const struct form *const tables[] = {
    string_forms, bit_forms,  key_forms, stranger_forms,   moving_forms,
    hash_forms,   list_forms, set_forms, sorted_set_forms, field_deadline_forms,
};

static const struct form *pick_form(struct grammar *grammar, size_t table_count)
{
    const struct form *table = tables[grammar_pick(grammar, table_count)];
    size_t count = 0;

    while (table[count].text)
        count++;
    return &table[grammar_pick(grammar, count)];
}

static void send_form(struct grammar *grammar, struct client *client, const struct form *form)
{
    char *command = grammar_expand(grammar, form->text);

    if (form->flags & BLOCKING)
        client_call(client, "MULTI");
    if (!(form->flags & RARE) || grammar_pick(grammar, 20) == 0)
        client_call(client, "%s", command);
    if (form->flags & BLOCKING)
        client_call(client, "EXEC");
    free(command);
}

static void snug_follows_every_command(void **state)
{
    enum server_kind kind = *(const enum server_kind *)*state;
    struct grammar grammar = grammar_make(rules, COUNT_OF(rules), test_setting("TEST_SEED", 1));
    struct node primary = node_start(kind, NULL);
    struct node twin = node_start(kind, NULL);
    struct node snug = node_start(SNUG, ARGV("--active-defrag-move-all", "yes"));

    node_follow(snug, primary);
    node_follow(twin, primary);
    assert_reply(primary.client, "SET first 1", "+OK");
    assert_reply(primary.client, "WAIT 2 0", "2");
    for (unsigned left = test_setting("TEST_LENGTH", 2 * COMMANDS_PER_CHECK); left--;) {
        send_form(&grammar, primary.client,
                  pick_form(&grammar, COUNT_OF(tables) - (kind == REDIS_7)));
        if (left % COMMANDS_PER_CHECK == 0) {
            node_catch_up(snug, primary);
            node_catch_up(twin, primary);
            assert_same_contents(contents_of(twin.client), contents_of(snug.client));
        }
    }
    assert_int_equal(info_integer(primary.client, "sync_full"), 2);
}

#define OF(kind)                                                                                   \
    test_case("snug_follows_every_command: " #kind, snug_follows_every_command,                    \
              &(const enum server_kind){kind})

int main(void)
{
    const struct CMUnitTest tests[] = {OF(REDIS_7), OF(REDIS_8), OF(VALKEY_9)};

    return RUN_TESTS(tests);
}

/* A whole server, without its network, against a model. Between any two slices of a pass come
 * commands, table growth and shrinking, flushes, and switching defrag off and on. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/base/words.h"
#include "core/commands/dispatch.h"
#include "defrag/usage.h"

enum {
    DATABASES = 2,
    KEYS = 6000,
    LONGEST = 20000,
};

/* A value is `length` copies of `letter`. */
struct value {
    size_t length;
    char letter;
    bool expires;
};

struct fixture {
    struct server server;
    struct client client;
    struct random random;
    struct value values[DATABASES][KEYS];
    size_t used_at_start;
    char line[LONGEST + 64];
};

/* Each look takes 20 us, so a slice is about ten looks long on any machine. */
static int64_t fake_time;

static int64_t fake_clock(clockid_t clock)
{
    (void)clock;
    return fake_time += 20 * MICROSECOND;
}

static size_t below(struct fixture *fixture, size_t bound)
{
    return random_below(&fixture->random, bound);
}

/* Runs a command. The reply lasts until the next. */
__attribute__((format(printf, 2, 3))) static struct bytes run(struct fixture *fixture,
                                                              const char *format, ...)
{
    struct buffer *output = &fixture->client.reply.buffer;
    struct bytes argv[8];
    struct request request = {.argv = argv};
    struct words words = {.next = fixture->line};
    va_list args;

    va_start(args, format);
    words.end = words.next + vsnprintf(fixture->line, sizeof fixture->line, format, args);
    va_end(args);
    while (words_next(&words, &argv[request.argc]))
        request.argc++;
    request.verb = registry_resolve(&fixture->server.commands, request.argc, argv);
    buffer_truncate(output, 0);
    dispatch(&fixture->server, &fixture->client, &request);
    assert_int_not_equal(buffer_bytes(output).data[0], '-');
    return buffer_bytes(output);
}

static const char *spell(struct value value)
{
    static char text[LONGEST + 1];

    text[value.length] = '\0';
    return memset(text, value.letter, value.length);
}

static size_t used_memory(struct fixture *fixture)
{
    buffer_free(&fixture->client.reply.buffer);
    return heap_used(fixture->server.heap);
}

static int create(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    struct server *server = &fixture->server;

    server->heap = heap_create();
    config_init(&server->config, server->heap);
    server->config.defrag.ignore_bytes = 1;
    server->config.defrag.threshold_lower = 0;
    server_init(server);
    store_init(&server->store, server->heap, bytes_of("seed"));
    defrag_init(&server->defrag, server->heap, server->defrag.pass.walk, fake_clock);
    server_apply_config(server);
    client_join(server, &fixture->client, &(struct origin){.address = "", .server_address = ""});
    fixture->used_at_start = used_memory(fixture);
    return 0;
}

static int destroy(void **state)
{
    struct fixture *fixture = *state;
    struct heap *heap = fixture->server.heap;

    run(fixture, "FLUSHALL");
    reaper_wait(&fixture->server.reaper);
    assert_int_equal(used_memory(fixture), fixture->used_at_start);
    client_leave(&fixture->server, &fixture->client);
    server_free(&fixture->server);
    assert_int_equal(heap_used(heap), 0);
    heap_destroy(heap);
    free(fixture);
    return 0;
}

static void slice(struct fixture *fixture)
{
    struct defrag *engine = &fixture->server.defrag;

    heap_await_tidy(engine->heap);
    reaper_poll(&fixture->server.reaper);
    if (fake_time < engine->due)
        fake_time = engine->due;
    defrag_run(engine, false);
}

static void check_key(struct fixture *fixture, size_t key)
{
    struct value value = fixture->values[fixture->client.database][key];
    struct bytes reply = run(fixture, "GET k%zu", key);

    if (!value.length) {
        assert_true(bytes_is(reply, "$-1\r\n"));
        return;
    }
    assert_int_equal(strtoul(reply.data + 1, NULL, 10), value.length);
    assert_int_equal(memcmp(reply.data + reply.len - 2 - value.length, spell(value), value.length),
                     0);
    assert_int_equal(run(fixture, "TTL k%zu", key).data[1] != '-', value.expires);
}

static void check_all(struct fixture *fixture)
{
    for (size_t database = 0; database < DATABASES; database++) {
        run(fixture, "SELECT %zu", database);
        for (size_t key = 0; key < KEYS; key++)
            check_key(fixture, key);
    }
}

static void set(struct fixture *fixture, size_t key, size_t length)
{
    struct value *value = &fixture->values[fixture->client.database][key];

    /* Short runs of a digit are integers. */
    *value = (struct value){length, "abc7"[below(fixture, 4)], !below(fixture, 4)};
    run(fixture, "SET k%zu %s %s", key, spell(*value), value->expires ? "EX 100000" : "");
}

static void erase(struct fixture *fixture, size_t key)
{
    run(fixture, "DEL k%zu", key);
    fixture->values[fixture->client.database][key] = (struct value){0};
}

/* Gives a key that is present a new name, or moves it to the other database. */
static void relocate(struct fixture *fixture, size_t key)
{
    struct value *here = fixture->values[fixture->client.database];
    struct value *to = &fixture->values[!fixture->client.database][key];
    struct value value = here[key];

    if (to->length) {
        to = &here[below(fixture, KEYS)];
        run(fixture, "RENAME k%zu k%td", key, to - here);
    } else {
        run(fixture, "MOVE k%zu %d", key, !fixture->client.database);
    }
    here[key] = (struct value){0};
    *to = value;
}

static void change_in_place(struct fixture *fixture, size_t key)
{
    struct value *value = &fixture->values[fixture->client.database][key];
    struct value more = {1 + below(fixture, 600), value->letter, false};

    if (below(fixture, 2) && value->length + more.length <= LONGEST) {
        run(fixture, "APPEND k%zu %s", key, spell(more));
        value->length += more.length;
    } else {
        run(fixture, value->expires ? "PERSIST k%zu" : "EXPIRE k%zu 100000", key);
        value->expires = !value->expires;
    }
}

static void change_a_key(struct fixture *fixture, bool growing)
{
    size_t key = below(fixture, KEYS);
    size_t choice = below(fixture, 10);

    check_key(fixture, key);
    if (choice < 2 && fixture->values[fixture->client.database][key].length)
        (choice ? relocate : change_in_place)(fixture, key);
    else if (growing == (choice < 9))
        set(fixture, key, 1 + below(fixture, (size_t)LONGEST >> below(fixture, 12)));
    else
        erase(fixture, key);
}

static void disturb(struct fixture *fixture)
{
    size_t choice = below(fixture, 2000);

    if (choice == 0) {
        run(fixture, "FLUSHALL");
        memset(fixture->values, 0, sizeof fixture->values);
    } else if (choice == 1) {
        run(fixture, "FLUSHDB ASYNC");
        memset(fixture->values[fixture->client.database], 0, sizeof *fixture->values);
    } else if (choice < 20) {
        run(fixture, "CONFIG SET activedefrag %s", choice % 3 ? "yes" : "no");
    } else if (choice < 60) {
        run(fixture, choice % 4 ? "MEMORY DEFRAG" : "MEMORY PURGE");
    } else {
        run(fixture, "SELECT %zu", choice % DATABASES);
    }
}

static void run_model(struct fixture *fixture)
{
    for (int phase = 0; phase < 8; phase++) {
        for (int slices = 0; slices < 800; slices++) {
            for (int i = 0; i < 25; i++)
                change_a_key(fixture, phase % 2 == 0);
            disturb(fixture);
            slice(fixture);
        }
        check_all(fixture);
    }
    assert_true(fixture->server.defrag.stats.passes > 20);
    assert_true(fixture->server.defrag.pass.mover.moves > 2000);
}

static void planned_passes_never_change_the_data(void **state)
{
    run_model(*state);
}

static void moving_everything_never_changes_the_data(void **state)
{
    run(*state, "CONFIG SET active-defrag-move-all yes");
    run_model(*state);
}

static void values_that_are_renamed_during_a_pass_do_not_escape_it(void **state)
{
    struct fixture *fixture = *state;
    const struct defrag *engine = &fixture->server.defrag;

    run(fixture, "CONFIG SET activedefrag no");
    for (size_t database = 0; database < DATABASES; database++) {
        run(fixture, "SELECT %zu", database);
        for (size_t key = 0; key < KEYS; key++)
            set(fixture, key, 5000);
        for (size_t key = 0; key < KEYS; key++)
            if (below(fixture, 3))
                erase(fixture, key);
    }
    for (run(fixture, "MEMORY DEFRAG"); defrag_effort(engine); slice(fixture)) {
        for (int i = 0; i < 20; i++) {
            size_t key = below(fixture, KEYS);

            if (fixture->values[1][key].length) {
                run(fixture, "RENAME k%zu passing", key);
                run(fixture, "RENAME passing k%zu", key);
                if (!fixture->values[0][key].length)
                    relocate(fixture, key);
            }
        }
    }
    assert_true(engine->pass.planned_bytes > 10 << 20);
    assert_in_range(heap_reclaimable(engine->heap), 0, 64 << 10);
    check_all(fixture);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, create, destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(planned_passes_never_change_the_data),
        TEST(moving_everything_never_changes_the_data),
        TEST(values_that_are_renamed_during_a_pass_do_not_escape_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A whole server without its network, and one client. Its clocks move only when a test moves them:
 * `server.now_ms` for deadlines, `server.now` for usage, and a fake one for the defrag engine. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "core/base/words.h"
#include "core/commands/dispatch.h"
#include "core/config/option.h"

enum {
    RIG_LINE_LIMIT = 32 * 1024
};

struct rig {
    struct server server;
    struct client client;
    struct random random;
    size_t used_at_start;
    char line[RIG_LINE_LIMIT];
};

static int64_t rig_time;

/* Each look takes 20 us, so a slice is about ten looks long on any machine. */
static inline int64_t rig_clock(clockid_t clock)
{
    (void)clock;
    return rig_time += 20 * MICROSECOND;
}

static inline size_t rig_below(struct rig *rig, size_t bound)
{
    return random_below(&rig->random, bound);
}

/* Runs a command. Its reply, as it would be sent, lasts until the next. */
__attribute__((format(printf, 2, 3))) static inline const char *rig_try(struct rig *rig,
                                                                        const char *format, ...)
{
    struct buffer *output = &rig->client.reply.buffer;
    struct bytes argv[16];
    struct request request = {.argv = argv};
    struct words words = {.next = rig->line};
    va_list args;

    va_start(args, format);
    words.end = words.next + vsnprintf(rig->line, sizeof rig->line, format, args);
    va_end(args);
    while (words_next(&words, &argv[request.argc]))
        request.argc++;
    request.verb = registry_resolve(&rig->server.commands, request.argc, argv);
    buffer_truncate(output, 0);
    dispatch(&rig->server, &rig->client, &request);
    buffer_append(output, "", 1);
    return buffer_bytes(output).data;
}

static inline const char *rig_unless_error(const char *reply)
{
    if (*reply == '-')
        fail_msg("%s", reply);
    return reply;
}

#define rig_run(rig, ...) rig_unless_error(rig_try(rig, __VA_ARGS__))
#define rig_integer(rig, ...) strtoll(rig_run(rig, __VA_ARGS__) + 1, NULL, 10)

static inline size_t rig_used_memory(struct rig *rig)
{
    buffer_free(&rig->client.reply.buffer);
    return heap_used(rig->server.heap);
}

static inline void rig_wait(struct rig *rig, int64_t ms)
{
    rig->server.now += ms * MILLISECOND;
    rig->server.now_ms += ms;
}

/* Runs the defrag engine once, as if it were due. */
static inline void rig_slice(struct rig *rig)
{
    struct defrag *engine = &rig->server.defrag;

    heap_await_tidy(engine->heap);
    reaper_poll(&rig->server.reaper);
    if (rig_time < engine->due)
        rig_time = engine->due;
    defrag_run(engine, false);
}

/* `rig` is zeroed. */
static inline void rig_start(struct rig *rig)
{
    struct server *server = &rig->server;

    server->heap = heap_create();
    config_init(&server->config, server->heap);
    option_set(option_find(bytes_of("save")), &server->config, server->heap, bytes_of(""),
               (char[PROBLEM_SIZE]){0});
    server_init(server);
    store_init(&server->store, server->heap, bytes_of("seed"));
    defrag_init(&server->defrag, server->heap, server->defrag.pass.walk, rig_clock);
    server_apply_config(server);
    server->now_ms = INT64_C(1800000000000);
    server->now += SECOND - server->now % SECOND;
    client_join(server, &rig->client, &(struct origin){.address = "", .server_address = ""});
    rig->used_at_start = rig_used_memory(rig);
}

static inline int rig_create(void **state)
{
    rig_start(*state = calloc(1, sizeof(struct rig)));
    return 0;
}

static inline void rig_free(struct rig *rig)
{
    struct heap *heap = rig->server.heap;

    client_leave(&rig->server, &rig->client);
    server_free(&rig->server);
    assert_int_equal(heap_used(heap), 0);
    heap_destroy(heap);
    free(rig);
}

/* Checks that a flush brings used_memory back to where it started. */
static inline int rig_destroy(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "FLUSHALL");
    reaper_wait(&rig->server.reaper);
    assert_int_equal(rig_used_memory(rig), rig->used_at_start);
    assert_int_equal(server_data_memory(&rig->server), 0);
    rig_free(rig);
    return 0;
}

#define RIG_TEST(function) cmocka_unit_test_setup_teardown(function, rig_create, rig_destroy)

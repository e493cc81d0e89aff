/* Fetching ahead reads the store on the word of commands that have not been checked. */
#include "core/store/lookahead.h"
#include "tests/unit/rig.h"

enum {
    ROUNDS = 150,
    DEPTH = 32,
    MOST_WORDS = 6,
    MEMBERS = 6000,
};

struct pipeline {
    char lines[DEPTH][64];
    struct bytes words[DEPTH][MOST_WORDS];
    struct request requests[DEPTH];
};

/* Each takes a key and a number. Types clash on purpose, and large values come and go. */
static const char *const forms[] = {
    "HSET k%zu m%zu v",      "HGET k%zu m%zu",   "SADD k%zu m%zu",         "SREM k%zu m%zu",
    "ZADD k%zu 5 m%zu",      "ZADD k%zu x n%zu", "ZADD k%zu 900 n%zu",     "ZSCORE k%zu m%zu",
    "ZPOPMIN k%zu %zu",      "SPOP k%zu %zu",    "MGET k%zu k%zu",         "SETRANGE k%zu %zu v",
    "DEL k%zu k%zu",         "HTTL k%zu %zu",    "COPY hash k%zu REPLACE", "COPY zset k%zu REPLACE",
    "COPY set k%zu REPLACE", "SWAPDB 0 %zu",
};

static void compose(struct rig *rig, struct pipeline *pipeline, size_t i)
{
    struct request *request = &pipeline->requests[i];
    struct words words = {.next = pipeline->lines[i]};

    words.end = words.next + sprintf(pipeline->lines[i], forms[rig_below(rig, LENGTH_OF(forms))],
                                     rig_below(rig, 2), rig_below(rig, MEMBERS));
    *request = (struct request){.argv = pipeline->words[i]};
    while (words_next(&words, &pipeline->words[i][request->argc]))
        request->argc++;
    request->verb = registry_resolve(&rig->server.commands, request->argc, request->argv);
}

static void hints_are_harmless_whatever_values_they_lead_to(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < MEMBERS; i++) {
        rig_run(rig, "HSET hash m%d %0*d", i, 100, i);
        rig_run(rig, "SADD set m%d", i);
        rig_run(rig, "ZADD zset %d m%d", i, i);
    }
    for (int round = 0; round < ROUNDS; round++) {
        struct pipeline pipeline;

        for (size_t i = 0; i < DEPTH; i++)
            compose(rig, &pipeline, i);

        uint64_t changes = rig->server.changes;
        size_t used = heap_used(rig->server.heap);
        assert_true(lookahead_pays(rig->server.spaces));
        dispatch_prefetch(&rig->server, &rig->client, pipeline.requests, DEPTH);
        assert_int_equal(rig->server.changes, changes);
        assert_int_equal(heap_used(rig->server.heap), used);
        for (size_t i = 0; i < DEPTH; i++)
            dispatch(&rig->server, &rig->client, &pipeline.requests[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(hints_are_harmless_whatever_values_they_lead_to),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A roster, against a grid of which client is tied to which name. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/number.h"
#include "core/client.h"

enum {
    CLIENTS = 8,
    NAMES = 500,
    STEPS = 30000,
};

struct model {
    struct roster *roster;
    struct client clients[CLIENTS];
    struct ties ties[CLIENTS];
    int tied_at[CLIENTS][NAMES]; /* the step, or 0 */
};

static void check_topic(struct model *model, struct bytes name, size_t number)
{
    const struct topic *topic = roster_find(model->roster, name);
    size_t expected = 0;
    int previous = 0;

    for (size_t i = 0; i < CLIENTS; i++)
        expected += model->tied_at[i][number] > 0;
    assert_int_equal(topic != NULL, expected > 0);
    if (!topic)
        return;
    assert_int_equal(topic->tie_count, expected);
    FOR_EACH_TIE(tie, topic) {
        int step = model->tied_at[tie->ends.client - model->clients][number];

        assert_true(step > previous);
        previous = step;
        expected--;
    }
    assert_int_equal(expected, 0);
}

static void take_step(struct model *model, struct random *random, int step)
{
    size_t who = random_below(random, CLIENTS);
    size_t number = random_below(random, NAMES);
    char digits[INTEGER_TEXT_SIZE];
    struct bytes name = number_format((int64_t)number, digits);
    struct tie *tie = roster_find_tie(model->roster, name, &model->clients[who]);
    int *tied_at = &model->tied_at[who][number];

    assert_int_equal(tie != NULL, *tied_at > 0);
    if (!random_below(random, 2000)) {
        ties_clear(&model->ties[who]);
        memset(model->tied_at[who], 0, sizeof model->tied_at[who]);
    } else if (tie && random_below(random, 2)) {
        ties_remove(&model->ties[who], tie);
        *tied_at = 0;
    } else {
        roster_tie(model->roster, name, &model->clients[who], &model->ties[who]);
        *tied_at = tie ? *tied_at : step;
    }
    check_topic(model, name, number);
}

static void a_topic_lists_its_clients_once_each_and_oldest_first(void **state)
{
    (void)state;
    struct heap *heap = heap_create();
    size_t used = heap_used(heap);
    struct random random = {1};
    struct store store;

    store_init(&store, heap, bytes_of("seed"));

    struct model model = {.roster = rosters_create(&store, 1)};
    for (int step = 1; step <= STEPS; step++)
        take_step(&model, &random, step);
    for (size_t i = 0; i < CLIENTS; i++)
        ties_clear(&model.ties[i]);
    rosters_free(model.roster, 1);
    assert_int_equal(heap_used(heap), used);
    heap_destroy(heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_topic_lists_its_clients_once_each_and_oldest_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

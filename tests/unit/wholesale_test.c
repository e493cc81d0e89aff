/* Commands that take or make a large value at once, and not member by member. */
#include "core/store/assembly.h"
#include "tests/unit/rig.h"

static void popping_most_of_a_set_is_fair_and_keeps_the_rest(void **state)
{
    enum {
        MEMBERS = 600,
        POPPED = 400,
        ROUNDS = 300,
    };
    struct rig *rig = *state;
    int kept[MEMBERS] = {0};

    for (int i = 0; i < MEMBERS; i++)
        rig_run(rig, "SADD all m%d.", i);
    rig_run(rig, "EXPIRE all 100");
    for (int round = 0; round < ROUNDS; round++) {
        rig_run(rig, "COPY all set REPLACE");

        char *popped = strdup(rig_run(rig, "SPOP set %d", POPPED));
        bool gone[MEMBERS] = {0};
        assert_int_equal(strtol(popped + 1, NULL, 10), POPPED);
        for (const char *at = popped; (at = strchr(at, 'm')); at++)
            gone[strtol(at + 1, NULL, 10)] = true;
        free(popped);
        for (int i = 0; i < MEMBERS; i++) {
            assert_int_equal(rig_integer(rig, "SISMEMBER set m%d.", i), !gone[i]);
            kept[i] += !gone[i];
        }
        assert_int_equal(rig_integer(rig, "SCARD set"), MEMBERS - POPPED);
        assert_int_equal(rig_integer(rig, "TTL set"), 100);
    }
    /* A third of the rounds, within five standard deviations. */
    for (int i = 0; i < MEMBERS; i++)
        assert_in_range(kept[i], 59, 141);
}

static void a_copied_sorted_set_is_its_own(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 9000; i++)
        rig_run(rig, "ZADD from %d %0*d", i, i % 1000 ? 9 : 6000, i);
    rig_run(rig, "COPY from copy");
    rig_run(rig, "ZREMRANGEBYRANK from 0 -1");
    for (int i = 0; i < 9000; i++) {
        int width = i % 1000 ? 9 : 6000;

        assert_int_equal(rig_integer(rig, "ZRANK copy %0*d", width, i), 0);
        assert_int_equal(rig_integer(rig, "ZREM copy %0*d", width, i), 1);
    }
    assert_int_equal(rig_integer(rig, "DBSIZE"), 0);
}

/* Now and then it is too long for a bucket, or for a chunk. It lasts until the next command. */
static struct atom text_of(struct rig *rig, size_t number)
{
    int width = number % 500 == 7 ? 20000 : number % 50 == 7 ? 300 : 1;

    return atom_of((struct bytes){rig->line, (size_t)sprintf(rig->line, "%0*zu", width, number)});
}

/* Of the numbers below `count`, and then `last`. */
static enum assembly_result assemble(struct rig *rig, enum value_type type, size_t count,
                                     size_t last)
{
    struct key key = keyspace_find(rig->server.spaces, bytes_of("made"));
    struct assembly assembly;

    assembly_init(&assembly, &rig->server.store);
    assembly_begin(&assembly, &key, type, 0);
    for (size_t i = 0; i <= count; i++) {
        struct atom text = text_of(rig, i < count ? i : last);

        assembly_add(
            &assembly,
            &(struct pair){.name = text, .value = type == TYPE_HASH ? text : atom_of_integer(0)});
    }

    enum assembly_result result = assembly_end(&assembly, NO_DEADLINE);
    assembly_free(&assembly);
    key_recount(&key);
    return result;
}

static void a_repeat_is_found_wherever_it_falls(void **state)
{
    struct rig *rig = *state;

    for (size_t repeated = 0; repeated < 120; repeated++) {
        assert_int_equal(assemble(rig, repeated % 4 < 2 ? TYPE_SET : TYPE_HASH, 700, repeated),
                         ASSEMBLY_REPEAT);
        rig_run(rig, "DEL made");
    }
}

static void an_assembled_value_has_all_its_members(void **state)
{
    static const size_t counts[] = {0, 7, 8, 600, 9000};
    struct rig *rig = *state;

    for (size_t i = 0; i < 2 * LENGTH_OF(counts); i++) {
        enum value_type type = i % 2 ? TYPE_HASH : TYPE_LIST;
        size_t count = counts[i / 2];

        assert_int_equal(assemble(rig, type, count, count), ASSEMBLY_OK);
        for (size_t j = 0; j <= count; j++) {
            char room[INTEGER_TEXT_SIZE];
            struct bytes text = atom_bytes(text_of(rig, j), room);
            char *expected = strndup(text.data, text.len);
            const char *reply = type == TYPE_HASH ? rig_run(rig, "HGET made %s", expected)
                                                  : rig_run(rig, "LPOP made");

            assert_int_equal(strtoul(reply + 1, NULL, 10), text.len);
            assert_memory_equal(strchr(reply, '\n') + 1, expected, text.len);
            if (type == TYPE_HASH)
                rig_run(rig, "HDEL made %s", expected);
            free(expected);
        }
        assert_int_equal(rig_integer(rig, "DBSIZE"), 0);
    }
}

static void bits_are_counted_in_ranges_of_any_length(void **state)
{
    enum {
        BYTES = 1500
    };
    struct rig *rig = *state;
    int before[8 * BYTES + 1] = {0};

    for (int bit = 0; bit < 8 * BYTES; bit++) {
        int set = bit > 4 * BYTES || rig_below(rig, 2);

        rig_run(rig, "SETBIT bits %d %d", bit, set);
        before[bit + 1] = before[bit] + set;
    }
    for (int first = 0; first < 4 * BYTES; first += 601)
        for (int last = first; last < 8 * BYTES; last += 61)
            assert_int_equal(rig_integer(rig, "BITCOUNT bits %d %d BIT", first, last),
                             before[last + 1] - before[first]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(popping_most_of_a_set_is_fair_and_keeps_the_rest),
        RIG_TEST(a_copied_sorted_set_is_its_own),
        RIG_TEST(a_repeat_is_found_wherever_it_falls),
        RIG_TEST(an_assembled_value_has_all_its_members),
        RIG_TEST(bits_are_counted_in_ranges_of_any_length),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Hashes with deadlines against a plain array, packed and as they become large. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/store/digest.h"
#include "core/store/hash.h"

enum {
    /* Enough for the count of a packed hash to take a second byte. */
    FIELDS = 300
};

/* Fields are numbers, and the model knows values by their length. */
struct fixture {
    struct store store;
    struct keyspace space;
    struct key key;
    struct random random;
    int64_t now;
    struct field {
        bool present;
        size_t length;
        int64_t deadline;
    } fields[FIELDS];
};

static const char text[] = "a value of which each field has a start";

static size_t below(struct fixture *f, size_t bound)
{
    return random_below(&f->random, bound);
}

static void put(struct fixture *f, int64_t number, size_t length, int64_t deadline)
{
    struct field *field = &f->fields[number];
    char room[INTEGER_TEXT_SIZE];

    assert_int_equal(
        hash_put(&f->key, number_format(number, room), (struct bytes){text, length}, deadline, 1),
        field->present ? PUT_PRESENT : PUT_ADDED);
    *field =
        (struct field){true, length, deadline == SAME_FIELD_DEADLINE ? field->deadline : deadline};
}

static void expire(struct fixture *f)
{
    const struct kind_ops *ops = value_ops(f->key.entry);
    size_t due = 0;

    f->now++;
    for (struct field *field = f->fields; field < f->fields + FIELDS; field++) {
        if (field->deadline && field->deadline < f->now) {
            assert_in_range(ops->next_deadline(f->key.entry), 1, field->deadline);
            *field = (struct field){0};
            due++;
        }
    }
    if (ops->expire_fields) {
        assert_int_equal(
            ops->expire_fields(&f->key, &(struct field_expiry){.now = f->now, .limit = SIZE_MAX}),
            due);

        int64_t next = ops->next_deadline(f->key.entry);
        assert_true(next == NO_DEADLINE || next >= f->now);
    }
}

static void change_at_random(struct fixture *f)
{
    int64_t number = (int64_t)below(f, FIELDS);
    int64_t deadline = below(f, 3) ? f->now + (int64_t)below(f, 30) : NO_FIELD_DEADLINE;
    struct field *field = &f->fields[number];

    if (!below(f, 10)) {
        assert_int_equal(members_remove(&f->key, atom_of_integer(number)), field->present);
        *field = (struct field){0};
    } else if (field->present && below(f, 2)) {
        hash_set_deadline(&f->key, atom_of_integer(number), deadline);
        field->deadline = deadline;
    } else {
        put(f, number, below(f, sizeof text), below(f, 4) ? deadline : SAME_FIELD_DEADLINE);
    }
}

static void check(struct fixture *f)
{
    size_t count = 0;

    for (int64_t number = 0; number < FIELDS; number++) {
        const struct field *field = &f->fields[number];
        struct atom name = atom_of_integer(number);
        struct atom value;
        int64_t deadline;

        assert_int_equal(hash_get_deadline(&f->key, name, &deadline), field->present);
        assert_int_equal(members_get(&f->store, f->key.entry, name, &value), field->present);
        if (field->present) {
            assert_int_equal(deadline, field->deadline);
            assert_true(atom_equal(value, (struct atom){.text = text, .len = field->length}));
            count++;
        }
    }
    assert_int_equal(members_count(f->key.entry), count);
}

static void churn(struct fixture *f)
{
    for (size_t round = 0; round < 100; round++) {
        for (size_t i = below(f, 40); i; i--)
            change_at_random(f);
        expire(f);
        check(f);
    }
}

static void a_hash_follows_the_model_packed_and_large(void **state)
{
    struct fixture *f = *state;

    for (int64_t number = 0; number < FIELDS / 3; number++)
        put(f, number, below(f, sizeof text), NO_FIELD_DEADLINE);
    assert_int_equal(f->key.entry->kind, KIND_HASH_PACKED);
    churn(f);
    assert_int_equal(f->key.entry->kind, KIND_HASH_PACKED_TIMED);
    f->store.limits.hash_max_listpack_entries = 0;
    churn(f);
    assert_int_equal(f->key.entry->kind, KIND_HASH_LARGE_TIMED);
}

static uint64_t digest_with(struct fixture *f, int64_t deadline)
{
    struct digest digest = {0};

    put(f, 0, 1, deadline);
    digest_append_value(&digest, f->key.entry);
    return digest.words[0];
}

static void the_digest_tells_only_whether_a_field_has_a_deadline(void **state)
{
    struct fixture *f = *state;
    uint64_t plain = digest_with(f, NO_FIELD_DEADLINE);
    uint64_t timed = digest_with(f, 1000);

    assert_int_not_equal(plain, timed);
    assert_int_equal(digest_with(f, 2000), timed);
    assert_int_equal(digest_with(f, NO_FIELD_DEADLINE), plain);
}

static int set_up(void **state)
{
    struct fixture *f = test_calloc(1, sizeof *f);

    store_init(&f->store, heap_create(), bytes_of("seed"));
    f->store.limits.hash_max_listpack_entries = FIELDS;
    f->store.limits.hash_max_listpack_value = sizeof text;
    keyspace_init(&f->space, &f->store);
    f->key = keyspace_find(&f->space, bytes_of("hash"));
    f->now = INT64_C(1) << 41;
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    keyspace_clear(&f->space, false);

    size_t leaked = f->store.heap->movable_bytes;
    heap_destroy(f->store.heap);
    test_free(f);
    return leaked ? -1 : 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_hash_follows_the_model_packed_and_large),
        TEST(the_digest_tells_only_whether_a_field_has_a_deadline),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

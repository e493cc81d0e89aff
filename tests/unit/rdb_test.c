/* Snapshots inside one process: what is written comes back, and no damage to the input does harm.
 * TEST_LENGTH says how many times each input is mutated. */
#include <sys/mman.h>
#include <unistd.h>

#include "core/persist/rdb_load.h"
#include "core/store/digest.h"
#include "tests/support/rdb_samples.h"
#include "tests/unit/rig.h"

enum {
    MUTATIONS = 1500,
    /* The loader's own buffers take a few hundred kilobytes. */
    MODEST_BYTES = 2 << 20,
};

static int file_of(struct bytes contents)
{
    int fd = memfd_create("rdb", MFD_CLOEXEC);

    assert_int_equal(pwrite(fd, contents.data, contents.len, 0), contents.len);
    return fd;
}

struct outcome {
    enum load_result result;
    size_t memory; /* that the load had at its end */
    struct rdb_report report;
};

/* Closes the descriptor. */
static struct outcome load_from(struct rig *rig, int fd, bool keep_expired)
{
    size_t before = heap_used(rig->server.heap);
    struct rdb_load *load = rdb_load_open(&rig->server, fd, keep_expired);
    struct outcome outcome;

    while ((outcome.result = rdb_load_step(load)) == LOAD_MORE)
        continue;
    outcome.memory = heap_used(rig->server.heap) - before;
    outcome.report = *rdb_load_report(load);
    if (outcome.result == LOAD_DONE)
        rdb_load_commit(load);
    rdb_load_close(load);
    reaper_wait(&rig->server.reaper);
    close(fd);
    return outcome;
}

static int saved(struct rig *rig, struct rdb_choices choices)
{
    int fd = file_of(bytes_of(""));

    assert_true(rdb_write(&rig->server, fd, &choices));
    lseek(fd, 0, SEEK_SET);
    return fd;
}

static struct rdb_report reload(struct rig *rig, struct rdb_choices choices, bool keep_expired)
{
    struct outcome outcome = load_from(rig, saved(rig, choices), keep_expired);

    assert_string_equal(outcome.report.error, "");
    return outcome.report;
}

static struct digest digest_of(struct rig *rig)
{
    struct digest digest = {0};

    for (int64_t i = 0; i < rig->server.config.databases; i++)
        digest_append_keyspace(&digest, &rig->server.spaces[i], i);
    return digest;
}

static void assert_digest(struct rig *rig, struct digest expected)
{
    struct digest actual = digest_of(rig);

    assert_memory_equal(&actual, &expected, sizeof expected);
}

/* Collections of up to `most` members, of which some are long and some are numbers. */
static void fill(struct rig *rig, int keys, size_t most)
{
    for (int key = 0; key < keys; key++) {
        rig_run(rig, "SELECT %d", key % 3 * 7);
        rig_run(rig, "SET string:%d %0*d", key, (int)rig_below(rig, 10 * most), key);
        for (int i = 0, count = 1 + (int)rig_below(rig, most); i < count; i++) {
            int width = key % 4 == 0 ? 0 : key % 4 == 1 ? (int)rig_below(rig, 80) : 6;

            rig_run(rig, "RPUSH list:%d %0*d", key, width, i * i * key);
            rig_run(rig, "SADD set:%d %0*d", key, width, -i * 1000);
            rig_run(rig, "ZADD zset:%d %g %0*d", key, (double)rig_below(rig, 9) / 7, width, i);
            rig_run(rig, "HSET hash:%d f%d %0*d", key, i, width, i);
            if (key % 2 && i % 3 == 0)
                rig_run(rig, "HEXPIRE hash:%d %d FIELDS 1 f%d", key, 100 + i, i);
        }
        if (key % 2)
            rig_run(rig, "EXPIRE %s:%d 1000", value_type_name((enum value_type)(key % 5)), key);
    }
}

static void data_comes_back_in_either_dialect_and_in_other_forms(void **state)
{
    struct rig *rig = *state;

    fill(rig, 60, 700);

    struct digest digest = digest_of(rig);
    char *sizes = strdup(rig_run(rig, "INFO keysizes keyspace"));
    reload(rig, (struct rdb_choices){.dialect = RDB_REDIS}, false);
    assert_digest(rig, digest);
    rig_run(rig, "CONFIG SET hash-max-listpack-entries 3 zset-max-listpack-entries 1000 "
                 "list-max-listpack-size 5 set-max-intset-entries 2 rdbcompression no");
    reload(rig, (struct rdb_choices){.dialect = RDB_VALKEY}, false);
    assert_digest(rig, digest);
    assert_string_equal(rig_run(rig, "INFO keysizes keyspace"), sizes);
    free(sizes);
}

static void loaded_deadlines_are_on_the_schedule(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 5000; i++) {
        rig_run(rig, "SET string:%d v EX 10", i);
        rig_run(rig, "HSETEX hash:%d EX 10 FIELDS 1 f v", i);
    }
    reload(rig, (struct rdb_choices){0}, false);
    rig->server.now_ms += 11000;
    while (expiry_step(&rig->server))
        continue;
    assert_int_equal(rig_integer(rig, "DBSIZE"), 0);
}

static void what_has_expired_is_left_out_on_either_side_unless_it_is_kept(void **state)
{
    struct rig *rig = *state;
    const struct rdb_choices keeping = {.keep_expired = true};

    for (int side = 0; side < 2; side++) {
        rig_run(rig, "SET key v EX 1");
        rig_run(rig, "HSETEX all EX 1 FIELDS 1 a v");
        rig_run(rig, "HSETEX some EX 1 FIELDS 1 a v");
        rig_run(rig, "HSET some b v");
        rig->server.now_ms += 2000;
        assert_int_equal(reload(rig, keeping, true).keys_loaded, 3);

        struct rdb_report report = reload(rig, (struct rdb_choices){.keep_expired = side}, !side);
        assert_int_equal(report.keys_loaded, 1);
        assert_int_equal(report.keys_expired, side);
        rig->server.now_ms -= 2000;
        assert_int_equal(rig_integer(rig, "HLEN some"), 1);
    }
}

static void a_table_sized_for_keys_that_had_expired_shrinks(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 50000; i++)
        rig_run(rig, "SET key:%d v EX %d", i, i % 100 ? 1 : 100);
    rig->server.now_ms += 2000;
    assert_int_equal(reload(rig, (struct rdb_choices){.keep_expired = true}, false).keys_loaded,
                     500);
    assert_in_range(rig->server.spaces[0].table.bytes, 500 * 8, 500 * 20);
    assert_int_equal(rig_integer(rig, "EXISTS key:0 key:100 key:49900 key:1"), 3);
}

static void idle_times_and_frequencies_are_kept_under_their_policies(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lru");
    rig_run(rig, "SET k v");
    rig_wait(rig, 500 * INT64_C(1000));
    reload(rig, (struct rdb_choices){0}, false);
    assert_int_equal(rig_integer(rig, "OBJECT IDLETIME k"), 500);

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0");
    rig_run(rig, "SET f v");
    rig_run(rig, "MGET f f f");
    reload(rig, (struct rdb_choices){0}, false);
    assert_int_equal(rig_integer(rig, "OBJECT FREQ f"), 8);
}

static void the_report_has_the_aux_fields_and_where_the_snapshot_ends(void **state)
{
    struct rig *rig = *state;
    struct rdb_position position = {"0123456789012345678901234567890123456789", 1L << 40, 3};
    int fd = saved(rig, (struct rdb_choices){.position = position});
    off_t size = lseek(fd, 0, SEEK_END);

    assert_int_equal(write(fd, "*1\r\n", 4), 4);
    lseek(fd, 0, SEEK_SET);

    struct rdb_report report = load_from(rig, fd, false).report;
    assert_int_equal(report.bytes, size);
    assert_string_equal(report.position.id, position.id);
    assert_int_equal(report.position.offset, position.offset);
    assert_int_equal(report.position.database, 3);
    assert_true(report.used_memory > 0);
}

/* ---- Damage ---- */

static void assert_every_cut_fails(struct rig *rig, struct bytes file)
{
    struct digest digest = digest_of(rig);

    for (size_t length = 0; length < file.len; length++) {
        struct outcome outcome = load_from(rig, file_of((struct bytes){file.data, length}), false);

        assert_int_equal(outcome.result, LOAD_FAILED);
        assert_non_null(strstr(outcome.report.error, "ends too early"));
    }
    assert_digest(rig, digest);
}

static void mutate(struct rig *rig, char *file, size_t length)
{
    static const char telling[] = "\x00\x01\x3f\x40\x7f\x80\x81\xc3\xf0\xfe\xff";

    for (size_t count = 1 + rig_below(rig, 3); count; count--) {
        char *byte = &file[RDB_MAGIC_SIZE + rig_below(rig, length - RDB_MAGIC_SIZE)];
        size_t way = rig_below(rig, 4);

        if (way == 0)
            *byte = telling[rig_below(rig, sizeof telling - 1)];
        else if (way == 1)
            *byte = file[rig_below(rig, length)];
        else
            *byte = (char)((unsigned char)*byte ^
                           (way == 2 ? 1U << rig_below(rig, 8) : rig_below(rig, 256)));
    }
}

/* What loads all the same must be sound enough to be saved and loaded again. */
static void assert_mutations_do_no_harm(struct rig *rig, struct bytes file)
{
    const char *length = getenv("TEST_LENGTH");
    long rounds = length ? strtol(length, NULL, 10) : MUTATIONS;
    char *mutant = malloc(file.len);

    for (long round = 0; round < rounds; round++) {
        mutate(rig, memcpy(mutant, file.data, file.len), file.len);

        struct outcome outcome = load_from(rig, file_of((struct bytes){mutant, file.len}), true);
        assert_in_range(outcome.memory, 0, MODEST_BYTES);
        if (outcome.result == LOAD_DONE) {
            struct digest digest = digest_of(rig);

            reload(rig, (struct rdb_choices){.keep_expired = true}, true);
            assert_digest(rig, digest);
        }
    }
    free(mutant);
}

static void no_damage_to_any_encoding_does_harm(void **state)
{
    for (size_t i = 0; i < LENGTH_OF(rdb_samples); i++) {
        char file[SAMPLE_FILE_LIMIT];
        struct bytes whole = {file, rdb_sample_file(&rdb_samples[i], file)};

        assert_int_equal(load_from(*state, file_of(whole), false).result, LOAD_DONE);
        assert_every_cut_fails(*state, whole);
        assert_mutations_do_no_harm(*state, whole);
    }
}

static void no_damage_to_a_whole_snapshot_does_harm(void **state)
{
    struct rig *rig = *state;
    char file[8192];

    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lru hash-max-listpack-entries 4 "
                 "zset-max-listpack-entries 4 set-max-listpack-entries 4 list-max-listpack-size 4");
    fill(rig, 4, 12);

    int fd = saved(rig, (struct rdb_choices){0});
    struct bytes whole = {file, (size_t)read(fd, file, sizeof file)};
    close(fd);
    assert_in_range(whole.len, 500, sizeof file - 1);
    assert_every_cut_fails(rig, whole);
    for (size_t i = RDB_MAGIC_SIZE; i < whole.len; i++) {
        file[i] ^= 4;
        assert_int_equal(load_from(rig, file_of(whole), false).result, LOAD_FAILED);
        file[i] ^= 4;
    }
    memset(file + whole.len - 8, 0, 8);
    assert_mutations_do_no_harm(rig, whole);
}

static void a_length_is_not_believed_before_its_bytes_have_come(void **state)
{
    // clang-format off
    static const struct bytes boasts[] = {
        {SAMPLE_BYTES("REDIS0010\x00\x01k" "\x80\x7f\xff\xff\xff" "v")},
        {SAMPLE_BYTES("REDIS0010\x00\x01k" "\xc3\x02\x80\x7f\xff\xff\xff" "\0v")},
        {SAMPLE_BYTES("REDIS0010\x02\x01k" "\x81\x7f\xff\xff\xff\xff\xff\xff\xff" "\x01v")},
        {SAMPLE_BYTES("REDIS0010\xfb" "\x80\x7f\xff\xff\xff" "\0")},
    };
    // clang-format on

    for (size_t i = 0; i < 2 * LENGTH_OF(boasts); i++) {
        struct bytes boast = boasts[i / 2];
        int ends[2];

        assert_int_equal(pipe(ends), 0);
        assert_true(file_write(ends[1], boast));
        close(ends[1]);

        struct outcome outcome = load_from(*state, i % 2 ? dup(ends[0]) : file_of(boast), false);
        close(ends[0]);
        assert_int_equal(outcome.result, LOAD_FAILED);
        assert_in_range(outcome.memory, 0, MODEST_BYTES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(data_comes_back_in_either_dialect_and_in_other_forms),
        RIG_TEST(loaded_deadlines_are_on_the_schedule),
        RIG_TEST(what_has_expired_is_left_out_on_either_side_unless_it_is_kept),
        RIG_TEST(a_table_sized_for_keys_that_had_expired_shrinks),
        RIG_TEST(idle_times_and_frequencies_are_kept_under_their_policies),
        RIG_TEST(the_report_has_the_aux_fields_and_where_the_snapshot_ends),
        RIG_TEST(no_damage_to_any_encoding_does_harm),
        RIG_TEST(no_damage_to_a_whole_snapshot_does_harm),
        RIG_TEST(a_length_is_not_believed_before_its_bytes_have_come),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

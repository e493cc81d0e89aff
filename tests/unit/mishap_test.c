/* A date that jumps either way, and a fork that fails. This program has its own clock_gettime() and
 * fork(), so the server meets both through the calls that it really makes. */
#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/limits.h"
#include "core/persist/aof_load.h"
#include "tests/unit/rig.h"

#define HOUR_MS (INT64_C(3600) * 1000)
#define YEAR_MS (HOUR_MS * 24 * 365)

static int64_t steady_ms = HOUR_MS;
static int64_t date_ms = INT64_C(1800000000000);
static unsigned forks;

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int64_t ms = clock_id == CLOCK_REALTIME ? date_ms : steady_ms;

    if (clock_id != CLOCK_REALTIME && clock_id != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    *tp = (struct timespec){ms / 1000, ms % 1000 * MILLISECOND};
    return 0;
}

pid_t fork(void)
{
    forks++;
    errno = ENOMEM;
    return -1;
}

/* Lets the time pass in steps, as the event loop would. */
static void pass(struct rig *rig, int64_t ms)
{
    for (; ms > 0; ms -= 100) {
        steady_ms += 100;
        date_ms += 100;
        server_read_clock(&rig->server);
        server_run_timers(&rig->server);
    }
}

static void jump(struct rig *rig, int64_t ms)
{
    date_ms += ms;
    pass(rig, 1000);
}

/* ---- The date ---- */

static void a_jump_ahead_expires_only_what_is_due_by_the_new_date(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "SET lasting v");
    rig_run(rig, "SET far v PX %" PRId64, 2 * YEAR_MS);
    rig_run(rig, "SET near v EX 100");
    rig_run(rig, "HSETEX hash EX 100 FIELDS 1 near v");
    rig_run(rig, "HSET hash lasting v");
    jump(rig, YEAR_MS);
    assert_int_equal(rig->server.stats.expired.keys_active, 1);
    assert_int_equal(rig->server.stats.expired.fields_active, 1);
    assert_int_equal(rig_integer(rig, "EXISTS lasting far hash"), 3);
    assert_int_equal(rig_integer(rig, "PTTL far"), YEAR_MS - 1000);

    jump(rig, -YEAR_MS);
    assert_int_equal(rig_integer(rig, "EXISTS near"), 0);
}

static void after_a_jump_back_old_deadlines_keep_their_dates_and_new_ones_work(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "SET old v EX 5");
    jump(rig, -YEAR_MS);
    rig_run(rig, "SET new v EX 5");
    pass(rig, 6000);
    assert_int_equal(rig->server.stats.expired.keys_active, 1);
    assert_int_equal(rig_integer(rig, "PTTL old"), YEAR_MS - 2000);
    jump(rig, YEAR_MS + 2000);
    assert_int_equal(rig_integer(rig, "DBSIZE"), 0);
}

static const int64_t jumps[] = {-HOUR_MS / 30, HOUR_MS, -2 * YEAR_MS, YEAR_MS};

static void jumps_change_no_idle_time_and_no_frequency(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "SET idle v");
    for (size_t i = 0; i < LENGTH_OF(jumps); i++) {
        jump(rig, jumps[i]);
        assert_int_equal(rig_integer(rig, "OBJECT IDLETIME idle"), i + 1);
    }
    rig_run(rig, "CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0");
    rig_run(rig, "SET hot v");
    for (int i = 0; i < 20; i++)
        rig_run(rig, "GET hot");
    for (size_t i = 0; i < LENGTH_OF(jumps); i++) {
        jump(rig, jumps[i]);
        assert_in_range(rig_integer(rig, "OBJECT FREQ hot"), 24, 25);
    }
}

static void jumps_neither_hasten_nor_delay_a_save_point(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "CONFIG SET save \"10 1\"");
    rig_run(rig, "SET k v");
    for (size_t i = 0; i < LENGTH_OF(jumps); i++)
        jump(rig, jumps[i]);
    pass(rig, 5000);
    assert_int_equal(forks, 0);
    pass(rig, 1500);
    assert_int_equal(forks, 1);
}

static void jumps_neither_hasten_nor_delay_a_timeout(void **state)
{
    struct rig *rig = *state;
    struct client idle = {0};

    rig_run(rig, "CONFIG SET timeout 10");
    client_join(&rig->server, &idle, &rig->client.origin);
    rig_run(rig, "BLPOP list 10");
    limits_review(&rig->server, &rig->client);
    for (size_t i = 0; i < LENGTH_OF(jumps); i++)
        jump(rig, jumps[i]);
    pass(rig, 5000);
    assert_true(rig->client.wait.command && idle.fate == CLIENT_OPEN);
    pass(rig, 1500);
    assert_true(!rig->client.wait.command && idle.fate == CLIENT_DROPPED);
    client_leave(&rig->server, &idle);
}

static void a_replica_whose_date_jumps_hides_keys_and_deletes_none(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "SET k v EX 100");
    rig->server.replication.following = true;
    jump(rig, YEAR_MS);
    assert_int_equal(rig_integer(rig, "EXISTS k"), 0);
    jump(rig, -YEAR_MS);
    assert_int_equal(rig_integer(rig, "EXISTS k"), 1);
    rig->server.replication.following = false;
}

/* ---- A fork that fails ---- */

static void a_save_that_cannot_fork_is_retried_and_stops_writes_until_one_succeeds(void **state)
{
    struct rig *rig = *state;

    rig_run(rig, "SET k v");
    rig_run(rig, "CONFIG SET save \"1 1\"");
    assert_memory_equal(rig_try(rig, "BGSAVE"), "-ERR", 4);
    assert_non_null(strstr(rig_run(rig, "INFO persistence"), "rdb_last_bgsave_status:err"));
    assert_memory_equal(rig_try(rig, "SET k w"), "-MISCONF", 8);
    assert_string_equal(rig_run(rig, "GET k"), "$1\r\nv\r\n");
    pass(rig, 6000);
    assert_int_equal(forks, 2);
    rig_run(rig, "SAVE");
    rig_run(rig, "SET k w");
}

static void a_rewrite_that_cannot_fork_leaves_a_whole_log(void **state)
{
    struct rig *rig = *state;
    struct rig *next = calloc(1, sizeof *next);

    rig_run(rig, "CONFIG SET appendonly yes");
    aof_start(&rig->server);
    rig_run(rig, "SET before 1");
    assert_memory_equal(rig_try(rig, "BGREWRITEAOF"), "-ERR", 4);
    assert_int_equal(forks, 1);
    rig_run(rig, "SET after 1");
    aof_flush(&rig->server);

    rig_start(next);
    next->server.config.aof.enabled = true;
    assert_true(aof_load(&next->server));
    while (next->server.loading.active)
        loading_run(&next->server);
    assert_int_equal(rig_integer(next, "EXISTS before after"), 2);
    rig_free(next);
}

static void a_replica_for_which_no_fork_can_be_had_is_sent_away(void **state)
{
    struct rig *rig = *state;
    struct client replica = {0};
    const struct bytes argv[] = {bytes_of("PSYNC"), bytes_of("?"), bytes_of("-1")};

    rig_run(rig, "SET k v");
    client_join(&rig->server, &replica,
                &(struct origin){-1, .address = "a:1", .server_address = ""});
    dispatch(&rig->server, &replica,
             &(struct request){3, argv, registry_find(&rig->server.commands, argv[0])});
    pass(rig, 1000);
    assert_int_equal(forks, 1);
    assert_int_not_equal(replica.fate, CLIENT_OPEN);
    client_leave(&rig->server, &replica);
    rig_run(rig, "SET k w");
}

/* ---- Each test has a folder of its own ---- */

static int enter(void **state)
{
    char folder[] = P_tmpdir "/snug-test-XXXXXX";
    struct rig *rig;

    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    forks = 0;
    rig_create(state);
    rig = *state;
    rig_run(rig, "CONFIG SET loglevel nothing");
    server_read_clock(&rig->server);
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int leave(void **state)
{
    char folder[PATH_MAX];

    rig_free(*state);
    assert_non_null(getcwd(folder, sizeof folder));
    return nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_jump_ahead_expires_only_what_is_due_by_the_new_date),
        TEST(after_a_jump_back_old_deadlines_keep_their_dates_and_new_ones_work),
        TEST(jumps_change_no_idle_time_and_no_frequency),
        TEST(jumps_neither_hasten_nor_delay_a_save_point),
        TEST(jumps_neither_hasten_nor_delay_a_timeout),
        TEST(a_replica_whose_date_jumps_hides_keys_and_deletes_none),
        TEST(a_save_that_cannot_fork_is_retried_and_stops_writes_until_one_succeeds),
        TEST(a_rewrite_that_cannot_fork_leaves_a_whole_log),
        TEST(a_replica_for_which_no_fork_can_be_had_is_sent_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

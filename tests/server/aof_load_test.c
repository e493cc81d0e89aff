/* Starting on the files of a log, as crashes, editors and other servers leave them. */
#include <stdio.h>
#include <string.h>

#include "tests/support/logged.h"

#define INCR "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n"
#define MULTI "*1\r\n$5\r\nMULTI\r\n"
#define EXEC "*1\r\n$4\r\nEXEC\r\n"
#define ONE_INCREMENT "file a seq 1 type i\n"
#define TWO_INCREMENTS ONE_INCREMENT "file b seq 2 type i\n"

static void put(const char *folder, const char *name, const char *text)
{
    FILE *file = fopen(test_format("%s/%s", folder, name), "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

/* With the files "a" and "b", each unless it is NULL. */
static const char *folder_with(const char *manifest, const char *a, const char *b)
{
    const char *folder = test_folder();
    shell_in(folder, "mkdir appendonlydir");
    put(folder, "appendonlydir/appendonly.aof.manifest", manifest);
    if (a)
        put(folder, "appendonlydir/a", a);
    if (b)
        put(folder, "appendonlydir/b", b);
    return folder;
}

/* Starts a server, checks one reply and kills it. */
static void expect(const char *folder, const char *command, const char *reply)
{
    struct server *server = logged_start(SNUG, folder, NULL);
    struct client *client = client_connect(server);
    assert_reply(client, command, reply);
    client_close(client);
    server_kill(server);
}

static void expect_refusal(const char *folder, const char *const options[], const char *why)
{
    const char *listing = "find . -type f | sort | xargs -r cksum";
    const char *before = shell_in(folder, listing);
    assert_contains(logged_refusal(folder, options), why);
    assert_string_equal(shell_in(folder, listing), before);
}

static void a_log_cut_at_any_byte_loses_only_its_last_unit(void **state)
{
    (void)state;
    const char whole[] = INCR "#TS:1\r\n" MULTI INCR EXEC;
    for (int length = (int)strlen(INCR) + 1; length < (int)strlen(whole); length++) {
        const char *folder = folder_with(ONE_INCREMENT, test_format("%.*s", length, whole), NULL);
        expect(folder, "INCR n", "2");
        expect(folder, "GET n", "\"2\"");
    }
}

static void a_cut_log_is_refused_if_so_configured(void **state)
{
    (void)state;
    const char *const *strict = ARGV("--aof-load-truncated", "no");
    expect_refusal(folder_with(ONE_INCREMENT, INCR "*2\r\n$4", NULL), strict,
                   "inside the command at byte 21");
    expect_refusal(folder_with(ONE_INCREMENT, INCR MULTI INCR, NULL), strict,
                   "inside the transaction at byte 21");
}

static void only_the_end_of_the_last_file_may_be_cut(void **state)
{
    (void)state;
    expect_refusal(folder_with(TWO_INCREMENTS, INCR "*2", INCR), NULL, "is not the last file");
    expect_refusal(folder_with(TWO_INCREMENTS, MULTI INCR, EXEC), NULL, "is not the last file");
    expect_refusal(folder_with("file a seq 1 type b\nfile b seq 1 type i\n", INCR "*2", ""), NULL,
                   "is not the last file");
    expect(folder_with(TWO_INCREMENTS, INCR "*2", ""), "GET n", "\"1\"");
}

static void what_a_damaged_length_hides_is_kept_aside(void **state)
{
    (void)state;
    const char *tail = "*2\r\n$4\r\nINCR\r\n$99999999999\r\nn\r\n" INCR INCR;
    const char *folder = folder_with(ONE_INCREMENT, test_format(INCR "%s", tail), NULL);
    expect(folder, "GET n", "\"1\"");
    assert_string_equal(shell_in(folder, "cat appendonlydir/a.cut-at-21"), tail);
}

static void a_command_that_cannot_be_applied_stops_the_start(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"*3\r\n$5\r\nPFADD\r\n$1\r\nh\r\n$1\r\nx\r\n",
         "at byte 21, 'PFADD': snug does not have this command"},
        {"*2\r\n$4\r\nLPOP\r\n$1\r\nn\r\n", "'LPOP': WRONGTYPE"},
        {MULTI INCR "*2\r\n$4\r\nLPOP\r\n$1\r\nn\r\n" EXEC, "'LPOP': WRONGTYPE"},
        {"*2\r\n$6\r\nSELECT\r\n$2\r\n99\r\n", "DB index is out of range"},
        {"*1\r\n$4\r\nINCR\r\n", "wrong number of arguments"},
        {"*1\r\n$8\r\nSHUTDOWN\r\n", "has no place here"},
        {EXEC, "EXEC without MULTI"},
        {"INCR n\r\n", "the command at byte 21 is damaged"},
        {"*2\r\n$3\r\nINCR\r\n$1\r\nn\r\n", "the command at byte 21 is damaged"},
        {"*1\r\n$2\r\n\x1b[\r\n", "'\\x1b['"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(folder_with(ONE_INCREMENT, test_format(INCR "%s" INCR, cases[i][0]), NULL),
                       NULL, cases[i][1]);
}

static void a_manifest_that_makes_no_sense_stops_the_start(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "it lists no file"},
        {"file a seq 1\n", "line 1: it needs"},
        {"file a seq 1 type\n", "a key has no value"},
        {"file a seq x type i\n", "'seq' must be"},
        {"file a seq 1 type z\n", "'type' must be"},
        {"file ../a seq 1 type i\n", "in the same folder"},
        {"file a seq 2 type i\nfile b seq 1 type i\n", "line 2: 'seq' must rise"},
        {"file a seq 1 type b\nfile b seq 2 type b\n", "there is a base already"},
        {"file a seq 1 type i\nfile a seq 2 type i\n", "listed twice"},
        {TWO_INCREMENTS, "appendonlydir/b: No such file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(folder_with(cases[i][0], INCR, NULL), NULL, cases[i][1]);
}

static void a_manifest_may_be_edited_or_say_more(void **state)
{
    (void)state;
    const char *folder =
        folder_with("\xef\xbb\xbf# by hand\r\n\r\nfile gone seq 1 type h\r\n"
                    "seq 3 TYPE i file b startoffset 0 endoffset 9\r\nfile a seq 2 type b",
                    "*3\r\n$3\r\nSET\r\n$1\r\nn\r\n$1\r\n5\r\n", INCR);
    expect(folder, "GET n", "\"6\"");
    assert_string_equal(shell_in(folder, "cat appendonlydir/*.manifest"),
                        "file a seq 2 type b\nfile b seq 3 type i\n");
}

static void a_log_that_has_lost_its_manifest_is_not_written_over(void **state)
{
    (void)state;
    const char *folder = test_folder();
    expect(folder, "INCR n", "1");
    shell_in(folder, "rm appendonlydir/*.manifest");
    expect_refusal(folder, NULL, "it is missing, but the folder has files of a log");
}

static void a_cut_snapshot_stops_the_start(void **state)
{
    (void)state;
    const char *folder = test_folder();
    expect(folder, "INCR n", "1");
    shell_in(folder, "truncate -s -3 appendonlydir/*.rdb");
    expect_refusal(folder, NULL, "Cannot load appendonlydir/appendonly.aof.1.base.rdb");
    shell_in(folder, "truncate -s 0 appendonlydir/*.rdb");
    expect_refusal(folder, NULL, "it is empty");
}

static const char *folder_with_dump(void)
{
    const char *folder = test_folder();
    struct server *server = server_start(SNUG, ARGV("--dir", folder));
    struct client *client = client_connect(server);
    assert_reply(client, "SET n 10", "+OK");
    assert_reply(client, "SAVE", "+OK");
    server_stop(server);
    return folder;
}

static void the_first_log_starts_from_the_dump_file(void **state)
{
    (void)state;
    const char *folder = folder_with_dump();
    expect(folder, "INCR n", "11");
    expect(folder, "INCR n", "12");
    shell_in(folder, "rm dump.rdb");
    expect(folder, "GET n", "\"12\"");
}

static void a_single_file_is_moved_into_the_folder(void **state)
{
    (void)state;
    const char *folder = folder_with_dump();
    put(folder, "commands", INCR "*2\r\n");
    shell_in(folder, "cat dump.rdb commands > appendonly.aof; rm commands");
    expect(folder, "INCR n", "12");
    assert_string_equal(shell_in(folder, "echo * */*"),
                        "appendonlydir dump.rdb appendonlydir/appendonly.aof "
                        "appendonlydir/appendonly.aof.1.incr.aof "
                        "appendonlydir/appendonly.aof.manifest\n");
    expect(folder, "GET n", "\"12\"");
}

static void a_single_file_is_left_alone_if_it_does_not_load(void **state)
{
    (void)state;
    const char *folder = test_folder();
    put(folder, "appendonly.aof", INCR "*1\r\n$4\r\nXADD\r\n");
    expect_refusal(folder, NULL, "'XADD'");
}

static void a_move_that_a_crash_interrupted_is_finished(void **state)
{
    (void)state;
    const char *folder = folder_with("file appendonly.aof seq 1 type b\n", NULL, NULL);
    put(folder, "appendonly.aof", INCR);
    expect(folder, "INCR n", "2");
    expect(folder, "GET n", "\"2\"");
}

static void a_script_from_before_redis_7_is_run(void **state)
{
    (void)state;
    const char *folder = test_folder();
    put(folder, "appendonly.aof",
        "*3\r\n$4\r\nEVAL\r\n$22\r\nredis.call('incr','n')\r\n$1\r\n0\r\n");
    expect(folder, "GET n", "\"1\"");
}

static void the_memory_limit_does_not_apply_to_the_replay(void **state)
{
    (void)state;
    const char *folder = folder_with(ONE_INCREMENT, INCR INCR, NULL);
    struct client *client = client_connect(logged_start(SNUG, folder, ARGV("--maxmemory", "1")));
    assert_reply(client, "GET n", "\"2\"");
    assert_reply(client, "INCR n", "like -OOM *");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_log_cut_at_any_byte_loses_only_its_last_unit),
        TEST(a_cut_log_is_refused_if_so_configured),
        TEST(only_the_end_of_the_last_file_may_be_cut),
        TEST(what_a_damaged_length_hides_is_kept_aside),
        TEST(a_command_that_cannot_be_applied_stops_the_start),
        TEST(a_manifest_that_makes_no_sense_stops_the_start),
        TEST(a_manifest_may_be_edited_or_say_more),
        TEST(a_log_that_has_lost_its_manifest_is_not_written_over),
        TEST(a_cut_snapshot_stops_the_start),
        TEST(the_first_log_starts_from_the_dump_file),
        TEST(a_single_file_is_moved_into_the_folder),
        TEST(a_single_file_is_left_alone_if_it_does_not_load),
        TEST(a_move_that_a_crash_interrupted_is_finished),
        TEST(a_script_from_before_redis_7_is_run),
        TEST(the_memory_limit_does_not_apply_to_the_replay),
    };
    return RUN_TESTS(tests);
}

/* What users have stored must load whole in every later release.
 *
 * Each folder in tests/server/releases has the files that a release wrote for commands.txt, so
 * neither they nor those commands ever change. To add a folder, name it in TEST_RECORD. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/contents.h"
#include "tests/support/logged.h"

#define RELEASES "tests/server/releases"

static struct client *run_commands(const char *folder, const char *const options[])
{
    struct client *client = client_connect(logged_start(SNUG, folder, options));
    char *commands = test_format("%s", shell_in(source_path(RELEASES), "cat commands.txt"));

    for (char *line = strtok(commands, "\n"); line; line = strtok(NULL, "\n")) {
        if (client_call(client, "%s", line)->type == REPLY_ERROR)
            test_fail("refused: %s", line);
        await_rewrite(client);
    }
    return client;
}

static void write_files(const char *folder)
{
    struct client *client = run_commands(folder, ARGV("--appenddirname", "log"));

    for (const char *const *dialect = ARGV("redis", "valkey"); *dialect; dialect++) {
        assert_reply(client, test_format("CONFIG SET rdb-dialect %s", *dialect), "+OK");
        assert_reply(client, "SAVE", "+OK");
        shell_in(folder, test_format("mv dump.rdb %s.rdb", *dialect));
    }
    run_commands(folder, ARGV("--appenddirname", "plain-log", "--aof-use-rdb-preamble", "no"));
}

static void assert_all_load_whole(const char *original)
{
    const char *const *const ways[] = {
        ARGV("--appendonly", "no", "--dbfilename", "redis.rdb"),
        ARGV("--appendonly", "no", "--dbfilename", "valkey.rdb"),
        ARGV("--appenddirname", "log"),
        ARGV("--appenddirname", "plain-log"),
    };
    const char *expected = contents_of(run_commands(test_folder(), NULL));
    const char *copy = test_folder();

    assert_contains(expected, "until 64060588800002");
    shell_in(original, test_format("cp -R . '%s' && chmod -R u+w '%s'", copy, copy));
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        assert_same_contents(expected,
                             contents_of(client_connect(logged_start(SNUG, copy, ways[i]))));
}

static void the_files_of_this_build_load_whole(void **state)
{
    (void)state;
    const char *folder = getenv("TEST_RECORD") ?: test_folder();

    write_files(folder);
    assert_all_load_whole(folder);
}

static void the_files_of_every_release_load_whole(void **state)
{
    (void)state;
    char *folders = test_format("%s", shell_in(source_path(RELEASES), "ls -d \"$PWD\"/*/"));

    for (char *rest, *folder = strtok_r(folders, "\n", &rest); folder;
         folder = strtok_r(NULL, "\n", &rest))
        assert_all_load_whole(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_files_of_this_build_load_whole),
        TEST(the_files_of_every_release_load_whole),
    };
    return RUN_TESTS(tests);
}

/* What a restart finds, after the log or the dump file has met something else: a reload, a setting,
 * a full sync, another server or a full disk. */
#include <sched.h>
#include <string.h>
#include <sys/mount.h>

#include "tests/support/logged.h"
#include "tests/support/node.h"

static struct node start_in(const char *folder, const char *const options[])
{
    struct server *server = logged_start(SNUG, folder, options);

    return (struct node){server, client_connect(server)};
}

static struct client *crash_and_restart(struct node node, const char *folder)
{
    server_kill(node.server);
    return start_in(folder, NULL).client;
}

static void a_key_that_a_reload_drops_is_gone_from_the_log_too(void **state)
{
    (void)state;
    for (int paused = 0; paused <= 1; paused++) {
        const char *folder = test_folder();
        struct node node = start_in(folder, ARGV("--enable-debug-command", "yes"));

        assert_reply(node.client, "DEBUG SET-ACTIVE-EXPIRE 0", "+OK");
        assert_reply(node.client, "SET k v PX 1", "+OK");
        wait_until(!client_call(node.client, "KEYS *")->count);
        if (paused)
            assert_reply(node.client, "CLIENT PAUSE 100000 WRITE", "+OK");
        assert_reply(node.client, "DEBUG RELOAD", "+OK");
        assert_reply(node.client, "CLIENT UNPAUSE", "+OK");
        assert_reply(node.client, "RPUSH k a", "1");
        await_rewrite(node.client);
        assert_reply(crash_and_restart(node, folder), "LRANGE k 0 -1", "[\"a\"]");
    }
}

static void a_lower_limit_on_strings_does_not_stop_the_replay(void **state)
{
    (void)state;
    const char *folder = test_folder();
    struct node node = start_in(folder, NULL);

    assert_reply(node.client, "SETRANGE k 2000000 x", "2000001");
    assert_reply(node.client, "SETBIT k 23999999 1", "0");
    server_kill(node.server);
    node = start_in(folder, ARGV("--proto-max-bulk-len", "1mb"));
    assert_reply(node.client, "STRLEN k", "3000000");
    assert_reply(node.client, "APPEND k x", "like -ERR string exceeds *");
}

static void a_second_server_keeps_out_of_a_log_in_use(void **state)
{
    (void)state;
    const char *folder = test_folder();
    struct node first = start_in(folder, NULL);
    const char *refusal = test_format("another server (pid %d)", process_id(first.server->process));

    assert_contains(logged_refusal(folder, NULL), refusal);
    assert_reply(first.client, "INCR n", "1");
    assert_reply(first.client, "BGREWRITEAOF", "?");
    await_rewrite(first.client);
    assert_contains(logged_refusal(folder, NULL), refusal);

    struct node second = start_in(folder, ARGV("--appendonly", "no"));
    assert_reply(second.client, "CONFIG SET appendonly yes", "+OK");
    wait_until(strstr(process_stdout(second.server->process), refusal));
    server_kill(second.server);

    assert_reply(start_in(folder, ARGV("--appendfilename", "other.aof")).client, "INCR m", "1");
    assert_reply(first.client, "INCR n", "2");
    assert_reply(crash_and_restart(first, folder), "MGET n m", "[\"2\", nil]");
    assert_contains(logged_refusal(folder, NULL), "another server");
}

/* A folder in the way of the new base keeps the old log in place until the crash. */
static struct client *crash_while_switching_on(const char *folder, const char *older)
{
    struct node node = start_in(folder, NULL);

    assert_reply(node.client, "SET k logged", "+OK");
    assert_reply(node.client, "CONFIG SET appendonly no", "+OK");
    assert_reply(node.client, "SET k dumped", "+OK");
    assert_reply(node.client, "SAVE", "+OK");
    shell_in(folder, test_format("touch -d yesterday %s", older));
    shell_in(folder, "mkdir appendonlydir/temp-appendonly.aof.base");
    assert_reply(node.client, "CONFIG SET appendonly yes", "+OK");
    server_kill(node.server);
    shell_in(folder, "rmdir appendonlydir/temp-appendonly.aof.base");
    return start_in(folder, NULL).client;
}

static void a_crash_while_the_log_is_switched_on_leaves_the_newer_data(void **state)
{
    (void)state;
    const char *folders[] = {test_folder(), test_folder()};

    assert_reply(crash_while_switching_on(folders[0], "appendonlydir/*"), "GET k", "\"dumped\"");
    assert_reply(crash_while_switching_on(folders[1], "dump.rdb"), "GET k", "\"logged\"");
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        assert_string_equal(shell_in(folders[i], "find . -name 'temp-*'"), "");
}

static void a_full_sync_is_on_disk_once_the_link_is_up(void **state)
{
    (void)state;
    const char *const *const ways[] = {ARGV("--appendonly", "yes"),
                                       ARGV("--appendonly", "no", "--save", "3600 1")};
    struct node primary = node_start(SNUG, NULL);

    assert_reply(primary.client, "SET synced 1", "+OK");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const char *folder = test_folder();
        struct node replica = start_in(folder, ways[i]);

        assert_reply(replica.client, "SET old 1", "+OK");
        assert_reply(replica.client, "SAVE", "+OK");
        node_follow(replica, primary);
        assert_int_equal(info_integer(replica.client, "aof_rewrite_scheduled"), 0);
        assert_int_equal(info_integer(replica.client, "total_forks"), 0);
        server_kill(replica.server);
        assert_reply(start_in(folder, ways[i]).client, "KEYS *", "[\"synced\"]");
    }
}

static void other_users_cannot_read_the_files_unless_they_were_let(void **state)
{
    (void)state;
    const char *folder = test_folder();
    struct node node = start_in(folder, ARGV("--logfile", "log"));

    assert_reply(node.client, "SAVE", "+OK");
    assert_string_equal(shell_in(folder, "find . -mindepth 1 -perm /o=rwx"), "");
    shell_in(folder, "chmod 604 dump.rdb");
    assert_reply(node.client, "SAVE", "+OK");
    assert_string_equal(shell_in(folder, "stat -c %a dump.rdb"), "604\n");
}

static void unmount(void *folder)
{
    umount2(folder, MNT_DETACH);
}

/* Only this process and its children see it. */
static const char *small_disk(void)
{
    const char *folder = test_folder();

    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("small", folder, "tmpfs", 0, "size=2m") != 0)
        test_skip("cannot mount a small file system: %m");
    test_defer(unmount, (void *)folder);
    return folder;
}

static void a_full_disk_refuses_writes_and_loses_none_that_it_took(void **state)
{
    (void)state;
    const char *folder = small_disk();
    struct node node = start_in(folder, ARGV("--appendfsync", "always", "--rdbcompression", "no"));
    int taken = 0;

    assert_reply(node.client, "SAVE", "+OK");
    const char *dump = test_format("%s", shell_in(folder, "cksum dump.rdb"));
    while (client_call(node.client, "RPUSH list \"x\"*50000")->type != REPLY_ERROR)
        assert_true(++taken < 100);
    assert_reply(node.client, "SET k v", "like -MISCONF *No space left on device");
    assert_reply(node.client, "SAVE", "like -ERR *");
    assert_string_equal(shell_in(folder, "cksum *.rdb"), dump);
    assert_int_equal(client_call(crash_and_restart(node, folder), "LLEN list")->integer, taken);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_key_that_a_reload_drops_is_gone_from_the_log_too),
        TEST(a_lower_limit_on_strings_does_not_stop_the_replay),
        TEST(a_second_server_keeps_out_of_a_log_in_use),
        TEST(a_crash_while_the_log_is_switched_on_leaves_the_newer_data),
        TEST(a_full_sync_is_on_disk_once_the_link_is_up),
        TEST(other_users_cannot_read_the_files_unless_they_were_let),
        TEST(a_full_disk_refuses_writes_and_loses_none_that_it_took),
    };
    return RUN_TESTS(tests);
}

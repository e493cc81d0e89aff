/* redis-cli and redis-benchmark, from Debian, and the newer clients that come with the peers. */
#include <stdio.h>
#include <string.h>

#include "tests/support/client.h"

/* *state is the peer whose tools to run. */
static const char *tool(void **state, const char *name)
{
    enum server_kind peer = *(const enum server_kind *)*state;
    if (peer == REDIS_7)
        return test_require(test_format("/usr/bin/%s", name), "apt-get install redis-tools");
    const char *path = test_format("build/peers/%s/bin/%s", server_name(peer), name);
    return test_require(path, "make peers");
}

#define TOOL_ARGV(state, name, server, ...)                                                        \
    ARGV(tool(state, name), "-h", "127.0.0.1", "-p", (server)->port_text, __VA_ARGS__)
#define CLI_ARGV(state, server, ...) TOOL_ARGV(state, "redis-cli", server, __VA_ARGS__)

static const char *output_of(const char *const argv[], const char *input)
{
    struct process *process = process_start(argv, (struct process_options){.input = input});
    assert_int_equal(process_wait(process), 0);
    assert_string_equal(process_stderr(process), "");
    return process_stdout(process);
}

static char *numbered_lines(const char *before, int count, const char *after)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    for (int i = 0; i < count; i++)
        fprintf(stream, "%s%d%s\n", before, i, after);
    fclose(stream);
    return test_adopt(text);
}

static void cli_runs_one_command_in_either_protocol(void **state)
{
    struct server *server = server_start(SNUG, ARGV("--requirepass", "secret"));
    const char *url = test_format("redis://default:secret@127.0.0.1:%d/3", server->port);
    const char *cli = tool(state, "redis-cli");
    assert_string_equal(
        output_of(ARGV(cli, "--no-auth-warning", "-u", url, "-x", "SET", "k"), "two\nlines"),
        "OK\n");
    assert_string_equal(
        output_of(ARGV(cli, "--no-auth-warning", "-u", url, "-3", "--json", "MGET", "k", "x"), ""),
        "[\"two\\nlines\",null]\n");
}

/* Types once the prompt is up, since the line editor drops what comes earlier. */
static void converse(struct process *cli, const char *prompt, const char *line, const char *answer)
{
    size_t seen = strlen(process_stdout(cli));
    const char *reply;
    process_type(cli, test_format("%s\r", line));
    wait_until((reply = strstr(process_stdout(cli) + seen, answer)) && strstr(reply, prompt));
}

static void cli_holds_a_conversation_on_a_terminal(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    const char *prompt = test_format("127.0.0.1:%d> ", server->port);
    struct process *cli =
        process_start(ARGV("env", "TERM=xterm", test_format("HOME=%s", test_folder()),
                           tool(state, "redis-cli"), "-h", "127.0.0.1", "-p", server->port_text),
                      (struct process_options){.terminal = true});
    wait_until(strstr(process_stdout(cli), prompt));

    converse(cli, prompt, "SET greeting 'hello world'", "OK");
    converse(cli, prompt, "GET greeting", "\"hello world\"");
    converse(cli, prompt, "INCR greeting", "(error) ERR value is not an integer");

    /* The help comes from COMMAND DOCS. */
    struct client *client = client_connect(server);
    const struct reply *docs = &client_call(client, "COMMAND DOCS strlen")->elements[1];
    assert_string_equal(docs->elements[0].text, "summary");
    converse(cli, prompt, "help strlen", docs->elements[1].text);

    converse(cli, test_format("127.0.0.1:%d[2]> ", server->port), "SELECT 2", "OK");
    process_type(cli, "quit\r");
    assert_int_equal(process_wait(cli), 0);
}

static void cli_pipe_loads_data_and_counts_the_replies(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    const char *commands = numbered_lines("SET key:", 50000, " value\r");
    assert_contains(output_of(CLI_ARGV(state, server, "--pipe"), commands),
                    "errors: 0, replies: 50000");
    assert_reply(client_connect(server), "DBSIZE", "50000");
}

static void cli_scan_lists_each_matching_key(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    output_of(CLI_ARGV(state, server, "--pipe"), numbered_lines("SET key:", 3000, " v\r"));
    const char *found = output_of(CLI_ARGV(state, server, "--scan", "--pattern", "key:2???"), "");
    assert_int_equal(strlen(found), 1000 * strlen("key:2000\n"));
    for (int i = 2000; i < 3000; i++)
        assert_contains(found, test_format("key:%d\n", i));
}

static void cli_bigkeys_finds_the_largest_key_of_each_type(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct client *client = client_connect(server);
    assert_reply(client, "MSET small x wide \"x\"*5000", "+OK");
    assert_reply(client, "HSET profile a 1 b 2", "2");
    assert_reply(client, "RPUSH queue a b c", "3");
    assert_reply(client, "SADD tags a b c d", "4");
    assert_reply(client, "ZADD board 1 a 2 b 3 c 4 d 5 e", "5");

    char *report = test_format("%s", output_of(CLI_ARGV(state, server, "--bigkeys"), ""));
    char *end = report; /* the versions quote a name differently */
    for (const char *next = report; *next; next++)
        if (!strchr("'\"", *next))
            *end++ = *next;
    *end = '\0';
    assert_contains(report, "Sampled 6 keys");
    assert_contains(report, "string found wide has 5000 bytes");
    assert_contains(report, "hash found profile has 2 fields");
    assert_contains(report, "list found queue has 3 items");
    assert_contains(report, "set found tags has 4 members");
    assert_contains(report, "zset found board has 5 members");
}

static void cli_stat_follows_the_number_of_keys(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct client *client = client_connect(server);
    struct process *cli = process_start(CLI_ARGV(state, server, "--stat", "-i", "0.02"),
                                        (struct process_options){.terminal = true});
    wait_until(strstr(process_stdout(cli), "\n0 "));
    assert_reply(client, "MSET a 1 b 2 c 3", "+OK");
    wait_until(strstr(process_stdout(cli), "\n3 "));
}

static const char *benchmark(void **state, const struct server *server, const char *tests)
{
    return output_of(TOOL_ARGV(state, "redis-benchmark", server, "--csv", "-c", "8", "-P", "5",
                               "-n", "400", "-t", tests),
                     "");
}

static void benchmark_runs_on_strings(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    const char *report = benchmark(state, server, "ping,set,get,incr,mset");
    for (const char *const *name = ARGV("PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET");
         *name; name++)
        assert_contains(report, test_format("\n\"%s", *name));
    assert_reply(client_connect(server), "GET counter:__rand_int__", "\"400\"");
}

static void benchmark_runs_on_collections(void **state)
{
    struct server *server = server_start(SNUG, NULL);
    struct client *client = client_connect(server);
    benchmark(state, server, "lpush,rpush,sadd,hset,zadd");
    assert_reply(client, "LLEN mylist", "800");
    assert_reply(client, "EXISTS myset myhash myzset", "3");
    benchmark(state, server, "lpop,rpop,spop,zpopmin");
    assert_reply(client, "KEYS *", "[\"myhash\"]");
    assert_contains(benchmark(state, server, "lrange"), "\n\"LRANGE_600");
}

#define WITH_EACH_VERSION(function)                                                                \
    test_case(#function " [tools of redis-7.0]", function, &(enum server_kind){REDIS_7}),          \
        test_case(#function " [tools of redis-8.8]", function, &(enum server_kind){REDIS_8}),      \
        test_case(#function " [tools of valkey-9.1]", function, &(enum server_kind){VALKEY_9})

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_VERSION(cli_runs_one_command_in_either_protocol),
        WITH_EACH_VERSION(cli_holds_a_conversation_on_a_terminal),
        WITH_EACH_VERSION(cli_pipe_loads_data_and_counts_the_replies),
        WITH_EACH_VERSION(cli_scan_lists_each_matching_key),
        WITH_EACH_VERSION(cli_bigkeys_finds_the_largest_key_of_each_type),
        WITH_EACH_VERSION(cli_stat_follows_the_number_of_keys),
        WITH_EACH_VERSION(benchmark_runs_on_strings),
        WITH_EACH_VERSION(benchmark_runs_on_collections),
    };
    return RUN_TESTS(tests);
}

/* A server that is short of memory or descriptors goes on serving, and keeps its data whole. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/logged.h"
#include "tests/support/node.h"

#define MB (1LL << 20)
#define TOO_COSTLY "-ERR pattern too costly: more than 1024 bytes follow a '*'"
#define NO_MEMORY "like -OOM *"

static struct node start(void)
{
    struct node node = node_start(SNUG, ARGV("--enable-debug-command", "yes"));

    client_for_keys(node.client, 1000, 1, "SET", "value");
    return node;
}

static const char *digest_of(struct node node)
{
    return test_format("%s", client_call(node.client, "DEBUG DIGEST")->text);
}

static void set_limit(struct node node, __rlimit_resource_t resource, rlim_t soft)
{
    pid_t pid = process_id(node.server->process);
    struct rlimit limit;

    assert_int_equal(prlimit(pid, resource, NULL, &limit), 0);
    limit.rlim_cur = soft < limit.rlim_max ? soft : limit.rlim_max;
    assert_int_equal(prlimit(pid, resource, &limit, NULL), 0);
}

/* ---- Memory ---- */

static long long address_space(struct node node)
{
    FILE *file = fopen(test_format("/proc/%d/statm", process_id(node.server->process)), "re");
    char pages[32];

    assert_true(file && fgets(pages, sizeof pages, file));
    fclose(file);
    return strtoll(pages, NULL, 10) * getpagesize();
}

static void leave_only(struct node node, long long bytes)
{
    set_limit(node, RLIMIT_AS, (rlim_t)(address_space(node) + bytes));
}

/* The sanitizer needs room to exit. */
static void lift_cap(struct node node)
{
    set_limit(node, RLIMIT_AS, RLIM_INFINITY);
}

static struct client *send_raw(struct node node, const char *bytes)
{
    struct client *client = client_connect(node.server);

    client_write(client, bytes, strlen(bytes));
    return client;
}

static void an_announced_length_reserves_nothing(void **state)
{
    struct node node = start();
    long long before = info_integer(node.client, "used_memory");

    (void)state;
    leave_only(node, 32 * MB);
    for (int i = 0; i < 50; i++) {
        send_raw(node, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$536870912\r\nsome");
        send_raw(node, "*2147483647\r\n$4\r\nMSET\r\n");
    }
    wait_until(info_integer(node.client, "connected_clients") == 101);
    assert_reply(node.client, "PING", "+PONG");
    assert_in_range(info_integer(node.client, "used_memory"), before, before + MB);
    assert_int_equal(info_integer(node.client, "connected_clients"), 101);
    lift_cap(node);
}

static void input_past_a_limit_is_refused_without_the_memory_for_it(void **state)
{
    static const char *const headers[][2] = {
        {"*1\r\n$536870913\r\n", "-ERR Protocol error: invalid bulk length"},
        {"*2147483648\r\n", "-ERR Protocol error: invalid multibulk length"},
        {"*1\r\n*1\r\n*1\r\n", "-ERR Protocol error: expected '$', got '*'"},
    };
    static const char *const commands[][2] = {
        {"SETRANGE k 536870912 x", "like -ERR string exceeds maximum*"},
        {"SETBIT k 4294967296 1", "like -ERR bit offset*"},
        {"SRANDMEMBER set -4000000000", "-ERR value is out of range"},
        {"LCS long long", "like -ERR Insufficient memory*"},
        {"ZUNION 4000000000 set", "-ERR syntax error"},
        {"EVAL \"local t = {} t[1] = t return t\" 0", "like -ERR*"},
        {"EVAL \"return cjson.decode(string.rep('[', 100000))\" 0", "like -ERR*nested*"},
        {"EVAL \"local function f() return 1 + f() end return f()\" 0",
         "like -ERR*stack overflow*"},
        {"EVAL \"return string.rep('x', 2^30)\" 0", NO_MEMORY},
        /* Matching each star in every way would never end. */
        {"KEYS \"*a\"*100\"b\"", "[]"},
        {"KEYS \"a\"*2000\"*\"\"?\"*1024\"*\"\"b\"*1024", "[]"},
        {"KEYS \"*\"\"?\"*1025", TOO_COSTLY},
        {"SCAN 0 MATCH \"*[\"\"*\"*1024\"]\"", TOO_COSTLY},
        {"SSCAN set 0 MATCH \"*\"\"a\"*1025", TOO_COSTLY},
        {"PSUBSCRIBE a \"*\"\"a\"*1025", TOO_COSTLY},
        {"PUBSUB CHANNELS \"*\"\"a\"*1025", TOO_COSTLY},
    };
    struct node node = start();

    (void)state;
    assert_reply(node.client, "SADD set a", "1");
    assert_reply(node.client, "MSET long \"a\"*20000 \"a\"*1000 1", "+OK");

    const char *digest = digest_of(node);
    leave_only(node, 32 * MB);
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        struct client *client = send_raw(node, headers[i][0]);

        assert_next_reply(client, headers[i][1]);
        assert_true(client_is_closed(client));
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_reply(node.client, commands[i][0], commands[i][1]);
    assert_string_equal(digest_of(node), digest);
    lift_cap(node);
}

static void a_request_that_cannot_be_held_costs_only_its_connection(void **state)
{
    struct node node = start();
    const char *digest = digest_of(node);
    const char *megabyte = test_alloc(MB);
    int sent = 0;

    (void)state;
    leave_only(node, 32 * MB);

    struct client *client = send_raw(node, "*3\r\n$3\r\nSET\r\n$5\r\nkey:1\r\n$500000000\r\n");
    while (client_write(client, megabyte, MB))
        assert_in_range(++sent, 0, 100);
    assert_string_equal(digest_of(node), digest);
    assert_reply(client_connect(node.server), "SET k v", "+OK");
    lift_cap(node);
}

struct large_request {
    const char *name;
    const char *setup;
    const char *command;
};

#define HUGE "\"hhhhhhhhhhhhhhhhhhhh\"*400000"
#define MANY(call) "EVAL \"for i = 1, 40000 do local m = i .. ('m'):rep(250) " call " end\" 0"

static const struct large_request large_requests[] = {
    {"a value", "PING", "SET key:1 " HUGE},
    {"the second of two values", "PING", "MSET key:1 new key:2 " HUGE},
    {"a name", "PING", "SET " HUGE " v"},
    {"a new name", "PING", "RENAME key:1 " HUGE},
    {"an element", "RPUSH k a", "RPUSH k b " HUGE},
    {"a field", "HSET k a 1", "HSET k b 2 " HUGE " v"},
    {"a member", "SADD k a", "SADD k b " HUGE},
    {"a scored member", "ZADD k 1 a", "ZADD k 2 b 3 " HUGE},
    {"a channel", "PING", "SUBSCRIBE " HUGE},
    {"a watched key", "PING", "WATCH " HUGE},
    {"an awaited key", "PING", "BLPOP " HUGE " 0.01"},
    {"a client's name", "PING", "CLIENT SETNAME " HUGE},
    {"a setting", "PING", "CONFIG SET masteruser " HUGE},
    {"a script's argument", "PING", "EVAL \"return #ARGV\" 0 " HUGE},
    {"a padded string", "PING", "SETRANGE key:1 400000000 x"},
    {"a far bit", "PING", "SETBIT key:1 3000000000 1"},
    {"a copy of a hash", MANY("redis.call('hset', 'k', m, i)"), "COPY k key:1 REPLACE"},
    {"a copy of a list", MANY("redis.call('rpush', 'k', m)"), "COPY k key:1 REPLACE"},
    {"a sorted list", MANY("redis.call('rpush', 'k', m)"), "SORT k BY no GET # GET # STORE key:1"},
    {"a union of sets", MANY("redis.call('sadd', 'k', m)"), "SUNIONSTORE key:1 k k"},
    {"a union of sorted sets", MANY("redis.call('zadd', 'k', i, m)"), "ZUNIONSTORE key:1 2 k k"},
};

/* The request is all but complete before the cap comes, so that it is the command that fails. */
static struct client *send_under_cap(struct node node, const char *request, size_t length,
                                     long long room)
{
    struct client *client = client_connect(node.server);
    long long read = info_integer(node.client, "total_net_input_bytes");

    client_write(client, request, length - 1);
    wait_until(info_integer(node.client, "total_net_input_bytes") >= read + (long long)length - 1);
    leave_only(node, room);
    client_write(client, request + length - 1, 1);
    return client;
}

/* The cap rises until the command succeeds, so that it runs out at one step after another. */
static void a_failed_allocation_refuses_the_request_and_changes_nothing(void **state)
{
    const struct large_request *request = *state;
    struct node node = start();
    long long room = MB;
    char *bytes;
    size_t length = client_encode(request->command, &bytes);

    test_adopt(bytes);
    assert_int_not_equal(client_call(node.client, "%s", request->setup)->type, REPLY_ERROR);
    for (const char *digest = digest_of(node); room < 60 * MB; room += room / 2 + 3 * MB) {
        struct client *client = send_under_cap(node, bytes, length, room);
        const struct reply *reply = client_read(client);

        lift_cap(node);
        if (reply->type != REPLY_ERROR)
            break;
        check_reply(reply, NO_MEMORY, __FILE__, __LINE__);
        assert_string_equal(digest_of(node), digest);
        client_close(client);
    }
    assert_true(room > MB);
    assert_reply(node.client, "SET key:3 new", "+OK");
}

static void small_writes_are_refused_once_memory_runs_out_and_resume_after_a_flush(void **state)
{
    struct node node = start();
    int keys = 0;

    (void)state;
    leave_only(node, 16 * MB);
    while (client_call(node.client, "SET more:%d \"v\"*3000", keys)->type != REPLY_ERROR)
        assert_in_range(++keys, 0, 100000);
    assert_reply(node.client, "SET more:0 \"v\"*300000", NO_MEMORY);
    assert_reply(client_connect(node.server), "STRLEN more:0", "3000");
    assert_reply(node.client, "DEL more:0", "1");
    assert_reply(node.client, "FLUSHALL", "+OK");
    wait_until(client_call(node.client, "SET k v")->type == REPLY_STATUS);
    lift_cap(node);
}

/* ---- Descriptors ---- */

static void assert_rewrites(struct node node, const char *status)
{
    client_call(node.client, "BGREWRITEAOF");
    await_rewrite(node.client);
    assert_string_equal(info_text(node.client, "aof_last_bgrewrite_status"), status);
}

static void crowd(struct node node)
{
    const struct reply *reply;

    set_limit(node, RLIMIT_NOFILE, 64);
    do
        reply = client_read(send_raw(node, "PING\r\n"));
    while (reply->type == REPLY_STATUS);
    assert_string_equal(reply->text, "ERR max number of clients reached");
}

static void clients_leave_descriptors_for_saves_rewrites_and_links(void **state)
{
    struct node primary = start(), replica = start();

    (void)state;
    node_follow(replica, primary);
    crowd(primary);
    assert_reply(primary.client, "SAVE", "+OK");
    assert_reply(primary.client, "CONFIG SET appendonly yes", "+OK");
    await_rewrite(primary.client);
    assert_rewrites(primary, "ok");
    assert_reply(primary.client, "SET k v", "+OK");
    node_catch_up(replica, primary);
    assert_same_data(primary, replica);

    struct node other = start();
    node_follow(primary, other);
    assert_same_data(primary, other);
}

/* As when the whole system has run out. */
static void leave_no_descriptors(struct node node)
{
    set_limit(node, RLIMIT_NOFILE, 4);
}

static void without_any_descriptor_saves_and_rewrites_fail_and_the_log_goes_on(void **state)
{
    const char *folder = test_folder();
    struct server *server = logged_start(SNUG, folder, ARGV("--enable-debug-command", "yes"));
    struct node node = {server, client_connect(server)};

    (void)state;
    assert_reply(node.client, "SET before 1", "+OK");
    leave_no_descriptors(node);
    assert_reply(node.client, "SAVE", "like -ERR*");
    assert_rewrites(node, "err");
    assert_reply(node.client, "SET during 1", "+OK");
    assert_int_equal(info_integer(node.client, "connected_clients"), 1);

    struct client *late = send_raw(node, "PING\r\n");
    assert_reply(node.client, "DBSIZE", "2");
    set_limit(node, RLIMIT_NOFILE, RLIM_INFINITY);

    /* It is turned away if the limit rose just as the server had found it reached. */
    const char *answer = client_read(late)->text;
    if (strcmp(answer, "ERR max number of clients reached") != 0)
        assert_string_equal(answer, "PONG");
    assert_reply(client_connect(server), "PING", "+PONG");
    assert_reply(node.client, "SAVE", "+OK");
    assert_reply(node.client, "SET after 1", "+OK");
    server_kill(server);
    assert_reply(client_connect(logged_start(SNUG, folder, NULL)), "EXISTS before during after",
                 "3");
}

static void a_replica_without_descriptors_keeps_its_data_and_links_later(void **state)
{
    struct node primary = node_start(SNUG, NULL), replica = start();

    (void)state;
    assert_reply(primary.client, "SET k v", "+OK");
    leave_no_descriptors(replica);
    node_point_at(replica, primary.server->port);
    wait_until(strstr(process_stdout(replica.server->process), "Too many open files"));
    assert_reply(replica.client, "DBSIZE", "1000");
    set_limit(replica, RLIMIT_NOFILE, RLIM_INFINITY);
    node_await_link(replica);
    assert_same_data(primary, replica);
}

int main(void)
{
    const struct CMUnitTest fixed[] = {
        TEST(an_announced_length_reserves_nothing),
        TEST(input_past_a_limit_is_refused_without_the_memory_for_it),
        TEST(a_request_that_cannot_be_held_costs_only_its_connection),
        TEST(small_writes_are_refused_once_memory_runs_out_and_resume_after_a_flush),
        TEST(clients_leave_descriptors_for_saves_rewrites_and_links),
        TEST(without_any_descriptor_saves_and_rewrites_fail_and_the_log_goes_on),
        TEST(a_replica_without_descriptors_keeps_its_data_and_links_later),
    };
    struct CMUnitTest tests[COUNT_OF(fixed) + COUNT_OF(large_requests)];
    char names[COUNT_OF(large_requests)][100];

    memcpy(tests, fixed, sizeof fixed);
    for (size_t i = 0; i < COUNT_OF(large_requests); i++) {
        snprintf(names[i], sizeof names[i], "no memory for %s changes nothing",
                 large_requests[i].name);
        tests[COUNT_OF(fixed) + i] =
            test_case(names[i], a_failed_allocation_refuses_the_request_and_changes_nothing,
                      &large_requests[i]);
    }
    return RUN_TESTS(tests);
}

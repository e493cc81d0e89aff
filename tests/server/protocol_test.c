/*
 * The bytes on the wire: inline commands, requests in pieces, pipelines, malformed input and the
 * three transports. Every test runs on Valkey too, which vouches for what it expects.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/client.h"

struct exchange {
    const char *request;
    const char *reply;
};

static struct server *start(void **state, const char *const options[])
{
    return server_start(*(const enum server_kind *)*state, options);
}

static void write_text(struct client *client, const char *text)
{
    assert_true(client_write(client, text, strlen(text)));
}

/* `copies` of the text, one after another. */
static char *repeat(const char *text, size_t copies)
{
    char *all = test_alloc(strlen(text) * copies + 1);
    for (char *end = all; copies > 0; copies--)
        end = stpcpy(end, text);
    return all;
}

/* Returns once the server has handled whatever reached it before the call. */
static void let_server_catch_up(struct client *bystander)
{
    assert_reply(bystander, "PING", "+PONG");
    assert_reply(bystander, "PING", "+PONG");
}

static void inline_commands_are_split_and_unquoted(void **state)
{
    static const struct exchange exchanges[] = {
        {"PING\r\n", "+PONG"},
        {"ping\n", "+PONG"},
        {" \t ECHO \t  spaced  \r\n", "\"spaced\""},
        {"ECHO \"two words\"\r\n", "\"two words\""},
        {"ECHO \"\"\r\n", "\"\""},
        {"ECHO \"\\r\\n\\t\\a\\b\\\\\\\"\\q\"\r\n", "\"\\r\\n\\t\\x07\\x08\\\\\\\"q\""},
        {"ECHO \"\\x00\\xfF\\x4g\"\r\n", "\"\\x00\\xffx4g\""},
        {"ECHO 'it\\'s \\n \"raw\"'\r\n", "\"it's \\\\n \\\"raw\\\"\""},
        {"ECHO half\" quoted\"\r\n", "\"half quoted\""},
        {"ECHO 'half 'quoted\r\n", "\"half quoted\""},
        {"ECHO back\\slash\r\n", "\"back\\\\slash\""},
        {"ECHO \xc3\xa9\r\n", "\"\\xc3\\xa9\""},
        {"ECHO a b\r\n", "-ERR wrong number of arguments for 'echo' command"},
        {"$4\r\n", "like -ERR unknown command '$4'*"},
    };
    struct client *client = client_connect(start(state, NULL));
    for (size_t i = 0; i < COUNT_OF(exchanges); i++) {
        write_text(client, exchanges[i].request);
        assert_next_reply(client, exchanges[i].reply);
    }
    write_text(client, test_format("ECHO %s\r\n", repeat("x", 60000)));
    assert_next_reply(client, "\"x\"*60000");
}

static void empty_requests_get_no_reply(void **state)
{
    struct client *client = client_connect(start(state, NULL));
    write_text(client, "\r\n\n  \r\n*0\r\n*-1\r\n*-10\r\nECHO first\r\n");
    assert_next_reply(client, "\"first\"");
}

static const char mixed_pipeline[] = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$12\r\n*1\r\n$2\r\nab\r\n\r\n"
                                     "APPEND k \"c d\"\r\n"
                                     "*0\r\n"
                                     "*2\r\n$4\r\nECHO\r\n$0\r\n\r\n"
                                     "*2\r\n$6\r\nGETDEL\r\n$1\r\nk\r\n";

static void expect_replies_to_mixed_pipeline(struct client *client)
{
    assert_next_reply(client, "+OK");
    assert_next_reply(client, "15");
    assert_next_reply(client, "\"\"");
    assert_next_reply(client, "\"*1\\r\\n$2\\r\\nab\\r\\nc d\"");
}

static void a_pipeline_may_be_cut_at_any_byte(void **state)
{
    struct server *server = start(state, NULL);
    struct client *client = client_connect(server), *bystander = client_connect(server);
    for (size_t cut = 1; cut < strlen(mixed_pipeline); cut++) {
        assert_true(client_write(client, mixed_pipeline, cut));
        let_server_catch_up(bystander);
        write_text(client, mixed_pipeline + cut);
        expect_replies_to_mixed_pipeline(client);
    }
}

static void two_pipelines_may_arrive_a_byte_at_a_time(void **state)
{
    struct server *server = start(state, NULL);
    struct client *first = client_connect(server), *second = client_connect(server);
    struct client *bystander = client_connect(server);
    assert_reply(second, "SELECT 1", "+OK");
    for (const char *byte = mixed_pipeline; *byte; byte++) {
        assert_true(client_write(first, byte, 1) && client_write(second, byte, 1));
        let_server_catch_up(bystander);
    }
    expect_replies_to_mixed_pipeline(first);
    expect_replies_to_mixed_pipeline(second);
}

static void a_long_pipeline_is_answered_in_order(void **state)
{
    enum {
        PAIRS = 100000
    };
    struct client *client = client_connect(start(state, NULL));
    write_text(client, repeat("*2\r\n$4\r\nINCR\r\n$1\r\nn\r\nINCRBY n 2\r\n", PAIRS));
    for (int i = 1; i <= PAIRS; i++) {
        assert_int_equal(client_read(client)->integer, 3 * i - 2);
        assert_int_equal(client_read(client)->integer, 3 * i);
    }
}

static void a_client_may_write_everything_before_it_reads(void **state)
{
    enum {
        COMMANDS = 3000,
        VALUE_BYTES = 10000
    }; /* far more than the sockets hold */
    struct client *client = client_connect(start(state, NULL));
    assert_reply(client, test_format("SET k \"v\"*%d", VALUE_BYTES), "+OK");
    const char *pair = test_format("GET k\r\nEXISTS %s\r\n", repeat("x", VALUE_BYTES / 2));
    write_text(client, repeat(pair, COMMANDS));
    for (int i = 0; i < COMMANDS; i++) {
        assert_int_equal(client_read(client)->length, VALUE_BYTES);
        assert_int_equal(client_read(client)->type, REPLY_INTEGER);
    }
}

/* The socket fills up at a different place in each round. */
static void long_values_arrive_as_they_were_when_asked_for(void **state)
{
    enum {
        ROUNDS = 12,
        GETS = 150
    };
    struct client *client = client_connect(start(state, NULL));
    for (int round = 0; round < ROUNDS; round++) {
        int bytes = 32760 + round * round * 701;
        assert_reply(client, test_format("SET k \"v\"*%d", bytes), "+OK");
        write_text(client, repeat("APPEND k w\r\nGET k\r\n", GETS));
        for (int i = 1; i <= GETS; i++) {
            assert_int_equal(client_read(client)->integer, bytes + i);
            const struct reply *reply = client_read(client);
            assert_int_equal(reply->length, bytes + i);
            assert_int_equal(strspn(reply->text, "v"), bytes);
            assert_int_equal(strspn(reply->text + bytes, "w"), i);
        }
    }
}

static void a_huge_argument_arrives_whole(void **state)
{
    enum {
        BYTES = 40 * 1000 * 1000
    };
    struct client *client = client_connect(start(state, NULL));
    const char *value = repeat("0123456789abcdefghijklmnopqrstuvwxyz\r\n$*", BYTES / 40);
    write_text(client, test_format("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$%d\r\n", BYTES));
    write_text(client, value);
    write_text(client, "\r\nGET k\r\n");
    assert_next_reply(client, "+OK");
    assert_true(strcmp(client_read(client)->text, value) == 0);
}

static void a_command_may_have_over_a_million_arguments(void **state)
{
    enum {
        KEYS = 1100000
    };
    struct client *client = client_connect(start(state, NULL));
    assert_reply(client, "SET k v", "+OK");
    write_text(client, test_format("*%d\r\n$6\r\nEXISTS\r\n", KEYS + 1));
    write_text(client, repeat("$1\r\nk\r\n", KEYS));
    assert_int_equal(client_read(client)->integer, KEYS);
}

static void expect_protocol_error(struct client *client, const char *request, const char *reason)
{
    client_write(client, request, strlen(request)); /* the server may close before the end */
    assert_next_reply(client, test_format("-ERR Protocol error: %s", reason));
    assert_true(client_is_closed(client));
}

static void malformed_input_closes_only_its_own_connection(void **state)
{
    static const struct exchange mistakes[] = {
        {"*x\r\n", "invalid multibulk length"},
        {"*\r\n", "invalid multibulk length"},
        {"*+1\r\n", "invalid multibulk length"},
        {"*01\r\n", "invalid multibulk length"},
        {"*1 \r\n", "invalid multibulk length"},
        {"*2147483648\r\n", "invalid multibulk length"},
        {"*99999999999999999999\r\n", "invalid multibulk length"},
        {"*1\r\nPING\r\n", "expected '$', got 'P'"},
        {"*2\r\n$4\r\nECHO\r\n:1\r\n", "expected '$', got ':'"},
        {"*1\r\n*1\r\n", "expected '$', got '*'"},
        {"*1\r\n\r\n", "expected '$', got ' '"},
        {"*1\r\n$\r\n", "invalid bulk length"},
        {"*1\r\n$x\r\n", "invalid bulk length"},
        {"*1\r\n$-1\r\n", "invalid bulk length"},
        {"*1\r\n$04\r\n", "invalid bulk length"},
        {"*1\r\n$536870913\r\n", "invalid bulk length"},
        {"*1\r\n$18446744073709551620\r\n", "invalid bulk length"},
        {"*3\r\n$3\r\nSET\r\n$4\r\nkept\r\n$2\r\nlonger\r\n", "invalid CRLF in request"},
        {"SET kept \"open\r\n", "unbalanced quotes in request"},
        {"SET kept 'open\r\n", "unbalanced quotes in request"},
    };
    struct server *server = start(state, NULL);
    struct client *bystander = client_connect(server);
    assert_reply(bystander, "SET kept safe", "+OK");

    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct client *client = client_connect(server);
        const char *request = test_format("INCR before\r\n%sDEL kept\r\n", mistakes[i].request);
        write_text(client, request);
        assert_next_reply(client, test_format("%zu", i + 1));
        expect_protocol_error(client, "", mistakes[i].reply);
        assert_reply(bystander, "GET kept", "\"safe\"");
    }
}

static void a_line_without_an_end_is_cut_off(void **state)
{
    struct server *server = start(state, NULL);
    const char *endless = repeat("1", 64 * 1024 + 1);
    expect_protocol_error(client_connect(server), endless, "too big inline request");
    expect_protocol_error(client_connect(server), test_format("*%s", endless),
                          "too big mbulk count string");
    expect_protocol_error(client_connect(server), test_format("*1\r\n$%s", endless),
                          "too big bulk count string");
}

static void proto_max_bulk_len_limits_an_argument(void **state)
{
    struct client *client = client_connect(start(state, ARGV("--proto-max-bulk-len", "1mb")));
    assert_reply(client, "SET k \"x\"*1048576", "+OK");
    expect_protocol_error(client, "*2\r\n$4\r\nECHO\r\n$1048577\r\n", "invalid bulk length");
}

static void requests_are_small_until_auth(void **state)
{
    struct server *server = start(state, ARGV("--requirepass", "secret"));
    expect_protocol_error(client_connect(server), "*11\r\n", "unauthenticated multibulk length");
    expect_protocol_error(client_connect(server), "*1\r\n$16385\r\n",
                          "unauthenticated bulk length");

    struct client *client = client_connect(server);
    assert_reply(client, "DEL 1 2 3 4 5 6 7 8 \"9\"*16384", "-NOAUTH Authentication required.");
    write_text(client, test_format("AUTH secret\r\n*12\r\n$3\r\nDEL\r\n%s$16385\r\n%s\r\n",
                                   repeat("$1\r\nk\r\n", 10), repeat("k", 16385)));
    assert_next_reply(client, "+OK");
    assert_next_reply(client, "0");
}

/* A web page can make a browser post any text to a loopback port. */
static void an_http_request_runs_none_of_its_body(void **state)
{
    static const char *const heads[] = {"POST / HTTP/1.1\r\n", "Host: localhost\r\n"};
    struct server *server = start(state, NULL);
    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        struct client *client = client_connect(server);
        write_text(client, test_format("%s\r\nSET k v\r\n", heads[i]));
        assert_true(client_is_closed(client));
    }
    assert_reply(client_connect(server), "EXISTS k", "0");
}

static void nothing_runs_after_quit(void **state)
{
    struct server *server = start(state, NULL);
    struct client *client = client_connect(server);
    write_text(client, "SET k before\r\nQUIT\r\nSET k after\r\n");
    assert_next_reply(client, "+OK");
    assert_next_reply(client, "+OK");
    assert_true(client_is_closed(client));
    assert_reply(client_connect(server), "GET k", "\"before\"");
}

static void a_client_that_leaves_has_only_its_whole_commands_run(void **state)
{
    struct server *server = start(state, NULL);
    struct client *client = client_connect(server), *bystander = client_connect(server);
    write_text(client, "SET k whole\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\nhal");
    client_close(client);
    wait_until(client_call(bystander, "EXISTS k")->integer == 1);
    wait_until(info_integer(bystander, "connected_clients") == 1);
    assert_reply(bystander, "GET k", "\"whole\"");
}

static void a_client_may_leave_in_the_middle_of_a_reply(void **state)
{
    struct server *server = start(state, NULL);
    struct client *client = client_connect(server), *bystander = client_connect(server);
    assert_reply(client, "SETRANGE k 19999999 x", "20000000");
    client_send(client, "GET k");
    assert_false(client_is_closed(client));
    client_close(client);
    wait_until(info_integer(bystander, "connected_clients") == 1);
}

static void hundreds_of_clients_each_get_their_own_replies(void **state)
{
    struct server *server = start(state, NULL);
    struct client *clients[300];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = client_connect(server);
        write_text(clients[i], test_format("ECHO %zu", i));
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        write_text(clients[i], "!\r\n");
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        assert_next_reply(clients[i], test_format("\"%zu!\"", i));
}

static void expect_same_data_over(enum transport transport, const struct server *server)
{
    struct client *client = client_try_connect(server, transport);
    assert_non_null(client);
    assert_reply(client, "SET k \"x\"*1000000", "+OK");
    assert_reply(client_connect(server), "GET k", "\"x\"*1000000");
}

static void ipv6_reaches_the_same_data_as_ipv4(void **state)
{
    const char *ipv6_loopback = "^00000000000000000000000000000001";
    if (process_wait(process_run(ARGV("grep", "-q", ipv6_loopback, "/proc/net/if_inet6"))) != 0)
        test_skip("this machine has no IPv6 loopback address");
    expect_same_data_over(OVER_IPV6, start(state, NULL));
}

static void the_unix_socket_reaches_the_same_data_and_goes_with_the_server(void **state)
{
    struct server *server = start(state, NULL);
    expect_same_data_over(OVER_UNIX_SOCKET, server);
    server_stop(server);
    assert_int_not_equal(access(server->socket_path, F_OK), 0);
}

#define ON_BOTH(function)                                                                          \
    test_case(#function " [snug]", function, &(enum server_kind){SNUG}),                           \
        test_case(#function " [valkey-9.1]", function, &(enum server_kind){VALKEY_9})

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH(inline_commands_are_split_and_unquoted),
        ON_BOTH(empty_requests_get_no_reply),
        ON_BOTH(a_pipeline_may_be_cut_at_any_byte),
        ON_BOTH(two_pipelines_may_arrive_a_byte_at_a_time),
        ON_BOTH(a_long_pipeline_is_answered_in_order),
        ON_BOTH(a_client_may_write_everything_before_it_reads),
        ON_BOTH(long_values_arrive_as_they_were_when_asked_for),
        ON_BOTH(a_huge_argument_arrives_whole),
        ON_BOTH(a_command_may_have_over_a_million_arguments),
        ON_BOTH(malformed_input_closes_only_its_own_connection),
        ON_BOTH(a_line_without_an_end_is_cut_off),
        ON_BOTH(proto_max_bulk_len_limits_an_argument),
        ON_BOTH(requests_are_small_until_auth),
        ON_BOTH(an_http_request_runs_none_of_its_body),
        ON_BOTH(nothing_runs_after_quit),
        ON_BOTH(a_client_that_leaves_has_only_its_whole_commands_run),
        ON_BOTH(a_client_may_leave_in_the_middle_of_a_reply),
        ON_BOTH(hundreds_of_clients_each_get_their_own_replies),
        ON_BOTH(ipv6_reaches_the_same_data_as_ipv4),
        ON_BOTH(the_unix_socket_reaches_the_same_data_and_goes_with_the_server),
    };
    return RUN_TESTS(tests);
}

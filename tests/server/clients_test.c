/* Clients that do not read, send too much, or stay too long. */
#include <string.h>

#include "tests/support/client.h"

enum {
    MEGABYTE = 1 << 20,
    /* Replies of a megabyte: far more of them than the kernel's socket buffers take. */
    LARGE_REPLIES = 64,
};

static const char get_large[] = "*2\r\n$3\r\nGET\r\n$5\r\nlarge\r\n";

/* In one write, so that the server finds them together. False if it closed the connection. */
static bool write_copies(struct client *client, const char *text, size_t copies, const char *last)
{
    char *all = test_alloc(strlen(text) * copies + strlen(last) + 1);
    char *end = all;

    while (copies--)
        end = stpcpy(end, text);
    return client_write(client, all, (size_t)(stpcpy(end, last) - all));
}

static struct client *connect_and_store_large(const struct server *server)
{
    struct client *client = client_connect(server);

    assert_reply(client, "SET large \"x\"*1048576", "+OK");
    return client;
}

/* Its INCR of "after" has not run. */
static struct client *connect_and_get_held(const struct server *server, struct client *observer)
{
    struct client *client = client_connect(server);
    long long hits = info_integer(observer, "keyspace_hits");

    assert_true(write_copies(client, get_large, LARGE_REPLIES, "INCR after\r\n"));
    wait_until(info_integer(observer, "keyspace_hits") > hits);
    assert_reply(observer, "GET after", "nil");
    return client;
}

static void read_large_replies(struct client *client)
{
    for (int i = 0; i < LARGE_REPLIES; i++)
        assert_int_equal(client_read(client)->length, MEGABYTE);
}

static void a_client_that_does_not_read_is_held_until_it_does(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *observer = connect_and_store_large(server);
    struct client *client = connect_and_get_held(server, observer);

    assert_in_range(info_integer(observer, "mem_clients_normal"), MEGABYTE, 6 * MEGABYTE);
    read_large_replies(client);
    assert_next_reply(client, "1");
    wait_until(info_integer(observer, "mem_clients_normal") == 0);
}

static void a_held_client_that_leaves_loses_no_write(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *observer = connect_and_store_large(server);

    client_close(connect_and_get_held(server, observer));
    wait_until(info_integer(observer, "connected_clients") == 1);
    assert_reply(observer, "GET after", "\"1\"");
}

static void a_whole_pipeline_may_be_written_before_any_of_it_is_read(void **state)
{
    (void)state;
    enum {
        COPIES = 200000
    };
    struct server *server = server_start(SNUG, ARGV("--client-query-buffer-limit", "1mb"));
    struct client *client = client_connect(server);

    assert_true(write_copies(client, test_format("ECHO %0100d\r\n", 0), COPIES, "PING\r\n"));
    for (int i = 0; i < COPIES; i++)
        assert_int_equal(client_read(client)->length, 100);
    assert_next_reply(client, "+PONG");
}

static void a_transaction_is_never_held(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *observer = connect_and_store_large(server);
    struct client *client = client_connect(server);

    assert_reply(client, "MULTI", "+OK");
    assert_true(write_copies(client, get_large, LARGE_REPLIES, "INCR after\r\nEXEC\r\n"));
    wait_until(info_integer(observer, "keyspace_hits") > 0);
    assert_reply(observer, "GET after", "\"1\"");
}

static void only_a_client_that_waits_for_nothing_times_out(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *observer = connect_and_store_large(server);
    struct client *held = connect_and_get_held(server, observer);
    struct client *subscriber = client_connect(server);
    struct client *blocked = client_connect(server);
    struct client *earlier = client_connect(server);

    assert_reply(subscriber, "SUBSCRIBE news", "?");
    client_send(blocked, "BLPOP queue 0");
    /* So that no stall of the machine can time the observer out. */
    assert_reply(observer, "HELLO 3", "?");
    assert_reply(observer, "SUBSCRIBE nothing", "?");
    wait_until(info_integer(observer, "blocked_clients") == 1);
    assert_reply(earlier, "CONFIG SET timeout 1", "+OK");
    assert_true(client_is_closed(earlier));

    assert_reply(observer, "RPUSH queue job", "1");
    assert_next_reply(blocked, "[\"queue\", \"job\"]");
    assert_reply(subscriber, "UNSUBSCRIBE", "[\"unsubscribe\", \"news\", 0]");
    assert_reply(observer, "CONFIG SET timeout 0", "+OK");
    read_large_replies(held);
    assert_next_reply(held, "1");
    assert_reply(observer, "CONFIG SET timeout 1", "+OK");
    assert_true(client_is_closed(blocked));
    assert_true(client_is_closed(subscriber));
    assert_true(client_is_closed(held));
}

/* The socket may take some of what held a client, and then have no room for its next turn. */
static void a_held_client_does_not_time_out_whatever_the_size_of_its_replies(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *earlier = client_connect(server);
    struct client *held[20];

    for (size_t i = 0; i < COUNT_OF(held); i++) {
        held[i] = client_connect(server);
        client_call(held[i], "SET %zu \"x\"*%zu", i, 100000 + 50000 * i);
        assert_true(write_copies(held[i], test_format("GET %zu\r\n", i), 200, ""));
    }
    assert_reply(earlier, "CONFIG SET timeout 1", "+OK");
    assert_true(client_is_closed(earlier));
    assert_true(client_is_closed(client_connect(server)));
    assert_int_equal(info_integer(client_connect(server), "connected_clients"), COUNT_OF(held) + 1);
}

static void a_reply_over_the_hard_limit_closes_the_client_after_its_transaction(void **state)
{
    (void)state;
    struct server *server =
        server_start(SNUG, ARGV("--client-output-buffer-limit", "normal", "3mb", "0", "0"));
    struct client *observer = connect_and_store_large(server);
    struct client *client = client_connect(server);

    assert_int_equal(client_call(client, "MGET large large")->count, 2);
    assert_reply(client, "MULTI", "+OK");
    assert_reply(client, "MGET large large large", "+QUEUED");
    assert_reply(client, "INCR after", "+QUEUED");
    client_send(client, "EXEC");
    assert_true(client_is_closed(client));
    assert_reply(observer, "GET after", "\"1\"");
    assert_int_equal(info_integer(observer, "client_output_buffer_limit_disconnections"), 1);
}

static struct client *subscribe(const struct server *server)
{
    struct client *client = client_connect(server);

    assert_reply(client, "SUBSCRIBE news", "?");
    return client;
}

static long long publish_large(struct client *publisher)
{
    return client_call(publisher, "PUBLISH news \"x\"*1048576")->integer;
}

static void a_subscriber_that_falls_behind_is_closed_and_the_others_go_on(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *publisher = client_connect(server);
    struct client *reader = subscribe(server);

    subscribe(server);
    for (int i = 0; i < LARGE_REPLIES; i++) {
        assert_in_range(publish_large(publisher), i < 30 ? 2 : 1, 2);
        assert_int_equal(client_read(reader)->elements[2].length, MEGABYTE);
    }
    assert_reply(publisher, "PUBSUB NUMSUB news", "[\"news\", 1]");
    assert_int_equal(info_integer(publisher, "client_output_buffer_limit_disconnections"), 1);
}

static void the_soft_limit_closes_a_client_that_stays_over_it(void **state)
{
    (void)state;
    struct server *server =
        server_start(SNUG, ARGV("--client-output-buffer-limit", "pubsub", "0", "1mb", "1000"));
    struct client *publisher = client_connect(server);
    struct client *recovers = subscribe(server);

    subscribe(server);
    for (int i = 0; i < LARGE_REPLIES; i++)
        assert_int_equal(publish_large(publisher), 2);
    for (int i = 0; i < LARGE_REPLIES; i++)
        client_read(recovers);
    assert_reply(publisher, "CONFIG SET client-output-buffer-limit \"pubsub 0 1mb 2\"", "+OK");
    wait_until(info_integer(publisher, "client_output_buffer_limit_disconnections") == 1);
    assert_reply(recovers, "PING", "[\"pong\", \"\"]");
}

static void a_client_without_the_password_cannot_pile_up_errors(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, ARGV("--requirepass", "secret"));
    struct client *observer = client_connect(server);

    assert_reply(observer, "AUTH secret", "+OK");
    write_copies(client_connect(server), "PING\r\n", 1000000, "");
    wait_until(info_integer(observer, "client_output_buffer_limit_disconnections") == 1);
}

static void queued_and_waiting_commands_count_against_the_query_limit(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, ARGV("--client-query-buffer-limit", "1mb"));
    struct client *observer = client_connect(server);
    struct client *client = client_connect(server);

    assert_reply(client, "MULTI", "+OK");
    assert_reply(client, "SET k \"x\"*600000", "+QUEUED");
    write_copies(client, test_format("SET k %01000d\r\n", 0), 600, "");
    wait_until(info_integer(observer, "client_query_buffer_limit_disconnections") == 1);

    client = client_connect(server);
    client_send(client, "BLPOP queue 0");
    write_copies(client, "SET k v\r\n", MEGABYTE / 8, "");
    wait_until(info_integer(observer, "client_query_buffer_limit_disconnections") == 2);
    assert_reply(observer, "EXISTS k", "0");
}

static void a_client_over_maxclients_is_turned_away_until_there_is_room(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *observer = client_connect(server);
    struct client *second = client_connect(server);

    assert_reply(second, "CONFIG SET maxclients 2", "+OK");
    assert_next_reply(client_connect(server), "-ERR max number of clients reached");
    assert_int_equal(info_integer(observer, "rejected_connections"), 1);
    client_close(second);
    wait_until(info_integer(observer, "connected_clients") == 1);
    assert_reply(client_connect(server), "PING", "+PONG");
}

static void a_client_is_killed_by_the_address_that_is_listed(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *client = client_connect(server);
    const char *address = strstr(client_call(client, "CLIENT INFO")->text, " addr=");

    assert_non_null(address);
    address += strlen(" addr=");
    assert_reply(client_connect(server),
                 test_format("CLIENT KILL %.*s", (int)strcspn(address, " "), address), "+OK");
    assert_true(client_is_closed(client));
    assert_reply(client_try_connect(server, OVER_UNIX_SOCKET), "CLIENT INFO",
                 "like \"* flags=U *\"");
}

static void a_client_that_leaves_gives_back_all_its_memory(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, ARGV("--slowlog-log-slower-than", "-1"));
    struct client *observer = client_connect(server);
    long long before = info_integer(observer, "used_memory");
    struct client *blocked = client_connect(server);
    struct client *queuing = client_connect(server);

    assert_reply(blocked, "HELLO 3 SETNAME blocked", "?");
    assert_reply(blocked, "CLIENT SETINFO lib-name test", "+OK");
    for (int i = 0; i < 3000; i++) {
        client_call(blocked, "%sSUBSCRIBE channel%d", (const char *[]){"", "P", "S"}[i % 3], i);
        client_call(queuing, "WATCH key%d", i);
    }
    client_send(blocked, "BLPOP a b 1000");
    assert_reply(queuing, "MULTI", "+OK");
    assert_reply(queuing, "SET k v", "+QUEUED");
    wait_until(info_integer(observer, "blocked_clients") == 1);
    client_close(blocked);
    client_close(queuing);
    wait_until(info_integer(observer, "used_memory") == before);
}

static void clients_that_do_not_read_evict_nothing(void **state)
{
    (void)state;
    struct server *server =
        server_start(SNUG, ARGV("--maxmemory", "3mb", "--maxmemory-policy", "allkeys-lru"));
    struct client *observer = connect_and_store_large(server);

    for (int i = 0; i < 10; i++)
        connect_and_get_held(server, observer);
    wait_until(info_integer(observer, "used_memory") > 10LL * MEGABYTE);
    assert_reply(observer, "SET more v", "+OK");
    assert_int_equal(info_integer(observer, "evicted_keys"), 0);
    assert_int_equal(info_integer(observer, "evicted_clients"), 0);
}

static void past_maxmemory_clients_the_largest_is_closed_unless_it_is_exempt(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, ARGV("--maxmemory-clients", "3mb"));
    struct client *observer = client_connect(server);
    struct client *small = client_connect(server);
    struct client *large = client_connect(server);
    struct client *exempt = client_connect(server);
    struct client *const queuers[] = {exempt, exempt, exempt, exempt, exempt, exempt,
                                      large,  large,  large,  small,  small};

    assert_reply(exempt, "CLIENT NO-EVICT on", "+OK");
    assert_reply(exempt, "MULTI", "+OK");
    assert_reply(large, "MULTI", "+OK");
    assert_reply(small, "MULTI", "+OK");
    for (size_t i = 0; i < COUNT_OF(queuers); i++)
        assert_reply(queuers[i], "SET k \"x\"*1100000", "+QUEUED");
    assert_true(client_is_closed(large));
    assert_int_equal(info_integer(observer, "evicted_clients"), 1);
    assert_contains(process_stdout(server->process), "over maxmemory-clients");
    assert_reply(small, "EXEC", "[+OK, +OK]");
    assert_reply(exempt, "EXEC", "[+OK, ...]");
}

static void a_held_client_that_is_closed_for_its_memory_loses_no_write(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *observer = connect_and_store_large(server);

    connect_and_get_held(server, observer);
    assert_reply(observer, "CONFIG SET maxmemory-clients 100", "+OK");
    wait_until(info_integer(observer, "connected_clients") == 1);
    assert_int_equal(info_integer(observer, "evicted_clients"), 1);
    assert_reply(observer, "GET after", "\"1\"");
}

static void no_client_is_closed_for_one_request_or_reply(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, ARGV("--maxmemory-clients", "1mb"));
    struct client *observer = client_connect(server);
    struct client *client = client_connect(server);

    assert_reply(client, "SET k \"x\"*30000000", "+OK");
    client_send(client, "GET k");
    wait_until(info_integer(observer, "mem_clients_normal") > 10LL * MEGABYTE);
    assert_int_equal(client_read(client)->length, 30000000);

    client_send(client, "BLPOP queue 0");
    wait_until(info_integer(observer, "blocked_clients") == 1);
    assert_reply(observer, "MULTI", "+OK");
    assert_reply(observer, "RPUSH queue \"x\"*30000000", "+QUEUED");
    assert_reply(observer, "EXEC", "[1]");
    assert_true(info_integer(observer, "mem_clients_normal") > 10LL * MEGABYTE);
    assert_next_reply(client, "[\"queue\", ?]");
    assert_int_equal(info_integer(observer, "evicted_clients"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_client_that_does_not_read_is_held_until_it_does),
        TEST(a_held_client_that_leaves_loses_no_write),
        TEST(a_whole_pipeline_may_be_written_before_any_of_it_is_read),
        TEST(a_transaction_is_never_held),
        TEST(only_a_client_that_waits_for_nothing_times_out),
        TEST(a_held_client_does_not_time_out_whatever_the_size_of_its_replies),
        TEST(a_reply_over_the_hard_limit_closes_the_client_after_its_transaction),
        TEST(a_subscriber_that_falls_behind_is_closed_and_the_others_go_on),
        TEST(the_soft_limit_closes_a_client_that_stays_over_it),
        TEST(a_client_without_the_password_cannot_pile_up_errors),
        TEST(queued_and_waiting_commands_count_against_the_query_limit),
        TEST(a_client_over_maxclients_is_turned_away_until_there_is_room),
        TEST(a_client_is_killed_by_the_address_that_is_listed),
        TEST(a_client_that_leaves_gives_back_all_its_memory),
        TEST(clients_that_do_not_read_evict_nothing),
        TEST(past_maxmemory_clients_the_largest_is_closed_unless_it_is_exempt),
        TEST(a_held_client_that_is_closed_for_its_memory_loses_no_write),
        TEST(no_client_is_closed_for_one_request_or_reply),
    };
    return RUN_TESTS(tests);
}

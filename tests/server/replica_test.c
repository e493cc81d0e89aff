/* A replica against a primary that the test plays, byte by byte. */
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/node.h"

#define ID "0123456789012345678901234567890123456789"
#define MARK "abcdefghijabcdefghijabcdefghijabcdefghij"
#define FULL_SYNC "+FULLRESYNC " ID " 1000\r\n"
/* The string "new", and no checksum. */
#define SNAPSHOT "REDIS0009\0\3new\3yes\xff\0\0\0\0\0\0\0\0"
#define SNAPSHOT_SIZE "27"

#define SAY(stage, literal) say(stage, literal, sizeof(literal) - 1)

struct stage {
    struct node replica;
    int listener;
    int link;
    const char *psync; /* the replica's arguments */
};

static void close_stage(void *argument)
{
    const struct stage *stage = argument;

    close(stage->link);
    close(stage->listener);
}

static void await_input(int fd)
{
    assert_int_equal(poll(&(struct pollfd){fd, POLLIN, 0}, 1, PATIENCE_SECONDS * 1000), 1);
}

static void say(const struct stage *stage, const char *bytes, size_t length)
{
    assert_int_equal(send(stage->link, bytes, length, MSG_NOSIGNAL), length);
}

static const char *hear_line(const struct stage *stage)
{
    char *line = test_alloc(256);

    /* A replica that is loading sends bare newlines. */
    for (char *end = line;; end += *end != '\n') {
        await_input(stage->link);
        assert_int_equal(read(stage->link, end, 1), 1);
        if (*end == '\n' && end > line)
            return strsep(&line, "\r");
    }
}

/* A command, with a space after each word. */
static const char *hear(const struct stage *stage)
{
    const char *command = "";

    for (long count = strtol(hear_line(stage) + 1, NULL, 10); count; count--) {
        hear_line(stage);
        command = test_format("%s%s ", command, hear_line(stage));
    }
    return command;
}

static void greet(struct stage *stage)
{
    close(stage->link);
    await_input(stage->listener);
    stage->link = accept4(stage->listener, NULL, NULL, SOCK_CLOEXEC);
    while (strncmp(stage->psync = hear(stage), "PSYNC", strlen("PSYNC")) != 0)
        SAY(stage, "+OK\r\n");
}

/* The replica holds the key "old", and has asked for a sync. */
static struct stage *open_stage(const char *const options[])
{
    struct stage *stage = test_alloc(sizeof *stage);
    int port = reserve_port();
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};

    *stage = (struct stage){node_start(SNUG, options),
                            socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), .link = -1};
    test_defer(close_stage, stage);
    setsockopt(stage->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    assert_int_equal(bind(stage->listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(stage->listener, 4), 0);
    assert_reply(stage->replica.client, "SET old yes", "+OK");
    node_point_at(stage->replica, port);
    greet(stage);
    return stage;
}

static struct stage *open_synced(const char *const options[])
{
    struct stage *stage = open_stage(options);

    SAY(stage, FULL_SYNC "$" SNAPSHOT_SIZE "\r\n" SNAPSHOT);
    assert_string_equal(hear(stage), "REPLCONF ACK 1000 ");
    return stage;
}

static void await_error(const struct stage *stage, const char *part)
{
    wait_until(strstr(info_text(stage->replica.client, "master_link_error"), part));
}

static void await_read(const struct stage *stage, long long bytes)
{
    wait_until(info_integer(stage->replica.client, "total_net_repl_input_bytes") == bytes);
}

static void a_sync_may_come_a_byte_at_a_time(void **state)
{
    static const char bytes[] =
        "\n" FULL_SYNC "\n\n$EOF:" MARK "\r\n" SNAPSHOT MARK "*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n";
    struct stage *stage = open_stage(NULL);
    long long before = info_integer(stage->replica.client, "total_net_repl_input_bytes");

    (void)state;
    assert_string_equal(stage->psync, "PSYNC ? -1 ");
    for (size_t i = 0; i + 1 < sizeof bytes; i++) {
        say(stage, bytes + i, 1);
        await_read(stage, ++before);
    }
    assert_reply(stage->replica.client, "MGET old new n", "[nil, \"yes\", \"1\"]");
    assert_int_equal(info_integer(stage->replica.client, "slave_repl_offset"), 1021);
}

static void a_transfer_that_breaks_off_leaves_the_data_and_is_tried_again(void **state)
{
    struct stage *stage = open_stage(NULL);

    (void)state;
    SAY(stage, FULL_SYNC "$99999999999\r\nREDIS0009");
    wait_until(node_says(stage->replica, "master_sync_in_progress", "1"));
    greet(stage);
    await_error(stage, "closed the connection");
    assert_reply(stage->replica.client, "KEYS *", "[\"old\"]");
    assert_string_equal(stage->psync, "PSYNC ? -1 ");
    SAY(stage, FULL_SYNC "$" SNAPSHOT_SIZE "\r\n" SNAPSHOT "*1\r\n$4\r\nPING\r\n");
    wait_until(node_says(stage->replica, "slave_repl_offset", "1014"));
    assert_reply(stage->replica.client, "KEYS *", "[\"new\"]");
}

static void a_damaged_snapshot_leaves_the_data_and_halts(void **state)
{
    struct stage *stage = open_stage(NULL);

    (void)state;
    SAY(stage, FULL_SYNC "$" SNAPSHOT_SIZE "\r\nREDIS0009\0\3new\3yes\xffwrongsum");
    await_error(stage, "cannot load the snapshot");
    assert_true(node_says(stage->replica, "master_link_halted", "1"));
    assert_reply(stage->replica.client, "KEYS *", "[\"old\"]");
}

static void a_bad_answer_to_psync_is_shown(void **state)
{
    static const char *const answers[][2] = {
        {"+CONTINUE\r\n", "+CONTINUE"},
        {"+FULLRESYNC short 1\r\n", "short"},
        {"+FULLRESYNC " ID " 9223372036854775807\r\n", "922"},
        {"-ERR \x1b[2J\r\n", "\\x1b[2J"},
        {FULL_SYNC "$-1\r\n", "sent no snapshot"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        struct stage *stage = open_stage(NULL);

        say(stage, answers[i][0], strlen(answers[i][0]));
        await_error(stage, answers[i][1]);
        assert_reply(stage->replica.client, "KEYS *", "[\"old\"]");
    }
}

static void half_a_transaction_is_asked_for_again(void **state)
{
    struct stage *stage = open_synced(NULL);

    (void)state;
    SAY(stage,
        "*2\r\n$6\r\nSELECT\r\n$1\r\n3\r\n*1\r\n$5\r\nMULTI\r\n*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n");
    wait_until(node_says(stage->replica, "slave_read_repl_offset", "1059"));
    greet(stage);
    assert_string_equal(stage->psync, "PSYNC " ID " 1024 ");
    SAY(stage, "+CONTINUE " ID "\r\n*1\r\n$5\r\nMULTI\r\n*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n"
               "*1\r\n$4\r\nEXEC\r\n");
    wait_until(node_says(stage->replica, "slave_repl_offset", "1073"));
    assert_reply(stage->replica.client, "SELECT 3", "+OK");
    assert_reply(stage->replica.client, "GET n", "\"1\"");
}

static void a_command_that_fails_or_is_garbled_halts(void **state)
{
    static const char *const streams[][2] = {
        {"*2\r\n$4\r\nLPOP\r\n$3\r\nnew\r\n", "WRONGTYPE"},
        {"*1\r\n$5\r\nMULTI\r\n*2\r\n$4\r\nINCR\r\n$3\r\nnew\r\n*1\r\n$4\r\nEXEC\r\n", "'INCR'"},
        {"*2\r\n$6\r\nSELECT\r\n$2\r\n99\r\n", "out of range"},
        {"*1\r\n$8\r\nSHUTDOWN\r\n", "'SHUTDOWN'"},
        {"garbage\r\n", "expected '*'"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        struct stage *stage = open_synced(NULL);

        say(stage, streams[i][0], strlen(streams[i][0]));
        await_error(stage, streams[i][1]);
        assert_true(node_says(stage->replica, "master_link_halted", "1"));
        assert_false(node_says(stage->replica, "master_replid", ID));
    }
}

static void the_primary_may_still_act_on_what_has_expired(void **state)
{
    struct stage *stage = open_synced(NULL);
    struct client *client = stage->replica.client;

    (void)state;
    SAY(stage, "*3\r\n$9\r\nPEXPIREAT\r\n$3\r\nnew\r\n$1\r\n5\r\n");
    wait_until(client_call(client, "EXISTS new")->integer == 0);
    assert_reply(client, "DBSIZE", "1");
    SAY(stage, "*2\r\n$7\r\nPERSIST\r\n$3\r\nnew\r\n");
    wait_until(client_call(client, "EXISTS new")->integer == 1);
}

static void a_silent_primary_is_left(void **state)
{
    struct stage *stage = open_synced(NULL);

    (void)state;
    assert_reply(stage->replica.client, "CONFIG SET repl-timeout 1", "+OK");
    await_error(stage, "silent for repl-timeout");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_sync_may_come_a_byte_at_a_time),
        TEST(a_transfer_that_breaks_off_leaves_the_data_and_is_tried_again),
        TEST(a_damaged_snapshot_leaves_the_data_and_halts),
        TEST(a_bad_answer_to_psync_is_shown),
        TEST(half_a_transaction_is_asked_for_again),
        TEST(a_command_that_fails_or_is_garbled_halts),
        TEST(the_primary_may_still_act_on_what_has_expired),
        TEST(a_silent_primary_is_left),
    };

    return RUN_TESTS(tests);
}

/* Sentinel and nutcracker, each on the configuration that the manual gives. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/node.h"

#define NUTCRACKER "build/peers/nutcracker/usr/sbin/nutcracker"

enum {
    /* Sentinels that split their votes, or were stalled, wait before they try again. */
    FAILOVER_SECONDS = 90
};

struct port_change {
    long from; /* 0 ends a list */
    int to;
};

#define PORTS(...) ((const struct port_change[]){__VA_ARGS__, {0}})

static const char *read_file(const char *path)
{
    return process_stdout(process_run(ARGV("cat", path)));
}

/* Writes out the block that follows the paragraph which opens with the file's name. */
static const char *file_from_manual(const char *name, const struct port_change *changes)
{
    const char *manual = read_file(source_path("docs/replication.md"));
    const char *paragraph = strstr(manual, test_format("\n`%s`, for", name));
    const char *path = test_format("%s/%s", test_folder(), name);
    FILE *file = fopen(path, "w");

    assert_non_null(paragraph);
    for (const char *at = strchr(strstr(paragraph, "```"), '\n') + 1; *at != '`';) {
        char *end;
        long number = *at >= '1' && *at <= '9' ? strtol(at, &end, 10) : 0;
        const struct port_change *change = changes;

        while (change->from && change->from != number)
            change++;
        if (number)
            fprintf(file, "%ld", change->from ? change->to : number);
        else
            fputc(*at, file);
        at = number ? end : at + 1;
    }
    fclose(file);
    return path;
}

static struct node launch(int port, const char *const argv[])
{
    struct node node = {.server = test_alloc(sizeof *node.server)};

    node.server->port = port;
    node.server->process = process_start(argv, (struct process_options){.folder = test_folder()});
    wait_until((node.client = client_try_connect(node.server, OVER_IPV4)));
    return node;
}

/* ---- Sentinel ---- */

static struct node start_replica(struct node primary)
{
    int port = reserve_port();
    const char *file =
        file_from_manual("replica.conf", PORTS({6380, port}, {6379, primary.server->port}));
    struct node replica = launch(port, ARGV(server_program(SNUG), file));

    node_await_link(replica);
    return replica;
}

static struct node start_sentinel(enum server_kind kind, struct node primary)
{
    int port = reserve_port();
    const char *file =
        file_from_manual("sentinel.conf", PORTS({26379, port}, {6379, primary.server->port}));

    return launch(port, ARGV(server_program(kind), file, "--sentinel"));
}

static bool knows(struct node sentinel, struct node primary, int replicas)
{
    return strstr(info_text(sentinel.client, "master0"),
                  test_format("status=ok,address=127.0.0.1:%d,slaves=%d,sentinels=3",
                              primary.server->port, replicas));
}

static const char *config_of(struct node node)
{
    return read_file(info_text(node.client, "config_file"));
}

static void sentinel_fails_over_from_redis_to_snug_and_on_to_another(void **state)
{
    struct node redis = node_start(REDIS_8, NULL);
    struct node first = start_replica(redis);
    struct node second = start_replica(redis);
    struct node sentinels[3];

    (void)state;
    assert_reply(first.client, "CONFIG SET replica-priority 10", "+OK");
    assert_reply(redis.client, "INCR count", "1");
    assert_reply(redis.client, "WAIT 2 0", "2");
    for (size_t i = 0; i < COUNT_OF(sentinels); i++)
        sentinels[i] = start_sentinel((enum server_kind)(VALKEY_9 + i), redis);
    for (size_t i = 0; i < COUNT_OF(sentinels); i++)
        wait_until(knows(sentinels[i], redis, 2));

    server_kill(redis.server);
    for (size_t i = 0; i < COUNT_OF(sentinels); i++)
        wait_at_most(FAILOVER_SECONDS, knows(sentinels[i], first, 2));
    /* Sentinel closes the clients of the servers that it changes. */
    wait_until(strstr(process_stdout(second.server->process), "Continuing"));
    first.client = client_connect(first.server);
    second.client = client_connect(second.server);
    assert_reply(first.client, "INCR count", "2");
    node_catch_up(second, first);
    assert_int_equal(info_integer(first.client, "sync_full"), 0);
    assert_null(strstr(config_of(first), "replicaof"));
    assert_contains(config_of(second), test_format("replicaof 127.0.0.1 %d\n", first.server->port));

    server_kill(first.server);
    wait_at_most(FAILOVER_SECONDS, knows(sentinels[0], second, 2));
    assert_reply(client_connect(second.server), "INCR count", "3");
}

/* ---- nutcracker ---- */

static void nutcracker_spreads_keys_over_shards(void **state)
{
    enum {
        KEYS = 300
    };
    struct node shards[] = {node_start(SNUG, NULL), node_start(SNUG, NULL), node_start(SNUG, NULL)};
    int port = reserve_port();
    const char *file = file_from_manual(
        "nutcracker.yml", PORTS({22121, port}, {6379, shards[0].server->port},
                                {6380, shards[1].server->port}, {6381, shards[2].server->port}));
    struct client *proxy =
        launch(port,
               ARGV(test_require(source_path(NUTCRACKER), "make peers"), "-c", file, "-a",
                    "127.0.0.1", "-s", test_format("%d", reserve_port()), "-o", "log", "-p", "pid"))
            .client;
    long long total = 0;

    (void)state;
    for (int i = 0; i < KEYS; i++)
        assert_reply(proxy, test_format("SET %d:key %d EX 1000", i, i), "+OK");
    for (size_t i = 0; i < COUNT_OF(shards); i++) {
        long long count = client_call(shards[i].client, "DBSIZE")->integer;

        assert_in_range(count, KEYS / 10, KEYS);
        total += count;
    }
    assert_int_equal(total, KEYS);
    assert_reply(proxy, "MGET 1:key 22:key none 299:key", "[\"1\", \"22\", nil, \"299\"]");
    assert_reply(proxy, "DEL 1:key 22:key none 299:key", "3");
    assert_reply(proxy, "SADD {user}:a x y", "2");
    assert_reply(proxy, "SADD {user}:b y z", "2");
    assert_reply(proxy, "SINTER {user}:a {user}:b", "[\"y\"]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sentinel_fails_over_from_redis_to_snug_and_on_to_another),
        TEST(nutcracker_spreads_keys_over_shards),
    };

    return RUN_TESTS(tests);
}

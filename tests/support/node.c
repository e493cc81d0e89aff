#include "tests/support/node.h"

#include <string.h>

#include "tests/support/contents.h"

struct node node_start(enum server_kind kind, const char *const options[])
{
    struct server *server = server_start(kind, options);
    struct node node = {server, client_connect(server)};

    if (server->kind != SNUG)
        client_call(node.client, "CONFIG SET repl-diskless-sync-delay 0");
    return node;
}

void node_point_at(struct node replica, int port)
{
    assert_reply(replica.client, test_format("REPLICAOF 127.0.0.1 %d", port), "+OK");
}

bool node_says(struct node node, const char *field, const char *value)
{
    return strcmp(info_text(node.client, field), value) == 0;
}

void node_await_link(struct node replica)
{
    wait_until(node_says(replica, "master_link_status", "up"));
}

void node_follow(struct node replica, struct node primary)
{
    node_point_at(replica, primary.server->port);
    node_await_link(replica);
}

void node_catch_up(struct node replica, struct node primary)
{
    const char *id = test_format("%s", info_text(primary.client, "master_replid"));
    long long offset = info_integer(primary.client, "master_repl_offset");

    wait_until(node_says(replica, "master_link_status", "up") &&
               node_says(replica, "master_replid", id) &&
               info_integer(replica.client, "master_repl_offset") >= offset);
}

void assert_same_data(struct node a, struct node b)
{
    assert_same_contents(contents_of(a.client), contents_of(b.client));
    /* Expired keys that linger would not show above. */
    assert_int_equal(client_call(a.client, "DBSIZE")->integer,
                     client_call(b.client, "DBSIZE")->integer);
}

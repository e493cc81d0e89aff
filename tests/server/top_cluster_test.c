/* `snug top` on a cluster that changes. */
#include <string.h>

#include "tests/support/node.h"
#include "tests/support/screen.h"

struct member {
    struct node node;
    int port, bus;
    const char *id;
};

static struct member start_member(void)
{
    int bus = reserve_port();
    struct node node = node_start(
        REDIS_8, ARGV("--cluster-enabled", "yes", "--cluster-port", test_format("%d", bus)));

    return (struct member){node, node.server->port, bus,
                           test_format("%s", client_call(node.client, "CLUSTER MYID")->text)};
}

static void meet(struct member host, struct member guest)
{
    assert_reply(host.node.client,
                 test_format("CLUSTER MEET 127.0.0.1 %d %d", guest.port, guest.bus), "+OK");
    wait_until(strstr(client_call(host.node.client, "CLUSTER NODES")->text, guest.id));
    wait_until(strstr(client_call(guest.node.client, "CLUSTER NODES")->text, host.id));
}

static const char *await_row(struct screen *screen, struct member member, const char *rest)
{
    return screen_await(screen, test_format("│ 127.0.0.1:%d +%s", member.port, rest));
}

static void nodes_come_and_go_with_the_cluster(void **state)
{
    struct member first = start_member(), second = start_member(), third = start_member();

    (void)state;
    meet(first, second);

    struct screen *screen = screen_open(80, 24, "snug top -p %d --interval 0.05", first.port);
    await_row(screen, first, "primary");
    await_row(screen, second, "primary");
    server_kill(second.node.server);
    assert_reply(first.node.client, test_format("CLUSTER FORGET %s", second.id), "+OK");
    await_row(screen, second, "removed");
    meet(first, third);
    assert_contains(await_row(screen, third, "primary"), " 2 in all");
    screen_quit(screen);
}

static void another_node_tells_of_newcomers_while_the_named_one_is_lost(void **state)
{
    struct member first = start_member(), second = start_member(), third = start_member();

    (void)state;
    meet(first, second);

    struct screen *screen =
        screen_open(80, 24, "snug top -h localhost -p %d --interval 0.05", first.port);
    await_row(screen, second, "primary");
    server_kill(first.node.server);
    meet(second, third);
    assert_contains(await_row(screen, third, "primary"), " 3 in all");
    screen_quit(screen);
}

static void lines_follow_a_newcomer_and_find_a_primary_that_outgrows_it(void **state)
{
    struct member large = start_member(), small = start_member();
    struct process *top = process_start(ARGV(build_path("bin/snug"), "top", "-p",
                                             large.node.server->port_text, "--interval", "0.05"),
                                        (struct process_options){0});

    (void)state;
    assert_reply(large.node.client, "CLUSTER ADDSLOTSRANGE 0 8191", "+OK");
    assert_reply(small.node.client, "CLUSTER ADDSLOTSRANGE 8192 16383", "+OK");
    wait_until(strstr(process_stdout(top), "healthy"));
    meet(large, small);
    wait_until(text_matches(process_stdout(top), test_format(":%d .* healthy", small.port)));
    assert_null(strstr(process_stdout(top), "cluster-skew"));
    wait_until(client_call(large.node.client, "SET b \"v\"*12000000")->type != REPLY_ERROR);
    wait_until(text_matches(process_stdout(top), test_format(":%d .*cluster-skew", large.port)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(nodes_come_and_go_with_the_cluster),
        TEST(another_node_tells_of_newcomers_while_the_named_one_is_lost),
        TEST(lines_follow_a_newcomer_and_find_a_primary_that_outgrows_it),
    };
    return RUN_TESTS(tests);
}

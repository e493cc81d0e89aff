/* Replication between snug and the real servers, in both directions. */
#include <string.h>

#include "tests/support/doctor.h"
#include "tests/support/grammar.h"
#include "tests/support/node.h"

static const struct grammar_rule rules[] = {
    {"value", "(<-9..9999>|v<0..99>|\"\\x00\\xff\\r\\n\"|\"ab\"*<1..60>|\"c\"*<4000..9000>)"},
    {"member", "(<0..900>|m<0..900>)"},
    {"few", "(1|1|1|2|<3..12>)"}, /* so that some collections are large */
    {"key", "(string|list|set|zset|hash):<1..12>"},
    {"life", "(<1..30>|<100000..999999>000|<100000..999999>000)"},
    {"common",
     "(SET string:<1..40> <value> [PX <life>]|APPEND string:<few> x|INCR n:<few>|"
     "INCRBYFLOAT f:<few> 0.25|GETEX string:<few> PX <life>|GETDEL string:<1..40>|"
     "RPUSH list:<few> {9 <value>}|LPOP list:<few> 2|LMOVE list:<few> list:<few> LEFT RIGHT|"
     "SADD set:<few> {30 <member>}|SADD set:13 <0..99>|SPOP set:<few> [2]|"
     "ZADD zset:<few> {30 <-99..99>.5 <member>}|ZPOPMIN zset:<few>|"
     "HSET hash:<few> {20 <member> <0..99>}|HSET hash:<few> big <value>|"
     "HINCRBYFLOAT hash:<few> <member> 1.5|HDEL hash:<few> <member>|"
     "[P]EXPIRE <key> <100000..999999>0|(PERSIST <key>|PEXPIRE <key> <life>|SELECT <0..1>)|"
     "(COPY <key> copy:<1..5> REPLACE|SUNIONSTORE union set:1 set:2|PUBLISH news hi))"},
    {"fields", "(HPEXPIRE hash:<few> <life> FIELDS 2 <member> <member>|"
               "HSETEX hash:<few> PX <life> FIELDS 1 <member> <0..99>|"
               "HPERSIST hash:<few> FIELDS 1 <member>|HGETDEL hash:<few> FIELDS 1 <member>)"},
};

struct writer {
    struct grammar grammar;
    bool fields;
};

/* One round in eight is a transaction. */
static void write_some(struct writer *writer, struct node node)
{
    enum {
        COMMANDS = 25
    };
    bool atomic = grammar_pick(&writer->grammar, 8) == 0;
    const char *form = writer->fields ? "(<common>|<common>|<common>|<fields>)" : "<common>";

    if (atomic)
        assert_reply(node.client, "MULTI", "+OK");
    for (int i = 0; i < COMMANDS; i++)
        client_send(node.client, "%s", (char *)test_adopt(grammar_expand(&writer->grammar, form)));
    for (int i = 0; i < COMMANDS; i++)
        assert_int_not_equal(client_read(node.client)->type, REPLY_ERROR);
    if (atomic)
        assert_int_equal(client_call(node.client, "EXEC")->count, COMMANDS);
}

static void write_more(struct writer *writer, struct node node)
{
    for (unsigned i = test_setting("TEST_LENGTH", 20); i > 0; i--)
        write_some(writer, node);
}

static void follow_under_writes(struct writer *writer, struct node replica, struct node primary,
                                struct node source)
{
    node_point_at(replica, primary.server->port);
    wait_until((write_some(writer, source), node_says(replica, "master_link_status", "up")));
    write_more(writer, source);
}

/* Lets all short lives end, and has the primary find that they have. */
static void settle(struct node primary)
{
    assert_reply(primary.client, "SET last 1 PX 40", "+OK");
    wait_until(client_call(primary.client, "EXISTS last")->integer == 0);
    for (int database = 1; database >= 0; database--) {
        client_call(primary.client, "SELECT %d", database);
        wait_until((long long)client_call(primary.client, "KEYS *")->count ==
                   client_call(primary.client, "DBSIZE")->integer);
    }
    /* Reading leaves expired fields to the active cycle. */
    if (primary.server->kind == VALKEY_9 || primary.server->kind == REDIS_8) {
        assert_reply(primary.client, "HSETEX last PX 1 FIELDS 1 f v", "1");
        wait_until(client_call(primary.client, "EXISTS last")->integer == 0);
    }
}

static void assert_replicated(struct node replica, struct node primary)
{
    node_catch_up(replica, primary);
    assert_same_data(primary, replica);
}

struct route {
    enum server_kind kind;
    const char *diskless;
};

static void data_goes_from_a_peer_through_snug_and_back(void **state)
{
    const struct route *route = *state;
    struct writer writer = {
        grammar_make(rules, COUNT_OF(rules), test_setting("TEST_SEED", 1)),
        .fields = route->kind != REDIS_7,
    };
    struct node origin = node_start(
        route->kind, route->diskless ? ARGV("--repl-diskless-sync", route->diskless) : NULL);
    struct node snug = node_start(SNUG, ARGV("--active-defrag-move-all", "yes"));
    struct node chained = node_start(route->kind, NULL);
    struct node late = node_start(route->kind, NULL);

    write_more(&writer, origin);
    follow_under_writes(&writer, snug, origin, origin);
    follow_under_writes(&writer, chained, snug, origin);
    assert_reply(origin.client, "CLIENT KILL TYPE replica", "1");
    write_some(&writer, origin);
    settle(origin);
    assert_replicated(snug, origin);
    assert_replicated(chained, origin);
    assert_int_equal(info_integer(origin.client, "sync_full"), 1);
    assert_int_equal(info_integer(origin.client, "sync_partial_ok"), 1);

    assert_reply(snug.client, "REPLICAOF NO ONE", "+OK");
    follow_under_writes(&writer, late, snug, snug);
    settle(snug);
    assert_replicated(chained, snug);
    assert_replicated(late, snug);
    assert_true(client_call(snug.client, "DBSIZE")->integer > 20);
    assert_true(info_integer(snug.client, "active_defrag_hits") > 0);
    assert_reply(snug.client, "WAIT 2 0", "2");
}

static void a_peer_hands_its_role_over_without_a_full_sync(void **state)
{
    struct node peer = node_start(((const struct route *)*state)->kind, NULL);
    struct node snug = node_start(SNUG, NULL);

    node_follow(snug, peer);
    assert_reply(peer.client, "SET a 1", "+OK");
    assert_reply(peer.client, "WAIT 1 0", "1");
    assert_reply(peer.client, "FAILOVER", "+OK");
    wait_until(node_says(snug, "role", "master"));
    assert_reply(snug.client, "INCR a", "2");
    node_catch_up(peer, snug);
    assert_reply(peer.client, "GET a", "\"2\"");
    assert_int_equal(info_integer(snug.client, "sync_full"), 0);
}

static void assert_doctor_finds(struct node snug, const char *severity)
{
    json_t *broken = finding(doctor_visit(snug.server, NULL), "replication-broken");

    assert_string_equal(text_in(broken, "severity"), severity);
}

static void assert_halted(struct node snug, const char *cause)
{
    wait_until(node_says(snug, "master_link_halted", "1"));
    assert_true(node_says(snug, "master_link_status", "down"));
    assert_true(node_says(snug, "slave_priority", "0"));
    assert_contains(info_text(snug.client, "master_link_error"), cause);
    assert_contains(process_stdout(snug.server->process), cause);
    assert_reply(snug.client, "ROLE", "[\"slave\", ?, ?, \"connect\", -1]");
}

static void what_snug_lacks_halts_the_link_until_it_is_pointed_again(void **state)
{
    struct node peer = node_start(((const struct route *)*state)->kind, NULL);
    struct node snug = node_start(SNUG, NULL);

    assert_reply(peer.client, "SET before 1", "+OK");
    node_follow(snug, peer);
    assert_reply(peer.client, "XADD \"events\\x1b\" 1-1 a b", "\"1-1\"");
    assert_reply(peer.client, "SET after 1", "+OK");
    assert_halted(snug, "'XADD'");
    assert_doctor_finds(snug, "critical");
    assert_reply(snug.client, "KEYS *", "[\"before\"]");

    node_point_at(snug, peer.server->port);
    assert_halted(snug, "events\\x1b");
    assert_reply(snug.client, "KEYS *", "[\"before\"]");
    assert_int_equal(info_integer(peer.client, "sync_full"), 2);

    assert_reply(peer.client, "DEL \"events\\x1b\"", "1");
    node_follow(snug, peer);
    assert_true(node_says(snug, "master_link_error", ""));
    assert_same_data(peer, snug);
}

static void a_replica_logs_in_as_a_user_and_keeps_its_password_secret(void **state)
{
    struct node peer = node_start(REDIS_7, NULL);
    struct node snug = node_start(SNUG, ARGV("--slowlog-log-slower-than", "0"));

    (void)state;
    assert_reply(peer.client, "ACL SETUSER copier on >sesame +psync +replconf +ping", "+OK");
    assert_reply(peer.client, "CONFIG SET requirepass other", "+OK");
    node_point_at(snug, peer.server->port);
    wait_until(strstr(info_text(snug.client, "master_link_error"), "NOAUTH"));
    assert_doctor_finds(snug, "warning");
    assert_reply(snug.client, "CONFIG SET primaryauth sesame", "+OK");
    assert_reply(snug.client, "SLOWLOG GET 1",
                 "[[?, ?, ?, [\"CONFIG\", \"SET\", \"primaryauth\", \"(redacted)\"], ...]]");
    wait_until(strstr(info_text(snug.client, "master_link_error"), "WRONGPASS"));
    assert_reply(snug.client, "CONFIG SET masteruser copier", "+OK");
    node_await_link(snug);
    assert_null(strstr(process_stdout(snug.server->process), "sesame"));
}

static void redis_cli_fetches_a_snapshot(void **state)
{
    struct node snug = node_start(SNUG, NULL);
    const char *folder = test_folder();

    (void)state;
    assert_reply(snug.client, "RPUSH queue a b", "2");
    assert_int_equal(process_wait(process_run(ARGV(
                         test_require("/usr/bin/redis-cli", "apt install redis-tools"), "-p",
                         snug.server->port_text, "--rdb", test_format("%s/dump.rdb", folder)))),
                     0);
    assert_true(node_says(snug, "repl_backlog_active", "0"));

    struct node peer = node_start(REDIS_7, ARGV("--dir", folder));
    wait_until(node_says(peer, "loading", "0"));
    assert_same_data(snug, peer);
}

#define ON(test, kind, diskless)                                                                   \
    test_case(#test ": " #kind " " #diskless, test, &(const struct route){kind, diskless})

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(data_goes_from_a_peer_through_snug_and_back, SNUG, NULL),
        ON(data_goes_from_a_peer_through_snug_and_back, REDIS_7, "yes"),
        ON(data_goes_from_a_peer_through_snug_and_back, REDIS_7, "no"),
        ON(data_goes_from_a_peer_through_snug_and_back, REDIS_8, "yes"),
        ON(data_goes_from_a_peer_through_snug_and_back, REDIS_8, "no"),
        ON(data_goes_from_a_peer_through_snug_and_back, VALKEY_9, "yes"),
        ON(data_goes_from_a_peer_through_snug_and_back, VALKEY_9, "no"),
        ON(a_peer_hands_its_role_over_without_a_full_sync, REDIS_7, NULL),
        ON(a_peer_hands_its_role_over_without_a_full_sync, REDIS_8, NULL),
        ON(a_peer_hands_its_role_over_without_a_full_sync, VALKEY_9, NULL),
        ON(what_snug_lacks_halts_the_link_until_it_is_pointed_again, REDIS_7, NULL),
        ON(what_snug_lacks_halts_the_link_until_it_is_pointed_again, VALKEY_9, NULL),
        TEST(a_replica_logs_in_as_a_user_and_keeps_its_password_secret),
        TEST(redis_cli_fetches_a_snapshot),
    };

    return RUN_TESTS(tests);
}

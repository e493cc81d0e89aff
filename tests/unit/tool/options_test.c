/* Command lines, URLs and lists of cluster nodes. */
#include <stdlib.h>
#include <string.h>

#include "doctor/collect/cluster.h"
#include "tests/support/test.h"
#include "tui/connection.h"

static struct address addresses[2];
static struct error error;

/* Returns how many addresses the words name, or 0. */
static size_t parse(const char *line)
{
    static const struct syntax syntax = {.groups = {{"Connection", connection_rows, 0}}};
    struct connection_options options = {0};
    char *argv[16] = {"snug"};
    int argc = 1;

    for (char *rest = test_format("%s", line); (argv[argc] = strsep(&rest, " "));)
        argc++;
    if (!options_parse(&syntax, &options, argc, argv, NULL, &error))
        return 0;
    return connection_addresses(&options, addresses, COUNT_OF(addresses), &error);
}

static void flags_and_urls_name_a_server(void **state __attribute__((unused)))
{
    static const struct {
        const char *line, *name, *user, *password;
        bool tls;
    } cases[] = {
        {"-p7000", "127.0.0.1:7000", "", "outer", false},
        {"-h ::1 --tls --user ann --pass=pw", "[::1]:6379", "ann", "pw", true},
        {"-s /run/r.sock -a pw", "/run/r.sock", "", "pw", false},
        {"-u redis://pw@cache", "cache:6379", "", "pw", false},
        {"-u REDISS://a%20b:p%40%2f@[fe80::1]:1/3", "[fe80::1]:1", "a b", "p@/", true},
        {"-u valkey://:p@s/s@cache:2?x=1 --user ann", "cache:2", "ann", "p@s/s", false},
        {"-u unix:///run/a@b.sock", "/run/a@b.sock", "", "outer", false},
    };

    setenv("REDISCLI_AUTH", "outer", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse(cases[i].line), 1);
        assert_string_equal(address_name(addresses).text, cases[i].name);
        assert_string_equal(addresses->user, cases[i].user);
        assert_string_equal(addresses->password, cases[i].password);
        assert_int_equal(addresses->tls.enabled, cases[i].tls);
    }
    assert_int_equal(parse("-u rediss://x@a -u redis://b"), 2);
    assert_false(addresses[1].tls.enabled);
    assert_string_equal(addresses[1].password, "outer");
}

static void mistakes_are_named_without_the_password(void **state __attribute__((unused)))
{
    static const char *const cases[][2] = {
        {"-p 65536", "-p takes a port"},
        {"-p", "-p needs a value"},
        {"--tls=1", "--tls takes no value"},
        {"--password=secret", "unknown option '--password'"},
        {"--timeout 0", "--timeout takes a time"},
        {"redis://secret@cache", "a URL goes after -u"},
        {"-u http://secret@cache", "a URL starts with"},
        {"-u redis://secret%2@cache", "percent-escape"},
        {"-u redis://ann:secret", "port must be a number"},
        {"-u redis://[::1", "closing bracket"},
        {"--cacert ca.pem -a secret", "need --tls"},
        {"-u redis://a -u redis://b -u redis://c", "3 times"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse(cases[i][0]), 0);
        assert_contains(error.text, cases[i][1]);
        assert_null(strstr(error.text, "secret"));
    }
}

static double size_of(const char *text)
{
    double bytes;

    return parse_size(&bytes, test_format("%s", text)) ? -1 : bytes;
}

static void sizes_read_as_redis_and_kubernetes_write_them(void **state __attribute__((unused)))
{
    assert_true(size_of("4G") == 4e9 && size_of("4gb") == 0x1p32 && size_of("4Gi") == 0x1p32);
    assert_true(size_of("1.5 MiB") == 0x1.8p20 && size_of("512") == 512);
    for (const char *const *bad = ARGV("", "0", "-1gb", "gb", "4x", "1e9", "0x10", "inf"); *bad;
         bad++)
        assert_true(size_of(*bad) == -1);
}

static void cluster_nodes_are_listed_by_shard(void **state __attribute__((unused)))
{
    static const char text[] =
        "r 10.0.0.1:7000@17000,,tls-port=8000 slave,fail? b 0 0 1 connected\n"
        "b 10.0.0.10:7000@17000,host master - 0 0 1 connected 0-99 500 [7->-a]\r\n"
        "h 10.0.0.3:7000@17000 handshake - 0 0 0 connected\n"
        "a :7001@17001 myself,master - 0 0 2 connected 100-199\n"
        "v ::1:7002@17002 master,nofailover - 0 0 3 connected\n";
    struct cluster cluster;

    assert_int_equal(parse("-u rediss://pw@10.0.0.9:1"), 1);
    assert_true(cluster_read(text, addresses, &cluster, &error));
    const struct cluster_node *nodes = test_adopt(cluster.nodes);
    assert_int_equal(cluster.count, 4);
    assert_string_equal(nodes[0].host, "10.0.0.9");
    assert_int_equal(cluster_address(&nodes[0], addresses).port, 1);
    assert_int_equal(nodes[1].slots, 101);
    assert_true(nodes[2].replica && nodes[2].failing && nodes[2].port == 8000);
    assert_false(nodes[3].failing);

    struct address other = cluster_address(&nodes[3], addresses);
    assert_string_equal(address_name(&other).text, "[::1]:7002");
    assert_string_equal(other.password, "pw");
    assert_false(cluster_read("<html>\n", addresses, &cluster, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(flags_and_urls_name_a_server),
        TEST(mistakes_are_named_without_the_password),
        TEST(sizes_read_as_redis_and_kubernetes_write_them),
        TEST(cluster_nodes_are_listed_by_shard),
    };

    return RUN_TESTS(tests);
}

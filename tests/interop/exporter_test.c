/* Debian's prometheus-redis-exporter, run on loopback and scraped as Prometheus would. */
#include "tests/support/client.h"

#define EXPORTER "build/peers/prometheus-redis-exporter/usr/bin/prometheus-redis-exporter"

static const char *scrape(const struct server *server)
{
    const char *address = test_format("127.0.0.1:%d", reserve_port());
    process_start(ARGV(test_require(EXPORTER, "make peers"), "-web.listen-address", address,
                       "-redis.addr", test_format("redis://127.0.0.1:%d", server->port),
                       "-check-keys", "db0=queue"),
                  (struct process_options){0});

    const char *url = test_format("http://%s/metrics", address);
    enum {
        CURL_COULD_NOT_CONNECT = 7
    };
    struct process *curl;
    wait_until(process_wait(curl = process_run(ARGV("curl", "--silent", "--fail", "--noproxy", "*",
                                                    url))) != CURL_COULD_NOT_CONNECT);
    assert_int_equal(process_wait(curl), 0);
    return process_stdout(curl);
}

static void exporter_reports_keys_commands_and_errors(void **state)
{
    (void)state;
    struct server *server = server_start(SNUG, NULL);
    struct client *client = client_connect(server);
    assert_reply(client, "SET session token EX 1000", "+OK");
    assert_reply(client, "RPUSH queue a b c", "3");
    assert_reply(client, "INCR queue", "like -WRONGTYPE *");

    const char *metrics = scrape(server);
    assert_contains(metrics, "\nredis_up 1\n");
    assert_contains(metrics, "\nredis_exporter_last_scrape_error{err=\"\"} 0\n");
    assert_contains(metrics, "\nredis_db_keys{db=\"db0\"} 2\n");
    assert_contains(metrics, "\nredis_db_keys_expiring{db=\"db0\"} 1\n");
    assert_contains(metrics, "\nredis_key_size{db=\"db0\",key=\"queue\"} 3\n");
    assert_contains(metrics, "\nredis_commands_total{cmd=\"rpush\"} 1\n");
    assert_contains(metrics, "\nredis_commands_failed_calls_total{cmd=\"incr\"} 1\n");
    assert_contains(metrics, "\nredis_errors_total{err=\"WRONGTYPE\"} 1\n");
}

static void exporter_reports_memory_defrag_and_settings(void **state)
{
    (void)state;
    const char *metrics = scrape(server_start(SNUG, ARGV("--maxclients", "123")));
    assert_contains(metrics, "\nredis_config_maxclients 123\n");
    assert_contains(metrics, "\nredis_slowlog_length ");
    assert_contains(metrics, "\nredis_memory_used_bytes ");
    assert_contains(metrics, "\nredis_memory_used_rss_bytes ");
    assert_contains(metrics, "\nredis_mem_fragmentation_ratio ");
    assert_contains(metrics, "\nredis_allocator_frag_bytes ");
    assert_contains(metrics, "\nredis_active_defrag_running 0\n");
    assert_contains(metrics, "\nredis_defrag_hits 0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(exporter_reports_keys_commands_and_errors),
        TEST(exporter_reports_memory_defrag_and_settings),
    };
    return RUN_TESTS(tests);
}

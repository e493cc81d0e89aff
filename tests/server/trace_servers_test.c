/* `snug trace` on snug, Redis and Valkey, against their own figures. */
#include <signal.h>
#include <string.h>

#include "tests/support/node.h"
#include "tests/support/tracing.h"

enum {
    BATCH = 500
};

static struct node start(void **state)
{
    require_tracing();
    return node_start(*(const enum server_kind *)*state, NULL);
}

static struct process *trace(struct node node, const char *const options[])
{
    return tracing_start(process_id(node.server->process), options);
}

/* Sends "COMMAND key:N REST" for every `step`th N below `count`, which is a multiple of BATCH. */
static void for_keys(struct node node, const char *command, int count, int step, const char *rest)
{
    for (int key = 0; key < count;) {
        for (int i = 0; i < BATCH; i++, key += step)
            client_send(node.client, "%s key:%d %s", command, key, rest);
        for (int i = 0; i < BATCH; i++)
            client_read(node.client);
    }
}

static const char *value_of(size_t size)
{
    return memset(test_alloc(size + 1), 'v', size);
}

/* Holds the child, so that the first writes fall within its life. False if it was too quick. */
static bool trace_a_save(struct node node, json_t **totals)
{
    struct process *tracer = trace(node, NULL);
    pid_t server = process_id(node.server->process);

    assert_reply(node.client, "BGSAVE", "+Background saving started");
    pid_t child = pid_child(server);
    if (child && kill(child, SIGSTOP) == 0) {
        for_keys(node, "SETRANGE", 30000, 2, "500 changed");
        if (pid_child(server) == child)
            kill(child, SIGCONT);
    }
    wait_until(info_integer(node.client, "rdb_bgsave_in_progress") == 0);
    for_keys(node, "SETRANGE", 40000, 2, "500 again");
    *totals = tracing_stop(tracer);
    return info_integer(node.client, "rdb_last_cow_size") > 20 << 20;
}

static void a_save_copies_what_the_server_says(void **state)
{
    struct node node = start(state);
    json_t *totals;

    for_keys(node, "SET", 40000, 1, value_of(1000));
    wait_until(trace_a_save(node, &totals));

    long long own_figure = info_integer(node.client, "rdb_last_cow_size");
    print_message("traced %lld bytes, the server %lld\n", traced(totals, "cow_bytes"), own_figure);
    assert_within(10, traced(totals, "cow_bytes"), own_figure);
    assert_int_equal(traced(totals, "forks"), 1);
    assert_in_range(traced(totals, "fork_stall.max_ns") / 1000, 1,
                    info_integer(node.client, "latest_fork_usec") + 1);
}

static void expiry_is_timed_and_eviction_only_on_request(void **state)
{
    struct node node = start(state);
    struct process *plain = trace(node, ARGV(FEW_PROBES));
    struct process *with_eviction = trace(node, ARGV(FEW_PROBES, "--eviction"));

    for_keys(node, "SET", BATCH, 1, "v PX 1");
    wait_until(info_integer(node.client, "expired_keys") == BATCH);
    client_call(node.client, "CONFIG SET maxmemory-policy allkeys-random maxmemory %lld",
                info_integer(node.client, "used_memory") + (1 << 20));
    for_keys(node, "SET", 6 * BATCH, 1, value_of(1000));
    assert_true(info_integer(node.client, "evicted_keys") > 0);

    json_t *totals = tracing_stop(plain);
    assert_true(traced(totals, "expiry.count") > 0);
    assert_in_range(traced(totals, "expiry.p50_ns"), 1, traced(totals, "expiry.max_ns"));
    assert_true(json_is_null(json_object_get(totals, "eviction")));
    assert_true(traced(tracing_stop(with_eviction), "eviction.count") > BATCH);
}

static void defrag_slices_are_timed(void **state)
{
    struct node node = start(state);
    struct process *tracer = trace(node, ARGV(FEW_PROBES));

    for_keys(node, "SET", 40000, 1, value_of(200));
    for_keys(node, "DEL", 40000, 2, "");
    assert_reply(node.client,
                 "CONFIG SET active-defrag-ignore-bytes 1mb active-defrag-cycle-min 25 "
                 "activedefrag yes",
                 "+OK");
    wait_until(info_integer(node.client, "active_defrag_hits") > 1000);
    assert_reply(node.client, "CONFIG SET activedefrag no", "+OK");
    wait_until(info_integer(node.client, "active_defrag_running") == 0);

    long long slices = traced(tracing_stop(tracer), "defrag.count");
    assert_true(slices > 0);
    if (node.server->kind == SNUG)
        assert_int_equal(slices, info_integer(node.client, "defrag_slices"));
}

static const json_t *size_class(const json_t *totals, long long size)
{
    const json_t *classes = json_object_get(totals, "size_classes");

    for (size_t i = 0; i < json_array_size(classes); i++)
        if (traced(json_array_get(classes, i), "size") == size)
            return json_array_get(classes, i);
    test_fail("nothing of %lld bytes was allocated", size);
}

static void allocations_are_counted_by_size_class(void **state)
{
    struct node node = start(state);

    for_keys(node, "SET", 4 * BATCH, 1, value_of(300));
    struct process *tracer = trace(node, ARGV(FEW_PROBES, "--allocs", "--duration", "60"));
    assert_reply(node.client, "FLUSHALL SYNC", "+OK");
    for_keys(node, "SET", 4 * BATCH, 1, value_of(1700));
    for_keys(node, "GETDEL", 4 * BATCH, 2, "");

    json_t *totals = tracing_stop(tracer);
    const json_t *class = size_class(totals, 1792);
    long long lifetimes = 0;
    for (const char *const *key =
             ARGV("under_1ms", "under_10ms", "under_100ms", "under_1s", "longer");
         *key; key++)
        lifetimes += traced(json_object_get(class, "lifetimes"), *key);
    assert_within(2, traced(class, "allocations"), 4 * BATCH);
    assert_within(2, traced(class, "frees"), 2 * BATCH);
    assert_int_equal(lifetimes, traced(class, "frees"));
    assert_true(traced(totals, "older_frees") >= 4 * BATCH);
}

static void connection_flags_find_a_local_server(void **state)
{
    struct server *server = start(state).server;
    const char *const *flags[] = {ARGV(FEW_PROBES, "-p", server->port_text),
                                  ARGV(FEW_PROBES, "-s", server->socket_path)};

    for (size_t i = 0; i < COUNT_OF(flags); i++)
        assert_int_equal(traced(tracing_stop(tracing_start(0, flags[i])), "pid"),
                         process_id(server->process));
}

/* There, the pid that the user gives is not the kernel's own number for the process. */
static void it_works_from_inside_a_pid_namespace(void **state)
{
    (void)state;
    const char *script = "\"$1\" --port 0 --unixsocket socket >log & "
                         "until [ -S socket ]; do sleep 0.01; done; "
                         "exec \"$0\" trace " FEW_PROBES " --json --interval 0.05 --pid $!";

    require_tracing();
    struct process *tracer =
        process_start(ARGV("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", script,
                           build_path("bin/snug"), server_program(SNUG)),
                      (struct process_options){.folder = test_folder()});
    wait_until(strstr(process_stdout(tracer), "\"expiry\":{\"count\":1"));
}

#define ON(kind, function) test_case(#function " on " #kind, function, &(enum server_kind){kind})
#define ON_ALL(function)                                                                           \
    ON(SNUG, function), ON(REDIS_7, function), ON(REDIS_8, function), ON(VALKEY_9, function)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(a_save_copies_what_the_server_says),
        ON_ALL(expiry_is_timed_and_eviction_only_on_request),
        ON(SNUG, defrag_slices_are_timed),
        ON(REDIS_8, defrag_slices_are_timed),
        ON(VALKEY_9, defrag_slices_are_timed),
        ON_ALL(allocations_are_counted_by_size_class),
        ON(SNUG, connection_flags_find_a_local_server),
        TEST(it_works_from_inside_a_pid_namespace),
    };
    return RUN_TESTS(tests);
}

/* Dump files and DUMP payloads, to and from real servers, and files made by hand. */
#include <stdlib.h>

#include "tests/support/contents.h"
#include "tests/support/rdb_samples.h"

static struct client *start_in(enum server_kind kind, const char *folder, const char *dialect)
{
    struct client *client =
        client_connect(server_start(kind, ARGV("--dir", folder, "--enable-debug-command", "yes",
                                               kind == SNUG ? "--rdb-dialect" : NULL, dialect,
                                               "--active-defrag-move-all", "yes")));

    wait_until(!info_integer(client, "loading"));
    return client;
}

static void write_dump(const char *folder, const char *bytes, size_t length)
{
    FILE *file = fopen(test_format("%s/dump.rdb", folder), "we");

    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static const char *text_of(const struct reply *reply)
{
    return test_adopt(reply_render(reply));
}

/* ---- Files made by hand ---- */

static bool reads(enum server_kind kind, const char *magic)
{
    static const char *const latest[] = {
        [VALKEY_9] = "REDIS0011", [REDIS_8] = "REDIS0014", [REDIS_7] = "REDIS0010"};

    return kind == SNUG || (*magic == 'V' ? kind == VALKEY_9 : strcmp(magic, latest[kind]) <= 0);
}

static void every_encoding_loads(void **state)
{
    enum server_kind kind = *(const enum server_kind *)*state;
    const char *folder = test_folder();
    struct client *client = start_in(kind, folder, "redis");

    for (const struct rdb_sample *sample = rdb_samples;
         sample < rdb_samples + COUNT_OF(rdb_samples); sample++) {
        char file[SAMPLE_FILE_LIMIT];

        if (!reads(kind, sample->magic))
            continue;
        write_dump(folder, file, rdb_sample_file(sample, file));
        check_reply(client_call(client, "DEBUG RELOAD NOSAVE"), "+OK", sample->name, 0);
        check_reply(client_call(client, "%s", sample->question), sample->answer, sample->name, 0);
    }
}

#define END "\xff\0\0\0\0\0\0\0\0"

static void every_opcode_is_understood(void **state)
{
    // clang-format off
    static const char file[] =
        "REDIS0009" "\xfa\x03" "lua\x08" "return 1" "\xfe\x03" "\xfb\x04\x03"
        "\xfd\x00\x94\x35\x77" "\xf8\x41\xf4" "\x00\x07" "seconds\x01" "v"
        "\xfa\x07" "unknown\xc0\x01"
        "\xfc" IN_2100 "\xf9\x64" "\x00\xc0\x07\x01" "v"
        "\xfc\x01\0\0\0\0\0\0\0" "\x00\x04" "gone\x01" "v"
        "\x02\x05" "empty\x00" END;
    // clang-format on
    const char *folder = test_folder();

    write_dump(folder, file, sizeof file - 1);

    struct client *client = start_in(*(const enum server_kind *)*state, folder, "redis");
    assert_reply(client, "SELECT 3", "+OK");
    assert_reply(client, "CONFIG SET maxmemory-policy allkeys-lfu lfu-decay-time 0", "+OK");
    assert_reply(client, "DEBUG RELOAD NOSAVE", "+OK");
    assert_reply(client, "OBJECT FREQ 7", "100");
    assert_reply(client, "CONFIG SET maxmemory-policy allkeys-lru", "+OK");
    assert_reply(client, "DEBUG RELOAD NOSAVE", "+OK");
    assert_reply(client, "OBJECT IDLETIME seconds", "499..530");
    assert_reply(client, "EXPIRETIME seconds", "2000000000");
    assert_reply(client, "PEXPIRETIME 7", "4102444800000");
    assert_reply(client, "DBSIZE", "2");
}

static const char *log_of_failed_start(const char *folder)
{
    struct process *process = process_run(
        ARGV(server_program(SNUG), "--port", "0", "--dir", folder, "--unixsocket", "socket"));

    assert_int_equal(process_wait(process), 1);
    assert_null(strstr(process_stdout(process), "Ready"));
    return process_stdout(process);
}

static void a_bad_file_stops_the_start_with_its_cause_and_is_left_alone(void **state)
{
    // clang-format off
    static const struct {
        const char *bytes;
        size_t length;
        const char *cause;
    } files[] = {
        {SAMPLE_BYTES(""), "ends too early"},
        {SAMPLE_BYTES("*2\r\n$6\r\nSELECT\r\n"), "not an RDB file"},
        {SAMPLE_BYTES("REDIS0015" END), "its format is REDIS0015"},
        {SAMPLE_BYTES("VALKEY081" END), "its format is VALKEY081"},
        {SAMPLE_BYTES("REDIS0010\xff" "12345678"), "the checksum is wrong"},
        {SAMPLE_BYTES("REDIS0010\xfe\x10" END), "database 16, and 'databases' is only 16"},
        {SAMPLE_BYTES("REDIS0010\x00\x01k\x01v\x00\x01k\x01w" END), "key 'k' in database 0: it occurs twice"},
        {SAMPLE_BYTES("REDIS0010\x02\x01k\x02\x01" "7\xc0\x07" END), "a member occurs twice"},
        {SAMPLE_BYTES("REDIS0010\x04\x01k\x02\x01x\x01v\x01x\x01w" END), "a member occurs twice"},
        {SAMPLE_BYTES("REDIS0010\x03\x01k\x02\x01x\x01" "1\x01x\x01" "2" END), "a member occurs twice"},
        {SAMPLE_BYTES("REDIS0010\x03\x01k\x02\x01x\x01" "2\x01x\x01" "1" END), "a member occurs twice"},
        {SAMPLE_BYTES("REDIS0010\x03\x01k\x01\x01x\xfd" END), "a score is not a number"},
        {SAMPLE_BYTES("REDIS0010\x07\x02\x1bk\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03" END), "key '\\x1bk' in database 0: it has the module type 'ReJSON-RL'"},
        {SAMPLE_BYTES("REDIS0010\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03" END), "data of the module 'ReJSON-RL'"},
        {SAMPLE_BYTES("REDIS0014\x1c\x01k" END), "key 'k' in database 0: it is an array"},
        {SAMPLE_BYTES("VALKEY080\x18\x01k" END), "it is of an unknown type (type 24)"},
    };
    // clang-format on
    const char *folder = test_folder();

    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_dump(folder, files[i].bytes, files[i].length);
        for (int start = 0; start < 2; start++)
            assert_contains(log_of_failed_start(folder), files[i].cause);
    }
}

/* ---- Real servers' files ---- */

static void what_snug_lacks_is_named(void **state)
{
    const char *folder = test_folder();
    struct client *peer = start_in(*(const enum server_kind *)*state, folder, NULL);
    struct client *snug = start_in(SNUG, test_folder(), "redis");

    assert_reply(peer, "XADD events 1-1 a b", "\"1-1\"");
    assert_reply(peer, "SAVE", "+OK");
    assert_contains(log_of_failed_start(folder), "key 'events' in database 0: it is a stream");
    check_reply(client_call(snug, "RESTORE k 0 %s", text_of(client_call(peer, "DUMP events"))),
                "like -ERR Bad data format: it is a stream*", __FILE__, __LINE__);

    assert_reply(peer, "DEL events", "1");
    assert_reply(
        peer, "FUNCTION LOAD \"#!lua name=tools\\nredis.register_function('f', function() end)\"",
        "\"tools\"");
    assert_reply(peer, "SAVE", "+OK");
    assert_contains(log_of_failed_start(folder), "function library '#!lua name=tools'");
}

static void a_cluster_node_s_file_loads(void **state)
{
    struct server *node = server_start(
        *(const enum server_kind *)*state,
        ARGV("--cluster-enabled", "yes", "--cluster-port", test_format("%d", reserve_port())));
    struct client *peer = client_connect(node);

    assert_reply(peer, "CLUSTER ADDSLOTSRANGE 0 16383", "+OK");
    wait_until(client_call(peer, "SET k v")->type == REPLY_STATUS);
    assert_reply(peer, "SAVE", "+OK");
    assert_reply(start_in(SNUG, node->folder, "redis"), "GET k", "\"v\"");
}

static const int sizes[] = {1, 5, 128, 129, 513, 1500};
static const char *const prefixes[] = {
    "", "-90000000000",
    "member:", "a long member, which is more than sixty-four bytes and so is never packed: "};
static const char *const types[] = {"string", "list", "set", "zset", "hash"};

enum {
    SHAPES = COUNT_OF(sizes) * COUNT_OF(prefixes)
};

static void add_members(struct client *client, size_t shape, bool timed_fields)
{
    const char *prefix = prefixes[shape % COUNT_OF(prefixes)];

    for (int i = 1; i <= sizes[shape / COUNT_OF(prefixes)]; i++) {
        int commands = 5 + (timed_fields && i % 2);

        client_send(client, "APPEND string:%zu \"%s%d\"", shape, prefix, i);
        client_send(client, "RPUSH list:%zu \"%s%d\"", shape, prefix, i * i);
        client_send(client, "SADD set:%zu \"%s%d\"", shape, prefix, i * 37);
        client_send(client, "ZADD zset:%zu %.17g \"%s%d\"", shape, i % 50 / 7.0 - 3, prefix, i);
        client_send(client, "HSET hash:%zu %d \"%s%d\"", shape, i, prefix, i);
        if (commands > 5)
            client_send(client, "HPEXPIREAT hash:%zu 41024448%05d FIELDS 1 %d", shape, i, i);
        while (commands--)
            assert_int_not_equal(client_read(client)->type, REPLY_ERROR);
    }
}

static void fill(struct client *client, bool timed_fields)
{
    for (size_t shape = 0; shape < SHAPES; shape++) {
        add_members(client, shape, timed_fields && shape % 3);
        client_call(client, "PEXPIREAT %s:%zu 41024448%05zu", types[shape % 5], shape, shape);
    }
    assert_reply(client, "SELECT 15", "+OK");
    assert_reply(client, "RPUSH \"\\x00\\xff\" \"\" \"x\"*16378 \"y\"*16379 \"z\"*70000", "4");
    assert_reply(client, "ZADD \"\" inf a -inf b 5e-324 c 1e300 d", "4");
    assert_reply(client, "SET large \"ab\"*400000", "+OK");
    assert_reply(client, "SELECT 0", "+OK");
}

static void data_goes_to_snug_and_back_by_file(void **state)
{
    enum server_kind kind = *(const enum server_kind *)*state;
    const char *dialect = kind == VALKEY_9 ? "valkey" : "redis";
    const char *folder = test_folder();
    struct client *peer = start_in(kind, folder, NULL);

    fill(peer, kind != REDIS_7);
    assert_reply(peer, "SAVE", "+OK");

    const char *contents = contents_of(peer);
    struct client *snug = start_in(SNUG, folder, dialect);
    wait_until(info_integer(snug, "active_defrag_hits") > 0);
    assert_same_contents(contents, contents_of(snug));
    write_dump(folder, "", 0);

    /* The file is of the moment of the fork, whatever follows. */
    assert_reply(snug, "BGSAVE", "+Background saving started");
    add_members(snug, SHAPES / 2, false);
    assert_reply(snug, "FLUSHDB", "+OK");
    wait_until(!info_integer(snug, "rdb_bgsave_in_progress"));
    assert_same_contents(contents, contents_of(start_in(kind, folder, NULL)));
}

static void copy_keys(struct client *from, struct client *to)
{
    for (size_t i = 0; i < SHAPES * COUNT_OF(types); i++) {
        const char *name = test_format("%s:%zu", types[i / SHAPES], i % SHAPES);
        long long deadline = client_call(from, "PEXPIRETIME %s", name)->integer;

        check_reply(client_call(to, "RESTORE %s %lld %s ABSTTL", name, deadline < 0 ? 0 : deadline,
                                text_of(client_call(from, "DUMP %s", name))),
                    "+OK", name, 0);
    }
}

static void data_goes_to_snug_and_back_by_dump_and_restore(void **state)
{
    enum server_kind kind = *(const enum server_kind *)*state;
    struct client *peer = start_in(kind, test_folder(), NULL);
    struct client *snug = start_in(SNUG, test_folder(), kind == VALKEY_9 ? "valkey" : "redis");

    fill(peer, kind != REDIS_7);

    const char *contents = contents_of(peer);
    copy_keys(peer, snug);
    assert_reply(peer, "FLUSHDB", "+OK");
    copy_keys(snug, peer);
    assert_same_contents(contents, contents_of(peer));
}

static void a_server_without_field_deadlines_refuses_a_file_that_has_them(void **state)
{
    const char *folder = test_folder();
    struct client *peer = start_in(REDIS_7, folder, NULL);
    struct client *snug = start_in(SNUG, folder, "valkey");

    (void)state;
    assert_reply(snug, "HSETEX k EX 1000 FIELDS 1 f v", "1");
    assert_reply(snug, "SAVE", "+OK");
    assert_reply(peer, "DEBUG RELOAD NOSAVE", "like -ERR*");
    assert_reply(snug, "HPERSIST k FIELDS 1 f", "[1]");
    assert_reply(snug, "SAVE", "+OK");
    assert_reply(peer, "DEBUG RELOAD NOSAVE", "+OK");
    assert_reply(peer, "HGET k f", "\"v\"");
}

#define ON(kind, function)                                                                         \
    test_case(#function " [" #kind "]", function, &(const enum server_kind){kind})
#define ON_PEERS(function) ON(REDIS_7, function), ON(REDIS_8, function), ON(VALKEY_9, function)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(SNUG, every_encoding_loads),
        ON_PEERS(every_encoding_loads),
        ON(SNUG, every_opcode_is_understood),
        ON_PEERS(every_opcode_is_understood),
        TEST(a_bad_file_stops_the_start_with_its_cause_and_is_left_alone),
        ON_PEERS(what_snug_lacks_is_named),
        ON(REDIS_8, a_cluster_node_s_file_loads),
        ON(VALKEY_9, a_cluster_node_s_file_loads),
        ON_PEERS(data_goes_to_snug_and_back_by_file),
        ON_PEERS(data_goes_to_snug_and_back_by_dump_and_restore),
        TEST(a_server_without_field_deadlines_refuses_a_file_that_has_them),
    };

    return RUN_TESTS(tests);
}

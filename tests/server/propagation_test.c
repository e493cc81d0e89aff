/*
 * Runs random commands on one server, has others load its log or follow its stream, and demands the
 * same data. The commands include all that depend on time, chance or rounding, and keys and fields
 * expire or are evicted meanwhile.
 *
 * TEST_SEED picks other commands, and TEST_LENGTH says how many each test sends.
 */
#include <stdlib.h>
#include <string.h>

#include "tests/server/differential_forms.h"
#include "tests/support/contents.h"
#include "tests/support/logged.h"

enum {
    DEFAULT_LENGTH = 4000,
    /* So many times in a run, the data is compared: most writes are soon overwritten. */
    CHECKS = 3,
    SHORT_DEADLINE_MS = 20,
};

static const struct form unrepeatable_forms[] = {
    {"SET <string> <value> [NX|XX] [GET] PX <1..20>", 0},
    {"GETEX <string> PX <1..20>", 0},
    {"PEXPIRE <key> <1..20> <condition>", 0},
    {"SPOP <set> [<count>]", 0},
    {"INCRBYFLOAT <number> 0.<1..999>", 0},
    {"HINCRBYFLOAT <hash> <member> 0.<1..999>", 0},
    {"ZINCRBY <zset> 0.<1..999> <member>", 0},
    {"MSETEX 2 <string> <value> <other> <value> [NX|XX] [<deadline>|KEEPTTL|PX <1..20>]", 0},
    {"SET number:1 <1..3> [IFEQ <1..3>|IFNE <1..3>|IFDNE 0123456789abcdef] [<deadline>]", 0},
    {"(DELEX number:1 [IFEQ <1..3>|IFNE <1..3>]|DELIFEQ number:1 <1..3>)", 0},
    {"HGETDEL <hash> <fields>", 0},
    {"HSETEX <hash> [FNX|FXX] [KEEPTTL] <pairs>", 0},
    {"PUBLISH channel <value>", 0},
    {0},
};

/* The peers' own logs of these do not always replay to the same data. */
static const struct form arbitrary_forms[] = {
    {"SORT <set> BY missing:* ALPHA <window> STORE <list>", 0},
    {0},
};

static const struct form unrepeatable_field_forms[] = {
    {"HPEXPIRE <hash> (<1..20>|<ms>) [NX|XX|GT|LT] <fields>", 0},
    {"HGETEX <hash> (PX <1..20>|<deadline>) <fields>", 0},
    {"HSETEX <hash> [FNX|FXX] (PX <1..20>|<deadline>) <pairs>", 0},
    {0},
};

enum {
    ON_SNUG = 1 << SNUG,
    ON_RECENT = ON_SNUG | 1 << REDIS_8 | 1 << VALKEY_9,
    ON_ALL = ON_RECENT | 1 << REDIS_7,
};

enum trait {
    FIELD_DEADLINES = 1 << 0,
    REWRITES = 1 << 1,
    AS_COMMANDS = 1 << 2,
    EVICTS = 1 << 3,
    REPLICATES = 1 << 4, /* the readers are replicas */
};

struct trial {
    const char *name;
    enum server_kind writer;
    unsigned readers; /* a bit for each kind */
    unsigned traits;
};

struct run {
    const struct trial *trial;
    struct grammar grammar;
    struct client *client;
    struct client *waiter;
    struct client *replicas[SERVER_KINDS];
    size_t replica_count;
};

static const struct form *pick_form(struct run *run)
{
    static const struct form *const tables[] = {
        arbitrary_forms,
        string_forms,
        bit_forms,
        key_forms,
        moving_forms,
        hash_forms,
        list_forms,
        set_forms,
        sorted_set_forms,
        stranger_forms,
        unrepeatable_forms,
        unrepeatable_forms,
        field_deadline_forms,
        unrepeatable_field_forms,
    };
    size_t first = run->trial->writer != SNUG;
    size_t end = COUNT_OF(tables) - (run->trial->traits & FIELD_DEADLINES ? 0 : 2);
    const struct form *table = tables[first + grammar_pick(&run->grammar, end - first)];
    size_t count = 0;
    while (table[count].text)
        count++;
    return &table[grammar_pick(&run->grammar, count)];
}

static void send_form(struct run *run, struct client *client, const char *form)
{
    char *command = grammar_expand(&run->grammar, form);
    client_send(client, "%s", command);
    free(command);
}

static void run_command(struct run *run, unsigned unwanted_flags)
{
    const struct form *form = pick_form(run);
    if (form->flags & unwanted_flags || (form->flags & RARE && grammar_pick(&run->grammar, 20)))
        return;
    /* The peers do not log a BITFIELD that only makes or lengthens its string. */
    if (run->trial->writer != SNUG && strstr(form->text, "OVERFLOW"))
        return;
    send_form(run, run->client, form->text);
    client_read(run->client);
}

static void run_transaction(struct run *run)
{
    client_call(run->client, "MULTI");
    for (size_t left = grammar_pick(&run->grammar, 8); left > 0; left--)
        run_command(run, 0);
    client_call(run->client, "EXEC");
}

/* The waiter and the client may be in different databases by now. */
static void serve_a_blocked_pop(struct run *run)
{
    send_form(run, run->waiter,
              "((BLPOP|BRPOP) none queue 0|BLMPOP 0 1 queue <side> COUNT 2|BLMOVE queue taken "
              "<side> <side> 0|"
              "BRPOPLPUSH queue taken 0|(BZPOPMIN|BZPOPMAX) ranks 0|BZMPOP 0 1 ranks MAX COUNT 2)");
    wait_until(info_integer(run->client, "blocked_clients") == 1);
    client_call(run->client, "SELECT 2");
    client_call(run->client, "RPUSH queue a b c");
    client_call(run->client, "ZADD ranks 1 a 2 b 3 c");
    client_read(run->waiter);
    client_call(run->client, "RENAME queue queue:%zu", grammar_pick(&run->grammar, 50));
    client_call(run->client, "RENAME ranks ranks:%zu", grammar_pick(&run->grammar, 50));
    client_call(run->client, "SELECT 0");
}

static void run_commands(struct run *run, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        size_t odds = grammar_pick(&run->grammar, 100);
        if (odds < 4)
            run_transaction(run);
        else if (odds == 4 && !(run->trial->traits & EVICTS))
            serve_a_blocked_pop(run);
        else
            run_command(run, BLOCKING);
        if (run->trial->traits & REWRITES && i == count * 3 / 4)
            assert_reply(run->client, "BGREWRITEAOF", "like +*");
    }
    await_rewrite(run->client);
    client_call(run->waiter, "PSETEX last %d x", SHORT_DEADLINE_MS + 1);
    wait_until(client_call(run->waiter, "EXISTS last")->integer == 0);
}

static const char *contents_after_replay(enum server_kind kind, const char *folder)
{
    const char *copy = test_folder();
    shell_in(copy, test_format("cp -r '%s'/appendonlydir .", folder));
    struct server *reader = logged_start(kind, copy, NULL);
    /* The peers go on after a command that fails, but log it. */
    assert_null(strstr(process_stdout(reader->process), "CRITICAL"));
    return contents_of(client_connect(reader));
}

static void check_readers(const char *expected, unsigned readers, const char *folder)
{
    assert_true(strlen(expected) > 0);
    for (enum server_kind kind = SNUG; kind < SERVER_KINDS; kind++)
        if (readers & 1U << kind)
            assert_same_contents(expected, contents_after_replay(kind, folder));
}

static void start_replicas(struct run *run, const struct server *primary)
{
    for (enum server_kind kind = SNUG; kind < SERVER_KINDS; kind++) {
        if (!(run->trial->readers & 1U << kind))
            continue;
        struct server *replica =
            server_start(kind, ARGV("--replicaof", "127.0.0.1", primary->port_text));
        run->replicas[run->replica_count++] = client_connect(replica);
    }
    for (size_t i = 0; i < run->replica_count; i++)
        wait_until(strcmp(info_text(run->replicas[i], "master_link_status"), "up") == 0);
}

static void check_replicas(const struct run *run)
{
    const char *expected = contents_of(run->client);

    assert_int_equal(client_call(run->client, "WAIT %zu 0", run->replica_count)->integer,
                     run->replica_count);
    assert_int_equal(info_integer(run->client, "sync_full"), run->replica_count);
    for (size_t i = 0; i < run->replica_count; i++)
        assert_same_contents(expected, contents_of(run->replicas[i]));
}

static void configure(const struct run *run)
{
    assert_reply(run->waiter, "SELECT 2", "+OK");
    assert_reply(run->client, "CONFIG SET auto-aof-rewrite-percentage 0", "+OK");
    if (run->trial->traits & AS_COMMANDS)
        assert_reply(run->client, "CONFIG SET aof-use-rdb-preamble no aof-timestamp-enabled yes",
                     "+OK");
    if (run->trial->traits & EVICTS)
        client_call(run->client, "CONFIG SET maxmemory-policy allkeys-random maxmemory %lld",
                    info_integer(run->client, "used_memory") + 40000);
}

static void the_effects_give_the_same_data(void **state)
{
    const struct trial *trial = *state;
    const char *folder = test_folder();
    setenv("LC_ALL", "C", true); /* SORT ALPHA collates by the server's locale */
    struct server *writer = logged_start(trial->writer, folder, NULL);
    struct run run = {trial, grammar_make(rules, COUNT_OF(rules), test_setting("TEST_SEED", 1)),
                      .client = client_connect(writer), .waiter = client_connect(writer)};

    configure(&run);
    if (trial->traits & REPLICATES)
        start_replicas(&run, writer);
    for (int i = 0; i < CHECKS; i++) {
        run_commands(&run, test_setting("TEST_LENGTH", DEFAULT_LENGTH) / CHECKS);
        if (trial->traits & REPLICATES)
            check_replicas(&run);
        else
            check_readers(contents_of(run.client), trial->readers, folder);
    }
    assert_true(info_integer(run.client, "expired_keys") > CHECKS);
    assert_int_equal(info_integer(run.client, "evicted_keys") > 0, !!(trial->traits & EVICTS));
}

static void the_payloads_of_one_peer_reach_the_others(void **state)
{
    (void)state;
    const char *folder = test_folder();
    struct client *client = client_connect(logged_start(SNUG, folder, NULL));

    for (enum server_kind kind = VALKEY_9; kind <= REDIS_8; kind++) {
        struct client *peer = client_connect(server_start(kind, NULL));
        assert_reply(peer, "SADD set a b", "2");
        assert_reply(peer, "HSET hash a 1 b 2", "2");
        assert_reply(peer, "HEXPIRE hash 10000 FIELDS 1 a", "[1]");
        for (const char *const *key = ARGV("set", "hash"); *key; key++) {
            const char *payload = test_adopt(reply_render(client_call(peer, "DUMP %s", *key)));
            assert_reply(client,
                         test_format("RESTORE %s:%d %d %s", *key, kind,
                                     kind == REDIS_8 ? 0 : 9000000, payload),
                         "+OK");
        }
    }
    check_readers(contents_of(client), ON_RECENT, folder);
}

int main(void)
{
    static const struct trial trials[] = {
        {"snug replays its log", SNUG, ON_SNUG, FIELD_DEADLINES},
        {"snug replays its rewritten log", SNUG, ON_SNUG, FIELD_DEADLINES | REWRITES},
        {"snug replays its log of evictions", SNUG, ON_SNUG, FIELD_DEADLINES | EVICTS},
        {"all peers replay snug's log", SNUG, ON_ALL, 0},
        {"all peers replay snug's rewritten log", SNUG, ON_ALL, REWRITES},
        {"all peers follow snug's stream", SNUG, ON_ALL, REPLICATES},
        {"recent peers replay snug's field deadlines", SNUG, ON_RECENT, FIELD_DEADLINES},
        {"recent peers replay snug's base of commands", SNUG, ON_RECENT,
         FIELD_DEADLINES | REWRITES | AS_COMMANDS},
        {"recent peers follow snug's field deadlines", SNUG, ON_RECENT,
         FIELD_DEADLINES | REPLICATES},
        {"snug replays Redis 7.0's log", REDIS_7, ON_SNUG, REWRITES},
        {"snug replays Redis 7.0's base of commands", REDIS_7, ON_SNUG, REWRITES | AS_COMMANDS},
        {"snug replays Redis 8.8's log", REDIS_8, ON_SNUG, FIELD_DEADLINES | REWRITES},
        {"snug replays Redis 8.8's base of commands", REDIS_8, ON_SNUG,
         FIELD_DEADLINES | REWRITES | AS_COMMANDS},
        {"snug replays Valkey 9.1's log", VALKEY_9, ON_SNUG, FIELD_DEADLINES | REWRITES},
        {"snug replays Valkey 9.1's base of commands", VALKEY_9, ON_SNUG,
         FIELD_DEADLINES | REWRITES | AS_COMMANDS},
    };
    struct CMUnitTest tests[1 + COUNT_OF(trials)] = {
        TEST(the_payloads_of_one_peer_reach_the_others)};
    for (size_t i = 0; i < COUNT_OF(trials); i++)
        tests[1 + i] = test_case(trials[i].name, the_effects_give_the_same_data, &trials[i]);
    return RUN_TESTS(tests);
}

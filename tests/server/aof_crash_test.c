/*
 * Kills snug at random moments while clients write, and while it rewrites its log and saves. Each
 * time it must start again with every write that it acknowledged, and with no half of a
 * transaction.
 *
 * TEST_SEED picks other moments, and TEST_KILLS says how many there are.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "tests/support/grammar.h"
#include "tests/support/logged.h"

enum {
    KILLS_PER_TEST = 20,
    WRITERS = 3,
    LONGEST_LIFE_US = 80000,
    BALLAST_KEYS = 20000,
    REPLIES_PER_TRANSACTION = 5,
};

struct writer {
    struct client *client;
    long long sent;
    long long acknowledged;
};

static volatile pid_t victim;

static void strike(int signal)
{
    (void)signal;
    kill(victim, SIGKILL);
}

static void kill_after(const struct server *server, size_t microseconds)
{
    victim = process_id(server->process);
    signal(SIGALRM, strike);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = (suseconds_t)microseconds + 1},
              NULL);
}

static void call_off_the_kill(void *unused)
{
    (void)unused;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

/* NULL if the server has died. */
static const struct reply *read_unless_dead(struct client *client)
{
    return client_is_closed(client) ? NULL : client_read(client);
}

static bool send_transaction(struct writer *writer, size_t number)
{
    char text[256];
    int length = sprintf(
        text,
        "MULTI\r\nINCR count:%zu\r\nSETRANGE padding 0 %0100d\r\nRPUSH list:%zu %lld\r\nEXEC\r\n",
        number, 0, number, ++writer->sent);
    return client_write(writer->client, text, (size_t)length);
}

static bool await_acknowledgement(struct writer *writer)
{
    const struct reply *reply = NULL;
    for (int i = 0; i < REPLIES_PER_TRANSACTION; i++)
        if (!(reply = read_unless_dead(writer->client)))
            return false;
    assert_int_equal(reply->count, 3);
    assert_int_equal(reply->elements[0].integer, writer->sent);
    writer->acknowledged = writer->sent;
    return true;
}

static bool run_chore(struct client *client, struct grammar *chance)
{
    static const char *const chores[] = {"BGREWRITEAOF\r\n", "BGREWRITEAOF\r\n", "BGSAVE\r\n",
                                         "SAVE\r\n"};
    size_t choice = grammar_pick(chance, 8 * COUNT_OF(chores));
    return choice >= COUNT_OF(chores) ||
           (client_write(client, chores[choice], strlen(chores[choice])) &&
            read_unless_dead(client));
}

static void write_until_dead(struct writer writers[static WRITERS], struct grammar *chance)
{
    for (bool alive = true; alive;) {
        for (size_t i = 0; i < WRITERS; i++)
            alive &= send_transaction(&writers[i], i);
        for (size_t i = 0; i < WRITERS; i++)
            alive &= await_acknowledgement(&writers[i]);
        alive = alive && run_chore(writers[0].client, chance);
    }
}

static void check_and_resume(struct writer *writer, size_t number, const struct server *server)
{
    struct client *client = writer->client = client_connect(server);
    long long count = strtoll(client_call(client, "GET count:%zu", number)->text, NULL, 10);

    assert_in_range(count, writer->acknowledged, writer->sent);
    const struct reply *list = client_call(client, "LRANGE list:%zu 0 -1", number);
    assert_int_equal(list->count, count);
    for (size_t i = 0; i < list->count; i++)
        assert_int_equal(strtoll(list->elements[i].text, NULL, 10), i + 1);
    writer->sent = writer->acknowledged = count;
}

/* So that a rewrite or a save lasts long enough to be hit. */
static void add_ballast(struct client *client)
{
    for (int i = 0; i < BALLAST_KEYS; i++)
        client_send(client, "SET ballast:%d \"x\"*100", i);
    for (int i = 0; i < BALLAST_KEYS; i++)
        assert_next_reply(client, "+OK");
    assert_reply(client, "SAVE", "+OK");
}

static void check_dump_file(const char *folder)
{
    struct server *server = logged_start(SNUG, folder, ARGV("--appendonly", "no"));
    struct client *client = client_connect(server);
    assert_true(client_call(client, "DBSIZE")->integer >= BALLAST_KEYS);
    client_close(client);
    server_stop(server);
}

static void kills_lose_no_acknowledged_write(void **state)
{
    unsigned number = *(const unsigned *)*state;
    struct grammar chance = grammar_make(NULL, 0, test_setting("TEST_SEED", 1) * 1000 + number);
    struct writer writers[WRITERS] = {0};
    const char *folder = test_folder();
    int in_rewrites = 0;

    for (int kills = 0;; kills++) {
        struct server *server = logged_start(
            SNUG, folder,
            ARGV("--appendfsync", "always", "--aof-use-rdb-preamble", kills % 4 ? "yes" : "no"));
        for (size_t i = 0; i < WRITERS; i++)
            check_and_resume(&writers[i], i, server);
        if (!kills)
            add_ballast(writers[0].client);
        assert_true(client_call(writers[0].client, "DBSIZE")->integer >= BALLAST_KEYS);
        /* On a slow machine it may take more kills to hit both a write and a rewrite. */
        if (kills >= KILLS_PER_TEST && in_rewrites && writers[0].acknowledged)
            break;
        assert_true(kills < 5 * KILLS_PER_TEST);

        test_defer(call_off_the_kill, NULL);
        kill_after(server, grammar_pick(&chance, LONGEST_LIFE_US));
        write_until_dead(writers, &chance);
        server_kill(server);
        for (size_t i = 0; i < WRITERS; i++)
            client_close(writers[i].client);
        in_rewrites += strstr(shell_in(folder, "ls appendonlydir"), "temp-") != NULL;
        check_dump_file(folder);
    }
    print_message("%d kills hit a rewrite; %lld transactions each\n", in_rewrites,
                  writers[0].acknowledged);
}

int main(void)
{
    unsigned count = (test_setting("TEST_KILLS", KILLS_PER_TEST) - 1) / KILLS_PER_TEST + 1;
    unsigned numbers[count];
    struct CMUnitTest tests[count];
    for (unsigned i = 0; i < count; i++) {
        numbers[i] = i;
        tests[i] = test_case("kills_lose_no_acknowledged_write", kills_lose_no_acknowledged_write,
                             &numbers[i]);
    }
    return test_run_all(tests, count);
}

/* Connecting to real servers, and to listeners of our own that are not Redis. */
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "doctor/collect/link.h"
#include "tests/support/server.h"

static struct address address_at(int port)
{
    struct address address;

    address_init(&address);
    address.port = port;
    address.timeout = PATIENCE_SECONDS;
    return address;
}

#define SET(field, text) snprintf(field, sizeof(field), "%s", text)

static void assert_connects(const struct address *address)
{
    struct error error;
    struct link *link = link_open(address, &error);

    if (!link)
        test_fail("%s", error.text);
    link_close(link);
}

static void assert_refused(const struct address *address, const char *why)
{
    struct error error;

    assert_null(link_open(address, &error));
    assert_contains(error.text, why);
    assert_null(strstr(error.text, "secret"));
}

static void an_error_reply_leaves_the_link_whole(void **state __attribute__((unused)))
{
    struct server *server = server_start(SNUG, NULL);
    struct address address = address_at(0);
    struct error error;

    SET(address.path, server->socket_path);
    struct link *link = link_open(&address, &error);
    assert_null(link_ask(link, &error, "NONSENSE"));
    assert_false(link_broken(link));
    assert_contains(link_refusal(link), "unknown command");

    for (int i = 0; i < 100000; i++)
        link_tell(link, "INCR", "n");
    for (int i = 1; i <= 100000; i++)
        assert_int_equal(link_read(link, &error)->integer, i);

    server_stop(server);
    assert_null(link_ask(link, &error, "PING"));
    assert_true(link_broken(link));
    assert_contains(error.text, "closed the connection");
    link_close(link);
}

static void passwords_and_users_are_checked(void **state __attribute__((unused)))
{
    struct address address =
        address_at(server_start(REDIS_7, ARGV("--requirepass", "right", "--user", "ann", "on",
                                              ">hers", "+info"))
                       ->port);

    assert_refused(&address, "needs a password");
    SET(address.password, "secret");
    assert_refused(&address, "wrong password");
    SET(address.password, "right");
    SET(address.host, "localhost");
    assert_connects(&address);
    SET(address.user, "ann");
    assert_refused(&address, "wrong password");
    SET(address.password, "hers");
    assert_connects(&address);

    address.port = server_start(SNUG, NULL)->port;
    SET(address.user, "");
    assert_connects(&address);
}

static void an_absent_server_is_named(void **state __attribute__((unused)))
{
    struct address address = address_at(reserve_port());

    assert_refused(&address, test_format("127.0.0.1:%d: Connection refused", address.port));
    SET(address.path, test_format("%s/none", test_folder()));
    assert_refused(&address, "No such file");
}

static void tls_checks_the_certificate_and_its_name(void **state __attribute__((unused)))
{
    const char *pem = make_certificate("cache.test");
    struct address address = address_at(reserve_port());
    struct server *server =
        server_start(REDIS_7, ARGV("--tls-port", test_format("%d", address.port), "--tls-cert-file",
                                   pem, "--tls-key-file", pem, "--tls-ca-cert-file", pem));

    assert_refused(&address, "add --tls");
    address.tls = (struct tls_settings){.enabled = true, .cert = pem};
    assert_refused(&address, "not trusted");
    address.tls.cacert = pem;
    assert_refused(&address, "is for 'cache.test', not for 127.0.0.1");
    SET(address.tls.name, "cache.test");
    assert_connects(&address);
    address.tls.cert = NULL;
    assert_refused(&address, "--cert");
    address.tls.cacert = test_format("%s.absent", pem);
    assert_refused(&address, "cannot use --cacert");
    address.tls = (struct tls_settings){.enabled = true, .insecure = true, .cert = pem};
    assert_connects(&address);

    address.port = server->port;
    address.timeout = 0.3;
    assert_refused(&address, "a port without TLS");
}

/* Says `opening` to its one client, and then `refrain` for as long as it listens. */
struct impostor {
    const char *opening, *refrain;
    unsigned pause_us;
    const char *expected;
    int listener;
};

static void *impersonate(void *argument)
{
    const struct impostor *impostor = argument;
    int client = accept(impostor->listener, NULL, NULL);
    char bytes[1 << 16];
    size_t length = impostor->pause_us ? 1 : sizeof bytes;

    send(client, impostor->opening, strlen(impostor->opening), 0);
    for (size_t i = 0; impostor->refrain && i < length; i++)
        bytes[i] = impostor->refrain[i % strlen(impostor->refrain)];
    while (impostor->refrain ? send(client, bytes, length, 0) > 0 : read(client, bytes, length) > 0)
        usleep(impostor->pause_us);
    close(client);
    return NULL;
}

static void whatever_else_answers_gets_a_clear_message(void **state __attribute__((unused)))
{
    static struct impostor impostors[] = {
        {"HTTP/1.1 400 Bad Request\r\n\r\n", .expected = "it speaks HTTP"},
        {"SSH-2.0-OpenSSH\r\n", .expected = "not a Redis server"},
        {"+OK POP3 ready\r\n", .expected = "not a Redis server"},
        {"*2000000000\r\n", .expected = "over 64 MB"},
        {"*1000000\r\n*1000000\r\n", .expected = "over 64 MB"},
        {"", "*1\r\n", .expected = "not RESP"},
        {"+", "x", .expected = "a line without end"},
        {"$9000000000000\r\n", "xx\r\n", .expected = "over 64 MB"},
        {"-DENIED Redis is running in protected mode\r\n", .expected = "is in protected mode"},
        {"-ERR unknown command 'AUTH', with args: 'secret'\r\n", .expected = "refused AUTH"},
        {"", .pause_us = 1, .expected = "no answer in 0.2 s"},
        {"$100000\r\n", "x", .pause_us = 10000, .expected = "no answer in 0.2 s"},
    };

    for (struct impostor *one = impostors; one < impostors + COUNT_OF(impostors); one++) {
        struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        pthread_t thread;
        one->listener = socket(AF_INET, SOCK_STREAM, 0);
        assert_int_equal(bind(one->listener, (void *)&place, sizeof place), 0);
        assert_int_equal(listen(one->listener, 1), 0);
        getsockname(one->listener, (void *)&place, &(socklen_t){sizeof place});
        pthread_create(&thread, NULL, impersonate, one);

        struct address address = address_at(ntohs(place.sin_port));
        address.timeout = one->pause_us ? 0.2 : PATIENCE_SECONDS;
        SET(address.password, strstr(one->opening, "AUTH") ? "secret" : "");
        assert_refused(&address, one->expected);
        pthread_join(thread, NULL);
        close(one->listener);
    }
}

static void a_busy_server_gets_a_link_and_an_explanation(void **state __attribute__((unused)))
{
    struct address address = address_at(server_start(REDIS_7, ARGV("--lua-time-limit", "1"))->port);
    struct error error;
    struct link *hog = link_open(&address, &error);

    link_tell(hog, "EVAL", "while true do end", "0");
    link_flush(hog);
    struct link *link = link_open(&address, &error);
    wait_until(!link_ask(link, &error, "INFO"));
    assert_contains(error.text, "busy with a script");
    assert_non_null(link_ask(link, &error, "SCRIPT", "KILL"));
    link_close(link);
    link_close(hog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_error_reply_leaves_the_link_whole),
        TEST(passwords_and_users_are_checked),
        TEST(an_absent_server_is_named),
        TEST(tls_checks_the_certificate_and_its_name),
        TEST(whatever_else_answers_gets_a_clear_message),
        TEST(a_busy_server_gets_a_link_and_an_explanation),
    };

    signal(SIGPIPE, SIG_IGN);
    return RUN_TESTS(tests);
}

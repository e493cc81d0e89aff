#include "tests/support/client.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/support/pattern.h"
#include "tests/support/word.h"

struct client {
    const char *server_name;
    int socket;
    FILE *input; /* owns the socket; NULL once closed */
    struct reply reply;
};

union address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_un local;
};

static union address address_of(const struct server *server, enum transport transport)
{
    union address address = {.local = {.sun_family = AF_UNIX}};
    in_port_t port = htons((in_port_t)server->port);
    if (transport == OVER_IPV4)
        address.ipv4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = port, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    else if (transport == OVER_IPV6)
        address.ipv6 = (struct sockaddr_in6){
            .sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = in6addr_loopback};
    else
        snprintf(address.local.sun_path, sizeof address.local.sun_path, "%s", server->socket_path);
    return address;
}

static void release(void *argument)
{
    struct client *client = argument;
    client_close(client);
    reply_clear(&client->reply);
}

struct client *client_try_connect(const struct server *server, enum transport transport)
{
    union address address = address_of(server, transport);
    int connection = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return NULL;
    if (connect(connection, &address.any, sizeof address.local) != 0) {
        close(connection);
        return NULL;
    }
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (transport != OVER_UNIX_SOCKET)
        setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    struct client *client = test_alloc(sizeof *client);
    client->server_name = server_name(server->kind);
    client->socket = connection;
    client->input = fdopen(connection, "r");
    test_defer(release, client);
    return client;
}

struct client *client_connect(const struct server *server)
{
    struct client *client = client_try_connect(server, OVER_IPV4);
    if (!client)
        test_fail("cannot connect to %s: %m", server_name(server->kind));
    return client;
}

void client_close(struct client *client)
{
    if (client->input)
        fclose(client->input);
    client->input = NULL;
    client->socket = -1;
}

void client_hang_up(struct client *client)
{
    shutdown(client->socket, SHUT_WR);
}

bool client_write(struct client *client, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t sent =
            send(client->socket, (const char *)bytes + done, length - done, MSG_NOSIGNAL);
        if (sent < 0 && (errno == EPIPE || errno == ECONNRESET))
            return false;
        if (sent < 0)
            test_fail("cannot write to %s: %m", client->server_name);
        done += (size_t)sent;
    }
    return true;
}

/* Writes each word of the line as a bulk string, and returns how many there were. */
static size_t print_arguments(FILE *stream, const char *line)
{
    size_t count = 0;
    for (; *(line += strspn(line, " ")); count++) {
        struct word word = word_read(&line, " ");
        fprintf(stream, "$%zu\r\n", word.length);
        fwrite(word.bytes, 1, word.length, stream);
        fputs("\r\n", stream);
        free(word.bytes);
    }
    return count;
}

size_t client_encode(const char *command, char **request)
{
    /* The count is known last but goes first, so leave room for it. */
    char header[24] = {0};
    size_t length;
    FILE *stream = open_memstream(request, &length);
    fwrite(header, 1, sizeof header, stream);
    size_t count = print_arguments(stream, command);
    fclose(stream);
    size_t header_length = (size_t)snprintf(header, sizeof header, "*%zu\r\n", count);
    memmove(mempcpy(*request, header, header_length), *request + sizeof header,
            length - sizeof header);
    return header_length + length - sizeof header;
}

static void send_command(struct client *client, const char *format, va_list arguments)
{
    char *line, *request;
    if (vasprintf(&line, format, arguments) < 0)
        abort();

    size_t length = client_encode(line, &request);
    bool sent = client_write(client, request, length);
    free(request);
    free(line);
    if (!sent)
        test_fail("%s closed the connection", client->server_name);
}

void client_send(struct client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_command(client, format, arguments);
    va_end(arguments);
}

struct reply *client_read(struct client *client)
{
    reply_clear(&client->reply);
    const char *problem = reply_read(&client->reply, client->input);
    if (problem)
        test_fail("reading from %s: %s", client->server_name, problem);
    return &client->reply;
}

struct reply *client_call(struct client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    send_command(client, format, arguments);
    va_end(arguments);
    return client_read(client);
}

void client_for_keys(struct client *client, int count, int step, const char *command,
                     const char *rest)
{
    for (int next = 0, sent; next < count;) {
        for (sent = 0; sent < 1000 && next < count; sent++, next += step)
            client_send(client, "%s key:%d %s", command, next, rest);
        while (sent--)
            client_read(client);
    }
}

bool client_is_closed(struct client *client)
{
    int next = getc(client->input);
    if (next == EOF && ferror(client->input) && errno == EAGAIN)
        test_fail("%s neither answered nor closed the connection", client->server_name);
    ungetc(next, client->input);
    return next == EOF;
}

const char *info_text(struct client *client, const char *field)
{
    size_t length = strlen(field);
    char *rest = client_call(client, "INFO everything")->text;
    for (const char *line; (line = strsep(&rest, "\r\n"));)
        if (strncmp(line, field, length) == 0 && line[length] == ':')
            return line + length + 1;
    test_fail("%s has no INFO field %s", client->server_name, field);
}

long long info_integer(struct client *client, const char *field)
{
    const char *text = info_text(client, field);
    char *end;
    long long integer = strtoll(text, &end, 10);
    if (end == text || *end)
        test_fail("INFO field %s is not an integer: %s", field, text);
    return integer;
}

void check_reply(const struct reply *reply, const char *pattern, const char *file, int line)
{
    if (pattern_matches(pattern, reply))
        return;
    const char *text = test_adopt(reply_render(reply));
    test_fail("%s:%d:\n  expected %.1000s\n  received %.1000s", file, line, pattern, text);
}

#include "doctor/collect/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/escape.h"

static const struct scheme {
    const char *prefix;
    bool tls, local;
} schemes[] = {
    {"redis://", false, false},  {"rediss://", true, false}, {"valkey://", false, false},
    {"valkeys://", true, false}, {"unix://", false, true},   {0},
};

void address_init(struct address *address)
{
    *address = (struct address){
        .host = "127.0.0.1", .port = ADDRESS_DEFAULT_PORT, .timeout = ADDRESS_DEFAULT_TIMEOUT};
}

/* Copies from `text` to `end`, undoing percent-escapes. */
static bool decode(char *out, size_t size, const char *text, const char *end, struct error *error)
{
    for (const char *last = out + size - 1; text < end; out++) {
        if (out == last)
            return error_set(error, "a part of the URL is longer than %zu bytes", size - 1);
        if (*text != '%') {
            *out = *text++;
            continue;
        }
        bool whole =
            end - text >= 3 && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        *out = (char)(whole ? strtol((char[]){text[1], text[2], '\0'}, NULL, 16) : 0);
        if (*out == '\0')
            return error_set(error, "the URL has a bad percent-escape; a %% is written %%25");
        text += 3;
    }
    *out = '\0';
    return true;
}

/* As for redis-cli, a lone word is the password. */
static bool read_credentials(struct address *address, const char *text, const char *end,
                             struct error *error)
{
    const char *colon = memchr(text, ':', (size_t)(end - text));

    if (colon && colon > text && !decode(address->user, sizeof address->user, text, colon, error))
        return false;
    text = colon ? colon + 1 : text;
    return text == end || decode(address->password, sizeof address->password, text, end, error);
}

static bool read_endpoint(struct address *address, const char *text, struct error *error)
{
    bool bracketed = *text == '[';
    const char *host = text + bracketed;
    const char *rest = host + strcspn(host, bracketed ? "]" : ":/?#");

    if (rest > host && !decode(address->host, sizeof address->host, host, rest, error))
        return false;
    if (bracketed && *rest++ != ']')
        return error_set(error, "the URL's IPv6 address lacks its closing bracket");
    if (*rest == ':') {
        char *end;
        long port = strtol(rest + 1, &end, 10);
        if (!isdigit((unsigned char)rest[1]) || port < 1 || port > 65535)
            return error_set(error, "the URL's port must be a number from 1 to 65535");
        address->port = (int)port;
        rest = end;
    }
    address->path[0] = '\0';
    return !*rest || strchr("/?#", *rest) ||
           error_set(error, "the URL's host or port is malformed");
}

bool address_read_url(struct address *address, const char *url, struct error *error)
{
    const struct scheme *scheme = schemes;
    while (scheme->prefix && strncasecmp(url, scheme->prefix, strlen(scheme->prefix)) != 0)
        scheme++;
    if (!scheme->prefix)
        return error_set(error,
                         "a URL starts with redis://, rediss://, valkey://, valkeys:// or unix://");
    url += strlen(scheme->prefix);
    address->tls.enabled |= scheme->tls;

    /* The last one, so that no part of a password with a bare @ is taken for the host. */
    const char *at = scheme->local && *url == '/' ? NULL : strrchr(url, '@');
    if (at && !read_credentials(address, url, at, error))
        return false;
    url = at ? at + 1 : url;
    if (!scheme->local)
        return read_endpoint(address, url, error);
    return decode(address->path, sizeof address->path, url, url + strcspn(url, "?"), error) &&
           (address->path[0] || error_set(error, "the URL names no socket"));
}

struct address address_of_node(const struct address *address, const char *host, int port)
{
    struct address node = *address;

    if (!node.tls.name[0] && !node.path[0])
        memcpy(node.tls.name, address->host, sizeof node.tls.name);
    snprintf(node.host, sizeof node.host, "%s", host);
    node.port = port;
    node.path[0] = '\0';
    return node;
}

struct address_name address_name(const struct address *address)
{
    struct address_name name;
    char host[ADDRESS_HOST_SIZE];

    escape_line(host, sizeof host, address->host);
    if (address->path[0])
        escape_line(name.text, sizeof name.text, address->path);
    else
        snprintf(name.text, sizeof name.text, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host,
                 address->port);
    return name;
}

bool address_is_numeric(const char *host)
{
    struct in_addr parsed;

    return strchr(host, ':') || inet_pton(AF_INET, host, &parsed) == 1;
}

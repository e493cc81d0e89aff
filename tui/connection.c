#include "tui/connection.h"

#include <stdlib.h>
#include <string.h>

static const char *parse_port(void *field, char *text)
{
    return option_integer(field, text, 1, 65535) ? NULL : "a port from 1 to 65535";
}

#define FIELD(name) offsetof(struct connection_options, name)

const struct option_row connection_rows[] = {
    {"h", "HOST", parse_word, FIELD(host), "The server's name or address (127.0.0.1)"},
    {"p", "PORT", parse_port, FIELD(port), "Its port (6379)"},
    {"s", "PATH", parse_word, FIELD(socket), "Its Unix socket, in place of those"},
    {"u", "URL", parse_another, FIELD(urls),
     "redis://[[USER:]PASSWORD@]HOST[:PORT]; rediss for TLS"},
    {"a", "PASSWORD", parse_word, FIELD(password), "REDISCLI_AUTH is safer: ps shows arguments"},
    {"pass", "PASSWORD", parse_word, FIELD(password), "The same as -a"},
    {"user", "NAME", parse_word, FIELD(user), "An ACL user"},
    {"tls", NULL, parse_flag, FIELD(tls.enabled), "Connect with TLS"},
    {"cacert", "FILE", parse_word, FIELD(tls.cacert), "The authorities to trust (the system's)"},
    {"cert", "FILE", parse_word, FIELD(tls.cert), "A client certificate"},
    {"key", "FILE", parse_word, FIELD(tls.key), "Its private key"},
    {"sni", "NAME", parse_word, FIELD(sni), "The name on the server's certificate (the host)"},
    {"insecure", NULL, parse_flag, FIELD(tls.insecure), "Do not check the server's certificate"},
    {"timeout", "SECONDS", parse_seconds, FIELD(timeout), "How long to wait for an answer (5)"},
    {0},
};

static bool copy(char *out, size_t size, const char *text, const char *what, struct error *error)
{
    return !text || (size_t)snprintf(out, size, "%s", text) < size ||
           error_set(error, "the %s is longer than %zu bytes", what, size - 1);
}

static bool read_flags(const struct connection_options *options, struct address *address,
                       struct error *error)
{
    const char *password = options->password ? options->password : getenv("REDISCLI_AUTH");

    address_init(address);
    address->tls = options->tls;
    if (options->port)
        address->port = (int)options->port;
    if (options->timeout > 0)
        address->timeout = options->timeout;
    if (options->host && strstr(options->host, "://"))
        return error_set(error, "a URL goes after -u, not -h");
    if (options->socket && !options->socket[0])
        return error_set(error, "-s needs a path");
    if (options->tls.key && !options->tls.cert)
        return error_set(error, "--key needs --cert");
    return copy(address->host, sizeof address->host, options->host, "host", error) &&
           copy(address->path, sizeof address->path, options->socket, "socket's path", error) &&
           copy(address->user, sizeof address->user, options->user, "user's name", error) &&
           copy(address->tls.name, sizeof address->tls.name, options->sni, "SNI name", error) &&
           copy(address->password, sizeof address->password,
                password ? password : getenv("VALKEYCLI_AUTH"), "password", error);
}

size_t connection_addresses(const struct connection_options *options, struct address *addresses,
                            size_t capacity, struct error *error)
{
    const struct tls_settings *tls = &options->tls;
    size_t count = options->urls.count ? options->urls.count : 1;
    bool encrypted = false;

    if (count > capacity)
        return error_set(error, "-u was given %zu times, and the most is %zu", count, capacity);
    for (size_t i = 0; i < count; i++) {
        const char *url = options->urls.words[i];
        if (!read_flags(options, &addresses[i], error) ||
            (url && !address_read_url(&addresses[i], url, error)))
            return 0;
        encrypted |= addresses[i].tls.enabled;
    }
    /* Or a password would go out in the clear, from a user who meant otherwise. */
    if (!encrypted && (tls->cacert || tls->cert || tls->insecure || options->sni))
        return error_set(error, "--cacert, --cert, --sni and --insecure need --tls");
    return count;
}

bool connection_is_named(const struct connection_options *options)
{
    return options->host || options->port || options->socket || options->urls.count;
}

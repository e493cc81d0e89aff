#include "core/net/socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

/* -1 with errno set on failure. */
static int listen_at(const struct sockaddr *address, socklen_t length, int64_t backlog)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (address->sa_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    if (bind(fd, address, length) == 0 && listen(fd, (int)backlog) == 0)
        return fd;

    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int listen_tcp(const struct config *config, const char *host)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
    struct addrinfo *found;
    char port[24];

    hints.ai_family = strchr(host, ':') ? AF_INET6 : AF_INET;
    snprintf(port, sizeof port, "%d", (int)config->port);
    if (getaddrinfo(strchr(host, '*') ? NULL : host, port, &hints, &found) != 0) {
        errno = EADDRNOTAVAIL;
        return -1;
    }

    int fd = listen_at(found->ai_addr, found->ai_addrlen, config->tcp_backlog);
    freeaddrinfo(found);
    return fd;
}

/* A socket file that nobody listens on is what a killed server leaves. Anything else stays. */
static void remove_if_stale(const union address *address)
{
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct stat status;

    if (probe < 0)
        return;
    if (lstat(address->local.sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(probe, &address->any, sizeof address->local) != 0 && errno == ECONNREFUSED)
        unlink(address->local.sun_path);
    close(probe);
}

static int listen_unix(const struct config *config)
{
    union address address = {.local.sun_family = AF_UNIX};
    mode_t mode = (mode_t)config->unixsocketperm;

    if (config->unixsocket.len >= sizeof address.local.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.local.sun_path, config->unixsocket.data, config->unixsocket.len);
    remove_if_stale(&address);

    /* With a mask, the socket is never more open than it was asked to be. */
    mode_t mask = umask(~mode & 0777);
    if (!mode)
        umask(mask);
    int fd = listen_at(&address.any, sizeof address.local, config->tcp_backlog);
    umask(mask);
    return fd;
}

static bool listen_on_hosts(const struct config *config, const struct log *log, int *fds,
                            size_t limit, size_t *count)
{
    const char *rest = config->bind.data;
    char word[256];

    for (int length; sscanf(rest, "%255s%n", word, &length) == 1; rest += length) {
        bool optional = word[0] == '-';

        if (*count == limit) {
            log_write(log, LOG_WARNING, "Cannot bind more than %zu addresses", limit);
            return false;
        }

        int fd = listen_tcp(config, word + optional);
        if (fd >= 0) {
            fds[(*count)++] = fd;
            log_write(log, LOG_NOTICE, "Listening on %s port %d", word + optional,
                      (int)config->port);
        } else if (!optional || (errno != EADDRNOTAVAIL && errno != EAFNOSUPPORT)) {
            log_write(log, LOG_WARNING, "Cannot listen on %s port %d: %m", word + optional,
                      (int)config->port);
            return false;
        }
    }
    return true;
}

size_t socket_listen_all(const struct config *config, const struct log *log, int *fds, size_t limit)
{
    size_t count = 0;

    if (config->port && !listen_on_hosts(config, log, fds, limit - 1, &count))
        return 0;
    if (config->unixsocket.len) {
        fds[count] = listen_unix(config);
        if (fds[count++] < 0) {
            log_write(log, LOG_WARNING, "Cannot listen on %s: %m", config->unixsocket.data);
            return 0;
        }
        log_write(log, LOG_NOTICE, "Listening on %s", config->unixsocket.data);
    }
    if (!count)
        log_write(log, LOG_WARNING, "Nothing to listen on: set port and bind, or unixsocket");
    return count;
}

/* On a Unix socket the TCP options fail, which does no harm. */
void socket_tune(int fd, int keepalive_seconds)
{
    enum {
        PROBES = 3
    };

    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    if (!keepalive_seconds)
        return;
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_seconds);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, keepalive_seconds / PROBES + 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, PROBES);
}

static void describe(const union address *address, socklen_t length, char *text, size_t size)
{
    char host[NI_MAXHOST] = "?";
    char port[NI_MAXSERV] = "0";

    if (address->any.sa_family == AF_UNIX) {
        snprintf(text, size, "%.107s:0", address->local.sun_path);
        return;
    }
    getnameinfo(&address->any, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text, size, address->any.sa_family == AF_INET6 ? "[%.64s]:%.5s" : "%.64s:%.5s", host,
             port);
}

static bool is_local(const union address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return address->any.sa_family == AF_UNIX;
}

struct origin socket_describe(int fd, char peer[static ADDRESS_SIZE], char own[static ADDRESS_SIZE])
{
    union address address = {.local = {0}};
    socklen_t length = sizeof address;

    getsockname(fd, &address.any, &length);
    describe(&address, length, own, ADDRESS_SIZE);

    /* The other end of a Unix socket has no name, so it goes by ours. */
    bool over_unix = address.any.sa_family == AF_UNIX;
    if (!over_unix && getpeername(fd, &address.any, &length) != 0)
        address.any.sa_family = AF_UNSPEC;
    describe(&address, length, peer, ADDRESS_SIZE);
    return (struct origin){fd, is_local(&address), over_unix, peer, own};
}

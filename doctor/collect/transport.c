#include "doctor/collect/transport.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "doctor/clock.h"

static bool time_out(struct transport *transport, struct error *error)
{
    transport->timed_out = true;
    return error_set(error, "timed out: no answer in %g s", transport->timeout);
}

static bool await(struct transport *transport, short event, int64_t deadline, struct error *error)
{
    struct pollfd interest = {.fd = transport->descriptor, .events = event};

    for (int64_t left; (left = deadline - clock_now()) > 0;) {
        struct timespec wait = clock_to_timespec(left);
        int ready = ppoll(&interest, 1, &wait, NULL);
        if (ready > 0)
            return true;
        if (ready < 0 && errno != EINTR)
            return error_set(error, "%m");
    }
    return time_out(transport, error);
}

/* A Unix socket whose queue is full refuses at once, and gives no sign when it has room. */
static bool begin_connecting(int descriptor, const struct sockaddr *peer, socklen_t size,
                             int64_t deadline)
{
    while (connect(descriptor, peer, size) != 0 && errno != EINPROGRESS) {
        if (errno != EAGAIN || clock_now() >= deadline)
            return false;
        clock_sleep(NS_PER_SECOND / 1000);
    }
    return true;
}

static bool dial(struct transport *transport, const struct sockaddr *peer, socklen_t size,
                 int64_t deadline, struct error *error)
{
    transport_close(transport);
    int descriptor = socket(peer->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    transport->descriptor = descriptor;
    if (descriptor < 0 || !begin_connecting(descriptor, peer, size, deadline))
        return error_set(error, errno == EAGAIN ? "the server is not accepting connections" : "%m");
    if (!await(transport, POLLOUT, deadline, error))
        return false;

    int failure = 0;
    getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    if (peer->sa_family != AF_UNIX)
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return !failure || error_set(error, "%s", strerror(failure));
}

static bool dial_path(struct transport *transport, const char *path, int64_t deadline,
                      struct error *error)
{
    struct sockaddr_un peer = {.sun_family = AF_UNIX};

    if (strlen(path) >= sizeof peer.sun_path)
        return error_set(error, "a socket's path has at most %zu bytes", sizeof peer.sun_path - 1);
    memcpy(peer.sun_path, path, strlen(path));
    return dial(transport, (struct sockaddr *)&peer, sizeof peer, deadline, error);
}

struct lookup {
    struct gaicb request;
    struct addrinfo hints;
    char host[ADDRESS_HOST_SIZE], port[8];
};

/* getaddrinfo() has no timeout, so a name is looked up on libc's thread. */
static int look_up(struct lookup *lookup, int64_t deadline)
{
    struct gaicb *request = &lookup->request;

    if (address_is_numeric(lookup->host))
        return getaddrinfo(lookup->host, lookup->port, &lookup->hints, &request->ar_result);
    *request = (struct gaicb){
        .ar_name = lookup->host, .ar_service = lookup->port, .ar_request = &lookup->hints};
    int status = getaddrinfo_a(GAI_NOWAIT, &request, 1, NULL);
    if (status != 0)
        return status;
    while (gai_error(request) == EAI_INPROGRESS && clock_now() < deadline)
        clock_sleep(NS_PER_SECOND / 1000);
    return gai_error(request);
}

static bool dial_host(struct transport *transport, const struct address *address, int64_t deadline,
                      struct error *error)
{
    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return error_set(error, "out of memory");
    lookup->hints = (struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    memcpy(lookup->host, address->host, sizeof lookup->host);
    snprintf(lookup->port, sizeof lookup->port, "%d", address->port);

    int status = look_up(lookup, deadline);
    if (status == EAI_INPROGRESS) /* NOLINTNEXTLINE(*Malloc): that thread still writes to it */
        return error_set(error, "unknown host: no name server answered in %g s", address->timeout);
    struct addrinfo *found = lookup->request.ar_result;
    free(lookup);
    if (status != 0)
        return error_set(error, "unknown host: %s", gai_strerror(status));

    /* One that does not answer must leave time for the next. */
    bool connected = false;
    for (const struct addrinfo *peer = found; peer && !connected; peer = peer->ai_next) {
        int64_t turn = peer->ai_next ? (clock_now() + deadline) / 2 : deadline;
        connected = dial(transport, peer->ai_addr, peer->ai_addrlen, turn, error);
    }
    freeaddrinfo(found);
    return connected;
}

static const char *tls_reason(void)
{
    unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

    ERR_clear_error();
    return reason ? reason : "unknown failure";
}

/* After a call that moved nothing: the event after which it is worth repeating, or else 0. */
static short obstacle(struct transport *transport, ssize_t result, short event, struct error *error)
{
    int failure = result < 0 ? errno : 0;
    int state = transport->tls ? SSL_get_error(transport->tls, (int)result) : SSL_ERROR_SYSCALL;

    if (state == SSL_ERROR_WANT_READ || state == SSL_ERROR_WANT_WRITE)
        return state == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    if (state == SSL_ERROR_SSL) {
        if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED)
            return error_set(error, "the server wants a client certificate; give --cert and --key");
        return error_set(error, "TLS: %s", tls_reason());
    }
    if (state == SSL_ERROR_ZERO_RETURN || !failure || failure == ECONNRESET || failure == EPIPE)
        return error_set(error, "the server closed the connection");
    if (failure == EAGAIN || failure == EINTR)
        return event;
    return error_set(error, "%s", strerror(failure));
}

static bool may_retry(struct transport *transport, ssize_t result, short event, int64_t deadline,
                      struct error *error)
{
    short awaited = obstacle(transport, result, event, error);

    return awaited && await(transport, awaited, deadline, error);
}

/* The user is asked once. Later links are opened by other threads, while a screen has the terminal.
 */
static int give_passphrase(char *out, int size, int writing, void *context)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char passphrase[PEM_BUFSIZE];
    static int length; /* negative if the user gave none */

    pthread_mutex_lock(&lock);
    if (length == 0)
        length = PEM_def_callback(passphrase, sizeof passphrase, writing, context) ?: -1;
    pthread_mutex_unlock(&lock);
    if (length < 0 || length > size)
        return -1;
    memcpy(out, passphrase, (size_t)length);
    return length;
}

static bool load_files(SSL_CTX *context, const struct tls_settings *tls, struct error *error)
{
    const char *key = tls->key ? tls->key : tls->cert;

    SSL_CTX_set_default_passwd_cb(context, give_passphrase);
    if (tls->cacert && !SSL_CTX_load_verify_file(context, tls->cacert))
        return error_set(error, "cannot use --cacert %s: %s", tls->cacert, tls_reason());
    if (!tls->cacert && !tls->insecure)
        SSL_CTX_set_default_verify_paths(context);
    if (tls->cert && !SSL_CTX_use_certificate_chain_file(context, tls->cert))
        return error_set(error, "cannot use --cert %s: %s", tls->cert, tls_reason());
    if (key && !SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM))
        return error_set(error, "cannot use --key %s: %s", key, tls_reason());
    return true;
}

static bool is_for(X509 *certificate, const char *name)
{
    return *name && (X509_check_ip_asc(certificate, name, 0) == 1 ||
                     X509_check_host(certificate, name, 0, 0, NULL) == 1);
}

static bool check_name(X509 *certificate, const struct address *address, struct error *error)
{
    const char *host = address->host;
    bool loopback = strcmp(host, "127.0.0.1") == 0 || strcmp(host, "::1") == 0;
    char subject[ADDRESS_HOST_SIZE] = "";

    if (!certificate)
        return error_set(error, "the server showed no certificate");
    if (is_for(certificate, host) || is_for(certificate, address->tls.name) ||
        (loopback && is_for(certificate, "localhost")))
        return true;
    X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, subject,
                              sizeof subject);
    return error_set(error,
                     "the server's certificate is for '%s', not for %s; give the name to expect "
                     "with --sni, or skip the check with --insecure",
                     subject, address->tls.name[0] ? address->tls.name : host);
}

static bool explain_handshake(const struct transport *transport, bool verifying,
                              struct error *error)
{
    long verdict = SSL_get_verify_result(transport->tls);

    if (verifying && verdict != X509_V_OK)
        return error_set(error,
                         "the server's certificate is not trusted (%s); name its authority with "
                         "--cacert, or skip the check with --insecure",
                         X509_verify_cert_error_string(verdict));
    if (SSL_get_state(transport->tls) == TLS_ST_CW_CLNT_HELLO)
        return error_append(error, "; the TLS handshake failed: is this a port without TLS?");
    return error_append(error, "; the TLS handshake failed: does it want --cert and --key?");
}

static bool shake_hands(struct transport *transport, const struct address *address,
                        int64_t deadline, struct error *error)
{
    const struct tls_settings *tls = &address->tls;
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());

    if (!context)
        return error_set(error, "TLS: %s", tls_reason());
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF); /* RESP frames itself */
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_verify(context, tls->insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    if (load_files(context, tls, error) && !(transport->tls = SSL_new(context)))
        error_set(error, "TLS: %s", tls_reason());
    SSL_CTX_free(context);
    if (!transport->tls)
        return false;

    const char *name = tls->name[0] ? tls->name : address->host;
    if (!address_is_numeric(name))
        SSL_set_tlsext_host_name(transport->tls, name);
    SSL_set_fd(transport->tls, transport->descriptor);
    ERR_clear_error();
    for (int result; (result = SSL_connect(transport->tls)) != 1;)
        if (!may_retry(transport, result, POLLIN, deadline, error))
            return explain_handshake(transport, !tls->insecure, error);
    return tls->insecure || check_name(SSL_get0_peer_certificate(transport->tls), address, error);
}

bool transport_open(struct transport *transport, const struct address *address, int64_t deadline,
                    struct error *error)
{
    *transport = (struct transport){.descriptor = -1, .timeout = address->timeout};
    if (address->path[0]) /* Redis speaks no TLS on these */
        return dial_path(transport, address->path, deadline, error);
    return dial_host(transport, address, deadline, error) &&
           (!address->tls.enabled || shake_hands(transport, address, deadline, error));
}

void transport_close(struct transport *transport)
{
    if (transport->tls && SSL_is_init_finished(transport->tls))
        SSL_shutdown(transport->tls); /* or the server logs an error */
    SSL_free(transport->tls);
    if (transport->descriptor >= 0)
        close(transport->descriptor);
    *transport = (struct transport){.descriptor = -1, .timeout = transport->timeout};
}

static ssize_t put(struct transport *transport, const char *bytes, size_t length)
{
    size_t part = length < INT_MAX ? length : INT_MAX;

    return transport->tls ? SSL_write(transport->tls, bytes, (int)part)
                          : send(transport->descriptor, bytes, part, MSG_NOSIGNAL);
}

static ssize_t get(struct transport *transport, char *bytes, size_t size)
{
    size_t part = size < INT_MAX ? size : INT_MAX;

    return transport->tls ? SSL_read(transport->tls, bytes, (int)part)
                          : recv(transport->descriptor, bytes, part, 0);
}

bool transport_send(struct transport *transport, const char *bytes, size_t length, int64_t deadline,
                    struct error *error)
{
    for (const char *end = bytes + length; bytes < end;) {
        ssize_t sent = put(transport, bytes, (size_t)(end - bytes));
        if (sent > 0)
            bytes += sent;
        else if (!may_retry(transport, sent, POLLOUT, deadline, error))
            return false;
    }
    return true;
}

size_t transport_receive(struct transport *transport, char *bytes, size_t size, int64_t deadline,
                         struct error *error)
{
    for (;;) {
        /* Checked here too, since a server that never stops sending is never waited for. */
        if (clock_now() > deadline)
            return time_out(transport, error);
        ssize_t received = get(transport, bytes, size);
        if (received > 0)
            return (size_t)received;
        if (!may_retry(transport, received, POLLIN, deadline, error))
            return 0;
    }
}

ssize_t transport_offer(struct transport *transport, const char *bytes, size_t length,
                        struct error *error)
{
    ssize_t sent = put(transport, bytes, length);

    if (sent > 0)
        return sent;
    return obstacle(transport, sent, POLLOUT, error) ? 0 : -1;
}

ssize_t transport_take(struct transport *transport, char *bytes, size_t size, struct error *error)
{
    ssize_t received = get(transport, bytes, size);

    if (received > 0)
        return received;
    return obstacle(transport, received, POLLIN, error) ? 0 : -1;
}

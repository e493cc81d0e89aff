/* From a new connection to the primary's answer to PSYNC: one command at a time. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/base/number.h"
#include "core/base/words.h"
#include "core/replicate/link.h"
#include "core/replicate/replicas.h"

static const struct replication_options *settings_of(const struct upstream *link)
{
    return &link->server->config.replication;
}

/* ---- What is sent. A step that has nothing to say is skipped. ---- */

static void send_ping(struct upstream *link)
{
    link_send(link, WORDS(WORD("PING")));
}

static void send_password(struct upstream *link)
{
    const struct replication_options *settings = settings_of(link);

    if (settings->password.len && settings->user.len)
        link_send(link, WORDS(WORD("AUTH"), settings->user, settings->password));
    else if (settings->password.len)
        link_send(link, WORDS(WORD("AUTH"), settings->password));
}

static void send_port(struct upstream *link)
{
    int64_t announced = settings_of(link)->announced_port;
    char digits[INTEGER_TEXT_SIZE];
    struct bytes port = number_format(announced ? announced : link->server->config.port, digits);

    link_send(link, WORDS(WORD("REPLCONF"), WORD("listening-port"), port));
}

static void send_host(struct upstream *link)
{
    struct bytes host = settings_of(link)->announced_host;

    if (host.len)
        link_send(link, WORDS(WORD("REPLCONF"), WORD("ip-address"), host));
}

static void send_capabilities(struct upstream *link)
{
    link_send(link,
              WORDS(WORD("REPLCONF"), WORD("capa"), WORD("eof"), WORD("capa"), WORD("psync2")));
}

/* Valkey sends the deadlines of fields only to version 9 and later. Redis answers with an error. */
static void send_version(struct upstream *link)
{
    link_send(link, WORDS(WORD("REPLCONF"), WORD("version"), WORD("9.0.0")));
}

static void send_psync(struct upstream *link)
{
    const struct history *history = &link->server->replication.history;
    char digits[INTEGER_TEXT_SIZE];
    struct bytes next = number_format(history->active ? history->end + 1 : -1, digits);

    link_send(link, WORDS(WORD("PSYNC"), bytes_of(history->active ? history->id : "?"), next));
}

/* ---- What comes back. True goes on to the next step. ---- */

static bool refused(struct upstream *link, const char *command, struct bytes reply)
{
    return link_fail(link, "the primary answered %s with: %.*s", command, BYTES_SHOWN(reply));
}

static bool take_pong(struct upstream *link, struct bytes reply)
{
    return bytes_start_with(reply, "+") || bytes_start_with(reply, "-NOAUTH") ||
           bytes_start_with(reply, "-NOPERM") || refused(link, "PING", reply);
}

/* The reply is not shown, since an error may quote the password. */
static bool take_login(struct upstream *link, struct bytes reply)
{
    return bytes_start_with(reply, "+") ||
           link_fail(link, "the primary refused AUTH: %s",
                     bytes_start_with(reply, "-WRONGPASS")
                         ? "WRONGPASS, check masterauth and masteruser"
                         : "it may have no password");
}

/* The sync works without, or else PSYNC says why not. */
static bool take_anything(struct upstream *link, struct bytes reply)
{
    (void)link, (void)reply;
    return true;
}

static bool take_id(struct words *words, char id[static HISTORY_ID_LENGTH + 1])
{
    struct bytes word;

    if (!words_next(words, &word) || word.len != HISTORY_ID_LENGTH)
        return false;
    for (size_t i = 0; i < word.len; i++)
        if (!isalnum((unsigned char)word.data[i]))
            return false;
    snprintf(id, HISTORY_ID_LENGTH + 1, "%.*s", BYTES_SHOWN(word));
    return true;
}

static void go_on(struct upstream *link, const char *id)
{
    struct server *server = link->server;
    struct history *history = &server->replication.history;

    if (*id && strcmp(id, history->id) != 0) {
        history_rename(history, id);
        /* They come back at once, and learn the new id. */
        replicas_drop_all(server);
    }
    log_write(&server->log, LOG_NOTICE, "Continuing from offset %" PRId64, history->end);
    follow_begin(link);
}

static bool take_verdict(struct upstream *link, struct bytes reply)
{
    struct words words = {.next = (char *)reply.data, .end = (char *)reply.data + reply.len};
    struct rdb_position position = {0};
    struct bytes verdict;
    struct bytes offset;

    if (!bytes_start_with(reply, "+") || !words_next(&words, &verdict))
        return refused(link, "PSYNC", reply);

    bool has_id = take_id(&words, position.id);
    if (bytes_is(verdict, "+CONTINUE") && link->server->replication.history.active)
        go_on(link, position.id);
    else if (bytes_is(verdict, "+FULLRESYNC") && has_id && words_next(&words, &offset) &&
             number_parse(offset, &position.offset) && offset_is_sane(position.offset))
        download_begin(link, &position);
    else
        refused(link, "PSYNC", reply);
    return false;
}

static const struct step {
    void (*send)(struct upstream *link);
    bool (*take)(struct upstream *link, struct bytes reply);
} steps[] = {
    {send_ping, take_pong},     {send_password, take_login},        {send_port, take_anything},
    {send_host, take_anything}, {send_capabilities, take_anything}, {send_version, take_anything},
    {send_psync, take_verdict},
};

static void send_from(struct upstream *link, size_t step)
{
    for (size_t mark = reply_mark(&link->output);
         step < LENGTH_OF(steps) && mark == reply_mark(&link->output); step++) {
        link->step = step;
        steps[step].send(link);
    }
}

void handshake_begin(struct upstream *link)
{
    link->phase = LINK_GREETING;
    send_from(link, 0);
}

void handshake_read(struct upstream *link)
{
    for (struct bytes reply; link_take_line(link, &reply) && steps[link->step].take(link, reply);)
        send_from(link, link->step + 1);
}

#include "core/replicate/replication.h"

#include "core/commands/blocking.h"
#include "core/replicate/replicas.h"
#include "core/replicate/upstream.h"

/* ---- The history ---- */

static int64_t backlog_start(const struct server *server)
{
    return server->replication.history.end - server->config.replication.backlog_size;
}

static void trim(struct server *server)
{
    history_trim(&server->replication.history,
                 earlier(backlog_start(server), replicas_first_needed(server)));
}

size_t replication_lag_bytes(const struct server *server)
{
    return history_bytes_before(&server->replication.history, backlog_start(server));
}

void replication_forget(struct server *server)
{
    replicas_drop_all(server);
    history_forget(&server->replication.history);
    replication_hurry(server);
}

void replication_feed(struct server *server, struct bytes stream)
{
    struct history *history = &server->replication.history;
    size_t before = history_bytes(history);

    if (!history->active)
        return;
    if (!history_append(history, stream)) {
        log_write(&server->log, LOG_WARNING, "No memory for the replication backlog");
        replication_forget(server);
    } else if (history_bytes(history) != before) {
        trim(server);
    }
    replicas_wake(server);
}

static void take_effects(struct server *server, struct bytes unit)
{
    replication_feed(server, unit);
    server->replication.last_write = server->replication.history.end;
}

void replication_record(struct server *server)
{
    static const struct outlet_ops outlet = {take_effects, replication_forget};
    struct replication *replication = &server->replication;

    if (replication->following)
        return;
    if (!replication->history.active)
        history_adopt(&replication->history, NULL, replication->history.end);
    replication->last_replica_seen = server->now;
    propagate_open(server, OUTLET_REPLICAS, &outlet);
    propagate_reselect(server, OUTLET_REPLICAS);
}

/* FLUSHALL saves, and so may a transaction, before the stream has their effects. */
static bool is_amid_writes(const struct server *server)
{
    const struct client *running = server->clients.running;

    return server->expiry.applying ||
           (running && !(running->last_verb->row->flags & COMMAND_ADMIN));
}

struct rdb_position replication_position(const struct server *server, bool keeps_expired)
{
    const struct replication *replication = &server->replication;
    const struct outlet *outlet = &server->propagation.outlets[OUTLET_REPLICAS];
    struct rdb_position position = {.offset = replication->history.end};

    /* Keys that are left out would stay on replicas, which wait for the stream to delete them. */
    if (!replication->history.active || is_amid_writes(server) ||
        (!keeps_expired && expiry_is_due(server)))
        return position;
    memcpy(position.id, replication->history.id, sizeof position.id);
    if (outlet->ops)
        position.database = outlet->selected ? outlet->selected - server->spaces : 0;
    else
        position.database = (int64_t)upstream_database(server);
    return position;
}

void replication_resume(struct server *server, const struct rdb_position *position)
{
    struct replication *replication = &server->replication;

    if (strlen(position->id) != HISTORY_ID_LENGTH || !offset_is_sane(position->offset) ||
        position->database < 0 || position->database >= server->config.databases)
        return;
    history_adopt(&replication->history, position->id, position->offset);
    upstream_select(server, (size_t)position->database);
    if (!replication->following) {
        /* Replicas may have had more of the old stream than the snapshot holds. */
        history_rename(&replication->history, NULL);
        replication_record(server);
    }
}

/* ---- The role ---- */

static void promote(struct server *server)
{
    struct replication *replication = &server->replication;

    /* They come back at once, and learn the new id. */
    replicas_drop_all(server);
    history_rename(&replication->history, NULL);
    replication->last_write = replication->history.end;
    if (replication->history.active)
        replication_record(server);
    log_write(&server->log, LOG_NOTICE, "Now a primary");
}

static void demote(struct server *server)
{
    static const char error[] = "UNBLOCKED force unblock from blocking operation, instance state "
                                "changed (master -> replica?)";

    blocking_give_up_all(server, WAIT_KEY, error);
    blocking_give_up_all(server, WAIT_REPLICAS, error);
    blocking_give_up_all(server, WAIT_DISKS, error);
}

void replication_configure(struct server *server)
{
    struct replication *replication = &server->replication;
    bool was_following = replication->following;

    replication->following = server->config.replication.primary.len;
    replication->may_object = replication->following || replicas_are_required(server);
    upstream_configure(server);
    if (was_following && !replication->following)
        promote(server);
    else if (!was_following && replication->following)
        demote(server);
    trim(server);
    replication_hurry(server);
}

const char *replication_objection(const struct server *server, unsigned flags)
{
    const struct replication_options *settings = &server->config.replication;

    if (!server->replication.following)
        return flags & COMMAND_WRITE && replicas_are_required(server) &&
                       replicas_count_good(server) < settings->min_replicas
                   ? "NOREPLICAS Not enough good replicas to write."
                   : NULL;
    if (flags & COMMAND_WRITE && settings->read_only)
        return "READONLY You can't write against a read only replica.";
    if (flags & (COMMAND_WRITE | COMMAND_READONLY | COMMAND_NOT_STALE) && !settings->serve_stale &&
        upstream_status(server).phase != LINK_UP)
        return "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.";
    return NULL;
}

/* ---- Time ---- */

static void ping_replicas(struct server *server)
{
    struct replication *replication = &server->replication;

    /* Half a beat early, so that a beat that is late does not cost a whole one more. */
    if (server->shutdown.waiting ||
        server->now - replication->pinged <
            server->config.replication.ping_period * SECOND - SECOND / 2)
        return;
    replication->pinged = server->now;
    replication_feed(server, WORD("*1\r\n$4\r\nping\r\n"));
}

static void expire_backlog(struct server *server)
{
    struct replication *replication = &server->replication;
    int64_t seconds = server->config.replication.backlog_ttl;

    if (replication->history.active && seconds &&
        server->now - replication->last_replica_seen > seconds * SECOND) {
        log_write(&server->log, LOG_NOTICE, "Freeing the replication backlog: no replica came");
        history_forget(&replication->history);
    }
}

static void beat(struct server *server)
{
    struct replication *replication = &server->replication;

    replication->beat_due = server->now + SECOND;
    if (replication->replica_count)
        replication->last_replica_seen = server->now;
    if (!replication->following && replication->replica_count)
        ping_replicas(server);
    else if (!replication->following)
        expire_backlog(server);
    replicas_beat(server);
    upstream_beat(server);
    trim(server);
}

void replication_run(struct server *server)
{
    struct replication *replication = &server->replication;

    replication->due = NEVER;
    if (server->now >= replication->beat_due)
        beat(server);
    /* Only here, since a transaction that demotes the server may have writes of its own. */
    if (replication->following || !replication->history.active)
        propagate_close(server, OUTLET_REPLICAS);
    if (replication->wants_acks && !replication->following)
        replication_feed(server, WORD("*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n"));
    replication->wants_acks = false;

    int64_t due = earlier(replicas_start_sync(server), upstream_run(server));
    replication->due = earlier(replication->due, earlier(due, replication->beat_due));
}

void replication_hurry(struct server *server)
{
    server->replication.due = server->now;
}

void replication_ask_for_acks(struct server *server)
{
    server->replication.wants_acks = true;
    replication_hurry(server);
}

void replication_init(struct server *server)
{
    history_init(&server->replication.history, server->heap);
    TAILQ_INIT(&server->replication.replicas);
    upstream_init(server);
}

void replication_free(struct server *server)
{
    upstream_free(server);
    propagate_close(server, OUTLET_REPLICAS);
    history_forget(&server->replication.history);
}

#include "core/commands/latency.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/commands/call.h"

enum {
    HISTORY_LENGTH = 160
};

struct sample {
    int64_t time; /* Unix, in seconds */
    int64_t ms;
};

struct latency_history {
    size_t count; /* ever; the ring has the last of them */
    int64_t worst_ms;
    struct sample ring[HISTORY_LENGTH];
};

static const char *const event_names[LATENCY_EVENTS] = {
    "command", "fast-command", "active-defrag-cycle", "expire-cycle", "eviction-cycle", "fork"};

static struct sample *latest(struct latency_history *history)
{
    return &history->ring[(history->count - 1) % HISTORY_LENGTH];
}

static void record(struct latency_history *history, struct sample sample)
{
    if (!history->count || latest(history)->time != sample.time)
        history->count++;
    else if (latest(history)->ms > sample.ms)
        return;
    *latest(history) = sample;
    if (sample.ms > history->worst_ms)
        history->worst_ms = sample.ms;
}

void latency_note(struct server *server, enum latency_event event, int64_t duration_ns)
{
    struct latency_history **history = &server->latency.histories[event];
    int64_t threshold_ms = server->config.latency_monitor_threshold;

    if (!threshold_ms || duration_ns / MILLISECOND < threshold_ms)
        return;
    if (!*history)
        *history = must(calloc(1, sizeof **history));
    record(*history, (struct sample){server->now_ms / 1000, duration_ns / MILLISECOND});
}

/* NULL for an unknown event. */
static struct latency_history **find(struct latency *latency, struct bytes name)
{
    for (size_t i = 0; i < LATENCY_EVENTS; i++)
        if (bytes_equal(name, bytes_of(event_names[i])))
            return &latency->histories[i];
    return NULL;
}

static bool forget(struct latency_history **history)
{
    if (!history || !*history)
        return false;
    free(*history);
    *history = NULL;
    return true;
}

size_t latency_clear(struct latency *latency)
{
    size_t count = 0;

    for (size_t i = 0; i < LATENCY_EVENTS; i++)
        count += forget(&latency->histories[i]);
    return count;
}

static void latency_latest(struct call *call)
{
    struct reply *reply = call->reply;
    size_t mark = reply_mark(reply);
    size_t count = 0;

    for (size_t i = 0; i < LATENCY_EVENTS; i++) {
        struct latency_history *history = call->server->latency.histories[i];

        if (!history)
            continue;
        reply_array(reply, 4);
        reply_text(reply, event_names[i]);
        reply_integer(reply, latest(history)->time);
        reply_integer(reply, latest(history)->ms);
        reply_integer(reply, history->worst_ms);
        count++;
    }
    reply_open_at(reply, mark, REPLY_ARRAY, count);
}

static void latency_history(struct call *call)
{
    struct latency_history **history = find(&call->server->latency, call->argv[2]);
    size_t end = history && *history ? (*history)->count : 0;
    size_t start = end > HISTORY_LENGTH ? end - HISTORY_LENGTH : 0;

    reply_array(call->reply, end - start);
    for (size_t i = start; i < end; i++) {
        const struct sample *sample = &(*history)->ring[i % HISTORY_LENGTH];

        reply_array(call->reply, 2);
        reply_integer(call->reply, sample->time);
        reply_integer(call->reply, sample->ms);
    }
}

static void latency_reset(struct call *call)
{
    struct server *server = call->server;
    size_t count = call->argc == 2 ? latency_clear(&server->latency) : 0;

    for (size_t i = 2; i < call->argc; i++)
        count += forget(find(&server->latency, call->argv[i]));
    reply_count(call->reply, count);
}

static const struct command rows[] = {
    {"latency", NULL, -2, 0, NO_KEYS, "", "The record of stalls."},
    {"latency|latest", latency_latest, 2, COMMAND_ADMIN, NO_KEYS, "",
     "For each event: when it last stalled, for how many milliseconds, and its worst."},
    {"latency|history", latency_history, 3, COMMAND_ADMIN, NO_KEYS, "event",
     "The times and lengths of an event's latest stalls."},
    {"latency|reset", latency_reset, -2, COMMAND_ADMIN, NO_KEYS, "[event ...]",
     "Forgets these events, or all."},
    HELP_ROW("latency"),
};

COMMAND_FAMILY(latency_commands, "server", rows);

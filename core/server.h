/* The cache without its network: settings, data, commands and clients, wired together. */
#pragma once

#include "core/base/log.h"
#include "core/base/stopwatch.h"
#include "core/checkup.h"
#include "core/client.h"
#include "core/commands/latency.h"
#include "core/commands/registry.h"
#include "core/commands/slowlog.h"
#include "core/config/config.h"
#include "core/heapmap.h"
#include "core/pause.h"
#include "core/persist/aof.h"
#include "core/persist/child.h"
#include "core/persist/file.h"
#include "core/persist/loading.h"
#include "core/persist/saving.h"
#include "core/pressure.h"
#include "core/propagate.h"
#include "core/replicate/replication.h"
#include "core/script/scripts.h"
#include "core/shutdown.h"
#include "core/stats.h"
#include "core/store/reaper.h"
#include "core/store/walk.h"
#include "core/supervisor.h"
#include "core/victims.h"

struct server {
    struct heap *heap;
    struct config config;
    struct log log;
    struct supervisor supervisor;

    struct store store;
    struct keyspace *spaces; /* `config.databases` of them */
    struct walk walk;
    struct defrag defrag;
    struct heapmap heapmap;
    uint64_t work_before_defrag;
    uint64_t changes;
    struct propagation propagation;
    struct replication replication;
    struct pause pause;
    struct shutdown shutdown;
    struct keyspace view; /* see veil.h */

    struct expiry expiry;
    struct eviction eviction;
    struct victims victims;
    const struct policy *policy;
    struct usage_rules usage;
    struct reaper reaper;
    struct pressure pressure;

    struct child child;
    struct janitor janitor;
    struct loading loading;
    struct saving saving;
    struct aof aof;

    struct registry commands;
    struct clients clients;
    struct waiting waiting;
    struct watching watching;
    struct pubsub pubsub;
    struct scripts scripts;

    struct stats stats;
    struct checkup checkup;
    struct stopwatch stopwatch;
    int64_t slow_ns; /* a faster command interests neither of the next two */
    struct slowlog slowlog;
    struct latency latency;

    /* The time stands still between two calls of server_read_clock(). */
    int64_t now;    /* monotonic, in nanoseconds */
    int64_t now_ms; /* Unix */
    int64_t tick_due;
    bool stopping;
    bool failed;

    int64_t started;
    size_t startup_memory;
    struct config_source config_source;
    char run_id[41];
};

/* Sets up the rest of a zeroed server that has its `heap` and `config`. */
void server_init(struct server *server);
void server_free(struct server *server);

/* Makes the settings in `config` take effect. */
void server_apply_config(struct server *server);
void server_reset_stats(struct server *server);

/* Stops at once, with nothing saved and an exit status of 1. */
void server_fail(struct server *server);

/* Pauses defragmentation while a child lives or a load is active, and resumes it after. */
void server_pause_defrag(struct server *server);

void server_read_clock(struct server *server);

/* The clock of store/usage.h. Setting the date must not age the keys, or wipe their counters. */
static inline int64_t server_steady_ms(const struct server *server)
{
    return server->now / MILLISECOND;
}

/* Does the timed work that is due by `now`, and returns when there will be more. No command may be
 * under way. */
int64_t server_run_timers(struct server *server);

/* Whole seconds since a monotonic time, or -1 if that is NEVER. */
static inline int64_t server_seconds_since(const struct server *server, int64_t time)
{
    return time == NEVER ? -1 : (server->now - time) / SECOND;
}

/* Whether keys stay although they have expired, or memory is over the limit. */
static inline bool server_keeps_keys(const struct server *server)
{
    return server->replication.following || server->pause.active;
}

/* Returns the most memory that has been in use. */
size_t server_note_peak(struct server *server);

/* What counts against maxmemory: the data, and not the clients' buffers, what is about to be freed,
 * or the tables' directories, whose doubling would evict many keys at once. */
size_t server_data_memory(const struct server *server);

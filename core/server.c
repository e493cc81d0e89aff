#include "core/server.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/client_budget.h"
#include "core/limits.h"
#include "core/veil.h"

#define REAPER_POLL MILLISECOND

static size_t spaces_size(const struct server *server)
{
    return (size_t)server->config.databases * sizeof *server->spaces;
}

static void choose_run_id(struct server *server)
{
    for (size_t i = 0; i + 1 < sizeof server->run_id; i++)
        server->run_id[i] = "0123456789abcdef"[arc4random_uniform(16)];
}

void server_init(struct server *server)
{
    size_t databases = (size_t)server->config.databases;
    char seed[32];

    arc4random_buf(seed, sizeof seed);
    store_init(&server->store, server->heap, (struct bytes){seed, sizeof seed});
    reaper_init(&server->reaper, &server->store);
    server->spaces = memory_zeroed(server->heap, spaces_size(server));
    for (size_t i = 0; i < databases; i++)
        keyspace_init(&server->spaces[i], &server->store);
    defrag_init(&server->defrag, server->heap,
                walk_init(&server->walk, &server->store, server->spaces, databases), clock_ns);
    registry_init(&server->commands, server->heap);
    clients_init(&server->clients, server->heap);
    keyspace_init(&server->view, &server->store);
    waiting_init(server);
    server->watching.keys = rosters_create(&server->store, databases);
    server->pubsub.channels = rosters_create(&server->store, CHANNEL_KINDS);
    TAILQ_INIT(&server->slowlog.commands);
    stopwatch_init(&server->stopwatch);
    choose_run_id(server);
    server_read_clock(server);
    server->started = server->now;
    server->expiry.due = server->eviction.over_from = NEVER;
    janitor_init(&server->janitor, server->heap);
    saving_init(server);
    aof_init(server);
    replication_init(server);
    heapmap_init(&server->heapmap);
    scripts_init(server);
    pressure_init(&server->pressure);
    server_apply_config(server);
}

void server_free(struct server *server)
{
    child_cancel(server);
    loading_cancel(server);
    aof_free(server);
    janitor_free(&server->janitor);
    defrag_stop(&server->defrag, STOP_DISABLED);
    replication_free(server);
    veil_clear(server);
    heapmap_stop(&server->heapmap);
    checkup_free(&server->checkup);
    for (int64_t i = 0; i < server->config.databases; i++)
        keyspace_clear(&server->spaces[i], false);
    reaper_free(&server->reaper);
    heap_free_pinned(server->heap, server->spaces, spaces_size(server));
    rosters_free(server->waiting.keys, (size_t)server->config.databases);
    rosters_free(server->watching.keys, (size_t)server->config.databases);
    rosters_free(server->pubsub.channels, CHANNEL_KINDS);
    scripts_flush(&server->scripts);
    slowlog_trim(&server->slowlog, 0);
    latency_clear(&server->latency);
    registry_free(&server->commands, server->heap);
    config_free(&server->config, server->heap);
}

static int64_t slow_threshold_ns(const struct config *config)
{
    int64_t log_us = config->slowlog_log_slower_than;
    int64_t latency_ms = config->latency_monitor_threshold;

    return earlier(log_us >= 0 && log_us < NEVER / MICROSECOND ? log_us * MICROSECOND : NEVER,
                   latency_ms && latency_ms < NEVER / MILLISECOND ? latency_ms * MILLISECOND
                                                                  : NEVER);
}

void server_apply_config(struct server *server)
{
    server->log = (struct log){(enum log_level)server->config.loglevel, server->config.logfile.data,
                               server->config.replication.primary.len ? 'S' : 'M'};
    store_set_limits(&server->store, server->config.packing);
    server->store.lazy_overwrites = server->config.lazyfree.server_del;
    replication_configure(server);
    eviction_configure(server);
    server->tick_due = server->now;
    server->pressure.checked_frees = HEAP_UNCHECKED;
    defrag_configure(&server->defrag, &server->config.defrag);
    server->scripts.interpreter.limit = (size_t)server->config.lua_memory_limit;
    server->slow_ns = slow_threshold_ns(&server->config);
    slowlog_trim(&server->slowlog, (size_t)server->config.slowlog_max_len);
    limits_configure(server);
    aof_configure(server);
}

void server_reset_stats(struct server *server)
{
    server->stats = (struct stats){0};
    server->walk.inner_pointers = server->walk.inner_moves = server->walk.values_moved = 0;
    server->reaper.freed_objects = 0;
    server->aof.rewriting.count = server->aof.delayed_syncs = 0;
    defrag_reset_stats(&server->defrag);
    registry_reset_stats(&server->commands);
}

void server_fail(struct server *server)
{
    server->stopping = server->failed = true;
}

void server_pause_defrag(struct server *server)
{
    defrag_pause(&server->defrag, child_lives(&server->child) || server->loading.active);
}

void server_read_clock(struct server *server)
{
    server->now = clock_ns(CLOCK_MONOTONIC);
    if (!server->scripts.busy)
        server->now_ms = clock_ns(CLOCK_REALTIME) / MILLISECOND;
}

static void tick(struct server *server)
{
    struct stats *stats = &server->stats;

    rate_sample(&stats->command_rate, stats->commands, server->now);
    rate_sample(&stats->input_rate, stats->bytes_in, server->now);
    rate_sample(&stats->output_rate, stats->bytes_out, server->now);
    peak_age(&stats->input_peak, server->now);
    peak_age(&stats->output_peak, server->now);
    stopwatch_calibrate(&server->stopwatch);
    expiry_tick(server);
    checkup_tick(server);
    janitor_poll(&server->janitor);
    aof_tick(server);
    saving_tick(server);
}

/* Changes whenever the main thread does more than sleep, tick and defragment. */
static uint64_t other_work(const struct server *server)
{
    const struct stats *stats = &server->stats;

    return server->changes + stats->connections + stats->reads + stats->writes + stats->commands;
}

static void run_defrag(struct server *server)
{
    const struct defrag *engine = &server->defrag;
    uint64_t passes = engine->stats.passes;

    defrag_run(&server->defrag, server->work_before_defrag == other_work(server));
    server->work_before_defrag = other_work(server);
    if (server->config.latency_monitor_threshold)
        latency_note(server, LATENCY_DEFRAG, clock_ns(CLOCK_MONOTONIC) - server->now);
    if (engine->stats.passes != passes)
        log_write(&server->log, engine->options.move_all ? LOG_DEBUG : LOG_VERBOSE,
                  "Defrag pass ended (%s): %zu of %zu planned bytes given back",
                  pass_stop_name(engine->stats.last_stop), engine->pass.reclaimed_bytes,
                  engine->pass.planned_bytes);
}

int64_t server_run_timers(struct server *server)
{
    server_note_peak(server);
    if (server->now >= server->tick_due) {
        server->tick_due = server->now + SECOND / server->config.hz;
        tick(server);
    }
    if (server->shutdown.waiting)
        shutdown_run(server);
    if (server->now >= server->pause.due)
        pause_run(server);
    if (server->now >= server->replication.due)
        replication_run(server);
    veil_clear(server);
    pressure_run(server);
    /* One slice at most, and then the clients have a turn. */
    if (server->now >= server->eviction.due)
        eviction_run(server);
    else if (server->now >= server->heapmap.due && server->now < server->expiry.due)
        heapmap_run(server);
    else if (server->now >= server->defrag.due && server->now < server->expiry.due)
        run_defrag(server);
    else
        expiry_run(server);
    limits_run_alarms(server);
    client_budget_enforce(server);

    int64_t due = reaper_poll(&server->reaper) ? server->now + REAPER_POLL : server->tick_due;
    due = earlier(due, earlier(server->eviction.due, server->expiry.due));
    due = earlier(due, server->heapmap.due);
    due = earlier(due, earlier(server->defrag.due, server->pressure.due));
    due = earlier(due, earlier(server->pause.due, server->replication.due));
    return earlier(due, alarms_next_due(&server->clients.alarms));
}

size_t server_note_peak(struct server *server)
{
    if (heap_used(server->heap) > server->stats.peak_memory)
        server->stats.peak_memory = heap_used(server->heap);
    return server->stats.peak_memory;
}

size_t server_data_memory(const struct server *server)
{
    const struct heap *heap = server->heap;

    return server->startup_memory + heap->movable_bytes - heap->doomed_bytes -
           server->store.directory_bytes;
}

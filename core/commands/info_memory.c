/* What INFO says about memory and its defragmentation. */
#include <unistd.h>

#include "core/client_budget.h"
#include "core/commands/info.h"
#include "core/footprint.h"

/* A size, and the same again for people. */
static void info_size(struct buffer *out, const char *name, size_t bytes)
{
    const char *unit = "BKMGTPE";
    double scaled = (double)bytes;

    for (; scaled >= 1024; unit++)
        scaled /= 1024;
    info_count(out, name, bytes);
    buffer_printf(out, "%s_human:%.*f%c\r\n", name, bytes < 1024 ? 0 : 2, scaled, *unit);
}

static void info_percent(struct buffer *out, const char *name, size_t part, size_t whole)
{
    buffer_printf(out, "%s:%.2f%%\r\n", name, 100 * footprint_ratio(part, whole));
}

/* By how much one layer of memory exceeds the one inside it. */
static void info_excess(struct buffer *out, const char *name, size_t outer, size_t inner)
{
    buffer_printf(out, "%s_ratio:%.2f\r\n", name, footprint_ratio(outer, inner));
    buffer_printf(out, "%s_bytes:%zd\r\n", name, (ssize_t)(outer - inner));
}

void info_memory(struct buffer *out, struct server *server)
{
    struct footprint memory = footprint_take(server);
    struct heap_usage allocator = memory.allocator;
    size_t used = memory.used;

    info_size(out, "used_memory", used);
    info_size(out, "used_memory_rss", memory.resident);
    info_size(out, "used_memory_peak", memory.peak);
    info_percent(out, "used_memory_peak_perc", used, memory.peak);
    info_count(out, "used_memory_overhead", used - memory.dataset);
    info_count(out, "used_memory_startup", memory.startup);
    info_count(out, "used_memory_dataset", memory.dataset);
    info_percent(out, "used_memory_dataset_perc", memory.dataset, footprint_net(&memory));
    info_count(out, "allocator_allocated", allocator.allocated);
    info_count(out, "allocator_active", allocator.active);
    info_count(out, "allocator_resident", allocator.resident);
    info_count(out, "allocator_muzzy", allocator.muzzy);
    info_count(out, "allocator_metadata", allocator.metadata);
    info_size(out, "total_system_memory", (size_t)(sysconf(_SC_PHYS_PAGES) * getpagesize()));
    info_size(out, "used_memory_lua", memory.script_vm);
    info_count(out, "used_memory_vm_eval", memory.script_vm);
    info_count(out, "used_memory_scripts_eval", memory.scripts);
    info_count(out, "number_of_cached_scripts", server->scripts.cache.by_sha.count);
    info_count(out, "used_memory_vm_functions", 0);
    info_size(out, "used_memory_vm_total", memory.script_vm);
    info_count(out, "used_memory_functions", 0);
    info_size(out, "used_memory_scripts", memory.scripts);
    info_size(out, "maxmemory", (size_t)server->config.maxmemory);
    info_text(out, "maxmemory_policy", server->policy->name);
    info_count(out, "maxmemory_clients", client_budget_limit(server));
    info_excess(out, "allocator_frag", allocator.active, allocator.allocated);
    info_excess(out, "allocator_rss", allocator.resident, allocator.active);
    info_excess(out, "rss_overhead", memory.resident, allocator.resident);
    info_excess(out, "mem_fragmentation", memory.resident, used);
    info_count(out, "mem_not_counted_for_evict", used - server_data_memory(server));
    info_count(out, "mem_replication_backlog", memory.backlog);
    info_count(out, "mem_total_replication_buffers", memory.backlog + memory.replicas);
    info_count(out, "mem_clients_slaves", memory.replicas);
    info_count(out, "mem_clients_normal", memory.clients);
    info_count(out, "mem_aof_buffer", memory.aof);
    buffer_printf(out, "mem_allocator:jemalloc-%d.%d.%d\r\n", JEMALLOC_VERSION_MAJOR,
                  JEMALLOC_VERSION_MINOR, JEMALLOC_VERSION_BUGFIX);
    info_count(out, "active_defrag_running", defrag_effort(&server->defrag));
    info_count(out, "lazyfree_pending_objects", server->reaper.pending_objects);
    info_count(out, "lazyfreed_objects", server->reaper.freed_objects);
}

void info_defrag(struct buffer *out, struct server *server)
{
    const struct defrag_stats *stats = &server->defrag.stats;
    const struct pass *pass = &server->defrag.pass;

    info_text(out, "defrag_phase", pass_phase_name(pass));
    info_count(out, "defrag_progress_perc", pass_progress_percent(pass));
    info_count(out, "defrag_reclaimable_bytes", heap_reclaimable(server->heap));
    info_count(out, "defrag_planned_bytes", pass->planned_bytes);
    info_count(out, "defrag_reclaimed_bytes", pass_reclaimed(pass));
    info_count(out, "defrag_total_reclaimed_bytes", stats->reclaimed_bytes);
    info_count(out, "defrag_overhead_bytes", pass->overhead_bytes);
    info_count(out, "defrag_passes", stats->passes);
    info_count(out, "defrag_slices", stats->slices);
    info_count(out, "defrag_slices_overrun", stats->overruns);
    info_number(out, "defrag_longest_slice_us", stats->longest_slice_ns / MICROSECOND);
    info_number(out, "defrag_cpu_us", stats->cpu_ns / MICROSECOND);
    info_text(out, "defrag_last_stop", pass_stop_name(stats->last_stop));
}

void info_removals(struct buffer *out, const struct server *server)
{
    const struct expiry_stats *expired = &server->stats.expired;
    const struct eviction_stats *evicted = &server->stats.evicted;
    struct backlog backlog = expiry_backlog(server);
    int64_t over_from = server->eviction.over_from;
    int64_t over_ns = over_from == NEVER ? 0 : server->now - over_from;
    size_t deadlines = 0;

    for (int64_t i = 0; i < server->config.databases; i++)
        deadlines += server->spaces[i].deadlines;
    info_count(out, "expired_keys", expired->keys);
    info_count(out, "expired_keys_active", expired->keys_active);
    info_count(out, "expired_subkeys", expired->fields);
    info_count(out, "expired_subkeys_active", expired->fields_active);
    info_decimal(out, "expired_stale_perc",
                 backlog.keys < deadlines ? 100.0 * (double)backlog.keys / (double)deadlines
                                          : 100.0 * (backlog.keys > 0));
    info_count(out, "expired_due_keys", backlog.keys);
    info_number(out, "expired_oldest_due_ms", backlog.late_ms);
    info_count(out, "expired_time_cap_reached_count", expired->cycles_cut_short);
    info_number(out, "expire_cycle_cpu_milliseconds", expired->ns / MILLISECOND);
    info_count(out, "evicted_keys", evicted->keys);
    info_count(out, "evicted_scripts", server->stats.evicted_scripts);
    info_count(out, "evicted_clients", evicted->clients);
    info_number(out, "total_eviction_exceeded_time", (evicted->over_ns + over_ns) / MILLISECOND);
    info_number(out, "current_eviction_exceeded_time", over_ns / MILLISECOND);
}

void info_defrag_stats(struct buffer *out, const struct server *server)
{
    const struct defrag *engine = &server->defrag;
    const struct mover *mover = &engine->pass.mover;
    const struct walk *walk = &server->walk;
    uint64_t keys_seen = mover->pointers - walk->inner_pointers;
    uint64_t keys_moved = mover->moves - walk->inner_moves + walk->values_moved;

    info_count(out, "active_defrag_hits", mover->moves);
    info_count(out, "active_defrag_misses", mover->pointers - mover->moves);
    info_count(out, "active_defrag_key_hits", keys_moved < keys_seen ? keys_moved : keys_seen);
    info_count(out, "active_defrag_key_misses",
               keys_moved < keys_seen ? keys_seen - keys_moved : 0);
    info_number(out, "total_active_defrag_time",
                (engine->stats.running_ns + defrag_pass_age(engine)) / MILLISECOND);
    info_number(out, "current_active_defrag_time", defrag_pass_age(engine) / MILLISECOND);
}

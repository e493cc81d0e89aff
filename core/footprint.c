#include "core/footprint.h"

#include "core/base/process.h"
#include "core/server.h"

struct footprint footprint_take(struct server *server)
{
    const struct heap *heap = server->heap;
    struct footprint footprint = {
        .used = heap_used(heap),
        .peak = server_note_peak(server),
        .startup = server->startup_memory,
        .resident = process_resident_bytes(),
        .clients = clients_buffer_bytes(&server->clients),
        .backlog = history_bytes(&server->replication.history) - replication_lag_bytes(server),
        .replicas = replication_lag_bytes(server),
        .aof = aof_buffer_bytes(server),
        .scripts = server->scripts.cache.bytes + server->scripts.cache.by_sha.bytes,
        .script_vm = server->scripts.interpreter.bytes,
        .allocator = heap_usage(heap),
    };

    for (int64_t i = 0; i < server->config.databases; i++)
        footprint.tables += server->spaces[i].table.bytes;
    footprint.dataset = heap->movable_bytes - heap->doomed_bytes - footprint.tables;
    return footprint;
}

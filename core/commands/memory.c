#include <jemalloc/jemalloc.h>

#include "core/commands/call.h"

static void memory_defrag(struct call *call)
{
    if (defrag_start(&call->server->defrag))
        reply_ok(call->reply);
    else
        call_fail(call, "ERR this jemalloc does not report slab utilization");
}

static void memory_purge(struct call *call)
{
    defrag_purge(&call->server->defrag);
    reply_ok(call->reply);
}

static void collect_text(void *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static void memory_malloc_stats(struct call *call)
{
    size_t mark = reply_mark(call->reply);

    malloc_stats_print(collect_text, &call->reply->buffer, NULL);
    reply_verbatim_from(call->reply, mark);
}

static const struct command rows[] = {
    {"memory", NULL, -2, 0, NO_KEYS, "", "The heap."},
    {"memory|defrag", memory_defrag, 2, 0, NO_KEYS, "",
     "Starts a defrag pass now, at the highest effort, whatever the thresholds."},
    {"memory|purge", memory_purge, 2, 0, NO_KEYS, "", "Returns free pages to the kernel now."},
    {"memory|malloc-stats", memory_malloc_stats, 2, 0, NO_KEYS, "", "jemalloc's own report."},
    HELP_ROW("memory"),
};

COMMAND_FAMILY(memory_commands, "server", rows);

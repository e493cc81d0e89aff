#include <jemalloc/jemalloc.h>

#include "core/commands/call.h"
#include "core/commands/memory_stats.h"

/* The answer is exact, so the number of samples is only checked. */
static void memory_usage(struct call *call)
{
    for (size_t i = 3; i < call->argc; i += 2) {
        bool named = bytes_is(call->argv[i], "samples") && i + 1 < call->argc;
        int64_t samples = 0;

        if (named && !call_integer(call, call->argv[i + 1], &samples))
            return;
        if (!named || samples < 0) {
            call_fail_syntax(call);
            return;
        }
    }

    const struct entry *entry = call_inspect(call, call->argv[2]);
    if (entry)
        reply_count(call->reply, value_bytes(&call->server->store, entry));
    else
        reply_null(call->reply);
}

static void memory_doctor(struct call *call)
{
    size_t mark = reply_mark(call->reply);

    if (checkup_report(call->server, &call->reply->buffer))
        reply_verbatim_from(call->reply, mark);
    else
        call_fail_memory(call);
}

static void memory_defrag(struct call *call)
{
    if (memory_can_see_slabs(call) && defrag_start(&call->server->defrag))
        reply_ok(call->reply);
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
    {"memory|usage", memory_usage, -3, COMMAND_READONLY, KEYS(2, 2, 1), "key [SAMPLES count]",
     "The bytes that a key and its value take: exact, and in constant time."},
    {"memory|stats", memory_stats, 2, 0, NO_KEYS, "", "What the memory is used for."},
    {"memory|doctor", memory_doctor, 2, 0, NO_KEYS, "",
     "Where the memory is, what is wrong, and what to do about it."},
    {"memory|bins", memory_bins, 2, 0, NO_KEYS, "",
     "The slabs, objects and waste of each size class of the data."},
    {"memory|heapmap", memory_heapmap, -2, 0, NO_KEYS, "[cells]",
     "The data's slabs in address order, and how full they are."},
    {"memory|defrag", memory_defrag, 2, 0, NO_KEYS, "",
     "Starts a defrag pass now, at the highest effort, whatever the thresholds."},
    {"memory|purge", memory_purge, 2, 0, NO_KEYS, "", "Returns free pages to the kernel now."},
    {"memory|malloc-stats", memory_malloc_stats, 2, 0, NO_KEYS, "", "jemalloc's own report."},
    HELP_ROW("memory"),
};

COMMAND_FAMILY(memory_commands, "server", rows);

#include "doctor/collect/collect.h"

#include <stdio.h>
#include <string.h>

#include "doctor/clock.h"
#include "doctor/collect/local.h"
#include "doctor/process_figures.h"
#include "doctor/replies.h"

/* Listing more would stall the server, and take tens of its megabytes. */
#define MOST_CLIENTS 25000

/* A reader returns false with a reason if its source is not to be had. */
struct collection {
    struct link *link;
    struct snapshot *snapshot;
    struct error *why;
};

static const char *text_of(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_STRING ? reply->str : "";
}

static bool read_info(struct collection *c)
{
    const redisReply *reply = link_ask(c->link, c->why, "INFO");
    struct timespec now;

    if (!reply)
        return false;
    snapshot_forget(c->snapshot, SOURCE_INFO, NULL);
    if (!replies_read_info(c->snapshot, text_of(reply)) || !known(c->snapshot->figures[F_USED]))
        return error_set(c->why, "its INFO has no used_memory, so it may be a proxy or a Sentinel");
    clock_gettime(CLOCK_REALTIME, &now);
    c->snapshot->figures[F_TAKEN] = clock_seconds(clock_from_timespec(now));
    snapshot_set_word(c->snapshot, W_ADDRESS, address_name(link_address(c->link)).text);
    return true;
}

/* Names alternate with values, and each database's value is a list of the same kind. */
static void read_stat_pairs(struct snapshot *snapshot, const redisReply *list)
{
    for (size_t i = 0; i + 1 < list->elements; i += 2) {
        const redisReply *value = list->element[i + 1];
        char number[24];

        snprintf(number, sizeof number, "%lld", value->integer);
        if (value->type == REDIS_REPLY_ARRAY)
            read_stat_pairs(snapshot, value);
        else
            replies_read_stat(snapshot, text_of(list->element[i]),
                              value->type == REDIS_REPLY_INTEGER ? number : text_of(value));
    }
}

static bool read_stats(struct collection *c)
{
    const redisReply *reply = link_ask(c->link, c->why, "MEMORY", "STATS");

    if (reply)
        read_stat_pairs(c->snapshot, reply);
    return reply;
}

/* Only a cache that evicts is judged by its hits. */
static void read_command_counts(struct collection *c)
{
    const redisReply *reply = c->snapshot->figures[F_EVICTED] > 0
                                  ? link_ask(c->link, c->why, "INFO", "commandstats")
                                  : NULL;

    if (reply)
        replies_read_info(c->snapshot, text_of(reply));
}

static double number_named(const redisReply *pairs, const char *name)
{
    for (size_t i = 0; i + 1 < pairs->elements; i += 2)
        if (strcmp(text_of(pairs->element[i]), name) == 0)
            return (double)pairs->element[i + 1]->integer;
    return 0;
}

static bool read_snug_bins(struct collection *c)
{
    const redisReply *reply = link_ask(c->link, c->why, "MEMORY", "BINS");
    struct snapshot *snapshot = c->snapshot;

    for (size_t i = 0; reply && i < reply->elements && snapshot->bin_count < SNAPSHOT_BINS; i++) {
        struct bin bin = {
            .size = number_named(reply->element[i], "size"),
            .regions = number_named(reply->element[i], "regions"),
            .slabs = number_named(reply->element[i], "slabs"),
            .live = number_named(reply->element[i], "live"),
        };

        if (bin.regions > 0)
            snapshot->bins[snapshot->bin_count++] = bin;
    }
    return reply;
}

static bool read_bins(struct collection *c)
{
    if (snapshot_flavour(c->snapshot) == FLAVOUR_SNUG)
        return read_snug_bins(c);

    const redisReply *reply = link_ask(c->link, c->why, "MEMORY", "MALLOC-STATS");
    return reply && (replies_read_malloc_stats(c->snapshot, text_of(reply)) ||
                     error_set(c->why, "the server does not run on jemalloc"));
}

/* By name, since a wildcard would bring the passwords too. */
static size_t queue_settings(struct link *link, const struct field_row *rows, size_t count)
{
    size_t queued = 0;

    for (const struct field_row *row = rows; row < rows + count; row++)
        if (row->source == SOURCE_CONFIG) {
            link_tell(link, "CONFIG", "GET", row->name);
            queued++;
        }
    return queued;
}

static bool read_config(struct collection *c)
{
    /* One question first, so that a refusal is logged once. */
    if (!link_ask(c->link, c->why, "CONFIG", "GET", "maxmemory"))
        return false;
    for (size_t left = queue_settings(c->link, figure_rows, FIGURES) +
                       queue_settings(c->link, word_rows, WORDS);
         left; left--) {
        const redisReply *reply = link_read(c->link, c->why);

        if (!reply)
            return false;
        if (reply->elements == 2)
            snapshot_note(c->snapshot, SOURCE_CONFIG, text_of(reply->element[0]),
                          text_of(reply->element[1]));
    }
    return true;
}

static bool read_clients(struct collection *c)
{
    if (c->snapshot->figures[F_CLIENTS] > MOST_CLIENTS)
        return error_set(c->why, "listing so many clients would stall the server");

    const redisReply *reply = link_ask(c->link, c->why, "CLIENT", "LIST");
    if (reply)
        replies_read_client_list(c->snapshot, text_of(reply));
    return reply;
}

/* The search for the process is made once, and again whenever dear work is allowed. */
static void read_process(struct collection *c, bool pages)
{
    struct snapshot *snapshot = c->snapshot;
    pid_t pid = (pid_t)known_or(snapshot->figures[F_LOCAL_PID], 0);

    if (!pid && snapshot->gaps[SOURCE_PROCESS][0] && !pages)
        return;
    if (!pid)
        pid = local_pid(c->link, snapshot, c->why);
    if (!pid)
        snapshot_forget(snapshot, SOURCE_PROCESS, c->why->text);
    else if (!process_figures_read(snapshot, pid, pages))
        snapshot_forget(snapshot, SOURCE_PROCESS, "the process has gone");
}

static void note_gap(struct collection *c, enum source source)
{
    char gap[WORD_SIZE];
    const char *refusal = link_refusal(c->link);

    snprintf(gap, sizeof gap, "%s%.*s", refusal ? GAP_REFUSED : "",
             (int)(sizeof gap - sizeof GAP_REFUSED), refusal ? refusal : c->why->text);
    snapshot_forget(c->snapshot, source, gap);
}

bool collect(struct link *link, unsigned sources, struct snapshot *snapshot, struct error *error)
{
    static bool (*const readers[SOURCES])(struct collection *) = {
        [SOURCE_STATS] = read_stats,
        [SOURCE_BINS] = read_bins,
        [SOURCE_CONFIG] = read_config,
        [SOURCE_CLIENTS] = read_clients,
    };
    struct collection c = {link, snapshot, error};
    char run_id[WORD_SIZE];

    memcpy(run_id, snapshot->words[W_RUN_ID], sizeof run_id);
    if (!read_info(&c))
        return link_refusal(link) ? link_explain(link_refusal(link), error) : false;
    if (strcmp(run_id, snapshot->words[W_RUN_ID]) != 0)
        snapshot_forget(snapshot, SOURCE_PROCESS, NULL);
    if (sources & FROM(STATS))
        read_command_counts(&c);
    if (sources & FROM(PROCESS))
        read_process(&c, sources & COLLECT_PAGES);

    for (enum source source = 0; source < SOURCES && !link_broken(link); source++) {
        if (!readers[source] || !(sources & 1U << source))
            continue;
        snapshot_forget(snapshot, source, NULL);
        if (readers[source](&c))
            snapshot_mark_read(snapshot, source);
        else
            note_gap(&c, source);
    }
    return !link_broken(link);
}

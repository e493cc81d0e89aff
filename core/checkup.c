#include "core/checkup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "core/checkup_keys.h"
#include "core/commands/info.h"
#include "core/config/option.h"
#include "defrag/usage.h"
#include "doctor/escape.h"
#include "doctor/process_figures.h"
#include "doctor/replies.h"
#include "doctor/report.h"

#define SAMPLE_PERIOD (10 * SECOND)
#define LOAD_PAUSE (2 * SECOND)

enum {
    SAMPLES = 6,
    REPORT_WIDTH = 80,
};

struct sample {
    double figures[FIGURES];
};

/* Too large for the stack, whose pages would stay resident. */
struct examination {
    struct snapshot now, before;
    struct diagnosis diagnosis;
};

/* Ends the text with a zero. It is empty if memory ran out. */
static const char *text_of(struct buffer *buffer)
{
    buffer_append(buffer, "", 1);
    return buffer->failed ? "" : buffer_bytes(buffer).data;
}

/* Borrowed space leaves used_memory as it is, and gives the defrag engine no free to look into. */
static void read_info(struct server *server, struct snapshot *snapshot)
{
    struct buffer text = {.heap = server->heap};
    char scratch[16 << 10];

    buffer_borrow(&text, scratch, sizeof scratch);
    info_write(&text, server, 0, NULL);
    snapshot_init(snapshot);
    replies_read_info(snapshot, text_of(&text));
    buffer_free(&text);
}

/* For a minute after its end, a load would pass for steady growth. So the history then begins anew.
 */
static void forget_a_finished_load(struct checkup *checkup, size_t bytes, int64_t now)
{
    if (bytes > checkup->most_bytes) {
        checkup->most_bytes = bytes;
        checkup->last_grew = now;
    } else if (now - checkup->last_grew >= LOAD_PAUSE &&
               bytes > checkup->first_bytes + bytes / 100) {
        *checkup = (struct checkup){
            .samples = checkup->samples, .first_bytes = bytes, .most_bytes = bytes};
    } else if (bytes < checkup->first_bytes / 2) {
        checkup->first_bytes = checkup->most_bytes = bytes;
    }
}

void checkup_tick(struct server *server)
{
    struct checkup *checkup = &server->checkup;

    forget_a_finished_load(checkup, server->heap->movable_bytes, server->now);
    if (server->now < checkup->due || !server->stats.commands)
        return;
    checkup->due = server->now + SAMPLE_PERIOD;

    struct snapshot *snapshot = malloc(sizeof *snapshot);
    if (!checkup->samples)
        checkup->samples = calloc(SAMPLES, sizeof *checkup->samples);
    if (snapshot && checkup->samples) {
        read_info(server, snapshot);
        memcpy(&checkup->samples[checkup->taken++ % SAMPLES], snapshot->figures,
               sizeof snapshot->figures);
    }
    free(snapshot);
}

void checkup_free(struct checkup *checkup)
{
    free(checkup->samples);
}

/* The oldest sample, or NULL if even that is too recent to show a trend. */
static const struct snapshot *recall(const struct checkup *checkup, struct examination *exam)
{
    size_t oldest = checkup->taken < SAMPLES ? 0 : checkup->taken % SAMPLES;
    struct snapshot *before = &exam->before;

    snapshot_init(before);
    memcpy(before->words, exam->now.words, sizeof before->words);
    if (checkup->taken)
        memcpy(before->figures, &checkup->samples[oldest], sizeof before->figures);
    snapshot_mark_read(before, SOURCE_INFO);
    if (snapshot_span(before, &exam->now) >= 1)
        return before;
    snapshot_forget(&exam->now, SOURCE_EARLIER, "the server has no history yet");
    return NULL;
}

/* jemalloc's statistics are those that INFO took. */
static void read_heap(const struct server *server, struct snapshot *snapshot)
{
    const struct heap *heap = server->heap;

    snapshot->figures[F_MAIN_TABLES] = snapshot->figures[F_EXPIRY_TABLES] = 0;
    for (int64_t i = 0; i < server->config.databases; i++)
        snapshot->figures[F_MAIN_TABLES] += (double)server->spaces[i].table.bytes;
    for (unsigned i = 0; i < heap->classes.count && snapshot->bin_count < SNAPSHOT_BINS; i++) {
        const struct size_class *class = &heap->classes.list[i];
        struct class_usage usage = heap_class_usage(heap, i);

        if (usage.slabs)
            snapshot->bins[snapshot->bin_count++] =
                (struct bin){(double)class->size, (double)class->regions, (double)usage.slabs,
                             (double)usage.live};
    }
    snapshot_mark_read(snapshot, SOURCE_STATS);
    snapshot_mark_read(snapshot, SOURCE_BINS);
}

static void read_settings(const struct server *server, struct snapshot *snapshot,
                          const struct field_row *rows, size_t count)
{
    struct buffer value = {.heap = server->heap};

    for (const struct field_row *row = rows; row < rows + count; row++) {
        const struct option *option =
            row->source == SOURCE_CONFIG ? option_find(bytes_of(row->name)) : NULL;

        if (!option)
            continue;
        buffer_truncate(&value, 0);
        option_show(option, &server->config, &value);
        snapshot_note(snapshot, SOURCE_CONFIG, row->name, text_of(&value));
    }
    buffer_free(&value);
    snapshot_mark_read(snapshot, SOURCE_CONFIG);
}

static void copy_label(char *out, size_t size, struct bytes label)
{
    escape_bytes(out, size, label.data ? label.data : "", label.len);
}

static void read_clients(const struct server *server, struct snapshot *snapshot)
{
    FOR_EACH_CLIENT(client, &server->clients) {
        if (client_class(client) == CLASS_REPLICA)
            continue;

        size_t output = buffer_footprint(&client->reply.buffer);
        size_t buffers = client_buffer_bytes(client);
        struct client_usage usage = {
            .input = (double)(buffers - output),
            .output = (double)output,
            .total = (double)(sizeof *client + buffers),
        };

        /* Naming a client is the dear part, and few are kept. */
        if (snapshot->client_count < SNAPSHOT_CLIENTS ||
            usage.total > snapshot->clients[SNAPSHOT_CLIENTS - 1].total) {
            snprintf(usage.id, sizeof usage.id, "%" PRIu64, client->id);
            copy_label(usage.address, sizeof usage.address, bytes_of(client->origin.address));
            copy_label(usage.name, sizeof usage.name, client->name);
            copy_label(usage.command, sizeof usage.command,
                       bytes_of(client->last_verb ? client->last_verb->row->name : "NULL"));
        }
        snapshot_add_client(snapshot, &usage);
    }
    snapshot_mark_read(snapshot, SOURCE_CLIENTS);
}

static void examine(struct server *server, struct examination *exam)
{
    struct snapshot *now = &exam->now;

    read_info(server, now);
    /* Walking the page tables would take milliseconds for each gigabyte. */
    if (!process_figures_read(now, getpid(), false))
        snapshot_forget(now, SOURCE_PROCESS, "/proc is not mounted");
    else if (prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 1)
        now->figures[F_HUGE_PAGES] = 0;
    read_heap(server, now);
    read_settings(server, now, figure_rows, FIGURES);
    read_settings(server, now, word_rows, WORDS);
    read_clients(server, now);
    checkup_keys(server, now);
    diagnose(&exam->diagnosis, now, recall(&server->checkup, exam));
}

static ssize_t append(void *buffer, const char *text, size_t length)
{
    buffer_append(buffer, text, length);
    return (ssize_t)length;
}

bool checkup_report(struct server *server, struct buffer *out)
{
    struct examination *exam = malloc(sizeof *exam);
    FILE *stream = exam ? fopencookie(out, "w", (cookie_io_functions_t){.write = append}) : NULL;
    bool reported = stream != NULL;

    if (reported) {
        examine(server, exam);
        report_print(stream, &exam->diagnosis, &exam->now, NULL,
                     (struct report_style){.width = REPORT_WIDTH});
        fclose(stream);
    }
    free(exam);
    return reported;
}

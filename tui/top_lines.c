#include "tui/top_lines.h"

#include <errno.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tui/views/panels.h"

/* How many rounds of a node's were seen, and how many lines printed. */
struct progress {
    size_t rounds, lines;
};

struct printer {
    bool json;
    int name_width;            /* 0 for a lone server, whose name is left out */
    struct progress *progress; /* of each node */
    size_t count;
};

/* "39.2G": one word, for awk. */
static struct phrase as_short_size(double bytes)
{
    struct phrase phrase = as_size(bytes);
    char *space = strchr(phrase.text, ' ');

    if (space) {
        space[0] = space[1];
        space[1] = '\0';
    }
    return phrase;
}

enum {
    USED,
    RSS,
    MAXMEMORY,
    RATIO,
    WASTED,
    RECLAIMABLE,
    KEYS,
    COMMANDS,
    HITS,
    MISSES,
    EXPIRED,
    EVICTED,
    DEFRAG_CPU,
    FIELDS
};

static const struct field {
    const char *key;
    const char *title; /* NULL for what only JSON has */
    int width;
    struct phrase (*format)(double);
} fields[FIELDS] = {
    [USED] = {"used_memory", "used", 6, as_short_size},
    [RSS] = {"used_memory_rss", "rss", 6, as_short_size},
    [MAXMEMORY] = {.key = "maxmemory"},
    [RATIO] = {"mem_fragmentation_ratio", "ratio", 6, as_ratio},
    [WASTED] = {"wasted_bytes", "wasted", 6, as_short_size},
    [RECLAIMABLE] = {"reclaimable_bytes", "reclaim", 7, as_short_size},
    [KEYS] = {"keys", "keys", 9, as_whole},
    [COMMANDS] = {"commands_per_second", "cmd/s", 7, as_whole},
    [HITS] = {"hits_per_second", "hit/s", 7, as_whole},
    [MISSES] = {.key = "misses_per_second"},
    [EXPIRED] = {"expired_per_second", "exp/s", 6, as_whole},
    [EVICTED] = {"evicted_per_second", "evict/s", 7, as_whole},
    [DEFRAG_CPU] = {.key = "defrag_cpu_share"},
};

static void read_fields(const struct node *node, double values[FIELDS])
{
    const double *f = node->now.figures;
    const float *rates = node->latest.values;

    memcpy(values,
           (double[FIELDS]){
               [USED] = f[F_USED],
               [RSS] = f[F_RSS],
               [MAXMEMORY] = f[F_MAXMEMORY],
               [RATIO] = f[F_RATIO],
               [WASTED] = f[F_RSS] - f[F_USED],
               [RECLAIMABLE] = node->diagnosis.reclaimable,
               [KEYS] = f[F_KEYS],
               [COMMANDS] = rates[SERIES_COMMANDS],
               [HITS] = rates[SERIES_HITS],
               [MISSES] = rates[SERIES_MISSES],
               [EXPIRED] = rates[SERIES_EXPIRED],
               [EVICTED] = rates[SERIES_EVICTED],
               [DEFRAG_CPU] = rates[SERIES_DEFRAG_CPU],
           },
           FIELDS * sizeof *values);
}

static const char *status_of(const struct node *node)
{
    const struct finding *worst = node_worst_finding(node);

    return node->trouble[0] ? "stale" : worst ? severity_name(worst->severity) : "healthy";
}

static json_t *number_json(double number)
{
    if (!isfinite(number))
        return json_null();
    if (number == round(number) && fabs(number) < 1e18)
        return json_integer((json_int_t)number);
    return json_real(round(number * 1000) / 1000);
}

static void print_json(const struct node *node, double time)
{
    json_t *line = json_pack("{s:o, s:s, s:s}", "time", number_json(time), "address", node->name,
                             "status", status_of(node));
    json_t *findings = json_array();
    double values[FIELDS];

    read_fields(node, values);
    for (size_t i = 0; i < node->diagnosis.finding_count; i++) {
        const struct finding *finding = &node->diagnosis.findings[i];

        json_array_append_new(findings, json_pack("{s:s, s:s, s:o}", "id", finding->id, "severity",
                                                  severity_name(finding->severity), "bytes",
                                                  number_json(round(finding->bytes))));
    }
    if (node->trouble[0]) {
        json_object_set_new(line, "error", json_string(node->trouble));
    } else {
        for (size_t i = 0; i < FIELDS; i++)
            json_object_set_new(line, fields[i].key, number_json(values[i]));
        json_object_set_new(line, "defrag", json_string(defrag_state(&node->now)));
        json_object_set_new(line, "restarted", json_boolean(node->latest.restarted));
        json_object_set(line, "findings", findings);
    }
    json_dumpf(line, stdout, JSON_COMPACT | JSON_REAL_PRECISION(13));
    json_decref(findings);
    json_decref(line);
}

static void print_start(const struct printer *printer, const char *time, const char *name)
{
    printf("%-8s", time);
    if (printer->name_width)
        printf(" %-*s", printer->name_width, name);
}

static void print_titles(const struct printer *printer)
{
    print_start(printer, "time", "server");
    for (size_t i = 0; i < FIELDS; i++)
        if (fields[i].title)
            printf(" %*s", fields[i].width, fields[i].title);
    printf(" %-7s %s\n", "defrag", "status");
}

static void print_text(const struct printer *printer, const struct node *node, double time)
{
    const struct finding *worst = node_worst_finding(node);
    double values[FIELDS];

    read_fields(node, values);
    print_start(printer, as_clock(time).text, node->name);
    for (size_t i = 0; i < FIELDS; i++)
        if (fields[i].title)
            printf(" %*s", fields[i].width,
                   node->trouble[0] || !known(values[i]) ? "-" : fields[i].format(values[i]).text);
    printf(" %-7s %s", node->trouble[0] ? "-" : defrag_state(&node->now), status_of(node));
    if (node->trouble[0])
        printf(": %s", node->trouble);
    else
        printf("%s%s%s", worst ? ": " : "", worst ? worst->id : "",
               node->latest.restarted ? " (restarted)" : "");
}

static bool print_line(const struct printer *printer, const struct node *node, bool replaying)
{
    double when = node->trouble[0] && !replaying ? (double)time(NULL) : node->latest.time;

    if (printer->json)
        print_json(node, when);
    else
        print_text(printer, node, when);
    if (putchar('\n') == EOF && errno == EPIPE) {
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    return !ferror(stdout);
}

/* A cluster may gain nodes at any time. */
static bool keep_up(struct printer *printer, const struct watch *watch, struct error *error)
{
    struct progress *progress = reallocarray(printer->progress, watch->count, sizeof *progress);

    if (!progress)
        return error_set(error, "out of memory");
    printer->progress = progress;
    while (printer->count < watch->count)
        progress[printer->count++] = (struct progress){0};
    for (size_t i = 0; i < watch->count && (watch->count > 1 || watch->clustered); i++)
        printer->name_width = (int)fmax(printer->name_width, text_width(watch->nodes[i].name));
    return true;
}

/* Returns whether any node has lines still to come. */
static bool print_news(const struct printer *printer, const struct watch *watch, uint64_t count)
{
    bool more = false;

    for (size_t i = 0; i < printer->count; i++) {
        struct progress *progress = &printer->progress[i];

        if (progress->rounds != watch->nodes[i].rounds && progress->lines < count) {
            if (!print_line(printer, &watch->nodes[i], watch->replaying))
                return false;
            *progress = (struct progress){watch->nodes[i].rounds, progress->lines + 1};
        }
        more |= progress->lines < count;
    }
    return more;
}

bool top_print_lines(struct watch *watch, uint64_t count, bool json, struct error *error)
{
    struct printer printer = {.json = json};
    bool sound = keep_up(&printer, watch, error);

    if (sound && !json)
        print_titles(&printer);
    while (sound && print_news(&printer, watch, count ? count : UINT64_MAX)) {
        if (!watch->replaying) {
            poll(&(struct pollfd){watch->bell, POLLIN, 0}, 1, -1);
            sound = watch_update(watch, error) && keep_up(&printer, watch, error);
        } else if (!playback_step(&watch->playback)) {
            break;
        }
    }
    free(printer.progress);
    return sound;
}

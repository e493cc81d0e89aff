/* One object a line. A figure whose source is absent is null. */
#include <jansson.h>
#include <stdio.h>

#include "doctor/clock.h"
#include "doctor/escape.h"
#include "tui/trace_report.h"

static json_t *integer(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *histogram_json(const struct kernel_histogram *histogram)
{
    json_t *buckets = json_array();

    for (size_t i = 0; i < KERNEL_BUCKETS; i++)
        if (histogram->buckets[i])
            json_array_append_new(buckets,
                                  json_pack("{so so}", "up_to_ns", integer(kernel_bucket_limit(i)),
                                            "count", integer(histogram->buckets[i])));
    return json_pack("{so so so so so so}", "count", integer(histogram->count), "total_ns",
                     integer(histogram->total_ns), "p50_ns",
                     integer(kernel_quantile(histogram, 0.5)), "p99_ns",
                     integer(kernel_quantile(histogram, 0.99)), "max_ns",
                     integer(histogram->max_ns), "buckets", buckets);
}

static json_t *forks_json(const struct kernel_figures *figures)
{
    json_t *forks = json_array();
    const struct kernel_fork *fork;

    for (size_t age = 0; (fork = kernel_fork(figures, age)); age++) {
        bool copies_known = figures->present[TRACED_FAULT_KINDS];
        json_t *entry =
            json_pack("{so? so? so?}", "stall_ns", fork->stall_ns ? integer(fork->stall_ns) : NULL,
                      "child_ns", fork->ended_ns ? integer(fork->ended_ns - fork->began_ns) : NULL,
                      "cow_bytes", copies_known ? integer(fork->cow_bytes) : NULL);

        json_array_insert_new(forks, 0, entry);
    }
    return forks;
}

static json_t *size_classes_json(const struct kernel_counts *counts)
{
    json_t *classes = json_array();

    for (size_t i = 0; i < KERNEL_BUCKETS; i++) {
        const struct kernel_size_class *class = &counts->classes[i];
        if (!class->allocations && !class->frees)
            continue;

        json_t *lifetimes = json_object();
        for (size_t j = 0; j < KERNEL_LIFETIMES; j++)
            json_object_set_new(lifetimes, kernel_lifetime_rows[j].key,
                                integer(class->lifetimes[j]));
        json_array_append_new(classes,
                              json_pack("{so so so so}", "size", integer(kernel_bucket_limit(i)),
                                        "allocations", integer(class->allocations), "frees",
                                        integer(class->frees), "lifetimes", lifetimes));
    }
    return classes;
}

static json_t *notes_json(const struct kernel_figures *figures)
{
    json_t *notes = json_array();

    for (size_t i = 0; i < KERNEL_SOURCES; i++)
        if (*figures->notes[i])
            json_array_append_new(notes, json_sprintf("%s: %s", kernel_source_names[i],
                                                      escape(figures->notes[i]).text));
    return notes;
}

/* Adds the figures to `line`, prints it and frees it. */
static void print_line(json_t *line, pid_t pid, const struct kernel_figures *figures)
{
    const struct kernel_counts *counts = &figures->counts;

    json_object_set_new(line, "pid", json_integer(pid));
    json_object_set_new(line, "seconds", json_real(clock_seconds(figures->span_ns)));
    for (size_t i = 0; i < KERNEL_COUNTERS; i++) {
        const struct kernel_row *row = &kernel_counter_rows[i];
        json_object_set_new(line, row->key,
                            kernel_knows(figures, row) ? integer(counts->counters[i])
                                                       : json_null());
    }
    for (size_t i = 0; i < KERNEL_TIMERS; i++) {
        const struct kernel_row *row = &kernel_timer_rows[i];
        json_object_set_new(line, row->key,
                            kernel_knows(figures, row) ? histogram_json(&counts->timers[i])
                                                       : json_null());
    }
    json_object_set_new(line, "latest_forks", forks_json(figures));
    json_object_set_new(line, "size_classes",
                        figures->present[TRACED_ALLOCS] ? size_classes_json(counts) : json_null());
    json_object_set_new(line, "notes", notes_json(figures));

    json_dumpf(line, stdout, JSON_COMPACT | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(line);
}

static void print_start(pid_t pid, const struct kernel_figures *figures __attribute__((unused)))
{
    fprintf(stderr, "Tracing process %d.\n", pid);
}

static void print_interval(pid_t pid, const struct kernel_figures *figures, int64_t elapsed_ns)
{
    print_line(json_pack("{ss sf}", "type", "interval", "elapsed", clock_seconds(elapsed_ns)), pid,
               figures);
}

static void print_totals(pid_t pid, const struct kernel_figures *figures, enum trace_end end)
{
    static const char *const ends[] = {
        [TRACE_TIME_UP] = "duration",
        [TRACE_INTERRUPTED] = "signal",
        [TRACE_TARGET_EXITED] = "exit",
    };
    print_line(json_pack("{ss ss}", "type", "total", "ended_by", ends[end]), pid, figures);
}

const struct trace_format trace_json = {print_start, print_interval, print_totals};

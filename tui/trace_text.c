/* A line for each interval, and tables for the totals. All of it fits 80 columns. */
#include <stdio.h>

#include "doctor/clock.h"
#include "doctor/escape.h"
#include "tui/trace_report.h"

enum {
    BAR_WIDTH = 40
};

static const struct column {
    const char *title;
    enum kernel_counter counter;
} columns[] = {
    {"first touch", KERNEL_FIRST_TOUCH_FAULTS},
    {"copied", KERNEL_COW_BYTES},
    {"major", KERNEL_MAJOR_FAULTS},
    {"madvise", KERNEL_MADVISE_BYTES},
    {"munmap", KERNEL_MUNMAP_BYTES},
    {"mmap", KERNEL_MMAP_BYTES},
    {0},
};

static struct phrase as_time(uint64_t ns)
{
    return as_latency((double)ns);
}

static struct phrase as_number(uint64_t count)
{
    return as_count((double)count);
}

static struct phrase counter_phrase(const struct kernel_figures *figures, size_t counter)
{
    return kernel_phrase(kernel_counter_rows[counter].unit,
                         kernel_count(figures, (enum kernel_counter)counter));
}

static void print_start(pid_t pid, const struct kernel_figures *figures)
{
    printf("Tracing process %d. Ctrl-C prints the totals.\n", pid);
    for (size_t i = 0; i < KERNEL_SOURCES; i++)
        if (*figures->notes[i])
            printf("Note on %s: %s.\n", kernel_source_names[i], escape(figures->notes[i]).text);
    printf("\n%7s", "seconds");
    for (const struct column *column = columns; column->title; column++)
        printf(" %11s", column->title);
    putchar('\n');
}

/* What takes time gets a line of its own, but for the ticks of a server with nothing to do. */
static void print_interval(pid_t pid __attribute__((unused)), const struct kernel_figures *figures,
                           int64_t elapsed_ns)
{
    printf("%7.1f", clock_seconds(elapsed_ns));
    for (const struct column *column = columns; column->title; column++)
        printf(" %11s", counter_phrase(figures, column->counter).text);
    putchar('\n');

    for (size_t i = 0; i < KERNEL_TIMERS; i++) {
        const struct kernel_histogram *timer = &figures->counts.timers[i];
        bool is_chore = kernel_timer_rows[i].source >= TRACED_DEFRAG;

        if (is_chore ? timer->total_ns > (uint64_t)figures->span_ns / 1000 : timer->count > 0)
            printf("%9s%s: %s in %s, the longest %s\n", "", kernel_timer_rows[i].name,
                   as_number(timer->count).text, as_time(timer->total_ns).text,
                   as_time(timer->max_ns).text);
    }
    for (size_t i = KERNEL_OOM_KILLS; i < KERNEL_COUNTERS; i++)
        if (figures->counts.counters[i])
            printf("%9s%s: %s\n", "", kernel_counter_rows[i].name, counter_phrase(figures, i).text);
}

static void print_counters(const struct kernel_figures *figures)
{
    for (size_t i = 0; i < KERNEL_COUNTERS; i++)
        if (!kernel_counter_rows[i].detail || figures->counts.counters[i])
            printf("  %-24s %14s\n", kernel_counter_rows[i].name, counter_phrase(figures, i).text);
}

static void print_timers(const struct kernel_figures *figures)
{
    const char *format = "  %-16s %11s %10s %10s %10s %10s\n";

    putchar('\n');
    printf(format, "", "count", "total", "median", "99%", "longest");
    for (size_t i = 0; i < KERNEL_TIMERS; i++) {
        const struct kernel_row *row = &kernel_timer_rows[i];
        const struct kernel_histogram *timer = &figures->counts.timers[i];

        if (timer->count)
            printf(format, row->name, as_number(timer->count).text, as_time(timer->total_ns).text,
                   as_time(kernel_quantile(timer, 0.5)).text,
                   as_time(kernel_quantile(timer, 0.99)).text, as_time(timer->max_ns).text);
        else
            printf("  %-16s %11s\n", row->name, kernel_knows(figures, row) ? "0" : "not traced");
    }
}

/* A line for each doubling, from the first sample to the last. */
static void print_histogram(const char *name, const struct kernel_histogram *timer)
{
    uint64_t shown = 0;

    printf("\n  %s, up to\n", name);
    for (size_t i = 0; i < KERNEL_BUCKETS && shown < timer->count; i += 4) {
        const uint64_t *four = &timer->buckets[i];
        uint64_t count = four[0] + four[1] + four[2] + four[3];

        shown += count;
        if (!shown)
            continue;
        printf("  %10s %11s%s", as_time(kernel_bucket_limit(i + 3)).text, as_number(count).text,
               count ? " " : "");
        for (uint64_t mark = 0; mark * timer->count < count * BAR_WIDTH; mark++)
            putchar('#');
        putchar('\n');
    }
}

static void print_forks(const struct kernel_figures *figures)
{
    const char *format = "  %16s %11s %12s %11s\n";

    putchar('\n');
    printf(format, "forked after", "stalled", "child lived", "copied");
    for (size_t age = KERNEL_FORKS_KEPT; age-- > 0;) {
        const struct kernel_fork *fork = kernel_fork(figures, age);

        if (fork)
            printf(format, as_time(fork->began_ns - (uint64_t)figures->began_ns).text,
                   fork->stall_ns ? as_time(fork->stall_ns).text : "?",
                   fork->ended_ns ? as_time(fork->ended_ns - fork->began_ns).text : "still",
                   figures->present[TRACED_FAULT_KINDS] ? as_size((double)fork->cow_bytes).text
                                                        : "?");
    }
}

static void print_size_classes(const struct kernel_counts *counts)
{
    printf("\n  %9s %10s %10s  lived", "size", "allocated", "freed");
    for (size_t i = 0; i < KERNEL_LIFETIMES; i++)
        printf(" %*s", i ? 7 : 5, kernel_lifetime_rows[i].name);
    printf("\n");

    for (size_t i = 0; i < KERNEL_BUCKETS; i++) {
        const struct kernel_size_class *class = &counts->classes[i];

        if (!class->allocations)
            continue;
        printf("  %9s %10s %10s     ", as_size((double)kernel_bucket_limit(i)).text,
               as_number(class->allocations).text, as_number(class->frees).text);
        for (size_t j = 0; j < KERNEL_LIFETIMES; j++)
            printf(" %7s",
                   as_percent((double)class->lifetimes[j] / (double)class->allocations).text);
        putchar('\n');
    }
}

static void print_totals(pid_t pid, const struct kernel_figures *figures, enum trace_end end)
{
    const struct kernel_counts *counts = &figures->counts;

    if (end == TRACE_TARGET_EXITED)
        printf("\nProcess %d %s.\n", pid,
               counts->counters[KERNEL_OOM_KILLS] ? "was killed for want of memory" : "exited");
    printf("\nTotals over %s\n\n", as_time((uint64_t)figures->span_ns).text);
    print_counters(figures);
    print_timers(figures);
    if (counts->counters[KERNEL_FORKS])
        print_forks(figures);
    for (size_t i = 0; i < KERNEL_TIMERS; i++)
        if (counts->timers[i].count > 1)
            print_histogram(kernel_timer_rows[i].name, &counts->timers[i]);
    if (counts->counters[KERNEL_ALLOCATIONS])
        print_size_classes(counts);
}

const struct trace_format trace_text = {print_start, print_interval, print_totals};

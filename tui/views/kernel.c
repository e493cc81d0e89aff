/* What the kernel does for the server, since the view was opened. */
#include "doctor/clock.h"
#include "tui/views/view.h"
#include "tui/widgets/chart.h"

enum {
    COUNTERS_PANE,
    TIMERS_PANE,
};

enum {
    FORKS_SHOWN = 4,
    SHORTEST_BUCKET = 23, /* histograms run from 1 us */
    LONGEST_BUCKET = 103, /* to 1 s */
};

struct counters {
    const struct closeup *closeup;
    enum kernel_counter shown[KERNEL_COUNTERS];
};

static struct phrase (*const formats[])(double) = {
    [KERNEL_UNIT_COUNT] = as_brief,
    [KERNEL_UNIT_BYTES] = as_size,
    [KERNEL_UNIT_NS] = as_latency,
};

static double rate_of(const struct closeup *closeup, enum kernel_counter counter, size_t age)
{
    return age < closeup->rate_count ? closeup->rates[age][counter] : NAN;
}

static const struct column counter_columns[] = {
    {"Event", COLUMN_TEXT, 12, 1, 0},
    {"Per s", COLUMN_NUMBER, 7, 0, 0},
    {"Total", COLUMN_NUMBER, 7, 0, 0},
    {0},
};

static void fill_counter(const void *context, size_t index, struct cell *cells)
{
    const struct counters *counters = context;
    const struct kernel_figures *totals = &counters->closeup->totals;
    enum kernel_counter counter = counters->shown[index];
    const struct kernel_row *row = &kernel_counter_rows[counter];

    *cells++ = cell_text(STYLE_PLAIN, "%s", row->name);
    *cells++ = cell_number(rate_of(counters->closeup, counter, 0), formats[row->unit]);
    *cells = cell_number(kernel_count(totals, counter), formats[row->unit]);
}

static const struct column timer_columns[] = {
    {"Stall", COLUMN_TEXT, 10, 1, 0},
    {"Count", COLUMN_NUMBER, 5, 0, 0},
    {"Median", COLUMN_NUMBER, 7, 0, 48},
    {"99%", COLUMN_NUMBER, 7, 0, 39},
    {"Longest", COLUMN_NUMBER, 7, 0, 0},
    {"Total", COLUMN_NUMBER, 7, 0, 57},
    {0},
};

static void fill_timer(const void *context, size_t index, struct cell *cells)
{
    const struct kernel_figures *totals = context;
    const struct kernel_histogram *timer = &totals->counts.timers[index];
    const struct kernel_row *row = &kernel_timer_rows[index];
    const uint64_t durations[] = {kernel_quantile(timer, 0.5), kernel_quantile(timer, 0.99),
                                  timer->max_ns, timer->total_ns};

    *cells++ = cell_text(STYLE_PLAIN, "%s", row->name);
    *cells++ = cell_number(kernel_knows(totals, row) ? (double)timer->count : NAN, as_brief);
    for (size_t i = 0; i < sizeof durations / sizeof *durations; i++)
        *cells++ = cell_number(timer->count ? (double)durations[i] : NAN, as_latency);
}

static void draw_rate(const struct closeup *closeup, struct area area, const char *title,
                      enum kernel_counter counter, enum style style)
{
    double values[KERNEL_PAST];
    char note[48];

    snprintf(note, sizeof note, "%s/s",
             formats[kernel_counter_rows[counter].unit](rate_of(closeup, counter, 0)).text);
    struct area inside = area_frame(area, title, closeup->rate_count ? note : NULL);

    inside = cut_right(&inside, KERNEL_PAST);
    for (int x = 0; x < inside.width; x++)
        values[x] = rate_of(closeup, counter, (size_t)(inside.width - 1 - x));
    chart_sparkline(inside, values, style);
}

static void draw_histogram(const struct kernel_figures *totals, size_t index, struct area area)
{
    const struct kernel_histogram *timer = &totals->counts.timers[index];
    const int buckets = LONGEST_BUCKET - SHORTEST_BUCKET + 1;
    struct area inside = area_frame(area, kernel_timer_rows[index].name, "how long each took");
    double values[CHART_COLUMNS] = {0};

    inside = cut_left(&inside, CHART_COLUMNS);
    struct area axis = cut_bottom(&inside, 1), middle = axis;
    for (int i = 0; i < KERNEL_BUCKETS; i++) {
        int place = clamp(i - SHORTEST_BUCKET, 0, buckets - 1), x = place * inside.width / buckets;

        do
            values[x] += (double)timer->buckets[i];
        while (++x < (place + 1) * inside.width / buckets);
    }
    chart_sparkline(inside, values, STYLE_BUFFER);
    put_right(&axis, STYLE_MUTED, "1 s");
    put(&axis, STYLE_MUTED, "1 us");
    cut_left(&middle, middle.width / 2 - 2);
    put(&middle, STYLE_MUTED, "1 ms");
}

/* The latest forks, and what could not be traced. Returns the rows that they take. */
static int put_notes(const struct kernel_figures *totals, struct area area)
{
    const struct kernel_fork *fork;
    int rows = 0;

    for (; rows < FORKS_SHOWN && (fork = kernel_fork(totals, (size_t)rows)); rows++)
        put_line(&area, STYLE_PLAIN, " fork %s ago: stalled %s, copied %s%s",
                 as_duration(round(clock_seconds(totals->began_ns + totals->span_ns -
                                                 (int64_t)fork->began_ns)))
                     .text,
                 as_latency((double)fork->stall_ns).text, as_size((double)fork->cow_bytes).text,
                 fork->ended_ns ? "" : " so far");
    for (size_t i = 0; i < KERNEL_SOURCES; i++)
        if (totals->notes[i][0]) {
            put_line(&area, STYLE_MUTED, " %s: %s", kernel_source_names[i], totals->notes[i]);
            rows++;
        }
    return rows;
}

static void draw_trace(const struct closeup *closeup, struct view_state *state, struct area area)
{
    const struct kernel_figures *totals = &closeup->totals;
    struct counters counters = {.closeup = closeup};
    struct table_rows events = {counter_columns, 0, &counters, fill_counter, -1, ""};
    const struct table_rows timers = {timer_columns, KERNEL_TIMERS, totals, fill_timer, 1, ""};
    struct area rates = cut_top(&area, area.height >= 16 ? area.height / 4 : 0);
    char note[64];

    draw_rate(closeup, cut_left(&rates, rates.width / 3), "Faults", KERNEL_FAULTS, STYLE_DATA);
    draw_rate(closeup, cut_left(&rates, rates.width / 2), "Copied", KERNEL_COW_BYTES, STYLE_WASTE);
    draw_rate(closeup, rates, "madvise", KERNEL_MADVISE_BYTES, STYLE_GOOD);
    put_notes(totals,
              cut_bottom(&area, clamp(put_notes(totals, (struct area){0}), 0, area.height / 4)));

    for (enum kernel_counter i = 0; i < KERNEL_COUNTERS; i++)
        if (!kernel_counter_rows[i].detail || totals->counts.counters[i] > 0)
            counters.shown[events.count++] = i;
    snprintf(note, sizeof note, "traced for %s",
             as_duration(round(clock_seconds(totals->span_ns))).text);
    draw_pane(state, COUNTERS_PANE, cut_left(&area, clamp(area.width * 2 / 5, 42, 64)), "Events",
              note, &events);
    draw_pane(state, TIMERS_PANE, cut_top(&area, KERNEL_TIMERS + 3), "Latency", NULL, &timers);
    if (state->panes[TIMERS_PANE].chosen >= 0 && area.height >= 4)
        draw_histogram(totals, (size_t)state->panes[TIMERS_PANE].chosen, area);
}

static void draw_kernel(const struct scene *scene, struct view_state *state, struct area area)
{
    const struct closeup *closeup = scene->closeup;

    if (closeup->tracing)
        draw_trace(closeup, state, area);
    else if (scene->replaying)
        put_notice(area_frame(area, "Kernel", NULL), "A recording holds no trace of the kernel.",
                   "");
    else if (closeup->reason[0])
        put_notice(area_frame(area, "Kernel", NULL), "The server cannot be traced.",
                   closeup->reason);
    else
        put_notice(area_frame(area, "Kernel", NULL), "Attaching to the server...",
                   "It is traced only while this view is open.");
}

const struct view kernel_view = {.name = "Kernel",
                                 .short_name = "Kernel",
                                 .wants = WANT_KERNEL,
                                 .panes = 2,
                                 .draw = draw_kernel};

/* What the server is busy with: defrag, and its clients' commands. */
#include <string.h>

#include "tui/views/panels.h"
#include "tui/widgets/bar.h"

enum {
    LABEL_WIDTH = 9,
    RATE_WIDTH = 21,
    CPU_SECONDS = 4,
};

static bool is_defragging(const struct snapshot *snapshot)
{
    return snapshot->figures[F_DEFRAG_EFFORT] > 0;
}

const char *defrag_state(const struct snapshot *snapshot)
{
    const char *phase = snapshot->words[W_DEFRAG_PHASE];

    if (is_defragging(snapshot))
        return *phase && strcmp(phase, "idle") != 0 ? phase : "running";
    return snapshot->figures[F_DEFRAG_ON] == 0 ? "off" : "idle";
}

static struct area labelled_line(struct area *area, const char *label)
{
    struct area line = cut_top(area, 1);

    put(&line, STYLE_MUTED, "%-*s", LABEL_WIDTH, label);
    return line;
}

void put_defrag_progress(struct area line, const struct snapshot *snapshot)
{
    const double *f = snapshot->figures;
    const char *stop = snapshot->words[W_DEFRAG_STOP];

    put(&line, is_defragging(snapshot) ? STYLE_GOOD : STYLE_STRONG, "%s  ", defrag_state(snapshot));
    if (!is_defragging(snapshot)) {
        if (*stop && strcmp(stop, "none") != 0)
            put_pair(&line, "last pass", STYLE_PLAIN, stop);
    } else if (known(f[F_DEFRAG_PROGRESS])) {
        put_right(&line, STYLE_STRONG, " %3.0f%%", f[F_DEFRAG_PROGRESS]);
        bar_meter(line, f[F_DEFRAG_PROGRESS] / 100, STYLE_GOOD);
    } else if (known(f[F_DEFRAG_PASS_MS])) {
        put_pair(&line, "for", STYLE_PLAIN, as_duration(f[F_DEFRAG_PASS_MS] / 1000).text);
    }
}

/* A purge is paid for all at once, so a budget holds only over some seconds. */
static double recent_cpu(const struct node *node)
{
    struct sample seconds[CPU_SECONDS];
    double spent = 0, span = 0;

    history_resample(&node->history, node->latest.time, CPU_SECONDS, seconds, CPU_SECONDS);
    for (const struct sample *second = seconds; second < seconds + CPU_SECONDS; second++)
        if (known(second->values[SERIES_DEFRAG_CPU])) {
            spent += second->values[SERIES_DEFRAG_CPU] * second->span;
            span += second->span;
        }
    return spent / span;
}

/* Redis and Valkey do not tell what they spent, only the effort that they aim at. */
static void put_cost(struct area *area, const struct node *node)
{
    const double *f = node->now.figures;
    bool measured = known(f[F_DEFRAG_CPU_US]);
    double spent = measured ? recent_cpu(node) : f[F_DEFRAG_EFFORT] / 100;
    double budget =
        (measured && is_defragging(&node->now) ? f[F_DEFRAG_EFFORT] : f[F_DEFRAG_CYCLE_MAX]) / 100;
    struct area line = labelled_line(area, measured ? "CPU" : "effort");

    if (known(budget))
        put_right(&line, STYLE_MUTED, " of %.0f%%", 100 * budget);
    put_right(&line, STYLE_STRONG, " %4s", as_percent(spent).text);
    bar_meter(line, spent / known_or(budget, 1), STYLE_BUFFER);
}

void panel_defrag(const struct scene *scene, struct area area)
{
    const struct node *node = scene->node;
    const double *f = node->now.figures;
    const char *note = !known(f[F_DEFRAG_ON]) ? NULL
                       : f[F_DEFRAG_ON] > 0   ? "activedefrag yes"
                                              : "activedefrag no";
    struct area inside = area_frame(area, "Defrag", note);

    put_defrag_progress(labelled_line(&inside, "state"), &node->now);
    put_cost(&inside, node);

    struct area line = labelled_line(&inside, "waste");
    put(&line, STYLE_STRONG, "%s ", as_size(node->diagnosis.reclaimable).text);
    put(&line, STYLE_MUTED, "reclaimable");

    if (f[F_DEFRAG_PASSES] == 0) {
        line = labelled_line(&inside, "returned");
        put(&line, STYLE_MUTED, "no pass has ended yet");
    } else if (known(f[F_DEFRAG_RECLAIMED])) {
        line = labelled_line(&inside, "returned");
        put(&line, STYLE_STRONG, "%s ", as_size(f[F_DEFRAG_RECLAIMED]).text);
        put(&line, STYLE_MUTED, "in %s pass%s", as_count(f[F_DEFRAG_PASSES]).text,
            f[F_DEFRAG_PASSES] == 1 ? "" : "es");
    } else {
        line = labelled_line(&inside, "moved");
        put(&line, STYLE_STRONG, "%s  ", as_brief(f[F_DEFRAG_HITS]).text);
        put_pair(&line, "passed over", STYLE_PLAIN, as_brief(f[F_DEFRAG_MISSES]).text);
    }

    if (inside.height >= 3) {
        cut_top(&inside, 1);
        struct area label = cut_left(&inside, RATE_WIDTH);
        line = cut_bottom(&label, 1);
        line = labelled_line(&line, "moves");
        put(&line, STYLE_STRONG, "%s/s", as_brief(node->latest.values[SERIES_DEFRAG_MOVES]).text);
        draw_trend(scene, inside, SERIES_DEFRAG_MOVES, STYLE_GOOD);
    }
}

void panel_activity(const struct scene *scene, struct area area)
{
    static const struct {
        const char *label;
        enum series series;
        enum style style;
    } rates[] = {
        {"commands", SERIES_COMMANDS, STYLE_DATA},
        {"hits", SERIES_HITS, STYLE_GOOD},
        {"expired", SERIES_EXPIRED, STYLE_BUFFER},
        {"evicted", SERIES_EVICTED, STYLE_CRITICAL},
    };
    const int count = sizeof rates / sizeof *rates;
    const float *values = scene->node->latest.values;
    double hit_share = values[SERIES_HITS] / (values[SERIES_HITS] + values[SERIES_MISSES]);
    char note[64];

    snprintf(note, sizeof note, "%s keys", as_count(scene->node->now.figures[F_KEYS]).text);
    struct area inside = area_frame(area, "Activity", note);
    int height = clamp(inside.height / count, 1, inside.height);

    for (int i = 0; i < count; i++) {
        struct area strip = cut_top(&inside, height);
        struct area label = cut_left(&strip, RATE_WIDTH + 1);
        struct area line = cut_bottom(&label, 1);

        put(&line, STYLE_MUTED, "%s", rates[i].label);
        if (rates[i].series == SERIES_HITS && known(hit_share))
            put(&line, STYLE_PLAIN, " %s", as_percent(hit_share).text);
        put_right(&line, STYLE_MUTED, "/s  ");
        put_right(&line, STYLE_STRONG, "%s", as_brief(values[rates[i].series]).text);
        draw_trend(scene, strip, rates[i].series, rates[i].style);
    }
}

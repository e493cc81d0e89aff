#include "tui/results_baseline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tui/run_files.h"

/* JSON is printed to nine digits. */
#define ROUNDING 1e-8

static bool is_results(json_t *document)
{
    const char *name;
    json_int_t seed;
    double scale;

    return json_unpack(document, "{ss sI sF s[]}", "workload", &name, "seed", &seed, "scale",
                       &scale, "servers") == 0;
}

json_t *baseline_load(const char *path, struct error *error)
{
    char *text = run_read_text(path, error);
    json_error_t cause;

    if (!text)
        return NULL;
    json_t *document = json_loads(text, 0, &cause);
    free(text);
    if (!document) {
        error_set(error, "%s:%d: the baseline is not JSON: %s", path, cause.line, cause.text);
        return NULL;
    }

    json_t *several = json_object_get(document, "workloads");
    json_t *list = several ? json_incref(several) : json_pack("[O]", document);
    bool valid = json_array_size(list) > 0;
    json_decref(document);
    for (size_t i = 0; i < json_array_size(list); i++)
        valid = valid && is_results(json_array_get(list, i));
    if (valid)
        return list;
    json_decref(list);
    error_set(error, "%s is not what 'snug run --json' prints", path);
    return NULL;
}

static bool is_among(const json_t *settings, const json_t *others)
{
    for (size_t i = 0; i < json_array_size(settings); i++) {
        bool found = false;

        for (size_t j = 0; j < json_array_size(others); j++)
            found |= json_equal(json_array_get(settings, i), json_array_get(others, j));
        if (!found)
            return false;
    }
    return true;
}

static bool is_comparable(const json_t *earlier, const json_t *results, struct error *error)
{
    const json_t *then = json_object_get(earlier, "settings");
    const json_t *now = json_object_get(results, "settings");
    size_t servers = json_array_size(json_object_get(earlier, "servers"));
    size_t wanted = json_array_size(json_object_get(results, "servers"));
    double scale = results_number(results, "scale"), seed = results_number(results, "seed");

    if (fabs(results_number(earlier, "scale") - scale) > scale * ROUNDING)
        return error_set(error, "the baseline is for --scale %g, not %g",
                         results_number(earlier, "scale"), scale);
    if (results_number(earlier, "seed") != seed)
        return error_set(error, "the baseline is for --seed %.0f, not %.0f",
                         results_number(earlier, "seed"), seed);
    if (!is_among(then, now) || !is_among(now, then))
        return error_set(error, "the baseline was made with other --set options");
    if (servers != wanted)
        return error_set(error, "the number of servers is %zu in the baseline, and %zu here",
                         servers, wanted);
    for (size_t i = 0; i < servers; i++)
        if (json_object_get(results_server(earlier, i), "error"))
            return error_set(error, "in the baseline, %s could not run",
                             results_text(earlier, "workload"));
    return true;
}

const json_t *baseline_find(const json_t *baseline, const json_t *results, struct error *error)
{
    const char *name = results_text(results, "workload");

    for (size_t i = 0; i < json_array_size(baseline); i++) {
        const json_t *earlier = json_array_get(baseline, i);

        if (strcmp(basename(results_text(earlier, "workload")), basename(name)) == 0)
            return is_comparable(earlier, results, error) ? earlier : NULL;
    }
    if (json_array_size(baseline) == 1)
        error_set(error, "the baseline is for the workload %s, not %s",
                  results_text(json_array_get(baseline, 0), "workload"), name);
    else
        error_set(error, "the baseline lacks the workload %s", name);
    return NULL;
}

bool baseline_has_scores(const json_t *earlier)
{
    for (size_t i = 0; results_server(earlier, i); i++) {
        json_t *figures = json_object_get(results_server(earlier, i), "figures"), *figure;
        const char *name;

        json_object_foreach(figures, name, figure)
            if (results_text(figure, "better"))
                return true;
    }
    return false;
}

static void judge_score(const char *name, const json_t *then, const json_t *now, double tolerance,
                        const struct observer *observer)
{
    double sign = strcmp(results_text(then, "better"), "lower") == 0 ? 1 : -1;
    double standard = results_number(then, "median"), median = results_number(now, "median");
    double limit = standard + sign * fabs(standard) * tolerance / 100;
    char title[256], expected[96], measured[32] = "nothing";

    snprintf(title, sizeof title, "%s, against the baseline", name);
    snprintf(expected, sizeof expected, "%s %.6g (%.6g %c %g%%)", sign > 0 ? "<=" : ">=", limit,
             standard, sign > 0 ? '+' : '-', tolerance);
    if (now)
        snprintf(measured, sizeof measured, "%.6g", median);

    bool met = now && sign * (median - limit) <= fabs(limit) * ROUNDING;
    observer->checked(observer->context, &(struct expectation){title, expected, measured, 0, met});
}

void baseline_judge(const json_t *earlier_server, const json_t *server, double tolerance,
                    const struct observer *observer)
{
    json_t *figures = json_object_get(earlier_server, "figures"), *then;
    const char *name;

    json_object_foreach(figures, name, then)
        if (results_text(then, "better"))
            judge_score(name, then, json_object_get(json_object_get(server, "figures"), name),
                        tolerance, observer);
}

/* The results as text. */
#include <math.h>
#include <string.h>

#include "tui/results.h"
#include "tui/run_options.h"

enum {
    COLUMNS_MAX = 1 + WORD_LIST_MAX + 1
}; /* the name, the servers, the comparison */

struct row {
    char cells[COLUMNS_MAX][96];
    size_t count;
};

#define ADD_CELL(row, ...)                                                                         \
    snprintf((row)->cells[(row)->count++], sizeof(row)->cells[0], __VA_ARGS__)

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* NULL if there is no such server, or it did not record the figure. */
static const json_t *figure_of(const json_t *results, size_t server, const char *name)
{
    return json_object_get(json_object_get(results_server(results, server), "figures"), name);
}

/* Three significant digits, but never an exponent. */
static int decimals_for(double value)
{
    return value == 0 ? 0 : (int)fmin(fmax(2 - floor(log10(fabs(value))), 0), 6);
}

static void add_median(struct row *row, const json_t *figure)
{
    double median = number_of(figure, "median");
    double half_range = (number_of(figure, "max") - number_of(figure, "min")) / 2;
    if (!figure)
        ADD_CELL(row, "-");
    else if (json_array_size(json_object_get(figure, "values")) == 1 || median == 0)
        ADD_CELL(row, "%.*f", decimals_for(median), median);
    else
        ADD_CELL(row, "%.*f +-%.0f%%", decimals_for(median), median,
                 100 * half_range / fabs(median));
}

/* The first server against the best of the others, if the figure is a score. */
static void add_comparison(struct row *row, const json_t *results, const char *name)
{
    const json_t *first = figure_of(results, 0, name);
    const char *better = text_of(first, "better");
    if (!better)
        return;

    bool lower = strcmp(better, "lower") == 0;
    double best = NAN;
    for (size_t i = 1; results_server(results, i); i++) {
        const json_t *other = figure_of(results, i, name);
        if (other)
            best = (lower ? fmin : fmax)(best, number_of(other, "median"));
    }
    double ours = number_of(first, "median");
    if (!(ours > 0 && best > 0))
        return;
    double lead = lower ? best / ours : ours / best;
    if (lead >= 1)
        ADD_CELL(row, "%.2fx better", lead);
    else
        ADD_CELL(row, "%.2fx worse", 1 / lead);
}

/* The row of one figure, or the heading if `name` is NULL. */
static void compose(struct row *row, const json_t *results, const char *name, const char *unit)
{
    row->count = 0;
    if (name && unit[0])
        ADD_CELL(row, "%s (%s)", name, unit);
    else
        ADD_CELL(row, "%s", name ? name : text_of(results, "workload"));

    for (size_t i = 0; results_server(results, i); i++) {
        if (name)
            add_median(row, figure_of(results, i, name));
        else
            ADD_CELL(row, "%s", text_of(results_server(results, i), "name"));
    }
    if (name)
        add_comparison(row, results, name);
    else if (results_server(results, 1))
        ADD_CELL(row, "first vs best");
}

/* With no `out`, only widens the columns to fit the row. */
static void place(const struct row *row, int *widths, FILE *out)
{
    for (size_t i = 0; i < row->count; i++) {
        int length = (int)strlen(row->cells[i]);
        widths[i] = length > widths[i] ? length : widths[i];
        if (out)
            fprintf(out, "%*s", i == 0 ? -widths[i] : widths[i] + 2, row->cells[i]);
    }
    if (out)
        fputc('\n', out);
}

static void lay_out(const json_t *results, json_t *figures, int *widths, FILE *out)
{
    struct row row;
    compose(&row, results, NULL, NULL);
    place(&row, widths, out);

    for (void *at = json_object_iter(figures); at; at = json_object_iter_next(figures, at)) {
        const char *unit = text_of(json_object_iter_value(at), "unit");
        compose(&row, results, json_object_iter_key(at), unit);
        place(&row, widths, out);
    }
}

static void print_verdict(const json_t *results, FILE *out)
{
    fprintf(out, "\n%s:", text_of(results, "workload"));
    const json_t *server;
    for (size_t i = 0; (server = results_server(results, i)); i++)
        fprintf(out, "%s %s on %s", i > 0 ? "," : "", text_of(server, "status"),
                text_of(server, "name"));
    fputc('\n', out);
}

void results_print(const json_t *results, FILE *out)
{
    json_t *figures = json_object(); /* of any server, in order of first appearance */
    for (size_t i = 0; results_server(results, i); i++)
        json_object_update_missing(figures, json_object_get(results_server(results, i), "figures"));

    if (json_object_size(figures) > 0) {
        int widths[COLUMNS_MAX] = {0};
        lay_out(results, figures, widths, NULL);
        fputc('\n', out);
        lay_out(results, figures, widths, out);
    }
    json_decref(figures);
    print_verdict(results, out);
}

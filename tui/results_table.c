/* The results as a table, in plain text or in Markdown. */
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
    double median = results_number(figure, "median");
    double half_range = (results_number(figure, "max") - results_number(figure, "min")) / 2;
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
    const char *better = results_text(first, "better");
    if (!better)
        return;

    bool lower = strcmp(better, "lower") == 0;
    double best = NAN;
    for (size_t i = 1; results_server(results, i); i++) {
        const json_t *other = figure_of(results, i, name);
        if (other)
            best = (lower ? fmin : fmax)(best, results_number(other, "median"));
    }
    double ours = results_number(first, "median");
    if (isnan(best))
        return;
    double lead = lower ? best / ours : ours / best;
    if (ours == best)
        ADD_CELL(row, "equal");
    else if (ours <= 0 || best <= 0) /* no ratio, but a loss is still a loss */
        ADD_CELL(row, "%s", (ours < best) == lower ? "better" : "worse");
    else if (lead >= 1)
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
        ADD_CELL(row, "%s", name ? name : results_text(results, "workload"));

    for (size_t i = 0; results_server(results, i); i++) {
        if (name)
            add_median(row, figure_of(results, i, name));
        else
            ADD_CELL(row, "%s", results_text(results_server(results, i), "name"));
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
        const char *unit = results_text(json_object_iter_value(at), "unit");
        compose(&row, results, json_object_iter_key(at), unit);
        place(&row, widths, out);
    }
}

static void print_verdict(const json_t *results, FILE *out)
{
    fprintf(out, "\n%s:", results_text(results, "workload"));
    const json_t *server;
    for (size_t i = 0; (server = results_server(results, i)); i++)
        fprintf(out, "%s %s on %s", i > 0 ? "," : "", results_text(server, "status"),
                results_text(server, "name"));
    fputc('\n', out);
}

/* Those of any server, in order of first appearance. The caller owns the object. */
static json_t *all_figures(const json_t *results)
{
    json_t *figures = json_object();
    for (size_t i = 0; results_server(results, i); i++)
        json_object_update_missing(figures, json_object_get(results_server(results, i), "figures"));
    return figures;
}

void results_print(const json_t *results, FILE *out)
{
    json_t *figures = all_figures(results);

    if (json_object_size(figures) > 0) {
        int widths[COLUMNS_MAX] = {0};
        lay_out(results, figures, widths, NULL);
        fputc('\n', out);
        lay_out(results, figures, widths, out);
    }
    json_decref(figures);
    print_verdict(results, out);
}

static void put_markdown_cell(const char *cell, FILE *out)
{
    for (; *cell; cell++) {
        if (strncmp(cell, "+-", 2) == 0) {
            fputs("±", out);
            cell++;
        } else {
            fprintf(out, "%s%c", strchr("|<*", *cell) ? "\\" : "", *cell == '\n' ? ' ' : *cell);
        }
    }
}

static void put_markdown_row(const struct row *row, size_t columns, FILE *out)
{
    for (size_t i = 0; i < columns; i++) {
        const char *cell = i < row->count ? row->cells[i] : "";
        const char *stress = i > 0 && strstr(cell, "worse") ? "**" : "";

        fprintf(out, "| %s", stress);
        put_markdown_cell(cell, out);
        fprintf(out, "%s ", stress);
    }
    fputs("|\n", out);
}

/* A table that hid a missed target would flatter. */
static void put_markdown_failures(const json_t *server, FILE *out)
{
    for (size_t i = 0; i < json_array_size(json_object_get(server, "expectations")); i++) {
        const struct expectation missed = results_expectation(server, i);

        if (!missed.met)
            fprintf(out, "\n**Missed** by %s: %s was %s, for a target of `%s`.\n",
                    results_text(server, "name"), missed.name, missed.measured, missed.expected);
    }
}

void results_print_markdown(const json_t *results, FILE *out)
{
    json_t *figures = all_figures(results), *figure;
    const char *name;
    struct row row;

    compose(&row, results, NULL, NULL);
    size_t columns = row.count;
    put_markdown_row(&row, columns, out);
    for (size_t i = 0; i < columns; i++)
        fputs(i == 0 ? "|---|" : "--:|", out);
    fputc('\n', out);
    json_object_foreach(figures, name, figure) {
        compose(&row, results, name, results_text(figure, "unit"));
        put_markdown_row(&row, columns, out);
    }
    json_decref(figures);
    for (size_t i = 0; results_server(results, i); i++)
        put_markdown_failures(results_server(results, i), out);
}

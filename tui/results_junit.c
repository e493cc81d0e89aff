/* The results as JUnit XML: a suite for each workload on each server, a case for each expectation,
 * and one more for the run itself. */
#include <string.h>

#include "tui/results.h"

/* The results hold only printable ASCII and newlines. */
static void put_text(const char *text, FILE *out)
{
    for (; *text; text++)
        if (strchr("<>&\"\n", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
}

static void put_attribute(const char *name, const char *value, FILE *out)
{
    fprintf(out, " %s=\"", name);
    put_text(value, out);
    fputc('"', out);
}

/* `outcome` is "failure", "error", "skipped", or NULL for a pass. */
static void put_case(const char *suite, const char *name, const char *outcome, const char *message,
                     FILE *out)
{
    fputs("    <testcase", out);
    put_attribute("classname", suite, out);
    put_attribute("name", name, out);
    if (!outcome) {
        fputs("/>\n", out);
        return;
    }
    fprintf(out, "><%s", outcome);
    put_attribute("message", message, out);
    fputc('>', out);
    put_text(message, out);
    fprintf(out, "</%s></testcase>\n", outcome);
}

static void put_suite(const json_t *results, const json_t *server, FILE *out)
{
    const char *workload = results_text(results, "workload");
    const char *error = results_text(server, "error"), *skipped = results_text(server, "skipped");
    const json_t *expectations = json_object_get(server, "expectations");
    size_t count = json_array_size(expectations);
    struct error suite;

    error_set(&suite, "%s on %s", workload, results_text(server, "name"));
    fputs("  <testsuite", out);
    put_attribute("name", suite.text, out);
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%d\" skipped=\"%d\" time=\"%.3f\">\n",
            count + 1, results_failures(server), error != NULL, !error && skipped,
            results_number(server, "seconds"));

    if (error)
        put_case(suite.text, "runs", "error", error, out);
    else
        put_case(suite.text, "runs", skipped ? "skipped" : NULL, skipped, out);
    for (size_t i = 0; i < count; i++) {
        const struct expectation expectation = results_expectation(server, i);

        put_case(suite.text, expectation.name, expectation.met ? NULL : "failure",
                 results_describe_failure(workload, &expectation).text, out);
    }
    fputs("  </testsuite>\n", out);
}

void results_print_junit(const json_t *list, FILE *out)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"snug run\">\n", out);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *results = json_array_get(list, i);

        for (size_t j = 0; results_server(results, j); j++)
            put_suite(results, results_server(results, j), out);
    }
    fputs("</testsuites>\n", out);
}

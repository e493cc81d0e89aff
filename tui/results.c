#include "tui/results.h"

#include "doctor/escape.h"

json_t *results_new(const struct workload *workload, char *const *programs)
{
    json_t *servers = json_array(), *settings = json_array();
    for (char *const *setting = workload->settings; *setting; setting++)
        json_array_append_new(settings, json_string(escape(*setting).text));
    for (; *programs; programs++) {
        struct escaped program = escape(*programs);
        json_array_append_new(servers, json_pack("{ss ss s{} s[]}", "program", program.text, "name",
                                                 program.text, "figures", "expectations"));
    }
    return json_pack("{ss sI sf so sn so}", "workload", escape(workload->name).text, "seed",
                     (json_int_t)workload->seed, "scale", workload->scale, "settings", settings,
                     "status", "servers", servers);
}

json_t *results_server(const json_t *results, size_t index)
{
    return json_array_get(json_object_get(results, "servers"), index);
}

void results_set_name(json_t *server, const char *name)
{
    json_object_set_new(server, "name", json_string(escape(name).text));
}

void results_set_error(json_t *server, const struct error *error)
{
    json_object_set_new(server, "error", json_string(escape(error->text).text));
}

void results_set_skipped(json_t *server, const char *reason)
{
    json_object_set_new(server, "skipped", json_string(escape(reason).text));
}

void results_add_seconds(json_t *server, double seconds)
{
    json_object_set_new(server, "seconds", json_real(results_number(server, "seconds") + seconds));
}

static double value_at(const json_t *values, size_t index)
{
    return json_real_value(json_array_get(values, index));
}

/* Keeps the values sorted, so that the statistics can be read off. */
static void add_value(json_t *entry, double value)
{
    json_t *values = json_object_get(entry, "values");
    size_t last = json_array_size(values);
    size_t place = 0;
    while (place < last && value_at(values, place) < value)
        place++;
    json_array_insert_new(values, place, json_real(value));

    double median = (value_at(values, last / 2) + value_at(values, (last + 1) / 2)) / 2;
    json_object_update_new(entry, json_pack("{sf sf sf}", "median", median, "min",
                                            value_at(values, 0), "max", value_at(values, last)));
}

void results_add_figure(json_t *server, const struct measurement *figure)
{
    json_t *figures = json_object_get(server, "figures");
    struct escaped name = escape(figure->name);
    if (!json_object_get(figures, name.text))
        json_object_set_new(figures, name.text,
                            json_pack("{ss ss* s[]}", "unit", escape(figure->unit).text, "better",
                                      figure->better, "values"));
    add_value(json_object_get(figures, name.text), figure->value);
}

void results_add_expectation(json_t *server, const struct expectation *expectation)
{
    json_array_append_new(json_object_get(server, "expectations"),
                          json_pack("{ss ss ss si sb}", "name", escape(expectation->name).text,
                                    "expected", escape(expectation->expected).text, "measured",
                                    escape(expectation->measured).text, "line", expectation->line,
                                    "met", expectation->met));
}

const char *results_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

double results_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

struct expectation results_expectation(const json_t *server, size_t index)
{
    const json_t *entry = json_array_get(json_object_get(server, "expectations"), index);
    return (struct expectation){
        .name = results_text(entry, "name"),
        .expected = results_text(entry, "expected"),
        .measured = results_text(entry, "measured"),
        .line = (int)results_number(entry, "line"),
        .met = json_is_true(json_object_get(entry, "met")),
    };
}

size_t results_failures(const json_t *server)
{
    size_t failures = 0;
    for (size_t i = 0; i < json_array_size(json_object_get(server, "expectations")); i++)
        failures += !results_expectation(server, i).met;
    return failures;
}

struct error results_describe_failure(const char *workload, const struct expectation *expectation)
{
    struct error failure;
    error_set(&failure, "%s", workload);
    if (expectation->line > 0)
        error_append(&failure, ":%d", expectation->line);
    error_append(&failure, ": %s: expected %s, measured %s", expectation->name,
                 expectation->expected, expectation->measured);
    return failure;
}

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[OUTCOMES] = {"passed", "skipped", "failed", "could not run"};
    return names[outcome];
}

static enum outcome server_outcome(const json_t *server)
{
    if (json_object_get(server, "error"))
        return OUTCOME_COULD_NOT_RUN;
    if (results_failures(server) > 0)
        return OUTCOME_FAILED;
    return json_object_get(server, "skipped") ? OUTCOME_SKIPPED : OUTCOME_PASSED;
}

enum outcome results_conclude(json_t *results)
{
    enum outcome gravest = OUTCOME_PASSED;
    json_t *server;
    for (size_t i = 0; (server = results_server(results, i)); i++) {
        enum outcome outcome = server_outcome(server);
        json_object_set_new(server, "status", json_string(outcome_name(outcome)));
        gravest = outcome > gravest ? outcome : gravest;
    }
    json_object_set_new(results, "status", json_string(outcome_name(gravest)));
    return gravest;
}

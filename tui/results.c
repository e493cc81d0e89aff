#include "tui/results.h"

#include "doctor/escape.h"

json_t *results_new(const struct workload *workload, char *const *programs)
{
    json_t *servers = json_array();
    for (; *programs; programs++) {
        struct escaped program = escape(*programs);
        json_array_append_new(servers, json_pack("{ss ss s{} s[]}", "program", program.text, "name",
                                                 program.text, "figures", "expectations"));
    }
    return json_pack("{ss sI sf sn so}", "workload", escape(workload->name).text, "seed",
                     (json_int_t)workload->seed, "scale", workload->scale, "status", "servers",
                     servers);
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

static enum status server_status(const json_t *server)
{
    if (json_object_get(server, "error"))
        return STATUS_COULD_NOT_RUN;
    const json_t *expectations = json_object_get(server, "expectations");
    for (size_t i = 0; i < json_array_size(expectations); i++)
        if (json_is_false(json_object_get(json_array_get(expectations, i), "met")))
            return STATUS_FAILED;
    return STATUS_PASSED;
}

enum status results_conclude(json_t *results)
{
    static const char *const words[] = {
        [STATUS_PASSED] = "passed",
        [STATUS_FAILED] = "failed",
        [STATUS_COULD_NOT_RUN] = "could not run",
    };
    enum status gravest = STATUS_PASSED;
    json_t *server;
    for (size_t i = 0; (server = results_server(results, i)); i++) {
        enum status status = server_status(server);
        json_object_set_new(server, "status", json_string(words[status]));
        gravest = status > gravest ? status : gravest;
    }
    json_object_set_new(results, "status", json_string(words[gravest]));
    return gravest;
}

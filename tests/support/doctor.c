#include "tests/support/doctor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WORDS = 32,
    AT_ONCE = 20000, /* in one script, which must not run long enough to make the server busy */
};

static void release(void *json)
{
    json_decref(json);
}

double number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    if (!json_is_number(value))
        test_fail("%s is no number", key);
    return json_number_value(value);
}

const char *text_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    if (!value)
        test_fail("there is no %s", key);
    return json_string_value(value)
               ?: test_adopt(json_dumps(value, JSON_ENCODE_ANY | JSON_INDENT(1)));
}

static int gravest(const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    int worst = 0;

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *severity = text_in(json_array_get(findings, i), "severity");

        if (strcmp(severity, "critical") == 0)
            return 2;
        worst |= strcmp(severity, "warning") == 0;
    }
    return worst;
}

static void check_ledger(const json_t *report)
{
    const json_t *ledger = json_object_get(report, "ledger");
    double sum = 0;

    for (size_t i = 0; i < json_array_size(ledger); i++)
        sum += number_in(json_array_get(ledger, i), "bytes");
    assert_int_equal(sum, json_integer_value(json_object_get(report, "rss")));
}

static json_t *run_with(const char *const first[], const char *const second[])
{
    const char *argv[MOST_WORDS] = {build_path("bin/snug"), "doctor", "--json"};
    size_t count = 3;

    while (first && *first)
        argv[count++] = *first++;
    while (second && *second)
        argv[count++] = *second++;

    struct process *doctor = process_run(argv);
    json_t *report = json_loads(process_stdout(doctor), 0, NULL);
    if (!report || json_object_get(report, "error"))
        test_fail("no report: %s", process_stderr(doctor));
    test_defer(release, report);
    assert_int_equal(process_wait(doctor), gravest(report));
    check_ledger(report);
    return report;
}

json_t *doctor_run(const char *const options[])
{
    return run_with(options, NULL);
}

json_t *doctor_visit(const struct server *server, const char *const options[])
{
    return run_with(ARGV("-p", server->port_text, "--interval", "0.25"), options);
}

json_t *doctor_read(const char *text, const char *const options[])
{
    return run_with(ARGV("--file", file_with(text)), options);
}

static int alphabetically(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *troubles(const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    const char *ids[MOST_WORDS], *list = "";
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(findings) && count < MOST_WORDS; i++)
        if (strcmp(text_in(json_array_get(findings, i), "severity"), "info") != 0)
            ids[count++] = text_in(json_array_get(findings, i), "id");
    qsort(ids, count, sizeof *ids, alphabetically);
    for (size_t i = 0; i < count; i++)
        list = test_format("%s%s%s", list, i ? " " : "", ids[i]);
    return list;
}

void check_troubles(const json_t *report, const char *ids, const char *file, int line)
{
    if (strcmp(troubles(report), ids) == 0)
        return;
    fprintf(stderr, "%s\n", text_in(report, "findings"));
    test_fail("%s:%d: expected \"%s\", and the doctor found \"%s\"", file, line, ids,
              troubles(report));
}

json_t *report_item(const json_t *report, const char *list, const char *key, const char *value)
{
    const json_t *items = json_object_get(report, list);

    for (size_t i = 0; i < json_array_size(items); i++)
        if (strcmp(text_in(json_array_get(items, i), key), value) == 0)
            return json_array_get(items, i);
    test_fail("%s has no \"%s\": %s", list, value, text_in(report, list));
}

void apply_remedy(struct client *client, const json_t *finding)
{
    const json_t *remedy = json_object_get(finding, "remedy");

    assert_int_not_equal(json_array_size(remedy), 0);
    for (size_t i = 0; i < json_array_size(remedy); i++) {
        const char *line = json_string_value(json_array_get(remedy, i));

        if (line[0] != '#')
            assert_reply(client, line, "+OK");
    }
}

void for_each(struct client *client, int count, const char *statement)
{
    for (int first = 1; first <= count; first += AT_ONCE) {
        const struct reply *reply = client_call(
            client,
            "EVAL \"local call = redis.call; local function pad(n) return ('v'):rep(n) end; "
            "math.randomseed(ARGV[1] + 0); for i = ARGV[1] + 0, ARGV[2] + 0 do %s end\" 0 %d %d",
            statement, first, count - first < AT_ONCE ? count : first + AT_ONCE - 1);

        if (reply->type == REPLY_ERROR)
            test_fail("%s", reply->text);
    }
}

const char *file_with(const char *text)
{
    const char *path = test_format("%s/input", test_folder());
    FILE *file = fopen(path, "we");

    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
    return path;
}

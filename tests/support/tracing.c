#include "tests/support/tracing.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only a want of privilege or BTF is an excuse. Any other failure is left for the test to meet. */
void require_tracing(void)
{
    static bool known_to_work;
    if (known_to_work)
        return;

    struct process *trial =
        process_run(ARGV(build_path("bin/snug"), "trace", FEW_PROBES, "--json", "--duration",
                         "0.01", "--pid", test_format("%d", getpid())));
    const char *complaint = process_stderr(trial);
    known_to_work = !strstr(complaint, "needs privilege") && !strstr(complaint, "BTF");
    if (known_to_work)
        return;
    if (getenv("TEST_REQUIRE_ALL"))
        test_fail("%s", complaint);
    test_skip("%s", complaint);
}

struct process *tracing_start(pid_t pid, const char *const options[])
{
    const char *argv[16] = {build_path("bin/snug"), "trace", "--json"};
    size_t count = 3;

    require_tracing();
    if (pid) {
        argv[count++] = "--pid";
        argv[count++] = test_format("%d", pid);
    }
    for (; options && *options; options++)
        argv[count++] = *options;

    struct process *tracer = process_start(argv, (struct process_options){0});
    wait_until(strchr(process_stderr(tracer), '\n'));
    assert_contains(process_stderr(tracer), "Tracing process");
    return tracer;
}

static void release(void *json)
{
    json_decref(json);
}

json_t *tracing_lines(struct process *tracer)
{
    json_t *lines = json_array();

    test_defer(release, lines);
    assert_int_equal(process_wait(tracer), 0);
    for (const char *text = process_stdout(tracer); *text;) {
        size_t length = strcspn(text, "\n");

        assert_int_equal(json_array_append_new(lines, json_loadb(text, length, 0, NULL)), 0);
        assert_int_equal(text[length], '\n');
        text += length + 1;
    }
    return lines;
}

json_t *tracing_totals(struct process *tracer)
{
    json_t *lines = tracing_lines(tracer);
    json_t *last = json_array_get(lines, json_array_size(lines) - 1);

    assert_non_null(last);
    assert_string_equal(json_string_value(json_object_get(last, "type")), "total");
    return last;
}

json_t *tracing_stop(struct process *tracer)
{
    process_signal(tracer, SIGINT);
    return tracing_totals(tracer);
}

long long traced(const json_t *line, const char *path)
{
    size_t length = strcspn(path, ".");
    const json_t *value = json_object_getn(line, path, length);

    if (path[length])
        return traced(value, path + length + 1);
    if (!json_is_integer(value))
        test_fail("the trace has no figure for %s", path);
    return json_integer_value(value);
}

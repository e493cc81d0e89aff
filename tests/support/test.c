#include "tests/support/test.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct test_case {
    CMUnitTestFunction function;
    void *data;
};

struct cleanup {
    void (*run)(void *);
    void *argument;
    struct cleanup *older;
};

/* cmocka runs one test at a time and leaves a failing one by longjmp, so this cannot be a local. */
static struct {
    struct cleanup *cleanups;
    bool failed;
} current;

static void *must(void *allocation)
{
    if (!allocation)
        abort();
    return allocation;
}

static void run_cleanups(void)
{
    while (current.cleanups) {
        struct cleanup cleanup = *current.cleanups;
        free(current.cleanups);
        current.cleanups = cleanup.older;
        cleanup.run(cleanup.argument);
    }
}

static void run_and_clean_up(void **state)
{
    struct test_case *test = *state;
    current.failed = false;
    test->function(&test->data);
    run_cleanups();
}

/* Only a test that failed leaves cleanups behind. */
static int tear_down(void **state)
{
    (void)state;
    current.failed = true;
    run_cleanups();
    return 0;
}

struct CMUnitTest test_case(const char *name, CMUnitTestFunction function, const void *data)
{
    struct test_case *test = must(malloc(sizeof *test));
    *test = (struct test_case){function, (void *)data};
    return (struct CMUnitTest){.name = name,
                               .test_func = run_and_clean_up,
                               .teardown_func = tear_down,
                               .initial_state = test};
}

int test_run_all(const struct CMUnitTest *tests, size_t count)
{
    if (access("tests/support", F_OK) != 0) {
        fprintf(stderr, "Run this suite from the root of the source tree.\n");
        exit(EXIT_FAILURE);
    }
    cmocka_set_test_filter(getenv("TEST_FILTER"));
    int failures = _cmocka_run_group_tests(program_invocation_short_name, tests, count, NULL, NULL);
    for (size_t i = 0; i < count; i++)
        free(tests[i].initial_state);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static char *format_list(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    return test_adopt(text);
}

char *test_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void test_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s\n", format_list(format, arguments));
    va_end(arguments);
    fail();
    abort();
}

void test_skip(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("Skipped: %s\n", format_list(format, arguments));
    va_end(arguments);
    run_cleanups();
    skip();
    abort();
}

const char *test_require(const char *path, const char *installer)
{
    if (access(path, F_OK) == 0)
        return path;
    const char *reason = test_format("%s is missing; `%s` installs it", path, installer);
    if (getenv("TEST_REQUIRE_ALL"))
        test_fail("%s", reason);
    test_skip("%s", reason);
}

void test_defer(void (*cleanup)(void *), void *argument)
{
    struct cleanup *newest = must(malloc(sizeof *newest));
    *newest = (struct cleanup){cleanup, argument, current.cleanups};
    current.cleanups = newest;
}

bool test_has_failed(void)
{
    return current.failed;
}

void *test_adopt(void *allocation)
{
    test_defer(free, must(allocation));
    return allocation;
}

void *test_alloc(size_t size)
{
    return test_adopt(calloc(1, size));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_folder(void *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

unsigned test_setting(const char *name, unsigned fallback)
{
    const char *text = getenv(name);
    return text ? (unsigned)strtoul(text, NULL, 10) : fallback;
}

const char *test_folder(void)
{
    /* Not under TMPDIR: the path of a Unix socket must fit in 108 bytes. */
    char *path = test_format("/tmp/snug-test-XXXXXX");
    if (!mkdtemp(path))
        test_fail("cannot make %s: %m", path);
    test_defer(remove_folder, path);
    return path;
}

const char *source_path(const char *relative)
{
    const char *root = test_adopt(getcwd(NULL, 0));
    return test_format("%s/%s", root, relative);
}

const char *build_path(const char *relative)
{
    char *suite = test_adopt(realpath("/proc/self/exe", NULL)); /* BUILD/tests/.../NAME */
    while (strcmp(suite, "/") != 0 && strcmp(strrchr(suite, '/'), "/tests") != 0)
        suite = dirname(suite);
    return test_format("%s/%s", dirname(suite), relative);
}

static int64_t monotonic_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

struct patience patience_begin(int seconds)
{
    return (struct patience){monotonic_us() + seconds * INT64_C(1000000), 200};
}

bool patience_pause(struct patience *patience)
{
    if (monotonic_us() > patience->deadline_us)
        return false;
    usleep(patience->pause_us);
    if (patience->pause_us < 20000)
        patience->pause_us += patience->pause_us / 4;
    return true;
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part))
        test_fail("%s:%d: expected \"%s\" in:\n%s", file, line, part, text);
}

/*
 * cmocka, plus what black-box tests need from it: cleanups that run however a test ends, skips
 * that give a reason, and waiting on a condition.
 *
 * Register a test with TEST(). Whatever it then gets from tests/support (servers, clients,
 * processes, folders, strings) belongs to the test and is released when it ends, newest first.
 * Nothing here returns an error: a helper that cannot do its job fails the test.
 *
 * Suites run from the root of the source tree. TEST_FILTER, a pattern with * and ?, selects tests
 * by name. With TEST_REQUIRE_ALL set, a missing program is a failure instead of a skip.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A NULL-terminated list of strings. */
#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

#define TEST(function) test_case(#function, function, NULL)
#define RUN_TESTS(tests) test_run_all(tests, COUNT_OF(tests))

/* The function finds `data` in *state. `name` must outlive the suite. */
struct CMUnitTest test_case(const char *name, CMUnitTestFunction function, const void *data);

/* Returns the exit status of the suite. */
int test_run_all(const struct CMUnitTest *tests, size_t count);

_Noreturn void test_fail(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void test_skip(const char *format, ...) PRINTF_LIKE(1);

/* Returns `path` if it exists. Otherwise skips the test, and names the command that installs it. */
const char *test_require(const char *path, const char *installer);

/* A cleanup may fail the test, unless test_has_failed() says that it has failed already. */
void test_defer(void (*cleanup)(void *), void *argument);
bool test_has_failed(void);

void *test_alloc(size_t size); /* zeroed */
void *test_adopt(void *allocation);
char *test_format(const char *format, ...) PRINTF_LIKE(1);

/* The number in an environment variable such as TEST_SEED. */
unsigned test_setting(const char *name, unsigned fallback);

/* A new, empty folder. */
const char *test_folder(void);

/* Absolute paths: in the source tree, and in the build folder that holds this suite. */
const char *source_path(const char *relative);
const char *build_path(const char *relative);

/* Long enough for a sanitizer build on a busy machine: only a failing test waits it out. */
enum {
    PATIENCE_SECONDS = 20
};

/* Polls until the condition holds, and fails the test if it never does. */
#define wait_until(condition) wait_at_most(PATIENCE_SECONDS, condition)
#define wait_at_most(seconds, condition)                                                           \
    do {                                                                                           \
        struct patience patience_ = patience_begin(seconds);                                       \
        while (!(condition))                                                                       \
            if (!patience_pause(&patience_))                                                       \
                test_fail("%s:%d: gave up waiting for %s", __FILE__, __LINE__, #condition);        \
    } while (0)

struct patience {
    int64_t deadline_us;
    unsigned pause_us;
};

struct patience patience_begin(int seconds);

/* Pauses, a little longer each time. Returns false once the deadline has passed. */
bool patience_pause(struct patience *patience);

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "core/base/process.h"

static int create(void **state)
{
    *state = strdup("/tmp/snug-test-XXXXXX");
    return !mkdtemp(*state);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int destroy(void **state)
{
    int failed = nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    free(*state);
    return failed;
}

static void put(const char *root, const char *name, const char *text)
{
    char path[256];

    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }

    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void version_2_takes_the_lowest_limit_up_the_tree(void **state)
{
    assert_int_equal(process_memory_limit(*state), 0);
    put(*state, "proc/self/cgroup", "0::/pods/pod/cache\n");
    put(*state, "sys/fs/cgroup/pods/pod/cache/memory.max", "max\n");
    assert_int_equal(process_memory_limit(*state), 0);
    put(*state, "sys/fs/cgroup/pods/pod/memory.max", "2000000\n");
    put(*state, "sys/fs/cgroup/pods/memory.max", "9000000\n");
    assert_int_equal(process_memory_limit(*state), 2000000);
}

static void version_1_is_found_at_the_root_of_a_container(void **state)
{
    put(*state, "proc/self/cgroup", "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n0::/\n");
    put(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(process_memory_limit(*state), 0);
    put(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n");
    assert_int_equal(process_memory_limit(*state), 536870912);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(version_2_takes_the_lowest_limit_up_the_tree, create,
                                        destroy),
        cmocka_unit_test_setup_teardown(version_1_is_found_at_the_root_of_a_container, create,
                                        destroy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

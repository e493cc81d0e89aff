/* The end of the log when a sync fails. /dev/null takes every write, and refuses to be synced. */
#include <errno.h>
#include <fcntl.h>

#include "core/persist/appender.h"
#include "tests/unit/rig.h"

static struct appender *open_unsyncable(struct rig *rig)
{
    struct appender *appender = &rig->server.aof.appender;

    appender_open(appender, open("/dev/null", O_WRONLY | O_CLOEXEC));
    assert_true(appender_add(appender, bytes_of("unit")));
    return appender;
}

static void what_cannot_be_synced_stays_pending_for_another_try(void **state)
{
    struct appender *appender = open_unsyncable(*state);

    assert_false(appender_write(appender, true));
    assert_int_equal(errno, EINVAL);
    assert_int_equal(buffer_length(&appender->pending), 4);
    assert_int_equal(appender->synced, 0);
    assert_int_equal(appender->sync_error, 0);
    appender_close(appender);
}

static void a_failed_sync_of_earlier_writes_condemns_the_file(void **state)
{
    for (int in_background = 0; in_background <= 1; in_background++) {
        struct appender *appender = open_unsyncable(*state);

        assert_true(appender_write(appender, false));
        if (in_background)
            appender_start_sync(appender);
        assert_false(appender_write(appender, true));
        assert_int_equal(appender->sync_error, EINVAL);
        assert_int_equal(appender->synced, 0);
        appender_close(appender);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(what_cannot_be_synced_stays_pending_for_another_try),
        RIG_TEST(a_failed_sync_of_earlier_writes_condemns_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

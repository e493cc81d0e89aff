#include "core/script/watchdog.h"

#include <signal.h>
#include <unistd.h>

#include "defrag/clock.h"

#define PERIOD (SECOND / 10)

/* Setting a hook is the one thing that Lua allows in a signal handler. */
static void hasten_hook(int signal, siginfo_t *info, void *context)
{
    lua_State *lua = info->si_value.sival_ptr;

    (void)signal, (void)context;
    if (info->si_code == SI_TIMER && lua_gethook(lua))
        lua_sethook(lua, lua_gethook(lua), LUA_MASKCOUNT, 1);
}

void watchdog_start(struct watchdog *watchdog, lua_State *lua)
{
    static const struct itimerspec period = {{0, PERIOD}, {0, PERIOD}};
    struct sigaction action = {.sa_sigaction = hasten_hook, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = SIGVTALRM,
        .sigev_value.sival_ptr = lua,
        ._sigev_un._tid = gettid(),
    };

    watchdog->running = sigaction(SIGVTALRM, &action, NULL) == 0 &&
                        timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &watchdog->timer) == 0;
    if (watchdog->running)
        timer_settime(watchdog->timer, 0, &period, NULL);
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (watchdog->running)
        timer_delete(watchdog->timer);
    watchdog->running = false;
}

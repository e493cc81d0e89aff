/* A hook that counts instructions comes late if each of them is a slow library call. So ten times
 * in each second of CPU that the thread uses, a signal has the state's hook, if it has one, called
 * at the next instruction. That sets the hook's count to 1, and the hook must set it back. */
#pragma once

#include <lua.h>
#include <stdbool.h>
#include <time.h>

struct watchdog {
    timer_t timer;
    bool running;
};

/* On the thread that runs the state. Where the kernel gives no timer, hooks just come later. */
void watchdog_start(struct watchdog *watchdog, lua_State *lua);
/* Before the state is closed. */
void watchdog_stop(struct watchdog *watchdog);

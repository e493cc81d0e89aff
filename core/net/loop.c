#include "core/net/loop.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include "defrag/clock.h"

enum {
    EVENTS_PER_TURN = 256
};

bool loop_open(struct loop *loop)
{
    /* Edge-triggered, the timer never needs to be read. */
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};

    *loop = (struct loop){
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
    };
    return epoll_ctl(loop->epoll, EPOLL_CTL_ADD, loop->timer, &event) == 0;
}

void loop_close(struct loop *loop)
{
    close(loop->timer);
    close(loop->epoll);
}

bool loop_watch(struct loop *loop, struct watch *watch, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};
    int change = watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

    if (events == watch->events)
        return true;
    if (epoll_ctl(loop->epoll, events ? change : EPOLL_CTL_DEL, watch->fd, &event) != 0)
        return false;
    watch->events = events;
    return true;
}

static void arm(struct loop *loop, int64_t until)
{
    struct itimerspec when = {.it_value = {until / SECOND, until % SECOND}};

    if (until != loop->armed)
        timerfd_settime(loop->timer, TFD_TIMER_ABSTIME, &when, NULL);
    loop->armed = until;
}

void loop_turn(struct loop *loop, int64_t now, int64_t until)
{
    struct epoll_event events[EVENTS_PER_TURN];

    if (until > now)
        arm(loop, until);

    int count = epoll_wait(loop->epoll, events, EVENTS_PER_TURN, until > now ? -1 : 0);
    uint64_t glances = loop->glances;
    for (int i = 0; i < count && loop->glances == glances; i++) {
        struct watch *watch = events[i].data.ptr;

        if (watch)
            watch->ready(watch, events[i].events);
    }
}

void loop_glance(struct loop *loop, void (*visit)(struct watch *watch, uint32_t events))
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(loop->epoll, events, EVENTS_PER_TURN, 0);

    loop->glances++;
    for (int i = 0; i < count; i++)
        if (events[i].data.ptr)
            visit(events[i].data.ptr, events[i].events);
}

/* Waits on epoll, with a timer finer than epoll's own milliseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

struct watch {
    int fd;
    uint32_t events; /* what it is registered for */
    /* May close its own watch, and no other. */
    void (*ready)(struct watch *watch, uint32_t events);
};

struct loop {
    int epoll;
    int timer;
    uint64_t glances;
    int64_t armed; /* when the timer fires, on CLOCK_MONOTONIC */
};

bool loop_open(struct loop *loop);
void loop_close(struct loop *loop);

/* With no events the watch is removed. Closing its descriptor is not enough: a child that has just
 * been forked may still hold a copy. */
bool loop_watch(struct loop *loop, struct watch *watch, uint32_t events);

/* Waits until `until` at most, and calls the watches that are ready. */
void loop_turn(struct loop *loop, int64_t now, int64_t until);

/* For a watch that keeps the loop waiting: passes those that are ready now to `visit`, which may
 * close them. The turn that is under way then calls no more, and the next finds them again. */
void loop_glance(struct loop *loop, void (*visit)(struct watch *watch, uint32_t events));

/* Keeps the runner off the server's core, for measurements that one would disturb. */
#pragma once

#include <sched.h>
#include <stdbool.h>

/*
 * Gives the last CPU of `allowed` to all the server's threads, so that background work is no
 * cheaper than any other, and the rest to the calling thread and the threads that it goes on to
 * start. False if there is only one CPU, or the kernel refuses.
 */
bool affinity_separate(const cpu_set_t *allowed, pid_t server);

/* Lets both have all of `allowed` again. */
void affinity_mingle(const cpu_set_t *allowed, pid_t server);

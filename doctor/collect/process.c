#include "doctor/collect/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor/clock.h"
#include "doctor/proc_file.h"

/* Zero if the process is gone: one that runs always has pages. */
static uint64_t resident_pages(pid_t pid)
{
    struct proc_file statm;

    proc_file_read(&statm, "/proc/%d/statm", pid);

    const char *second_field = strchr(statm.text, ' ');
    return second_field ? strtoull(second_field, NULL, 10) : 0;
}

bool process_read_usage(pid_t pid, struct process_usage *usage, struct error *error)
{
    usage->rss_bytes = resident_pages(pid) * (uint64_t)sysconf(_SC_PAGESIZE);
    if (usage->rss_bytes == 0 && access("/proc/self", F_OK) != 0)
        return error_set(error, "cannot measure a process, since /proc is not mounted");
    if (usage->rss_bytes == 0)
        return error_set(error, "process %d is not running", pid);

    /* /proc/PID/stat counts in ticks of 10 ms; the CPU clock counts nanoseconds. */
    clockid_t cpu_clock;
    struct timespec cpu;
    errno = clock_getcpuclockid(pid, &cpu_clock);
    if (errno != 0 || clock_gettime(cpu_clock, &cpu) != 0)
        return error_set(error, "cannot read the CPU clock of process %d: %m", pid);
    usage->cpu_ns = clock_from_timespec(cpu);
    return true;
}

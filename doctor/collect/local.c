#include "doctor/collect/local.h"

#include <dirent.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "doctor/clock.h"
#include "doctor/proc_file.h"

enum {
    STAT_START_TIME = 22,
    ENDPOINT_SIZE = 48,
    ENDS_SIZE = 2 * ENDPOINT_SIZE,
};

/* Whether the process has the server's number in its own namespace, and the server's age. INFO
 * counts whole seconds from some way into the start-up. */
static bool resembles(pid_t pid, const struct snapshot *snapshot, struct proc_file *status)
{
    struct proc_file stat;
    struct timespec since_boot;
    long own_number = pid;

    if (!proc_file_read(status, "/proc/%d/status", pid))
        return false;

    char *numbers = (char *)proc_file_line(status, "NSpid:");
    while (numbers && *numbers == '\t')
        own_number = strtol(numbers, &numbers, 10);
    if ((double)own_number != snapshot->figures[F_PID])
        return false;

    proc_file_read(&stat, "/proc/%d/stat", pid);
    clock_gettime(CLOCK_BOOTTIME, &since_boot);

    double age = clock_seconds(clock_from_timespec(since_boot)) -
                 proc_file_stat(&stat, STAT_START_TIME) / (double)sysconf(_SC_CLK_TCK);
    /* The process is older if a script ran in it first, or if the machine has slept. */
    return age > snapshot->figures[F_UPTIME] * 0.99 - 60;
}

/* As /proc/net/tcp writes it: each 32 bits of the address in the machine's order, then the port.
 * With `wide`, an IPv4 address is written as IPv6 maps it. */
static void write_endpoint(char text[ENDPOINT_SIZE], const struct sockaddr_storage *address,
                           bool wide)
{
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;

    memcpy(&v4, address, sizeof v4);
    memcpy(&v6, address, sizeof v6);

    uint32_t words[4] = {0, 0, htonl(0xffff), v4.sin_addr.s_addr};
    if (address->ss_family == AF_INET6)
        memcpy(words, &v6.sin6_addr, sizeof words);
    for (size_t i = wide ? 0 : 3; i < 4; i++)
        text += sprintf(text, "%08X", words[i]);
    sprintf(text, ":%04X", ntohs(v4.sin_port));
}

struct far_end {
    unsigned long inode; /* 0 if it was not found */
    double owner;
};

/* The server's end of our connection, in the table of the process's network namespace. */
static struct far_end find_far_end(pid_t pid, int descriptor, bool wide)
{
    struct sockaddr_storage ours = {0}, theirs = {0};
    char local[ENDPOINT_SIZE], remote[ENDPOINT_SIZE], ends[ENDS_SIZE], line[256];
    struct far_end end = {0};

    getsockname(descriptor, (struct sockaddr *)&ours, &(socklen_t){sizeof ours});
    getpeername(descriptor, (struct sockaddr *)&theirs, &(socklen_t){sizeof theirs});
    write_endpoint(local, &theirs, wide);
    write_endpoint(remote, &ours, wide);
    snprintf(ends, sizeof ends, "%s %s", local, remote);
    snprintf(line, sizeof line, "/proc/%d/net/tcp%s", pid, wide ? "6" : "");

    FILE *table = fopen(line, "re");
    while (table && !end.inode && fgets(line, sizeof line, table)) {
        char *field = strstr(line, ends);

        if (!field)
            continue;
        /* Then come the state, the queues, the timer, retransmits, the owner, timeouts, the inode.
         */
        field += strlen(ends) + strlen(" 01 00000000:00000000 00:00000000 00000000");
        end.owner = strtod(field, &field);
        strtoul(field, &field, 10);
        end.inode = strtoul(field, NULL, 10);
    }
    if (table)
        fclose(table);
    return end;
}

static bool holds_socket(DIR *descriptors, unsigned long inode)
{
    char wanted[48];
    size_t length = (size_t)snprintf(wanted, sizeof wanted, "socket:[%lu]", inode);

    for (struct dirent *entry; (entry = readdir(descriptors));) {
        char target[sizeof wanted];

        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target) ==
                (ssize_t)length &&
            memcmp(target, wanted, length) == 0)
            return true;
    }
    return false;
}

static bool has_similar_rss(const struct proc_file *status, const struct snapshot *snapshot)
{
    double rss = snapshot->figures[F_RSS];

    return fabs(proc_file_number(status, "VmRSS:") - rss) < 0.1 * rss;
}

/* Another user's descriptors cannot be listed. Then that user must own the socket, and the process
 * must have the server's size too. */
static bool serves(pid_t pid, int descriptor, const struct snapshot *snapshot,
                   const struct proc_file *status)
{
    struct far_end end = find_far_end(pid, descriptor, false);
    char path[32];

    if (!end.inode)
        end = find_far_end(pid, descriptor, true);
    if (!end.inode)
        return false;
    snprintf(path, sizeof path, "/proc/%d/fd", pid);

    DIR *descriptors = opendir(path);
    if (!descriptors)
        return end.owner == proc_file_number(status, "Uid:") && has_similar_rss(status, snapshot);

    bool holds = holds_socket(descriptors, end.inode);
    closedir(descriptors);
    return holds;
}

static bool is_server(pid_t pid, const struct link *link, const struct snapshot *snapshot)
{
    struct proc_file status;
    struct ucred peer = {0};

    if (pid <= 0 || !resembles(pid, snapshot, &status))
        return false;
    if (!link_address(link)->path[0])
        return serves(pid, link_descriptor(link), snapshot, &status);

    /* The kernel names the process that listens. */
    getsockopt(link_descriptor(link), SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid == pid;
}

pid_t local_pid(const struct link *link, const struct snapshot *snapshot, struct error *error)
{
    double claimed = snapshot->figures[F_PID];
    pid_t pid = claimed > 0 && claimed < INT32_MAX ? (pid_t)claimed : 0;

    if (is_server(pid, link, snapshot))
        return pid;

    /* In a container, it has another number here. */
    DIR *processes = opendir("/proc");
    pid = 0;
    for (struct dirent *entry; processes && !pid && (entry = readdir(processes));) {
        pid_t candidate = (pid_t)strtol(entry->d_name, NULL, 10);

        pid = is_server(candidate, link, snapshot) ? candidate : 0;
    }
    if (processes)
        closedir(processes);
    if (!pid)
        error_set(error, "the server is not shown to be a process on this machine");
    return pid;
}

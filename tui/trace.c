/* `snug trace`: finds the process, traces it, and reports each interval and the totals. */
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "doctor/clock.h"
#include "doctor/collect/collect.h"
#include "doctor/collect/local.h"
#include "doctor/escape.h"
#include "doctor/trace/tracer.h"
#include "tui/connection.h"
#include "tui/subcommand.h"
#include "tui/trace_report.h"

enum {
    ALLOCS_SECONDS = 10,
    ALLOCS_SECONDS_MAX = 60,
};

#define SHORTEST_INTERVAL 0.01

struct trace_options {
    uint64_t pid;
    double duration; /* 0 for no limit */
    double interval;
    struct tracer_options tracer;
    bool json;
    bool help;
    struct connection_options connection;
};

static const char *parse_pid(void *field, char *text)
{
    return option_integer(field, text, 1, INT32_MAX) ? NULL : "a process id";
}

#define FIELD(name) offsetof(struct trace_options, name)

static const struct option_row rows[] = {
    {"pid", "N", parse_pid, FIELD(pid), "The process, as this machine numbers it"},
    {"duration", "S", parse_seconds, FIELD(duration), "Stop after S seconds (at Ctrl-C)"},
    {"interval", "S", parse_seconds, FIELD(interval), "Report every S seconds (1)"},
    {"json", NULL, parse_flag, FIELD(json), "One object a line, the totals last"},
    {"eviction", NULL, parse_flag, FIELD(tracer.eviction), "Also time eviction; costly, see below"},
    {"allocs", NULL, parse_flag, FIELD(tracer.allocs), "Also trace allocations; costly, see below"},
    {"raw-syscalls", NULL, parse_flag, FIELD(tracer.raw_syscalls),
     "Also see calls that bypass libc; costs about 5%"},
    {"help", NULL, parse_flag, FIELD(help), "Print this"},
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: snug trace --pid N [OPTION]...\n"
             "       snug trace [CONNECTION-OPTION]... [OPTION]...\n\n"
             "Shows what the kernel does to the memory of a Redis, Valkey or snug server on\n"
             "this machine: faults, forks, madvise, reclaim stalls. Needs root, and BTF.\n",
    .epilogue = "A uprobe costs the server up to 5 microseconds a hit, so two sets are off by\n"
                "default. --eviction is hit twice before every command once maxmemory is set\n"
                "(on snug, only when it evicts). --allocs is hit by every allocation and free,\n"
                "and can slow a busy server tenfold: it stops after 10 seconds, or a --duration\n"
                "of up to 60.\n\n"
                "Exit status: 0 traced, even if the process ended meanwhile; 2 could not trace.\n",
    .groups = {{"Options", rows, 0}, CONNECTION_GROUP(struct trace_options, connection)},
};

static bool settle(struct trace_options *options, struct error *error)
{
    if (options->pid && connection_is_named(&options->connection))
        return error_set(error, "give --pid or a server's address, not both");
    if (options->interval < SHORTEST_INTERVAL)
        return error_set(error, "--interval must be at least %g seconds", SHORTEST_INTERVAL);
    if (options->tracer.allocs && options->duration == 0)
        options->duration = ALLOCS_SECONDS;
    if (options->tracer.allocs && options->duration > ALLOCS_SECONDS_MAX)
        return error_set(error,
                         "--allocs slows the server, so --duration may be %d seconds at most",
                         ALLOCS_SECONDS_MAX);
    return true;
}

/* Returns 0 unless the server is shown to be a process on this machine. */
static pid_t find_server(const struct connection_options *options, struct error *error)
{
    struct address address;
    struct link *link =
        connection_addresses(options, &address, 1, error) ? link_open(&address, error) : NULL;
    struct snapshot snapshot;

    snapshot_init(&snapshot);
    pid_t pid = link && collect(link, 0, &snapshot, error) ? local_pid(link, &snapshot, error) : 0;
    if (!pid)
        error_append(error, "; to trace without connecting, give --pid");
    link_close(link);
    return pid;
}

/* A descriptor that becomes readable when the user has had enough. */
static int catch_interruptions(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    int descriptor = signalfd(-1, &signals, SFD_CLOEXEC);
    if (descriptor >= 0)
        sigprocmask(SIG_BLOCK, &signals, NULL);
    return descriptor;
}

static enum trace_end wait_until(const struct tracer *tracer, int interruptions, int64_t deadline)
{
    struct pollfd events[] = {{tracer_exit_descriptor(tracer), POLLIN, 0},
                              {interruptions, POLLIN, 0}};
    int64_t left = deadline - clock_now();
    struct timespec timeout = clock_to_timespec(left > 0 ? left : 0);

    if (ppoll(events, 2, &timeout, NULL) <= 0)
        return TRACE_TIME_UP;
    return events[0].revents ? TRACE_TARGET_EXITED : TRACE_INTERRUPTED;
}

static int64_t to_ns(double seconds)
{
    return llround(fmin(seconds, 1e9) * (double)NS_PER_SECOND);
}

static void report(struct tracer *tracer, pid_t pid, const struct trace_options *options,
                   int interruptions)
{
    const struct trace_format *format = options->json ? &trace_json : &trace_text;
    int64_t duration = options->duration > 0 ? to_ns(options->duration) : INT64_MAX;
    int64_t step = to_ns(options->interval);
    enum trace_end end;
    struct kernel_figures totals, earlier = {0};

    tracer_read(tracer, &totals);
    format->start(pid, &totals);
    do {
        int64_t next = (totals.span_ns / step + 1) * step;

        end = wait_until(tracer, interruptions,
                         totals.began_ns + (next < duration ? next : duration));
        tracer_read(tracer, &totals);

        struct kernel_figures interval = totals;
        kernel_subtract(&interval, &earlier);
        format->interval(pid, &interval, totals.span_ns);
        earlier = totals;
    } while (end == TRACE_TIME_UP && totals.span_ns < duration && !ferror(stdout));
    format->totals(pid, &totals, end);
}

static bool trace(const struct trace_options *options, struct error *error)
{
    pid_t pid = options->pid ? (pid_t)options->pid : find_server(&options->connection, error);
    if (!pid)
        return false;

    int interruptions = catch_interruptions();
    struct tracer *tracer = tracer_open(pid, options->tracer, error);
    bool opened = tracer;
    if (opened)
        report(tracer, pid, options, interruptions);
    tracer_close(tracer);
    close(interruptions);
    return opened;
}

enum status trace_main(int argc, char **argv)
{
    struct trace_options options = {.interval = 1};
    struct error error;

    if (!options_parse(&syntax, &options, argc, argv, NULL, &error) || !settle(&options, &error)) {
        fprintf(stderr, "snug trace: %s; see 'snug trace --help'\n", escape(error.text).text);
        return STATUS_COULD_NOT_RUN;
    }
    if (options.help) {
        options_print_help(&syntax, stdout);
        return STATUS_PASSED;
    }
    if (trace(&options, &error))
        return STATUS_PASSED;
    fprintf(stderr, "snug trace: %s\n", escape(error.text).text);
    return STATUS_COULD_NOT_RUN;
}

#include "core/commands/info.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core/base/escape.h"
#include "core/base/number.h"
#include "core/commands/call.h"
#include "core/script/run.h"
#include "defrag/ctl.h"

void info_number(struct buffer *out, const char *name, int64_t value)
{
    buffer_printf(out, "%s:%" PRId64 "\r\n", name, value);
}

void info_count(struct buffer *out, const char *name, uint64_t value)
{
    info_number(out, name, (int64_t)value);
}

void info_decimal(struct buffer *out, const char *name, double value)
{
    buffer_printf(out, "%s:%.2f\r\n", name, value);
}

void info_text(struct buffer *out, const char *name, const char *value)
{
    char shown[PATH_MAX];

    escape_controls(bytes_of(value), shown, sizeof shown);
    buffer_printf(out, "%s:%s\r\n", name, shown);
}

static void info_server(struct buffer *out, struct server *server)
{
    int64_t uptime = (server->now - server->started) / SECOND;
    char executable[PATH_MAX];
    struct utsname system;

    uname(&system);
    info_text(out, "redis_version", REDIS_VERSION);
    info_text(out, "server_name", "snug");
    info_text(out, "snug_version", SNUG_VERSION);
    info_text(out, "redis_mode", "standalone");
    buffer_printf(out, "os:%s %s %s\r\n", system.sysname, system.release, system.machine);
    info_count(out, "arch_bits", CHAR_BIT * sizeof(void *));
    info_text(out, "multiplexing_api", "epoll");
    info_number(out, "process_id", getpid());
    info_text(out, "run_id", server->run_id);
    info_number(out, "tcp_port", server->config.port);
    info_number(out, "server_time_usec", clock_ns(CLOCK_REALTIME) / MICROSECOND);
    info_number(out, "uptime_in_seconds", uptime);
    info_number(out, "uptime_in_days", uptime / 86400);
    info_number(out, "hz", server->config.hz);
    info_number(out, "configured_hz", server->config.hz);
    info_text(out, "executable", realpath("/proc/self/exe", executable) ? executable : "");
    info_text(out, "config_file", server->config_source.file ? server->config_source.file : "");
}

static void info_stats(struct buffer *out, struct server *server)
{
    const struct stats *stats = &server->stats;
    const struct roster *channels = server->pubsub.channels;

    info_count(out, "total_connections_received", stats->connections);
    info_count(out, "total_commands_processed", stats->commands);
    info_count(out, "instantaneous_ops_per_sec", (uint64_t)rate_per_second(&stats->command_rate));
    info_count(out, "total_net_input_bytes", stats->bytes_in);
    info_count(out, "total_net_output_bytes", stats->bytes_out);
    info_decimal(out, "instantaneous_input_kbps", rate_per_second(&stats->input_rate) / 1024);
    info_decimal(out, "instantaneous_output_kbps", rate_per_second(&stats->output_rate) / 1024);
    info_count(out, "rejected_connections", stats->rejected_connections);
    info_replication_stats(out, server);
    info_removals(out, server);
    info_count(out, "keyspace_hits", stats->keyspace_hits);
    info_count(out, "keyspace_misses", stats->keyspace_misses);
    info_count(out, "pubsub_channels", channels[CHANNEL_PLAIN].topics.count);
    info_count(out, "pubsub_patterns", channels[CHANNEL_PATTERN].topics.count);
    info_count(out, "pubsubshard_channels", channels[CHANNEL_SHARD].topics.count);
    info_number(out, "latest_fork_usec", stats->fork_ns / MICROSECOND);
    info_count(out, "total_forks", stats->forks);
    info_defrag_stats(out, server);
    info_count(out, "total_error_replies", stats->error_replies);
    info_count(out, "total_reads_processed", stats->reads);
    info_count(out, "total_writes_processed", stats->writes);
    info_count(out, "client_query_buffer_limit_disconnections", stats->query_limit_disconnections);
    info_count(out, "client_output_buffer_limit_disconnections",
               stats->output_limit_disconnections);
}

static void write_cpu(struct buffer *out, const char *suffix, int who)
{
    struct rusage usage;

    getrusage(who, &usage);
    buffer_printf(out, "used_cpu_sys%s:%ld.%06ld\r\n", suffix, usage.ru_stime.tv_sec,
                  usage.ru_stime.tv_usec);
    buffer_printf(out, "used_cpu_user%s:%ld.%06ld\r\n", suffix, usage.ru_utime.tv_sec,
                  usage.ru_utime.tv_usec);
}

static void info_cpu(struct buffer *out, struct server *server)
{
    (void)server;
    write_cpu(out, "", RUSAGE_SELF);
    write_cpu(out, "_children", RUSAGE_CHILDREN);
    write_cpu(out, "_main_thread", RUSAGE_THREAD);
}

static void info_cluster(struct buffer *out, struct server *server)
{
    (void)server;
    info_number(out, "cluster_enabled", 0);
}

static int64_t mean_ttl(const struct keyspace *space, int64_t now_ms)
{
    int64_t mean = space->deadlines ? (int64_t)(space->deadline_sum / space->deadlines) : 0;

    return mean > now_ms ? mean - now_ms : 0;
}

static void info_keyspace(struct buffer *out, struct server *server)
{
    for (int64_t i = 0; i < server->config.databases; i++) {
        const struct keyspace *space = &server->spaces[i];

        if (space->table.count)
            buffer_printf(out, "db%" PRId64 ":keys=%zu,expires=%zu,avg_ttl=%" PRId64 "\r\n", i,
                          space->table.count, space->deadlines, mean_ttl(space, server->now_ms));
    }
}

static const struct section {
    const char *title;
    void (*write)(struct buffer *out, struct server *server);
    bool by_default;
} sections[] = {
    {"Server", info_server, true},
    {"Clients", info_clients, true},
    {"Memory", info_memory, true},
    {"Defrag", info_defrag, true},
    {"Persistence", info_persistence, true},
    {"Stats", info_stats, true},
    {"Replication", info_replication, true},
    {"CPU", info_cpu, true},
    {"Commandstats", info_commandstats, false},
    {"Errorstats", info_errorstats, true},
    {"Cluster", info_cluster, true},
    {"Keyspace", info_keyspace, true},
    {"Keysizes", info_keysizes, true},
};

static bool is_asked_for(const struct section *section, size_t count, const struct bytes *names)
{
    for (const struct bytes *name = names; count && name < names + count; name++)
        if (bytes_is(*name, section->title) || bytes_is(*name, "all") ||
            bytes_is(*name, "everything") || (section->by_default && bytes_is(*name, "default")))
            return true;
    return !count && section->by_default;
}

void info_write(struct buffer *out, struct server *server, size_t count, const struct bytes *names)
{
    size_t start = buffer_length(out);
    bool refreshed = false;

    for (size_t i = 0; i < LENGTH_OF(sections); i++) {
        if (!is_asked_for(&sections[i], count, names))
            continue;
        buffer_printf(out, "%s# %s\r\n", buffer_length(out) > start ? "\r\n" : "",
                      sections[i].title);
        /* These two read the same statistics of jemalloc's, and the first takes them. */
        refreshed |= sections[i].write == info_memory;
        if (sections[i].write == info_defrag && !refreshed)
            ctl_refresh_stats();
        sections[i].write(out, server);
    }
}

static void info(struct call *call)
{
    size_t mark = reply_mark(call->reply);

    info_write(&call->reply->buffer, call->server, call->argc - 1, call->argv + 1);
    reply_verbatim_from(call->reply, mark);
}

static void reply_digits(struct reply *reply, int64_t number)
{
    char digits[INTEGER_TEXT_SIZE];

    reply_bulk(reply, number_format(number, digits));
}

static void time_command(struct call *call)
{
    const struct run *script = call->server->scripts.interpreter.run;
    int64_t now = script ? script->time : clock_ns(CLOCK_REALTIME);

    reply_array(call->reply, 2);
    reply_digits(call->reply, now / SECOND);
    reply_digits(call->reply, now % SECOND / MICROSECOND);
}

static const struct command rows[] = {
    {"time", time_command, 1, COMMAND_FAST, NO_KEYS, "",
     "The Unix time, in seconds and microseconds."},
    {"info", info, -1, 0, NO_KEYS, "[section ...]", "Facts and figures about the server."},
};

COMMAND_FAMILY(info_commands, "server", rows);

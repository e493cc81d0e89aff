/* snug-server: reads its settings, becomes the process that they describe, and serves. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/escape.h"
#include "core/config/load.h"
#include "core/net/network.h"
#include "core/net/socket.h"

/* The heap makes the arenas that matter, and what else there is needs only one. A slab costs 128
 * bytes of metadata for good, and the slabs of these classes are one page by default: longer ones
 * save 3% of their memory, and a pass has fewer to ask about, free and purge. Small
 * caches are emptied in less time, which matters inside a slice. Beyond x86-64 jemalloc's page is
 * usually 64 KB, and one is long enough. */
#ifdef __x86_64__
#define SLAB_SIZES ",slab_sizes:16-16:2|32-32:4|64-64:8|128-128:8|256-256:8"
#else
#define SLAB_SIZES ""
#endif
const char *malloc_conf = "narenas:1,tcache_nslots_small_max:48" SLAB_SIZES;

static void print_option(const struct option *option)
{
    printf("  --%s %s\n        %s\n", option->name, *option->initial ? option->initial : "\"\"",
           option->help);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        printf("%s%s%s", i ? ", " : "        One of: ", option->choices[i],
               option->choices[i + 1] ? "" : ".\n");
}

static void print_help(void)
{
    puts(
        "Usage: snug-server [redis.conf | -] [--option value ...]\n"
        "       snug-server --help | --version\n\n"
        "A Redis-compatible cache whose resident memory follows its data. Options override the\n"
        "file, and - reads it from standard input. SIGTERM saves the data and stops the server.\n\n"
        "Options, with their defaults:");
    for (const struct option *option = options; option->name; option++)
        print_option(option);
}

static void print_error(struct bytes message)
{
    char shown[4096];

    escape_controls(message, shown, sizeof shown);
    fprintf(stderr, "snug-server: %s\n", shown);
}

static bool enter_directory(struct config_load *load)
{
    const struct config *config = load->config;

    if (chdir(config->dir.data) != 0) {
        buffer_printf(&load->error, "'dir': cannot enter %s: %m", config->dir.data);
        return false;
    }
    if (!config->logfile.len)
        return true;

    FILE *log = log_open(config->logfile.data);
    if (!log)
        buffer_printf(&load->error, "'logfile': cannot open %s: %m", config->logfile.data);
    return log && fclose(log) == 0;
}

static void allow_all_descriptors(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool write_pidfile(const struct server *server)
{
    const char *path = server->config.pidfile.data;
    FILE *file = *path ? fopen(path, "we") : NULL;

    if (file) {
        fprintf(file, "%d\n", getpid());
        fclose(file);
    } else if (*path) {
        log_write(&server->log, LOG_WARNING, "Cannot write %s: %m", path);
    }
    return file;
}

static void greet(const struct server *server, struct config_load *load)
{
    struct bytes idle = buffer_bytes(&load->idle);

    log_write(&server->log, LOG_NOTICE, "snug " SNUG_VERSION " is starting");
    if (idle.len)
        log_write(&server->log, LOG_WARNING, "These options have no effect in snug:%.*s",
                  (int)idle.len, idle.data);
    if (!server->heap->can_defrag)
        log_write(&server->log, LOG_WARNING,
                  "This jemalloc does not report slab utilization, so defragmentation is off");
    buffer_free(&load->idle);
}

static bool serve(struct server *server)
{
    const struct config *config = &server->config;
    int fds[LISTENER_LIMIT];
    size_t count = socket_listen_all(config, &server->log, fds, LISTENER_LIMIT);

    if (!count)
        return false;
    supervisor_start(server);

    bool has_pidfile = write_pidfile(server);
    bool served = network_serve(server, fds, count);
    if (has_pidfile)
        unlink(config->pidfile.data);
    if (config->unixsocket.len)
        unlink(config->unixsocket.data);
    log_write(&server->log, LOG_NOTICE, "Stopped");
    return served;
}

static bool is_either(const char *argument, const char *flag, const char *other)
{
    return strcmp(argument, flag) == 0 || strcmp(argument, other) == 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && is_either(argv[1], "--version", "-v"))
        return puts("snug-server " SNUG_VERSION) < 0;
    if (argc == 2 && is_either(argv[1], "--help", "-h")) {
        print_help();
        return EXIT_SUCCESS;
    }

    /* Static, since its threads may still be at work while the process exits. */
    static struct server server;
    server.heap = heap_create();
    if (!server.heap) {
        print_error(bytes_of("cannot create the heap: it needs jemalloc 5, with statistics"));
        return EXIT_FAILURE;
    }

    struct config_load load = {.config = &server.config, .heap = server.heap};
    config_init(&server.config, server.heap);
    if (!config_load(&load, argc - 1, argv + 1) || !enter_directory(&load)) {
        print_error(buffer_bytes(&load.error));
        return EXIT_FAILURE;
    }
    if (server.config.disable_thp)
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    allow_all_descriptors();
    server.config_source = load.source;
    server_init(&server);
    greet(&server, &load);

    /* The data is not freed: the kernel takes it back far faster. */
    return serve(&server) ? EXIT_SUCCESS : EXIT_FAILURE;
}

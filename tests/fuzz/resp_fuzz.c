/* What clients send, through the parser and on into the commands.
 *
 * Each part of the input is one read. Its first byte picks the client, and how far the clock has
 * moved. A client that blocks or is closed hands the rest of its turns to the next. */
#include <fnmatch.h>

#include "core/commands/call.h"
#include "core/commands/command_info.h"
#include "core/net/batch.h"
#include "tests/fuzz/fuzz.h"

enum {
    CLIENTS = 3
};

struct peer {
    struct client client;
    struct parse_progress progress;
};

/* ---- Nothing may touch a file or a socket, or lift a limit ---- */

static void (*real_config_set)(struct call *call);

static void refuse(struct call *call)
{
    call_fail(call, "ERR not while fuzzing");
}

static void set_harmless_options(struct call *call)
{
    static const char harmless[] = "@(*-max-listpack-*|*-intset-*|maxmemory*|active*|lazyfree-*|"
                                   "lfu-*|notify-*|slowlog-*|latency-*|client-*|requirepass|hz)";

    for (size_t i = 2; i < call->argc; i += 2) {
        char name[256];

        snprintf(name, sizeof name, "%.*s", BYTES_SHOWN(call->argv[i]));
        if (fnmatch(harmless, name, FNM_EXTMATCH) != 0) {
            refuse(call);
            return;
        }
    }
    real_config_set(call);
}

/* Returns the rows that now stand in for the real ones. */
static struct command *confine(struct registry *registry)
{
    static const char barred[] =
        "bgrewriteaof bgsave config|rewrite psync replicaof save shutdown slaveof sync";
    struct command *rows = calloc(registry->count, sizeof *rows);

    for (size_t i = 0; i < registry->count; i++) {
        rows[i] = *registry->verbs[i].row;
        registry->verbs[i].row = &rows[i];
        if (command_has_word(barred, bytes_of(rows[i].name))) {
            rows[i].run = refuse;
        } else if (strcmp(rows[i].name, "config|set") == 0) {
            real_config_set = rows[i].run;
            rows[i].run = set_harmless_options;
        }
    }
    return rows;
}

/* ---- Turns ---- */

static void take_turn(struct server *server, struct peer *peers, struct bytes part,
                      struct arguments *arguments)
{
    unsigned choice = (unsigned char)*part.data;
    struct peer *peer = &peers[choice % CLIENTS];
    int64_t elapsed_ms = INT64_C(1) << (choice / 16);

    while (peer < &peers[CLIENTS - 1] && (peer->client.wait.command || peer->client.fate))
        peer++;
    server->now += elapsed_ms * MILLISECOND;
    server->now_ms += elapsed_ms;
    server_run_timers(server);
    buffer_append(&peer->client.input, part.data + 1, part.len - 1);
    client_wake(server, &peer->client);
    for (struct client *client; (client = clients_take_woken(&server->clients));)
        while (batch_run(server, client, &((struct peer *)client)->progress, arguments))
            buffer_free(&client->reply.buffer);
}

void fuzz_one(struct heap *heap, struct bytes input)
{
    struct server *server = fuzz_server_start(heap);
    struct command *rows = confine(&server->commands);
    struct peer peers[CLIENTS] = {0};
    struct arguments arguments;

    arguments_init(&arguments, heap);
    for (size_t i = 0; i < CLIENTS; i++)
        fuzz_client_join(server, &peers[i].client);
    while (input.len && !server->stopping) {
        struct bytes part = fuzz_part(&input);

        if (part.len)
            take_turn(server, peers, part, &arguments);
    }
    for (size_t i = 0; i < CLIENTS; i++)
        client_leave(server, &peers[i].client);
    arguments_free(&arguments);
    fuzz_server_finish(server);
    free(rows);
}

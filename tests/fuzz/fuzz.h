/* What the libFuzzer targets share. Each is one file, NAME_fuzz.c, that defines fuzz_one().
 *
 * A target runs in an empty folder of its own, and must leave nothing on the heap. Nothing is
 * synced to disk, and `include` finds no file. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "core/server.h"

void fuzz_one(struct heap *heap, struct bytes input);

#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: it is not true that %s\n", __FILE__, __LINE__, #condition);    \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* Some inputs have several parts, with this between them. */
#define PART_MARK "~~"

/* Takes the first part off `rest`. */
struct bytes fuzz_part(struct bytes *rest);

void fuzz_write_file(const char *path, struct bytes contents);

/* A server without a network, a log or save points. A script that runs long stops it. Until it is
 * finished, every allocation above 6 MB fails, as on a machine that is short of memory. */
struct server *fuzz_server_start(struct heap *heap);

/* Requires that its data comes back from a snapshot unchanged, and frees it. */
void fuzz_server_finish(struct server *server);

void fuzz_client_join(struct server *server, struct client *client);

/* Loads a snapshot, and returns whether it was good. */
bool fuzz_load(struct server *server, struct bytes snapshot);

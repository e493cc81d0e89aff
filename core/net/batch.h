/* Runs a pipeline a batch at a time: parse some requests, fetch their keys together, run them. */
#pragma once

#include "core/net/parser.h"
#include "core/server.h"

/* Runs some of the client's complete requests, and takes them out of its input. False if there was
 * none that could run. */
bool batch_run(struct server *server, struct client *client, struct parse_progress *progress,
               struct arguments *arguments);

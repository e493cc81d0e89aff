/* Runs a pipeline a batch at a time: parse some requests, fetch their keys together, run them. */
#pragma once

#include "core/net/parser.h"
#include "core/server.h"

/* A client that does not read its replies is held back while they exceed both 1 MB and its own
 * pending input. Many clients write a whole pipeline before they read, so the input decides too. */
bool batch_is_held(const struct client *client);

/* Runs some of the client's complete requests, and takes them out of its input. False if there was
 * none that could run. */
bool batch_run(struct server *server, struct client *client, struct parse_progress *progress,
               struct arguments *arguments);

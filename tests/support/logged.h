/* Servers with an append-only file, in a folder that outlasts them. */
#pragma once

#include "tests/support/client.h"

/* Starts a server on `folder` with `appendonly yes`, and waits for the end of its load. */
struct server *logged_start(enum server_kind kind, const char *folder, const char *const options[]);

/* Runs snug on a folder that it must refuse, and returns its log. */
const char *logged_refusal(const char *folder, const char *const options[]);

/* Waits until no rewrite is scheduled or under way. */
void await_rewrite(struct client *client);

/* Runs a shell script in `folder`. It must succeed, and its output is returned. */
const char *shell_in(const char *folder, const char *script);

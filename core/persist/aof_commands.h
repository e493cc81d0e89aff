/* Writes the data as the commands that would make it: a base for `aof-use-rdb-preamble no`. */
#pragma once

#include <stdbool.h>

struct server;

/* As rdb_write(). */
bool aof_write_commands(struct server *server, int fd, bool keep_expired);

/* The sections of INFO. Each writes one line for each of its fields. */
#pragma once

#include "core/server.h"

/* The version of Redis whose commands snug has. Clients choose their features by it. */
#define REDIS_VERSION "7.2.4"
#define REDIS_VERSION_NUMBER 0x070204

/* The sections that INFO would give for these arguments. */
void info_write(struct buffer *out, struct server *server, size_t count, const struct bytes *names);

void info_number(struct buffer *out, const char *name, int64_t value);
void info_count(struct buffer *out, const char *name, uint64_t value);
void info_decimal(struct buffer *out, const char *name, double value);
void info_text(struct buffer *out, const char *name, const char *value);

void info_aof(struct buffer *out, struct server *server);
void info_clients(struct buffer *out, struct server *server);
void info_commandstats(struct buffer *out, struct server *server);
void info_errorstats(struct buffer *out, struct server *server);
void info_memory(struct buffer *out, struct server *server);
void info_defrag(struct buffer *out, struct server *server);
void info_persistence(struct buffer *out, struct server *server);
void info_replication(struct buffer *out, struct server *server);
void info_keysizes(struct buffer *out, struct server *server);
/* The parts of "stats" that are about expiry and eviction, defragmentation and replication. */
void info_removals(struct buffer *out, const struct server *server);
void info_replication_stats(struct buffer *out, const struct server *server);
void info_defrag_stats(struct buffer *out, const struct server *server);

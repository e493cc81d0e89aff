/* Reads a server's replies into a snapshot. Lines end in LF or CRLF. Each function returns whether
 * it recognised anything, and if so marks its source as read. */
#pragma once

#include "doctor/snapshot.h"

/* Any of INFO's sections. A snapshot takes each only once, since the databases are added up. */
bool replies_read_info(struct snapshot *snapshot, const char *text);

/* One name and value of MEMORY STATS, from any depth. Where INFO has the same figure, this only
 * fills it in if it is unknown. */
bool replies_read_stat(struct snapshot *snapshot, const char *name, const char *value);

/* jemalloc's report, or any part of it that has the table of bins. */
bool replies_read_malloc_stats(struct snapshot *snapshot, const char *text);

bool replies_read_client_list(struct snapshot *snapshot, const char *text);

/* Reads a value of any encoding that Redis or Valkey has had for the five types. */
#pragma once

#include "core/persist/rdb_format.h"
#include "core/persist/rdb_source.h"
#include "core/store/assembly.h"

struct rdb_reader {
    struct rdb_source source;
    unsigned version; /* which also tells the dialect */
    int64_t cutoff;   /* fields with an earlier deadline are left out */
    uint64_t fields_expired;
    struct buffer member;
    struct buffer value;
    struct assembly assembly;
    char message[128];
};

/* The source is opened apart, but closed with it. */
void rdb_reader_init(struct rdb_reader *reader, struct store *store);
void rdb_reader_close(struct rdb_reader *reader);

bool rdb_version_is_known(uint64_t version);

/* Gives the value to a loose key that is absent, and stays so if the value is empty or the result
 * is false. The cause is then in the source's `error`. */
bool rdb_read_value(struct rdb_reader *reader, unsigned type, struct key *key, int64_t deadline);

/* Reads the number of a module, and fails with its name and `what` it has written. */
bool rdb_refuse_module(struct rdb_reader *reader, const char *what);

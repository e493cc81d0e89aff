/* The one point that turns effects into a stream of RESP commands, for the append-only file and for
 * replicas. Replayed in order where nothing expires (apply.h), the stream gives the same data.
 *
 * A write command that changed something goes out as it came. One whose effect depends on time,
 * chance or rounding states it instead (call_state()), in a form that Redis 7.0 knows if there is
 * one. Keys and fields that expire or are evicted go out as deletes, ahead of the command that
 * found them so.
 *
 * The effects of one command, with those of all that it runs, are a *unit*. An outlet gets whole
 * units, in MULTI and EXEC if they have several effects. So EXEC and scripts need do nothing but
 * run their commands through dispatch.h, and not be COMMAND_WRITE themselves. */
#pragma once

#include "core/reply.h"
#include "core/store/keyspace.h"

struct server;

enum outlet_id {
    OUTLET_LOG,
    OUTLET_REPLICAS,
    OUTLET_COUNT,
};

/* Neither function may change the data. */
struct outlet_ops {
    /* `unit` is valid until it returns. */
    void (*take)(struct server *server, struct bytes unit);
    /* Memory ran out, and the stream lacks an effect: its readers need a new copy of the data. */
    void (*lose)(struct server *server);
};

struct outlet {
    const struct outlet_ops *ops; /* NULL while it is closed */
    const struct keyspace *selected;
    struct reply unit;
    size_t effects;
    size_t first_effect; /* where in `unit` */
};

struct propagation {
    unsigned open;  /* a bit for each outlet */
    unsigned muted; /* the same, for those that a script keeps its effects from */
    bool renounced;
    unsigned depth;      /* of units under way, which nest */
    uint64_t incidental; /* those of the server's `changes` that expiry made inside commands */
    struct reply gathered;
    size_t gathered_count;
    struct outlet outlets[OUTLET_COUNT];
};

/* The words of a command: `propagate(server, space, WORDS(WORD("DEL"), name))`. */
#define WORD(literal) ((struct bytes){literal, sizeof(literal) - 1})
#define WORDS(...) LENGTH_OF(((struct bytes[]){__VA_ARGS__})), ((const struct bytes[]){__VA_ARGS__})

/* Opening an outlet that is open does nothing. Closing one drops what it has not yet been given. */
void propagate_open(struct server *server, enum outlet_id id, const struct outlet_ops *ops);
void propagate_close(struct server *server, enum outlet_id id);
/* For a new reader or file, between units: the next effect comes after a SELECT. */
void propagate_reselect(struct server *server, enum outlet_id id);

/* What lies between these two is one unit. An effect outside any is a unit by itself. */
void propagate_enter(struct server *server);
void propagate_leave(struct server *server);

/* Sends an effect on `space`, or on no database if that is NULL, to all open outlets or to one. */
void propagate(struct server *server, const struct keyspace *space, size_t argc,
               const struct bytes *argv);
void propagate_to(struct server *server, enum outlet_id id, const struct keyspace *space,
                  size_t argc, const struct bytes *argv);

/* Keeps a copy of an argument, which goes at the end of the next effect. */
void propagate_gather(struct server *server, struct bytes argument);
/* Drops what has been gathered. */
void propagate_forget(struct server *server);

/* For a key that the server removes of its own accord. */
void propagate_removal(struct server *server, const struct key *key, bool lazily);

void propagate_write_select(struct reply *out, int64_t database);

/* The data has changed in a way that no command describes. */
void propagate_loss(struct server *server);

/* For a server that stops inside a unit: no outlet gets that unit, or any after it. */
void propagate_renounce(struct server *server);

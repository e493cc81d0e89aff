/* Sends the same random commands to two servers, some of them garbled, and demands the same
 * replies. TEST_SEED picks other commands. A failure shows the last that were sent. */
#pragma once

#include "tests/support/client.h"
#include "tests/support/grammar.h"

enum form_flag {
    ANY_ORDER = 1 << 0,      /* the reply's elements come in any order */
    ANY_PAIR_ORDER = 1 << 1, /* its pairs do */
    TIME_LEFT = 1 << 2,      /* it counts down to a deadline */
    TIMED = 1 << 3,          /* the first argument may get a deadline relative to now */
    BLOCKING = 1 << 4,       /* sent only inside MULTI, where it does not wait */
    FRAGILE = 1 << 5,        /* never garbled, since the answer could then depend on chance */
    RARE = 1 << 6,           /* it destroys so much that it is usually passed over */
};

struct form {
    const char *text; /* NULL ends a table */
    unsigned flags;
};

struct duel;

/* `tables` ends in NULL. The grammar must have a rule <junk>, and one for any key, <other>. */
struct duel *duel_begin(struct client *ours, struct client *theirs, struct grammar grammar,
                        const struct form *const *tables);

/* Sends a command or a transaction, of forms that have none of the unwanted flags. Returns how many
 * commands have been sent in all. */
size_t duel_step(struct duel *duel, unsigned unwanted_flags);

/* Sends one command of this form. */
void duel_send(struct duel *duel, const char *form);

/* Compares every key of a database, and leaves both clients in it. */
void duel_compare_database(struct duel *duel, int database);

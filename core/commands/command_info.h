/* A command as COMMAND INFO and COMMAND DOCS describe it, worked out from its row. */
#pragma once

#include "core/commands/registry.h"
#include "core/reply.h"

/* How a command uses some of its arguments as keys. */
struct key_spec {
    const char *use;       /* Redis's flags, with spaces between */
    struct key_range keys; /* fixed or counted; all zero where only the options tell */
};

enum {
    KEY_SPEC_LIMIT = 3
};

/* Returns their number. A use is the widest that any options give. */
size_t command_key_specs(const struct verb *verb, struct key_spec specs[static KEY_SPEC_LIMIT]);

/* `name` has no "@", and may be in either letter case. */
bool command_in_category(const struct verb *verb, struct bytes name);

/* `words` has spaces between them. Letter case does not matter, and the reply is a set. */
bool command_has_word(const char *words, struct bytes word);
void command_reply_words(struct reply *reply, const char *words);

void command_reply_info(struct reply *reply, const struct verb *verb);
/* Replies with one pair of a map: the name and its documentation. */
void command_reply_docs(struct reply *reply, const struct verb *verb);

/* False for a command that acts on the connection or the server, and not on data. */
bool command_suits_scripts(const struct verb *verb);

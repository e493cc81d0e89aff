/* How one setting is named, parsed, checked and shown. */
#pragma once

#include "core/config/config.h"

enum option_type {
    OPTION_SWITCH, /* bool */
    OPTION_NUMBER,
    OPTION_SIZE, /* a number that may have a unit */
    OPTION_OCTAL,
    OPTION_CHOICE, /* the index of one of `choices` */
    OPTION_TEXT,
    OPTION_WORDS,  /* a text that a file or the command line may give as several words */
    OPTION_CUSTOM, /* has `parse` and `show`, and may be several words too */
};

enum {
    PROBLEM_SIZE = 512
};

struct option {
    const char *name;
    enum option_type type;
    size_t offset; /* in struct config */
    const char *initial;
    const char *help;

    int64_t min;
    int64_t max;
    const char *const *choices; /* ends with NULL */
    const char *alias;
    bool fixed;   /* once the server has started */
    bool guarded; /* by enable-protected-configs */
    bool repeats; /* at start-up each line adds its words, and an empty one starts afresh */
    bool secret;
    /* Sees a value that has been stored. It may rewrite it, or return why it is refused. */
    const char *(*check)(struct config *config, struct heap *heap);
    /* Stores the value in the field, or returns why it is refused. */
    const char *(*parse)(void *field, struct bytes text);
    void (*show)(const void *field, struct buffer *out);
};

/* Ends with a row that has no name. */
extern const struct option options[];

static inline bool option_takes_words(const struct option *option)
{
    return option && (option->type == OPTION_WORDS || option->type == OPTION_CUSTOM);
}

/* NULL if there is none. Letter case does not matter. */
const struct option *option_find(struct bytes name);

/* False if the value is refused, and then `problem` says why, and `config` is fit only to free. */
bool option_set(const struct option *option, struct config *config, struct heap *heap,
                struct bytes value, char problem[static PROBLEM_SIZE]);

void option_show(const struct option *option, const struct config *config, struct buffer *out);

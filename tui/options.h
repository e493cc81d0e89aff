/* Command lines. One row an option gives both its parsing and its line in --help.
 *
 * A subcommand keeps its options in one struct, sets the defaults, and describes it:
 *
 *     static const struct option_row rows[] = {
 *         {"samples", "N", parse_count, offsetof(struct mine, samples), "Look at N keys"},
 *         {0},
 *     };
 *     static const struct syntax syntax = {
 *         .usage = "Usage: snug mine [OPTION]...\n",
 *         .groups = {{"Options", rows, 0}, CONNECTION_GROUP(struct mine, connection)},
 *     };
 *
 * Stored strings are argv's. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "doctor/error.h"

enum {
    WORD_LIST_MAX = 32,
    SYNTAX_GROUPS = 4,
};

struct word_list {
    char *words[WORD_LIST_MAX + 1]; /* NULL-terminated */
    size_t count;
};

/* Stores `text` in a field and returns NULL, or else returns what it would have accepted. */
typedef const char *option_parser(void *field, char *text);

option_parser parse_flag;    /* bool */
option_parser parse_word;    /* char * */
option_parser parse_another; /* struct word_list */
option_parser parse_count;   /* uint64_t, from 1 */
option_parser parse_seconds; /* double, above 0: 2, 0.5, 250ms, 30s, 5m, 1h */
/* double, in bytes, above 0. As for Redis and Kubernetes, 4g is 4 × 1000³; 4gb and 4Gi are 4 ×
 * 1024³. */
option_parser parse_size;

/* For parsers of other ranges. */
bool option_integer(uint64_t *value, const char *text, uint64_t min, uint64_t max);

struct option_row {
    const char *name;     /* one letter makes -x, and more make --name */
    const char *argument; /* NULL if it takes none */
    option_parser *parse;
    size_t field;
    const char *help; /* NULL hides the row */
};

struct option_group {
    const char *title;
    const struct option_row *rows; /* ends with {0} */
    size_t offset;                 /* added to each row's field */
};

struct syntax {
    const char *usage, *epilogue; /* whole lines, above and below the options */
    struct option_group groups[SYNTAX_GROUPS];
};

/* What is not an option. */
struct operands {
    struct word_list words;
    char **rest; /* after "--"; NULL-terminated */
};

/* With NULL for `operands`, any operand is an error. */
bool options_parse(const struct syntax *syntax, void *options, int argc, char **argv,
                   struct operands *operands, struct error *error);
void options_print_help(const struct syntax *syntax, FILE *out);

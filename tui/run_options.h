/* The command line of `snug run`. */
#pragma once

#include <stdio.h>

#include "doctor/workload/workload.h"
#include "tui/connection.h"

/* Its strings are argv's. */
struct run_options {
    const char *workload;
    struct word_list servers, settings;
    char *const *server_options;
    uint64_t seed, repeat;
    double scale, tolerance;
    const char *show, *junit, *markdown, *baseline;
    bool all, list, json, watch, pin, allow_keys, help;
    struct connection_options connection;
};

option_parser parse_scale; /* double */

bool run_options_parse(struct run_options *options, int argc, char **argv, struct error *error);
void run_options_print_help(FILE *out);

/*
 * Random text from a small grammar, repeatable from a seed. In a form,
 *
 *     (a|b|c)    is one of the choices; repeat a choice to make it likelier
 *     [a|b]      is one of the choices, or half of the time nothing
 *     {5 a}      is a, 1 to 5 times, with spaces between
 *     <-3..9>    is an integer in that range
 *     <name>     is the form of that name
 *     %(         is ( itself, and likewise for any other character
 */
#pragma once

#include <stddef.h>

struct grammar_rule {
    const char *name;
    const char *form;
};

struct grammar {
    const struct grammar_rule *rules;
    size_t rule_count;
    unsigned short random[3];
};

struct grammar grammar_make(const struct grammar_rule *rules, size_t count, unsigned seed);

/* A number from 0 to limit - 1. */
size_t grammar_pick(struct grammar *grammar, size_t limit);

/* The caller frees the text. A malformed form fails the test. */
char *grammar_expand(struct grammar *grammar, const char *form);

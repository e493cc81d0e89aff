/*
 * Expected replies. A pattern is the text of a reply (reply.h), with strings written as in word.h,
 * and with these additions:
 *
 *     ?                      any one reply
 *     95..100                an integer in that range, ends included
 *     "a" | "b"              either
 *     like "*id=[0-9]*"      text that fits a shell pattern; also like -ERR unknown*
 *     ["a", "b", ...]        an aggregate that may have more elements
 *     unordered ["a", "b"]   the elements in any order, as in every set and map
 *     pairs ["f", 1, "g", 2] the pairs in any order
 *
 * Unordered elements take the first reply that fits, so write the more exact ones first. Outside
 * an aggregate, an unquoted status or error runs to the end of the pattern.
 */
#pragma once

#include "tests/support/reply.h"

/* A malformed pattern fails the test. */
bool pattern_matches(const char *pattern, const struct reply *reply);

/*
 * A command with blanks, such as "HSET user:{group} field:{n} {value}". Spaces part the words.
 *
 *   {n}        the command's number, from 1, in KEYSET_DIGITS digits
 *   {group}    which of the groups that number falls to, dealt in turn; in the same form
 *   {any}      a group at random, and another each time that it appears; in the same form
 *   {value}    letters
 *   {random}   a whole number
 *
 * The last three are functions of the seed and the number, so one command can remove a member
 * that another added.
 */
#pragma once

#include "doctor/workload/value.h"
#include "doctor/workload/wire.h"

enum {
    TEMPLATE_PIECES_MAX = 64
};

struct template_piece {
    enum {
        PIECE_NUMBER,
        PIECE_GROUP,
        PIECE_ANY,
        PIECE_VALUE,
        PIECE_RANDOM,
        PIECE_TEXT,
    } kind;
    const char *text;
    size_t length;
    bool ends_word;
};

/* Points into the text that it was parsed from. */
struct command_template {
    struct template_piece pieces[TEMPLATE_PIECES_MAX];
    size_t count, words;
};

/* What the blanks are filled from. */
struct template_filling {
    uint64_t seed;
    uint32_t groups;
    struct sizes sizes;
    uint32_t random_min, random_max; /* at most KEYSET_COUNT_MAX */
};

bool template_parse(struct command_template *command, const char *text, struct error *error);

/* Queues the command for a number that counts from 0. */
bool template_push(const struct command_template *command, const struct template_filling *filling,
                   uint32_t number, struct wire *wire, struct error *error);

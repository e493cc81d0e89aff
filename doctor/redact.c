/* Takes out of a snapshot whatever names a user's data, people or machines. */
#include <stdio.h>
#include <string.h>

#include "doctor/snapshot.h"

static void mask(char *text, size_t size, const char *what, size_t number)
{
    if (*text)
        snprintf(text, size, number ? "<%s %zu>" : "<%s>", what, number);
}

#define MASK(text, what, number) mask(text, sizeof(text), what, number)

/* Names become their places in the list. A hash would let a guess be checked. */
static void redact_survey(struct survey *survey)
{
    size_t spike = 0;

    for (size_t i = 0; i < survey->pattern_count; i++) {
        if (strcmp(survey->patterns[i].name, survey->spike_pattern) == 0)
            spike = i + 1;
        MASK(survey->patterns[i].name, "pattern", i + 1);
        MASK(survey->patterns[i].example, "key", 0);
    }
    MASK(survey->spike_pattern, "pattern", spike);
    MASK(survey->caveat, "refusal", 0);
    for (size_t i = 0; i < survey->big_key_count; i++)
        MASK(survey->big_keys[i].name, "key", i + 1);
    for (size_t i = 0; i < survey->type_count; i++)
        MASK(survey->types[i].example, "key", 0);
}

void snapshot_redact(struct snapshot *snapshot, size_t node)
{
    MASK(snapshot->words[W_ADDRESS], "server", node);
    MASK(snapshot->words[W_CONFIG_FILE], "path", 0);
    MASK(snapshot->words[W_LINK_ERROR], "error", 0);
    for (size_t i = 0; i < snapshot->client_count; i++) {
        MASK(snapshot->clients[i].address, "address", i + 1);
        MASK(snapshot->clients[i].name, "client", i + 1);
    }
    /* A server's refusal starts with its code, and may go on to quote a user or a key. */
    for (size_t i = 0; i < SOURCES; i++) {
        char *refusal = strstr(snapshot->gaps[i], "NOPERM");

        if (refusal)
            refusal[strlen("NOPERM")] = '\0';
    }
    redact_survey(&snapshot->survey);
}

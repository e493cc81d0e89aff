#include "tests/support/grammar.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/test.h"

static void expand(struct grammar *grammar, const char *form, FILE *text);

struct grammar grammar_make(const struct grammar_rule *rules, size_t count, unsigned seed)
{
    return (struct grammar){rules, count, {1, (unsigned short)seed, (unsigned short)(seed >> 16)}};
}

size_t grammar_pick(struct grammar *grammar, size_t limit)
{
    return (size_t)(erand48(grammar->random) * (double)limit);
}

static bool ends_sequence(char character)
{
    return strchr("|)]}>", character) != NULL; /* so does the terminator */
}

static const char *skip_item(const char *form);

static const char *skip_sequence(const char *form)
{
    while (!ends_sequence(*form))
        form = skip_item(form);
    return form;
}

static const char *skip_item(const char *form)
{
    if (!strchr("([{<", *form))
        return form + (*form == '%' ? 2 : 1);
    const char *end = skip_sequence(form + 1);
    while (*end == '|')
        end = skip_sequence(end + 1);
    if (!*end)
        test_fail("bad grammar: %s is not closed", form);
    return end + 1;
}

static void expand_choice(struct grammar *grammar, const char *choices, FILE *text)
{
    size_t count = 1;
    for (const char *end = skip_sequence(choices); *end == '|'; end = skip_sequence(end + 1))
        count++;
    for (size_t skipped = grammar_pick(grammar, count); skipped > 0; skipped--)
        choices = skip_sequence(choices) + 1;
    expand(grammar, choices, text);
}

static void expand_repetition(struct grammar *grammar, const char *inside, FILE *text)
{
    char *space_and_form;
    size_t most = strtoul(inside, &space_and_form, 10);
    for (size_t left = 1 + grammar_pick(grammar, most); left > 0; left--)
        expand(grammar, space_and_form, text);
}

static void expand_name(struct grammar *grammar, const char *name, FILE *text)
{
    char *dots;
    long low = strtol(name, &dots, 10);
    if (dots != name) {
        long high = strtol(dots + strlen(".."), NULL, 10);
        fprintf(text, "%ld", low + (long)grammar_pick(grammar, (size_t)(high - low + 1)));
        return;
    }
    size_t length = strcspn(name, ">");
    for (size_t i = 0; i < grammar->rule_count; i++) {
        const struct grammar_rule *rule = &grammar->rules[i];
        if (strlen(rule->name) == length && memcmp(rule->name, name, length) == 0) {
            expand(grammar, rule->form, text);
            return;
        }
    }
    test_fail("bad grammar: there is no <%.*s>", (int)length, name);
}

static void expand(struct grammar *grammar, const char *form, FILE *text)
{
    for (; !ends_sequence(*form); form = skip_item(form)) {
        switch (*form) {
        case '(':
        case '[':
            if (*form == '(' || grammar_pick(grammar, 2))
                expand_choice(grammar, form + 1, text);
            break;
        case '{':
            expand_repetition(grammar, form + 1, text);
            break;
        case '<':
            expand_name(grammar, form + 1, text);
            break;
        default:
            putc(form[*form == '%'], text);
        }
    }
}

char *grammar_expand(struct grammar *grammar, const char *form)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    expand(grammar, form, stream);
    fclose(stream);
    return text;
}

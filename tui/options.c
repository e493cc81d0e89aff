#include "tui/options.h"

#include <assert.h>
#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ROWS = 64,
    OPERAND = 1,     /* as getopt reports one */
    FIRST_ROW = 256, /* beyond any character that getopt may return */
};

const char *parse_flag(void *field, char *text __attribute__((unused)))
{
    *(bool *)field = true;
    return NULL;
}

const char *parse_word(void *field, char *text)
{
    *(char **)field = text;
    return NULL;
}

const char *parse_another(void *field, char *text)
{
    struct word_list *list = field;
    if (list->count == WORD_LIST_MAX)
        return "no more values";
    list->words[list->count++] = text;
    return NULL;
}

bool option_integer(uint64_t *value, const char *text, uint64_t min, uint64_t max)
{
    char *end;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && *value >= min && *value <= max;
}

const char *parse_count(void *field, char *text)
{
    return option_integer(field, text, 1, INT64_MAX) ? NULL : "a whole number above 0";
}

struct unit {
    const char *name;
    double factor;
};

/* Returns 0 unless the text is a plain decimal number, and then one of the units. */
static double read_quantity(const char *text, const struct unit *units)
{
    char *end;
    double number = strtod(text, &end);

    if (end != text + strspn(text, "0123456789."))
        return 0;
    for (end += *end == ' '; units->name; units++)
        if (strcasecmp(end, units->name) == 0)
            return number * units->factor;
    return 0;
}

const char *parse_seconds(void *field, char *text)
{
    static const struct unit units[] = {{"", 1},     {"ms", 1e-3}, {"s", 1}, {"m", 60},
                                        {"min", 60}, {"h", 3600},  {0}};
    double seconds = *(double *)field = read_quantity(text, units);

    return seconds > 0 && seconds < 1e9 ? NULL : "a time above 0, such as 2, 0.5, 250ms or 5m";
}

const char *parse_size(void *field, char *text)
{
    static const struct unit units[] = {
        {"", 1},     {"b", 1},                                        //
        {"k", 1e3},  {"kb", 0x1p10}, {"ki", 0x1p10}, {"kib", 0x1p10}, //
        {"m", 1e6},  {"mb", 0x1p20}, {"mi", 0x1p20}, {"mib", 0x1p20}, //
        {"g", 1e9},  {"gb", 0x1p30}, {"gi", 0x1p30}, {"gib", 0x1p30}, //
        {"t", 1e12}, {"tb", 0x1p40}, {"ti", 0x1p40}, {"tib", 0x1p40}, {0},
    };
    double bytes = *(double *)field = read_quantity(text, units);

    return bytes >= 1 && bytes < 0x1p62 ? NULL : "a size, such as 512mb, 4gb or 4Gi";
}

static const char *dashes(const struct option_row *row)
{
    return row->name[1] ? "--" : "-";
}

/* The rows of all groups, in the forms that getopt wants. */
struct grammar {
    struct option_row rows[MAX_ROWS];
    int count;
    struct option names[MAX_ROWS + 1];
    char letters[2 * MAX_ROWS + 3];
};

static void compile(struct grammar *grammar, const struct syntax *syntax)
{
    /* "-" keeps operands in their place, so all that getopt leaves is what follows "--". */
    *grammar = (struct grammar){.letters = "-:"};
    struct option *name = grammar->names;
    char *letter = strchr(grammar->letters, '\0');

    for (int i = 0; i < SYNTAX_GROUPS && syntax->groups[i].rows; i++) {
        for (const struct option_row *row = syntax->groups[i].rows; row->name; row++) {
            int takes = row->argument ? required_argument : no_argument;
            assert(grammar->count < MAX_ROWS);
            if (row->name[1])
                *name++ = (struct option){row->name, takes, NULL, FIRST_ROW + grammar->count};
            else
                letter = stpcpy(stpcpy(letter, row->name), takes ? ":" : "");
            grammar->rows[grammar->count] = *row;
            grammar->rows[grammar->count++].field += syntax->groups[i].offset;
        }
    }
}

static const struct option_row *find_row(const struct grammar *grammar, int found)
{
    if (found >= FIRST_ROW)
        return &grammar->rows[found - FIRST_ROW];
    for (const struct option_row *row = grammar->rows; row < grammar->rows + grammar->count; row++)
        if (row->name[0] == found && !row->name[1])
            return row;
    return NULL;
}

/* Acts on what getopt found in `word`. Messages leave out what may be a password. */
static bool accept_option(const struct grammar *grammar, void *options, int found, const char *word,
                          struct error *error)
{
    const struct option_row *row = find_row(grammar, found);

    if (found == ':')
        return error_set(error, "%s needs a value", word);
    if (!row && optopt >= FIRST_ROW)
        return error_set(error, "--%s takes no value", find_row(grammar, optopt)->name);
    if (!row)
        return error_set(error, "unknown option '%.*s'", (int)strcspn(word, "="), word);

    assert(row->parse);
    const char *wanted = row->parse((char *)options + row->field, optarg);
    return !wanted || error_set(error, "%s%s takes %s, not '%s'", dashes(row), row->name, wanted,
                                strstr(optarg, "://") ? "that URL" : optarg);
}

static bool reject_operand(const char *word, struct error *error)
{
    if (strstr(word, "://"))
        return error_set(error, "a URL goes after -u");
    return error_set(error, "unexpected argument '%s'", word);
}

bool options_parse(const struct syntax *syntax, void *options, int argc, char **argv,
                   struct operands *operands, struct error *error)
{
    struct grammar grammar;

    compile(&grammar, syntax);
    if (operands)
        *operands = (struct operands){0};
    for (optind = 0;;) { /* 0 makes getopt start afresh, at 1 */
        char *word = argv[optind ? optind : 1];
        int found = getopt_long(argc, argv, grammar.letters, grammar.names, NULL);
        if (found == -1)
            break;
        if (found == OPERAND && (!operands || parse_another(&operands->words, word)))
            return reject_operand(word, error);
        if (found != OPERAND && !accept_option(&grammar, options, found, word, error))
            return false;
    }
    if (operands)
        operands->rest = argv + optind;
    return operands || optind == argc || reject_operand(argv[optind], error);
}

void options_print_help(const struct syntax *syntax, FILE *out)
{
    fputs(syntax->usage, out);
    for (int i = 0; i < SYNTAX_GROUPS && syntax->groups[i].rows; i++) {
        fprintf(out, "\n%s:\n", syntax->groups[i].title);
        for (const struct option_row *row = syntax->groups[i].rows; row->name; row++) {
            char form[64];
            snprintf(form, sizeof form, "%s%s %s", dashes(row), row->name,
                     row->argument ? row->argument : "");
            if (row->help)
                fprintf(out, "  %-20s %s\n", form, row->help);
        }
    }
    if (syntax->epilogue)
        fprintf(out, "\n%s", syntax->epilogue);
}

#include "doctor/file/paste_fields.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "doctor/replies.h"

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define NAME_LETTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_.-"

/* How a name stands in the text, which tells a field from a word in a sentence. */
struct setting {
    bool quoted, leading, colon;
    const char *value; /* where that starts */
};

enum value_form {
    FORM_NUMBER,
    FORM_WORD,
    FORM_LINE, /* may have spaces, or be empty */
};

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names;
}

#define ONE_OF(name, ...) is_one_of(name, (const char *const[]){__VA_ARGS__, NULL})

/* ---- From a name to its value ---- */

/* The length of "12)", "3#", "(integer)", "=>", Python's b, or a length on the wire; or 0. */
static size_t decoration(const char *at)
{
    size_t digits = strspn(at + (*at == '$'), DIGITS);

    if (*at == '$')
        return digits ? digits + 1 + (at[digits + 1] == '\n') : 0;
    if (digits && (at[digits] == ')' || at[digits] == '#') && at[digits + 1] == ' ')
        return digits + 1;
    if (strncasecmp(at, "(integer)", 9) == 0 || strncasecmp(at, "(double)", 8) == 0)
        return strcspn(at, ")") + 1;
    return (*at == 'b' && is_quote(at[1])) || (*at && strchr(" :=>,;|", *at));
}

static const char *past_decorations(const char *at)
{
    while (decoration(at))
        at += decoration(at);
    return at;
}

/* It may be in a table's first cell, or open a quoted string of many lines. */
static bool starts_line(const char *text, const char *name)
{
    while (name > text && (name[-1] == ' ' || name[-1] == '|' || is_quote(name[-1])))
        name--;
    return name == text || name[-1] == '\n';
}

static struct setting setting_of(const char *text, const char *name, const char *end)
{
    struct setting setting = {
        .quoted = name > text && is_quote(name[-1]) && *end == name[-1],
        .leading = starts_line(text, name),
    };
    const char *at = end + setting.quoted;

    setting.colon = at[strspn(at, " ")] == ':';
    at = past_decorations(at);
    /* After INFO's colon, the end of the line is an empty value. */
    if (*at == '\n' && (!setting.colon || setting.quoted))
        at = past_decorations(at + 1);
    setting.value = at;
    return setting;
}

/* ---- Names ---- */

static void rename_field(struct pasted_field *field, enum source source, const char *name)
{
    snprintf(field->name, sizeof field->name, "%s", name);
    field->source = source;
    field->spare = true;
}

static bool is_info(struct field_scan *scan, const char *name)
{
    char line[sizeof((struct pasted_field *)0)->name + 3];

    snprintf(line, sizeof line, "%s:0", name);
    /* Those are a snapshot's own. */
    return !ONE_OF(name, "keys", "expires", "address") && replies_read_info(scan->scratch, line);
}

/* A _human field stands in for its exact one, and a listpack setting has an older name. */
static void drop_synonyms(struct field_scan *scan, struct pasted_field *field)
{
    char *human = strcasestr(field->name, "_human");
    char *listpack = strcasestr(field->name, "listpack");

    if (human && !human[strlen("_human")]) {
        *human = '\0';
        field->spare = true;
    }
    if (listpack && !snapshot_note(scan->scratch, SOURCE_CONFIG, field->name, "")) {
        memmove(listpack, listpack + 1, strlen(listpack));
        memcpy(listpack, "ziplist", sizeof "ziplist" - 1);
    }
}

/* Sets the field's source and gives it its usual name, if it is one that we know. */
static bool recognise(struct field_scan *scan, struct pasted_field *field, struct setting setting)
{
    const char *name = field->name;
    bool apart = setting.quoted || setting.leading;

    drop_synonyms(scan, field);
    if (apart && strcasecmp(name, "maxmemory-policy") == 0)
        rename_field(field, SOURCE_INFO, word_rows[W_POLICY].name);
    else if (apart && strcasecmp(name, "maxmemory") == 0 && (!setting.colon || setting.quoted))
        rename_field(field, SOURCE_INFO, figure_rows[F_MAXMEMORY].name);
    else if (setting.colon && ONE_OF(name, "VmRSS", "Rss"))
        rename_field(field, SOURCE_INFO, figure_rows[F_RSS].name);
    else if (setting.colon && ONE_OF(name, "Swap"))
        rename_field(field, SOURCE_PROCESS, figure_rows[F_SWAPPED].name);
    else if (apart && ONE_OF(name, "size", "regions", "slabs", "live"))
        field->source = SOURCE_BINS;
    else if ((apart || strchr(name, '.') || strcmp(name, "fragmentation") == 0) &&
             replies_read_stat(scan->scratch, name, "0"))
        field->source = SOURCE_STATS;
    else if (apart && snapshot_note(scan->scratch, SOURCE_CONFIG, name, ""))
        field->source = SOURCE_CONFIG;
    else if (setting.colon && snapshot_note(scan->scratch, SOURCE_PROCESS, name, ""))
        field->source = SOURCE_PROCESS;
    else
        return (setting.colon || (apart && strchr(name, '_'))) && is_info(scan, name);
    return true;
}

static enum value_form form_of(const struct pasted_field *field)
{
    for (size_t i = 0; i < WORDS; i++)
        if (strcasecmp(field->name, word_rows[i].name) == 0)
            return field->source == SOURCE_CONFIG || i == W_LINK_ERROR ? FORM_LINE : FORM_WORD;

    size_t stem = strcspn(field->name, DIGITS);
    bool compound = (stem && field->name[stem]) || strncasecmp(field->name, "errorstat_", 10) == 0;
    return compound ? FORM_WORD : FORM_NUMBER;
}

/* ---- Values. Each returns where the value ends, or NULL if there is none. ---- */

/* {'keys': 5, 'expires': 0} becomes keys=5, expires=0. */
static const char *read_dictionary(const char *at, struct pasted_field *field)
{
    size_t length = 0;

    for (at++; *at && *at != '}' && length + 1 < sizeof field->value; at++)
        if (*at == ':')
            field->value[length++] = '=';
        else if (!is_quote(*at) && !isspace((unsigned char)*at))
            field->value[length++] = *at;
    field->value[length] = '\0';
    return at;
}

static const char *read_text(const char *at, enum value_form form, struct pasted_field *field)
{
    bool quoted = is_quote(*at);
    const char *stops = quoted || form == FORM_LINE ? "\"'\n" : "\"'\n |";
    size_t length = strcspn(at += quoted, stops);

    /* An empty value, with the next field or heading on its line. */
    if (!quoted && form == FORM_WORD &&
        (*at == '#' || (memchr(at, ':', length) && !memchr(at, '=', length))))
        return NULL;
    snprintf(field->value, sizeof field->value, "%.*s",
             length < WORD_SIZE ? (int)length : WORD_SIZE, at);
    return at + length;
}

/* Redis writes 1.50G for a power of 1,024, and so does the kernel with its kB. */
static const char *read_unit(const char *at, double *number)
{
    static const char units[] = "BKMGTP";
    const char *letter = at + (*at == ' ');
    const char *unit = *letter ? strchr(units, toupper((unsigned char)*letter)) : NULL;
    const char *end = letter + 1;

    if (!unit)
        return at;
    end += *end == 'i';
    end += unit != units && toupper((unsigned char)*end) == 'B';
    /* Unless the next field follows without a gap, that was the start of a word. */
    if ((isalnum((unsigned char)*end) || *end == '_') &&
        !(letter == at && isupper((unsigned char)*letter) && islower((unsigned char)*end)))
        return at;
    *number *= pow(1024, (double)(unit - units));
    return end;
}

static bool is_group(const char *at, const char *separators)
{
    return *at && strchr(separators, *at) && strspn(at + 1, DIGITS) == 3;
}

static const char *read_number(const char *at, struct pasted_field *field, bool *ambiguous)
{
    char digits[48];
    size_t length = 0;

    at += is_quote(*at);
    if (field->source == SOURCE_CONFIG && isalpha((unsigned char)*at))
        return read_text(at, FORM_WORD, field);
    if (!isdigit((unsigned char)at[*at == '-']))
        return NULL;

    bool groups = strspn(at, DIGITS) <= 3 && *at != '0';
    for (; length + 1 < sizeof digits; at++)
        if (isdigit((unsigned char)*at) || (*at == '-' && !length) ||
            (*at == '.' && isdigit((unsigned char)at[1])))
            digits[length++] = *at;
        else if (!(groups && is_group(at, ",")) &&
                 !(groups && is_group(at, " ") && !strchr(")#", at[4] ?: ' ')))
            break;
    digits[length] = '\0';

    char *rest;
    double plain = strtod(digits, &rest), number = plain;
    const char *end = read_unit(at, &number);
    *ambiguous = *rest || (*at == ',' && isdigit((unsigned char)at[1])) ||
                 (tolower((unsigned char)*at) == 'e' && at[1] == '+');
    /* The kernel's sizes all have units; "Swap: 2047" is from free(1). */
    if (end == at && field->spare && field->source == SOURCE_PROCESS)
        return NULL;
    field->spare |= number != plain && field->source == SOURCE_INFO;
    snprintf(field->value, sizeof field->value, "%.17g", number == plain ? number : round(number));
    return end;
}

static const char *read_value(const char *at, struct pasted_field *field, bool *ambiguous)
{
    enum value_form form = form_of(field);

    if (form == FORM_NUMBER)
        return read_number(at, field, ambiguous);
    /* Raw output leaves an empty setting out, and the next name is not its value. */
    if (form == FORM_LINE && !is_quote(*at) && !isdigit((unsigned char)*at) &&
        strcasecmp(field->name, word_rows[W_SAVE_POINTS].name) == 0)
        return NULL;
    return *at == '{' ? read_dictionary(at, field) : read_text(at, form, field);
}

static bool is_heading(const char *text, const char *word)
{
    return word - text >= 2 && strncmp(word - 2, "# ", 2) == 0;
}

/* Whether a plain word comes just before or after. People round what they quote, and that must not
 * pass for a second sample. */
static bool is_in_sentence(const char *text, const char *name, const char *end)
{
    const char *word = name > text && name[-1] == ' ' ? name - 1 : NULL;
    size_t after = *end == ' ' ? strspn(end + 1, LOWER_CASE) : 0;

    if (after && strchr(" ,?\n", end[after + 1]))
        return true;
    while (word && word > text && isalpha((unsigned char)word[-1]))
        word--;
    return word && *word != ' ' && (word == text || isspace((unsigned char)word[-1])) &&
           !is_heading(text, word);
}

/* The headings under which no line means none. */
static bool read_heading(const struct field_scan *scan, const char *name,
                         struct pasted_field *field)
{
    if (!is_heading(scan->text, name) || !ONE_OF(field->name, "Keyspace", "Errorstats"))
        return false;
    snprintf(field->name, sizeof field->name, "# %.*s", (int)(scan->cursor - name), name);
    return true;
}

enum scan_result paste_next_field(struct field_scan *scan, struct pasted_field *field,
                                  struct error *error)
{
    for (const char *name; *(name = scan->cursor);) {
        size_t length = isalpha((unsigned char)*name) ? strspn(name, NAME_LETTERS) : 1;
        bool ambiguous = false;

        scan->cursor += length;
        if (length < 3 || length >= sizeof field->name)
            continue;
        *field = (struct pasted_field){.source = SOURCE_INFO};
        memcpy(field->name, name, length);
        if (read_heading(scan, name, field))
            return SCAN_FIELD;
        if (strncasecmp(name, "db.", 3) == 0)
            scan->database = strtol(name + 3, NULL, 10);

        struct setting setting = setting_of(scan->text, name, scan->cursor);
        const char *end =
            recognise(scan, field, setting) ? read_value(setting.value, field, &ambiguous) : NULL;
        if (ambiguous) {
            error_set(error,
                      "the number in \"%.*s\" is ambiguous: write it as the server does, without "
                      "separators",
                      (int)(end - name) + (int)strspn(end, DIGITS ".,eE+"), name);
            return SCAN_AMBIGUOUS;
        }
        if (end) {
            field->database = strcasestr(field->name, ".hashtable.") ? scan->database : 0;
            field->spare |= field->source == SOURCE_INFO && form_of(field) == FORM_NUMBER &&
                            is_in_sentence(scan->text, name, end);
            scan->cursor = end;
            return SCAN_FIELD;
        }
    }
    return SCAN_END;
}

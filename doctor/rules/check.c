#include "doctor/rules/check.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A line that does not fit is left out, since half a command must not be pasted. */
static void add_line(struct lines *lines, const char *prefix, const char *format, va_list arguments)
{
    char line[LINES_SIZE];
    size_t used = strlen(lines->text);

    vsnprintf(line, sizeof line, format, arguments);
    if (used + strlen(prefix) + strlen(line) + 1 < sizeof lines->text)
        stpcpy(stpcpy(stpcpy(lines->text + used, prefix), line), "\n");
}

#define ADD_LINE(lines, prefix, format)                                                            \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        add_line(lines, prefix, format, arguments);                                                \
        va_end(arguments);                                                                         \
    } while (0)

void lines_add(struct lines *lines, const char *format, ...)
{
    ADD_LINE(lines, "", format);
}

void evidence(struct check *check, const char *format, ...)
{
    ADD_LINE(&check->finding->evidence, "", format);
}

void advise(struct check *check, const char *format, ...)
{
    ADD_LINE(&check->finding->remedy, "# ", format);
}

void prescribe(struct check *check, const char *command, ...)
{
    ADD_LINE(&check->finding->remedy, "", command);
}

void found(struct check *check, enum severity severity, double bytes, const char *summary, ...)
{
    struct finding *finding = &check->diagnosis->findings[check->diagnosis->finding_count++];
    va_list arguments;

    *finding = (struct finding){
        .id = check->id, .severity = severity, .bytes = round(fmax(bytes, 0)), .gain = NAN};
    va_start(arguments, summary);
    vsnprintf(finding->summary, sizeof finding->summary, summary, arguments);
    va_end(arguments);
    check->finding = finding;
}

/* Only the first thing that a rule lacks is noted. */
bool lack(struct check *check, enum source source, const char *why)
{
    struct diagnosis *diagnosis = check->diagnosis;
    struct unchecked *note = &diagnosis->unchecked[diagnosis->unchecked_count];

    if (diagnosis->unchecked_count && note[-1].id == check->id)
        return false;
    *note = (struct unchecked){.id = check->id, .source = source};
    snprintf(note->why, sizeof note->why, "%s", *why ? why : "not in the input");
    diagnosis->unchecked_count++;
    return false;
}

bool need(struct check *check, enum figure figure)
{
    const struct field_row *row = &figure_rows[figure];
    char why[WORD_SIZE];

    if (known(check->f[figure]))
        return true;
    snprintf(why, sizeof why, "it has no %s", row->name);
    return need_source(check, row->source) && lack(check, row->source, why);
}

bool need_source(struct check *check, enum source source)
{
    bool present =
        source == SOURCE_EARLIER ? known(span(check)) : check->now->sources & 1U << source;

    return present || lack(check, source, check->now->gaps[source]);
}

bool need_lengths(struct check *check)
{
    return need_source(check, SOURCE_KEYS) &&
           (!check->now->survey.without_lengths ||
            lack(check, SOURCE_KEYS,
                 "this version counts reading a length as a use; --touch allows it"));
}

bool matters(const struct check *check, double bytes, double floor, double share)
{
    return bytes >= floor && !(bytes < share * fmax(check->rss, check->f[F_USED]));
}

bool word_starts(const struct check *check, enum word word, const char *prefix)
{
    return strncasecmp(check->now->words[word], prefix, strlen(prefix)) == 0;
}

double fullness(const struct check *check)
{
    const double *f = check->f;

    return f[F_MAXMEMORY] > 0 ? (f[F_USED] - known_or(f[F_NOT_COUNTED], 0)) / f[F_MAXMEMORY] : 0;
}

double own_limit(const struct check *check)
{
    return snapshot_limit_is(check->now, LIMIT_HOST) ? NAN : check->f[F_LIMIT];
}

const struct pattern *next_pattern(const struct check *check, pattern_score *score,
                                   const struct pattern *after)
{
    const struct survey *survey = &check->now->survey;
    const struct pattern *best = NULL;
    double ceiling = after ? score(check, after) : INFINITY;
    double highest = 0;

    for (const struct pattern *pattern = survey->patterns;
         pattern < survey->patterns + survey->pattern_count; pattern++) {
        double its = score(check, pattern);

        if (its > highest && (its < ceiling || (its == ceiling && pattern > after))) {
            best = pattern;
            highest = its;
        }
    }
    return best;
}

static void add_setting(struct lines *list, const char *before, const char *name, const char *value)
{
    size_t used = strlen(list->text);
    const char *quote = strchr(value, ' ') ? "\"" : "";

    snprintf(list->text + used, sizeof list->text - used, "%s%s %s%s%s", before, name, quote, value,
             quote);
}

void set_option(struct check *check, const char *name, const char *value, const char *current)
{
    struct lines setting = {0};

    add_setting(&setting, "", name, value);
    if (snapshot_was_refused(check->now, SOURCE_CONFIG)) {
        advise(check, "CONFIG is blocked, so set this parameter: %s", setting.text);
        return;
    }
    prescribe(check, "CONFIG SET %s", setting.text);
    add_setting(&check->lasting, " --", name, value);
    if (current && *current)
        add_setting(&check->undo, check->undo.text[0] ? ", " : "", name, current);
}

void set_number(struct check *check, enum figure setting, double value)
{
    char wanted[32], current[32] = "";
    double now = check->f[setting];

    if (value >= MB && fmod(value, MB) == 0)
        snprintf(wanted, sizeof wanted, "%.0fmb", value / MB);
    else
        snprintf(wanted, sizeof wanted, "%.0f", value);
    if (known(now))
        snprintf(current, sizeof current, "%.0f", now);
    if (now != value && isfinite(value))
        set_option(check, figure_rows[setting].name, wanted, current);
}

void set_switch(struct check *check, enum figure setting, bool on)
{
    const char *opposite = on ? "no" : "yes";

    if (check->f[setting] != on)
        set_option(check, figure_rows[setting].name, on ? "yes" : "no",
                   known(check->f[setting]) ? opposite : NULL);
}

static void close_remedy(struct check *check)
{
    if (!check->lasting.text[0])
        return;
    if (check->now->words[W_CONFIG_FILE][0])
        advise(check, "To make it last: CONFIG REWRITE");
    else
        advise(check, "To make it last, start the server with%s", check->lasting.text);
    if (check->undo.text[0])
        advise(check, "To undo, set %s", check->undo.text);
    else
        advise(check, "To undo, set back what CONFIG GET shows beforehand");
}

void check_run(struct check *check, const char *id, void (*rule)(struct check *))
{
    size_t unchecked = check->diagnosis->unchecked_count;

    check->id = id;
    check->finding = NULL;
    check->lasting.text[0] = check->undo.text[0] = '\0';
    rule(check);
    if (check->finding) {
        close_remedy(check);
        if (check->finding->severity > SEVERITY_INFO)
            check->diagnosis->unchecked_count = unchecked;
    }
}

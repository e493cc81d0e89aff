#include "doctor/report.h"

#include <stdlib.h>
#include <string.h>

#include "doctor/units.h"

enum {
    NAME_WIDTH = 27,
    PATTERNS_SHOWN = 10,
    WIDEST = 110,
};

/* The parameters of ANSI's Select Graphic Rendition. */
#define PLAIN "0"
#define BOLD "1"
#define FAINT "2"
#define COMMAND "36"

struct page {
    FILE *out;
    struct report_style style;
};

static void ink(const struct page *page, const char *rendition)
{
    if (page->style.colour)
        fprintf(page->out, "\033[%sm", rendition);
}

static void print_in(const struct page *page, const char *rendition, const char *text)
{
    ink(page, rendition);
    fputs(text, page->out);
    ink(page, PLAIN);
}

static void print_heading(const struct page *page, const char *text)
{
    fputc('\n', page->out);
    print_in(page, BOLD, text);
}

/* The cursor is at `column`, and further lines start at `indent`. Ends the line. */
static void print_wrapped(const struct page *page, int column, int indent, const char *text,
                          size_t length)
{
    bool first = true;

    for (const char *end = text + length; text < end; first = false) {
        const char *space = memchr(text, ' ', (size_t)(end - text));
        int word = (int)((space ? space : end) - text);

        if (!first && column + 1 + word > page->style.width)
            column = fprintf(page->out, "\n%*s", indent, "") - 1;
        else if (!first)
            column += fprintf(page->out, " ");
        column += fprintf(page->out, "%.*s", word, text);
        text += word + (space != NULL);
    }
    fputc('\n', page->out);
}

static const char *severity_ink(enum severity severity)
{
    static const char *const inks[] = {"1;34", "1;33", "1;31"};

    return inks[severity];
}

void report_print_verdict(FILE *out, enum severity worst, const char *verdict,
                          struct report_style style)
{
    static const char *const labels[] = {"HEALTHY", "WARNING", "CRITICAL"};

    print_in(&(struct page){out, style}, worst ? severity_ink(worst) : "1;32", labels[worst]);
    fprintf(out, ": %s\n", verdict);
}

static void print_server(const struct page *page, const struct diagnosis *diagnosis,
                         const struct snapshot *now)
{
    const char *version = snapshot_version(now);
    const double *f = now->figures;

    ink(page, FAINT);
    fprintf(page->out, "%s%s%s", snapshot_product(now), *version ? " " : "", version);
    if (now->words[W_ADDRESS][0])
        fprintf(page->out, ", %s", now->words[W_ADDRESS]);
    if (known(f[F_UPTIME]))
        fprintf(page->out, ", up %s", as_duration(fmax(1, f[F_UPTIME])).text);
    if (known(f[F_KEYS]))
        fprintf(page->out, ", %s keys", as_count(f[F_KEYS]).text);
    if (known(diagnosis->process.total / f[F_USED]))
        fprintf(page->out, ", mem_fragmentation_ratio %.2f", diagnosis->process.total / f[F_USED]);
    ink(page, PLAIN);
    fputc('\n', page->out);
}

static void print_bar(const struct page *page, enum account_kind kind, double share, int width)
{
    static const char *const inks[] = {
        [KIND_DATA] = "32", [KIND_BUFFER] = "36", [KIND_WASTE] = "33", [KIND_FIXED] = "34"};
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    long length = lround(fmin(1, fabs(share)) * width * 8);
    const char *full = page->style.unicode ? "█" : "#";

    if (length >= (page->style.unicode ? 1 : 4))
        fputs("  ", page->out);
    ink(page, inks[kind]);
    for (long i = page->style.unicode ? 8 : 4; i <= length; i += 8)
        fputs(share < 0 ? "-" : full, page->out);
    if (page->style.unicode && share > 0)
        fputs(eighths[length % 8], page->out);
    ink(page, PLAIN);
}

static void print_change(const struct page *page, double change)
{
    char text[sizeof(struct phrase) + 1] = "";

    if (fabs(change) >= 1)
        snprintf(text, sizeof text, "%s%s", change > 0 ? "+" : "", as_size(change).text);
    fprintf(page->out, " %10s", text);
}

/* `earlier` may be NULL. */
static void print_ledger(const struct page *page, const char *title, const struct ledger *ledger,
                         const struct ledger *earlier)
{
    int bar_width = page->style.width - NAME_WIDTH - 23 - (earlier ? 11 : 0);
    double scale = ledger->total;

    if (!known(ledger->total))
        return;
    for (size_t i = 0; i < ACCOUNTS; i++)
        scale = fmax(scale, ledger->bytes[i]);
    fputc('\n', page->out);
    ink(page, BOLD);
    fprintf(page->out, "%-*s %10s", NAME_WIDTH + 2, title, as_size(ledger->total).text);
    if (earlier)
        print_change(page, ledger->total - earlier->total);
    ink(page, PLAIN);
    fputc('\n', page->out);

    for (enum account i = 0; i < ACCOUNTS; i++) {
        double bytes = known_or(ledger->bytes[i], 0);
        double was = earlier ? known_or(earlier->bytes[i], 0) : 0;
        char size[sizeof(struct phrase) + 1];

        if (bytes == 0 && was == 0 && i != ACCOUNT_UNEXPLAINED)
            continue;
        snprintf(size, sizeof size, "%s%s", ledger->estimated[i] ? "~" : "", as_size(bytes).text);
        fprintf(page->out, "  %-*s %10s", NAME_WIDTH, account_rows[i].name, size);
        if (earlier)
            print_change(page, bytes - was);
        fprintf(page->out, " %6s", as_percent(bytes / ledger->total).text);
        print_bar(page, account_rows[i].kind, known_or(bytes / scale, 0), bar_width);
        fputc('\n', page->out);
    }
}

static void print_trace(const struct page *page, const struct snapshot *now)
{
    const double *f = now->figures;

    if (!(now->sources & FROM(KERNEL)))
        return;
    print_heading(page, "In the kernel");
    fprintf(page->out,
            ", over %s\n  %s page faults, %s copied on write, %s given back, %s stalled\n",
            as_duration(f[F_TRACED_SECONDS]).text, as_count(f[F_TRACED_FAULTS]).text,
            as_size(f[F_TRACED_COW]).text, as_size(f[F_TRACED_RELEASED]).text,
            as_duration(f[F_TRACED_STALLED]).text);
}

static void print_dump(const struct page *page, const double *f)
{
    if (f[F_IS_DUMP] != 1)
        return;
    print_heading(page, "This dump");
    fprintf(page->out, "\n  %-*s %10s\n", NAME_WIDTH, "used memory in snug",
            as_size(f[F_USED]).text);
    if (f[F_DUMP_USED] > 0)
        fprintf(page->out, "  %-*s %10s  snug needs %s of that\n", NAME_WIDTH,
                "its writer's used-mem", as_size(f[F_DUMP_USED]).text,
                as_percent(f[F_USED] / f[F_DUMP_USED]).text);
    if (f[F_DUMP_EXPIRED] > 0)
        fprintf(page->out, "  %s keys have expired since, and were left out.\n",
                as_count(f[F_DUMP_EXPIRED]).text);
}

/* A command is never wrapped, so that it can be pasted. */
static void print_lines(const struct page *page, const struct lines *lines, bool remedy)
{
    for (const char *line = lines->text, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *text = remedy && *line == '#' ? line + strlen("# ") : line;

        if (remedy && text == line) {
            ink(page, COMMAND);
            fprintf(page->out, "      %.*s", (int)(end - line), line);
            ink(page, PLAIN);
            fputc('\n', page->out);
        } else {
            fputs(remedy ? "    " : "  - ", page->out);
            print_wrapped(page, 4, 4, text, (size_t)(end - text));
        }
    }
}

static void print_finding(const struct page *page, const struct finding *finding)
{
    const char *severity = severity_name(finding->severity);

    fputc('\n', page->out);
    print_in(page, severity_ink(finding->severity), severity);
    fputc(' ', page->out);
    print_in(page, BOLD, finding->id);
    fputs(": ", page->out);
    print_wrapped(page, (int)(strlen(severity) + strlen(finding->id)) + 3, 2, finding->summary,
                  strlen(finding->summary));
    print_lines(page, &finding->evidence, false);
    print_in(page, BOLD, "  Remedy");
    if (finding->gain > 0)
        fprintf(page->out, ", which should give back about %s", as_size(finding->gain).text);
    fputs(":\n", page->out);
    print_lines(page, &finding->remedy, true);
}

static void print_patterns(const struct page *page, const struct diagnosis *diagnosis,
                           const struct snapshot *now)
{
    const struct survey *survey = &now->survey;
    const struct pattern *ranked[SURVEY_PATTERNS];
    int name_width = (int)strlen("pattern");

    if (!survey->pattern_count)
        return;
    diagnosis_rank_patterns(diagnosis, now, ranked);
    for (size_t i = 0; i < survey->pattern_count && i < PATTERNS_SHOWN; i++)
        name_width = (int)fmax(name_width, (double)strlen(ranked[i]->name));
    name_width = (int)fmin(name_width, page->style.width - 55);

    print_heading(page, "Key patterns");
    if (survey->exact)
        fprintf(page->out, ", from all %s keys\n", as_count(survey->sampled).text);
    else
        fprintf(page->out, ", estimated from %s sampled keys\n", as_count(survey->sampled).text);
    ink(page, FAINT);
    fprintf(page->out, "  %-*s %-6s %11s %8s %5s %8s %8s", name_width, "pattern", "type", "keys",
            "bytes", "TTL", "rounding", "holes");
    ink(page, PLAIN);
    fputc('\n', page->out);
    for (size_t i = 0; i < survey->pattern_count && i < PATTERNS_SHOWN; i++) {
        const struct pattern *pattern = ranked[i];

        if ((int)strlen(pattern->name) > name_width)
            fprintf(page->out, "  %s\n  %*s", pattern->name, name_width, "");
        else
            fprintf(page->out, "  %-*s", name_width, pattern->name);
        fprintf(page->out, " %-6.6s %11s %8s %5s %8s %8s\n", pattern->type,
                as_count(pattern->keys).text, as_size(pattern->bytes).text,
                as_percent(pattern->expiring_keys / pattern->keys).text,
                as_size(survey->without_lengths ? NAN : pattern->rounding_bytes).text,
                as_size(snapshot_pattern_waste(now, pattern)).text);
    }
    if (survey->caveat[0])
        fprintf(page->out, "  (%s)\n", survey->caveat);
    if (survey->pattern_count > PATTERNS_SHOWN)
        fprintf(page->out, "  and %zu more\n", survey->pattern_count - PATTERNS_SHOWN);
}

/* One paragraph for each source, with the checks that needed it and the first one's reason. */
static void print_unchecked(const struct page *page, const struct diagnosis *diagnosis)
{
    if (diagnosis->unchecked_count)
        print_heading(page, "Not checked\n");
    for (enum source source = 0; source < SOURCES; source++) {
        char text[LINES_SIZE];
        const char *why = NULL;
        size_t length = 0;

        for (size_t i = 0; i < diagnosis->unchecked_count; i++) {
            const struct unchecked *unchecked = &diagnosis->unchecked[i];

            if (unchecked->source != source)
                continue;
            length += (size_t)sprintf(text + length, "%s%s", why ? ", " : "", unchecked->id);
            why = why ? why : unchecked->why;
        }
        if (!why)
            continue;
        length += (size_t)sprintf(text + length, ": need %s (%s).", source_name(source), why);
        fputs("  - ", page->out);
        print_wrapped(page, 4, 4, text, length);
    }
}

static void print_sizing(const struct page *page, const struct diagnosis *diagnosis)
{
    if (!diagnosis->sizing.text[0])
        return;
    print_heading(page, "Sizing");
    if (known(diagnosis->maxmemory))
        fprintf(page->out, ": maxmemory %.0fmb", diagnosis->maxmemory / (1024 * 1024));
    fputc('\n', page->out);
    print_lines(page, &diagnosis->sizing, false);
}

void report_print(FILE *out, const struct diagnosis *diagnosis, const struct snapshot *now,
                  const struct snapshot *compare, struct report_style style)
{
    struct page page = {out, style};
    struct ledger earlier;

    page.style.width = (int)fmax(72, fmin(style.width, WIDEST));
    if (compare)
        ledger_of_process(&earlier, compare);
    report_print_verdict(out, diagnosis->worst, diagnosis->verdict, style);
    print_server(&page, diagnosis, now);
    print_ledger(&page, known(now->figures[F_RSS]) ? "RSS" : "Resident, roughly",
                 &diagnosis->process, compare && known(earlier.total) ? &earlier : NULL);
    print_ledger(&page, "Its cgroup", &diagnosis->cgroup, NULL);
    print_trace(&page, now);
    print_dump(&page, now->figures);
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        print_finding(&page, &diagnosis->findings[i]);
    print_patterns(&page, diagnosis, now);
    print_unchecked(&page, diagnosis);
    print_sizing(&page, diagnosis);
}

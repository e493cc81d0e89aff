/* The doctor's findings, with the evidence and remedy of one, over the timeline of them all. */
#include <string.h>

#include "tui/views/view.h"

enum {
    FINDINGS_PANE,
    TIMELINE_PANE,
};

enum {
    INDENT = 2,
    TABLE_TRIM = 3, /* a frame, and the titles */
};

static const struct column finding_columns[] = {
    {"Finding", COLUMN_TEXT, 19, 0, 0},
    {"Severity", COLUMN_TEXT, 8, 0, 0},
    {"At stake", COLUMN_NUMBER, 8, 0, 0},
    {"Summary", COLUMN_TEXT, 12, 1, 56},
    {0},
};

static void fill_finding(const void *context, size_t row, struct cell *cells)
{
    const struct finding *finding = &((const struct diagnosis *)context)->findings[row];

    *cells++ = cell_text(STYLE_STRONG, "%s", finding->id);
    *cells++ = cell_text(severity_style(finding->severity), "%s", severity_name(finding->severity));
    *cells++ = cell_number(finding->bytes, as_size);
    *cells = cell_text(STYLE_PLAIN, "%s", finding->summary);
}

static const struct column episode_columns[] = {
    {"Began", COLUMN_NUMBER, 8, 0, 0},   {"Ended", COLUMN_TEXT, 8, 0, 0},
    {"Lasted", COLUMN_NUMBER, 7, 0, 50}, {"Finding", COLUMN_TEXT, 19, 0, 0},
    {"At worst", COLUMN_TEXT, 8, 0, 60}, {"At stake", COLUMN_NUMBER, 8, 0, 70},
    {"Summary", COLUMN_TEXT, 12, 1, 96}, {0},
};

static void fill_episode(const void *context, size_t row, struct cell *cells)
{
    const struct episode *episode = &((const struct timeline *)context)->episodes[row];
    double seconds = round(episode->last_seen - episode->began);

    *cells++ = cell_number(episode->began, as_clock);
    *cells++ = episode->open ? cell_text(STYLE_STRONG, "ongoing")
                             : cell_text(STYLE_MUTED, "%s", as_clock(episode->last_seen).text);
    *cells++ = cell_number(seconds > 0 ? seconds : NAN, as_duration);
    *cells++ = cell_text(episode->open ? STYLE_STRONG : STYLE_PLAIN, "%s", episode->id);
    *cells++ = cell_text(severity_style(episode->severity), "%s", severity_name(episode->severity));
    *cells++ = cell_number(episode->bytes, as_size);
    *cells = cell_text(episode->open ? STYLE_PLAIN : STYLE_MUTED, "%s", episode->summary);
}

/* A remedy's commands stand out from its comments. */
static void write_lines(struct page *page, const char *heading, const struct lines *lines,
                        bool commands)
{
    struct lines copy = *lines;
    char *rest = copy.text;

    if (*rest)
        page_heading(page, heading);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (commands && strncmp(line, "# ", 2) == 0)
            page_text(page, INDENT, STYLE_PLAIN, line + 2);
        else
            page_text(page, commands ? 2 * INDENT : INDENT, commands ? STYLE_GOOD : STYLE_PLAIN,
                      line);
}

static void draw_finding(const struct finding *finding, struct scroll *scroll, struct area area)
{
    char note[64] = "";

    if (finding->gain > 0)
        snprintf(note, sizeof note, "the remedy should return %s", as_size(finding->gain).text);

    struct page page = page_begin(area_frame(area, finding->id, note), scroll);
    page_text(&page, 0, STYLE_STRONG, finding->summary);
    write_lines(&page, "Evidence", &finding->evidence, false);
    write_lines(&page, "Remedy", &finding->remedy, true);
    page_end(&page);
}

static void draw_episode(const struct episode *episode, struct scroll *scroll, struct area area)
{
    struct page page = page_begin(area_frame(area, episode->id, "at its worst"), scroll);

    page_text(&page, 0, STYLE_STRONG, episode->summary);
    page_fact(&page, "severity", "%s", severity_name(episode->severity));
    page_fact(&page, "began", "%s", as_clock(episode->began).text);
    page_fact(&page, "ended", "%s", episode->open ? "not yet" : as_clock(episode->last_seen).text);
    page_end(&page);
}

static void draw_verdict(const struct diagnosis *diagnosis, struct scroll *scroll, struct area area)
{
    struct page page = page_begin(area_frame(area, "Verdict", NULL), scroll);

    page_text(&page, 0, STYLE_STRONG, diagnosis->verdict);
    write_lines(&page, "Sizing", &diagnosis->sizing, false);
    if (diagnosis->unchecked_count > 0)
        page_heading(&page, "Not checked");
    for (size_t i = 0; i < diagnosis->unchecked_count; i++) {
        const struct unchecked *rule = &diagnosis->unchecked[i];
        struct area line = page_row(&page);

        put(&line, STYLE_PLAIN, "%*s%-21s", INDENT, "", rule->id);
        put(&line, STYLE_MUTED, "needs %s%s%s", source_name(rule->source), rule->why[0] ? ": " : "",
            rule->source == SOURCE_KEYS && !rule->why[0] ? " (open the Keys view)" : rule->why);
    }
    page_end(&page);
}

/* The finding while it lasts, and after that what the timeline has kept of it. */
static void draw_subject(const struct node *node, const char *id, struct scroll *scroll,
                         struct area area)
{
    for (size_t i = 0; i < node->diagnosis.finding_count; i++)
        if (strcmp(node->diagnosis.findings[i].id, id) == 0) {
            draw_finding(&node->diagnosis.findings[i], scroll, area);
            return;
        }
    for (size_t i = node->timeline.count; i-- > 0;)
        if (strcmp(node->timeline.episodes[i].id, id) == 0) {
            draw_episode(&node->timeline.episodes[i], scroll, area);
            return;
        }
    draw_verdict(&node->diagnosis, scroll, area);
}

static const char *doctor_subject(const struct node *node, int pane, size_t row)
{
    if (pane == FINDINGS_PANE)
        return row < node->diagnosis.finding_count ? node->diagnosis.findings[row].id
                                                   : SUBJECT_VERDICT;
    return row < node->timeline.count ? node->timeline.episodes[row].id : "";
}

static int table_height(size_t rows, int room)
{
    return TABLE_TRIM + clamp((int)rows, 1, room);
}

static void draw_doctor(const struct scene *scene, struct view_state *state, struct area area)
{
    const struct node *node = scene->node;
    const struct diagnosis *diagnosis = &node->diagnosis;
    const struct table_rows findings = {
        finding_columns, diagnosis->finding_count, diagnosis, fill_finding, -1, "None."};
    const struct table_rows episodes = {
        episode_columns, node->timeline.count, &node->timeline, fill_episode, 0, "Nothing yet."};
    int room = area.height / 4 - 2;

    if (state->subject[0]) {
        draw_subject(node, state->subject, &state->scroll, area);
        return;
    }

    /* Where rows are scarce, the first finding speaks for the verdict. */
    struct area line = cut_top(&area, area.height > 24 || diagnosis->worst == SEVERITY_INFO);
    put_health(&line, diagnosis->worst);
    put(&line, STYLE_PLAIN, "%s", diagnosis->verdict);
    draw_pane(state, FINDINGS_PANE, cut_top(&area, table_height(findings.count, room)), "Findings",
              NULL, &findings);
    draw_pane(
        state, TIMELINE_PANE,
        cut_bottom(&area, table_height(episodes.count, room + (state->focus == TIMELINE_PANE) * 4)),
        "Timeline", NULL, &episodes);
    if (area.height < TABLE_TRIM)
        return;

    size_t row = (size_t)state->panes[state->focus].chosen;
    if (state->focus == TIMELINE_PANE && row < episodes.count &&
        !node->timeline.episodes[row].open) {
        draw_episode(&node->timeline.episodes[row], &(struct scroll){0}, area);
        return;
    }
    if (area.width >= 150 && (diagnosis->sizing.text[0] || diagnosis->unchecked_count) &&
        row < (state->focus == FINDINGS_PANE ? findings : episodes).count)
        draw_verdict(diagnosis, &(struct scroll){0}, cut_right(&area, area.width * 2 / 5));
    draw_subject(node, doctor_subject(node, state->focus, row), &(struct scroll){0}, area);
}

const struct view doctor_view = {
    .name = "Doctor",
    .short_name = "Doctor",
    .panes = 2,
    .draw = draw_doctor,
    .subject_of = doctor_subject,
};

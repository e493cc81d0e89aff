/* The keys: patterns, the biggest, and when their memory will expire. */
#include <string.h>

#include "tui/views/key_pages.h"
#include "tui/widgets/bar.h"

enum {
    PATTERNS_PANE,
    BIG_KEYS_PANE,
};

enum {
    EXPIRY_WIDTH = 33,
    PREVIEW_HEIGHT = 19,
    LOWER_HEIGHT = HORIZONS + 2,
};

static const struct column pattern_columns[] = {
    {"Pattern", COLUMN_TEXT, 18, 3, 0},
    {"Type", COLUMN_TEXT, 6, 0, 60},
    {"Keys", COLUMN_NUMBER, 5, 0, 0},
    {"Bytes", COLUMN_NUMBER, 7, 0, 0},
    {"Share", COLUMN_METER, 8, 2, 70},
    {"Each", COLUMN_NUMBER, 7, 0, 46},
    {"TTL", COLUMN_NUMBER, 4, 0, 52},
    {"Rounding", COLUMN_NUMBER, 8, 0, 110},
    {"Holes", COLUMN_NUMBER, 7, 0, 76},
    {"Example", COLUMN_TEXT, 20, 3, 130},
    {0},
};

static void fill_pattern(const void *context, size_t row, struct cell *cells)
{
    const struct snapshot *snapshot = context;
    const struct pattern *pattern = &snapshot->survey.patterns[row];

    *cells++ = cell_text(STYLE_STRONG, "%s", pattern->name);
    *cells++ = cell_text(STYLE_MUTED, "%s", pattern->type);
    *cells++ = cell_number(pattern->keys, as_brief);
    *cells++ = cell_number(pattern->bytes, as_size);
    *cells++ = cell_meter(pattern->bytes / snapshot->survey.bytes, STYLE_DATA);
    *cells++ = cell_number(pattern->bytes / pattern->keys, as_size);
    *cells++ = cell_number(pattern->expiring_keys / pattern->keys, as_percent);
    *cells++ = cell_number(pattern->rounding_bytes, as_size);
    *cells++ = cell_number(snapshot_pattern_waste(snapshot, pattern), as_size);
    *cells = cell_text(STYLE_MUTED, "%s", pattern->example);
}

static const struct column big_key_columns[] = {
    {"Key", COLUMN_TEXT, 16, 1, 0},
    {"DB", COLUMN_NUMBER, 2, 0, 60},
    {"Type", COLUMN_TEXT, 6, 0, 36},
    {"Length", COLUMN_NUMBER, 11, 0, 56},
    {"Bytes", COLUMN_NUMBER, 7, 0, 0},
    {"TTL", COLUMN_TEXT, 3, 0, 66},
    {0},
};

static void fill_big_key(const void *context, size_t row, struct cell *cells)
{
    const struct big_key *key = &((const struct survey *)context)->big_keys[row];

    *cells++ = cell_text(STYLE_PLAIN, "%s", key->name);
    *cells++ = cell_number(key->database, as_count);
    *cells++ = cell_text(STYLE_MUTED, "%s", key->type);
    *cells++ = cell_number(key->length, as_count);
    *cells++ = cell_number(key->bytes, as_size);
    *cells = cell_text(STYLE_MUTED, "%s", key->expires ? "yes" : "no");
}

static void draw_expiry(const struct survey *survey, struct area area)
{
    static const char *const names[HORIZONS] = {"1 min", "10 min", "1 hour", "6 hours",
                                                "1 day", "1 week", "later",  "never"};
    struct area inside = area_frame(area, "Expires within", NULL);
    double most = 0;

    for (size_t i = 0; i < HORIZONS; i++)
        most = fmax(most, survey->horizon_bytes[i]);
    for (size_t i = 0; i < HORIZONS; i++) {
        struct area line = cut_top(&inside, 1);
        double bytes = survey->horizon_bytes[i];

        put(&line, STYLE_MUTED, "%-8s", names[i]);
        put_right(&line, bytes > 0 ? STYLE_PLAIN : STYLE_MUTED, "%8s", as_size(bytes).text);
        bar_meter(line, bytes / most, i == HORIZONS - 1 ? STYLE_DATA : STYLE_BUFFER);
    }
    cut_top(&inside, 1);
    if (survey->dead_bytes > 0) {
        struct area line = cut_top(&inside, 1);
        put_pair(&line, "expired, and still held", STYLE_WARNING, as_size(survey->dead_bytes).text);
    }
}

static void draw_absence(const struct scene *scene, struct area area)
{
    const struct snapshot *now = &scene->node->now;

    if (now->gaps[SOURCE_KEYS][0])
        put_gap(area, now, SOURCE_KEYS, "The keys could not be sampled.");
    else if (scene->replaying)
        put_notice(area, "No keys were sampled at this moment.",
                   "A recording has them for the times when this view was open.");
    else
        put_notice(area, "Sampling the keys...", "This goes on only while the view is open.");
}

static const char *key_subject(const struct node *node, int pane, size_t row)
{
    const struct survey *survey = &node->now.survey;

    if (pane == PATTERNS_PANE)
        return row < survey->pattern_count ? survey->patterns[row].name : "";
    return row < survey->big_key_count ? survey->big_keys[row].name : "";
}

static void draw_page(const struct snapshot *now, int pane, const char *name, struct scroll *scroll,
                      struct area area)
{
    (pane == PATTERNS_PANE ? draw_pattern_page : draw_key_page)(now, name, scroll, area);
}

static void draw_keys(const struct scene *scene, struct view_state *state, struct area area)
{
    const struct snapshot *now = &scene->node->now;
    const struct survey *survey = &now->survey;
    const char *none = "The server has no keys.";
    const struct table_rows patterns = {
        pattern_columns, survey->pattern_count, now, fill_pattern, 3, none};
    const struct table_rows big_keys = {
        big_key_columns, survey->big_key_count, survey, fill_big_key, 4, none};
    char note[128];

    if (!(now->sources & FROM(KEYS))) {
        draw_absence(scene, area_frame(area, "Keys", NULL));
        return;
    }
    if (state->subject[0]) {
        draw_page(now, state->focus, state->subject, &state->scroll, area);
        return;
    }
    if (area.height >= LOWER_HEIGHT + 6) {
        struct area lower =
            cut_bottom(&area, area.height > 30 ? SURVEY_BIG_KEYS + 3 : LOWER_HEIGHT);

        if (lower.width >= 2 * EXPIRY_WIDTH)
            draw_expiry(survey, cut_right(&lower, clamp(lower.width * 2 / 5, EXPIRY_WIDTH, 80)));
        draw_pane(state, BIG_KEYS_PANE, lower, survey->exact ? "Biggest keys" : "Biggest keys seen",
                  NULL, &big_keys);
    } else {
        state->focus = PATTERNS_PANE;
    }
    if (survey->exact)
        snprintf(note, sizeof note, "all %s keys", as_count(survey->keys).text);
    else
        snprintf(note, sizeof note, "estimated from %s of %s keys", as_count(survey->sampled).text,
                 as_count(survey->keys).text);

    struct area preview =
        cut_bottom(&area, area.height >= 2 * PREVIEW_HEIGHT && patterns.count ? PREVIEW_HEIGHT : 0);
    draw_pane(state, PATTERNS_PANE, area, "Key patterns", note, &patterns);
    draw_page(now, state->focus,
              key_subject(scene->node, state->focus, (size_t)state->panes[state->focus].chosen),
              &(struct scroll){0}, preview);
}

const struct view keys_view = {
    .name = "Keys",
    .short_name = "Keys",
    .wants = WANT_KEYS,
    .panes = 2,
    .draw = draw_keys,
    .subject_of = key_subject,
};

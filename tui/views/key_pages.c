#include "tui/views/key_pages.h"

#include <fnmatch.h>
#include <string.h>

#include "tui/widgets/bar.h"

enum {
    METER_WIDTH = 16
};

static void write_figures(struct page *page, const struct snapshot *snapshot,
                          const struct pattern *pattern)
{
    page_fact(page, "example", "%s", pattern->example);
    page_fact(page, "keys", "%s, mostly of type %s; %s were sampled", as_count(pattern->keys).text,
              pattern->type, as_count(pattern->sampled).text);
    page_fact(page, "memory", "%s, or %s of all keys; %s each", as_size(pattern->bytes).text,
              as_percent(pattern->bytes / snapshot->survey.bytes).text,
              as_size(pattern->bytes / pattern->keys).text);
    page_fact(page, "with a TTL", "%s of the keys, holding %s",
              as_percent(pattern->expiring_keys / pattern->keys).text,
              as_size(pattern->expiring_bytes).text);
    if (pattern->rounding_bytes > 0)
        page_fact(page, "rounding", "%s lost to size classes; a typical value has %s and takes %s",
                  as_size(pattern->rounding_bytes).text, as_size(pattern->value_size).text,
                  as_class(pattern->value_class).text);
    if (pattern->unpacked_keys > 0)
        page_fact(page, "not packed", "%s keys take %s, and would take %s packed",
                  as_count(pattern->unpacked_keys).text, as_size(pattern->unpacked_bytes).text,
                  as_size(pattern->packed_bytes).text);
    if (snapshot->bin_count > 0)
        page_fact(page, "holes", "%s reclaimable in the classes where it lives",
                  as_size(snapshot_pattern_waste(snapshot, pattern)).text);
}

static void write_classes(struct page *page, const struct snapshot *snapshot,
                          const struct pattern *pattern)
{
    for (size_t i = 0; i < PATTERN_CLASSES && pattern->classes[i].objects > 0; i++) {
        const struct tenancy *tenancy = &pattern->classes[i];

        if (i == 0)
            page_heading(page, "Size classes");

        struct area line = page_row(page);
        put(&line, STYLE_STRONG, "%9s", as_class(tenancy->class_size).text);
        put(&line, STYLE_PLAIN, "%13s objects %9s   ", as_count(tenancy->objects).text,
            as_size(tenancy->objects * tenancy->class_size).text);
        for (const struct bin *bin = snapshot->bins; bin < snapshot->bins + snapshot->bin_count;
             bin++)
            if (bin->size == tenancy->class_size) {
                bar_meter(cut_left(&line, METER_WIDTH), bin_fullness(bin),
                          bar_fill_style(bin_fullness(bin)));
                put(&line, STYLE_MUTED, " class %s full", as_percent(bin_fullness(bin)).text);
            }
    }
}

static void write_big_keys(struct page *page, const struct survey *survey,
                           const struct pattern *pattern)
{
    bool any = false;

    for (const struct big_key *key = survey->big_keys;
         key < survey->big_keys + survey->big_key_count; key++) {
        if (fnmatch(pattern->name, key->name, FNM_NOESCAPE) != 0)
            continue;
        if (!any)
            page_heading(page, "Among the biggest keys");
        any = true;

        struct area line = page_row(page);
        put(&line, STYLE_STRONG, "%9s   ", as_size(key->bytes).text);
        put(&line, STYLE_PLAIN, "%s", key->name);
    }
}

void draw_pattern_page(const struct snapshot *snapshot, const char *name, struct scroll *scroll,
                       struct area area)
{
    const struct survey *survey = &snapshot->survey;
    const struct pattern *pattern = survey->patterns, *end = pattern + survey->pattern_count;
    struct page page = page_begin(area_frame(area, "Pattern", NULL), scroll);

    while (pattern < end && strcmp(pattern->name, name) != 0)
        pattern++;
    page_heading(&page, name);
    if (pattern < end) {
        write_figures(&page, snapshot, pattern);
        write_classes(&page, snapshot, pattern);
        write_big_keys(&page, survey, pattern);
    } else {
        page_text(&page, 0, STYLE_MUTED, "The latest sample has no such keys.");
    }
    page_end(&page);
}

void draw_key_page(const struct snapshot *snapshot, const char *name, struct scroll *scroll,
                   struct area area)
{
    const struct survey *survey = &snapshot->survey;
    const struct big_key *key = survey->big_keys, *end = key + survey->big_key_count;
    struct page page = page_begin(area_frame(area, "Key", NULL), scroll);

    while (key < end && strcmp(key->name, name) != 0)
        key++;
    page_heading(&page, name);
    if (key < end) {
        page_fact(&page, "type", "%s, in database %s", key->type, as_count(key->database).text);
        page_fact(&page, "memory", "%s", as_size(key->bytes).text);
        page_fact(&page, "length", "%s", as_count(key->length).text);
        page_fact(&page, "expires", "%s", key->expires ? "yes" : "no");
    } else {
        page_text(&page, 0, STYLE_MUTED, "It is not among the biggest of the latest sample.");
    }
    page_end(&page);
}

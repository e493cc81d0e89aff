#include "tests/support/pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/test.h"
#include "tests/support/word.h"

struct pattern {
    enum reply_type type;
    bool any;
    bool is_glob;
    bool open_ended;
    size_t unordered_width; /* elements move in runs of this many; 0 if they do not move */
    long long low, high;
    struct word text;
    struct pattern *elements, *next; /* the first element, and this one's next sibling */
    size_t count;
    struct pattern *alternative;
};

static struct pattern *parse(const char **cursor, bool nested);

static bool take(const char **cursor, const char *token)
{
    *cursor += strspn(*cursor, " ");
    if (strncmp(*cursor, token, strlen(token)) != 0)
        return false;
    *cursor += strlen(token);
    return true;
}

static long long parse_integer(const char **cursor)
{
    char *end;
    long long integer = strtoll(*cursor, &end, 10);
    if (end == *cursor)
        test_fail("bad pattern: expected a reply at '%s'", *cursor);
    *cursor = end;
    return integer;
}

static enum reply_type parse_type(const char **cursor)
{
    *cursor += strspn(*cursor, " ");
    if ((*cursor)[0] == '-' && isdigit((*cursor)[1]))
        return REPLY_INTEGER;
    for (enum reply_type type = 0; type < REPLY_BULK; type++)
        if (take(cursor, reply_spellings[type].opening))
            return type;
    return **cursor == '"' ? REPLY_BULK : REPLY_INTEGER;
}

static void parse_elements(struct pattern *pattern, const char **cursor)
{
    const char closing[] = {reply_spellings[pattern->type].closing, '\0'};
    struct pattern **last = &pattern->elements;
    while (!take(cursor, closing)) {
        bool is_value = pattern->type == REPLY_MAP && pattern->count % 2;
        if (pattern->open_ended || (pattern->count > 0 && !take(cursor, is_value ? ":" : ",")))
            test_fail("bad pattern: expected a separator or %s at '%s'", closing, *cursor);
        pattern->open_ended = take(cursor, "...");
        if (!pattern->open_ended) {
            *last = parse(cursor, true);
            last = &(*last)->next;
            pattern->count++;
        }
    }
    if (pattern->type == REPLY_SET || pattern->type == REPLY_MAP)
        pattern->unordered_width = pattern->type == REPLY_MAP ? 2 : 1;
    if (pattern->unordered_width == 2 && pattern->count % 2)
        test_fail("bad pattern: half a pair before '%s'", *cursor);
}

static void parse_value(struct pattern *pattern, const char **cursor, bool nested)
{
    pattern->is_glob = take(cursor, "like ");
    pattern->unordered_width = take(cursor, "unordered ") ? 1 : take(cursor, "pairs ") ? 2 : 0;
    pattern->type = parse_type(cursor);

    if (pattern->type == REPLY_INTEGER) {
        pattern->low = parse_integer(cursor);
        pattern->high = take(cursor, "..") ? parse_integer(cursor) : pattern->low;
    } else if (reply_spellings[pattern->type].has_text) {
        bool is_line = !nested && (pattern->type == REPLY_STATUS || pattern->type == REPLY_ERROR);
        pattern->text = word_read(cursor, is_line ? "" : REPLY_DELIMITERS);
        test_adopt(pattern->text.bytes);
    } else if (reply_spellings[pattern->type].closing) {
        parse_elements(pattern, cursor);
    }
}

static struct pattern *parse(const char **cursor, bool nested)
{
    struct pattern *pattern = test_alloc(sizeof *pattern);
    pattern->any = take(cursor, "?");
    if (!pattern->any)
        parse_value(pattern, cursor, nested);
    if (take(cursor, "|"))
        pattern->alternative = parse(cursor, nested);
    return pattern;
}

static bool matches(const struct pattern *pattern, const struct reply *reply);

static bool run_matches(const struct pattern *first, const struct reply *replies, size_t width)
{
    for (size_t i = 0; i < width; i++, first = first->next)
        if (!matches(first, &replies[i]))
            return false;
    return true;
}

static bool matches_in_any_order(const struct pattern *pattern, const struct reply *reply)
{
    size_t width = pattern->unordered_width;
    size_t runs = reply->count / width;
    bool *taken = test_alloc(runs + 1);
    for (const struct pattern *first = pattern->elements; first;) {
        size_t i = 0;
        while (i < runs && (taken[i] || !run_matches(first, &reply->elements[i * width], width)))
            i++;
        if (i == runs)
            return false;
        taken[i] = true;
        first = width == 2 ? first->next->next : first->next;
    }
    return true;
}

static bool value_matches(const struct pattern *pattern, const struct reply *reply)
{
    if (pattern->type != reply->type)
        return false;
    if (pattern->type == REPLY_INTEGER)
        return pattern->low <= reply->integer && reply->integer <= pattern->high;
    if (pattern->text.bytes && pattern->is_glob)
        return fnmatch(pattern->text.bytes, reply->text, 0) == 0;
    if (pattern->text.bytes)
        return pattern->text.length == reply->length &&
               memcmp(pattern->text.bytes, reply->text, reply->length) == 0;
    if (pattern->open_ended ? reply->count < pattern->count : reply->count != pattern->count)
        return false;
    return pattern->unordered_width
               ? matches_in_any_order(pattern, reply)
               : run_matches(pattern->elements, reply->elements, pattern->count);
}

static bool matches(const struct pattern *pattern, const struct reply *reply)
{
    for (; pattern; pattern = pattern->alternative)
        if (pattern->any || value_matches(pattern, reply))
            return true;
    return false;
}

bool pattern_matches(const char *pattern, const struct reply *reply)
{
    const char *cursor = pattern;
    const struct pattern *parsed = parse(&cursor, false);
    if (*cursor)
        test_fail("bad pattern: unexpected '%s' in %s", cursor, pattern);
    return matches(parsed, reply);
}

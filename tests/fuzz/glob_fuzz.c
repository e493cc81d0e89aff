/* A pattern and a text, against a matcher that is too simple to be wrong: it keeps the set of all
 * the prefixes of the text that the pattern so far matches. */
#include "core/base/glob.h"
#include "tests/fuzz/fuzz.h"

struct reader {
    const unsigned char *at;
    size_t left;
};

static unsigned take(struct reader *pattern)
{
    pattern->left--;
    return *pattern->at++;
}

static bool take_if(struct reader *pattern, unsigned char wanted)
{
    return pattern->left && *pattern->at == wanted && take(pattern);
}

static void read_set(struct reader *pattern, bool accepts[static 256])
{
    bool negated = take_if(pattern, '^');

    memset(accepts, negated, 256);
    while (pattern->left && !take_if(pattern, ']')) {
        unsigned from = take(pattern), to = from;

        if (from == '\\' && pattern->left)
            from = to = take(pattern);
        else if (pattern->left >= 2 && take_if(pattern, '-'))
            to = take(pattern);
        memset(accepts + (from < to ? from : to), !negated,
               (from < to ? to - from : from - to) + 1);
    }
}

static void read_element(struct reader *pattern, bool accepts[static 256])
{
    unsigned first = take(pattern);

    memset(accepts, first == '?', 256);
    if (first == '[')
        read_set(pattern, accepts);
    else
        accepts[first == '\\' && pattern->left ? take(pattern) : first] = true;
}

static bool reference_match(struct reader pattern, struct bytes text)
{
    bool *matched = calloc(text.len + 1, sizeof *matched);
    bool accepts[256];

    matched[0] = true;
    while (pattern.left) {
        if (take_if(&pattern, '*')) {
            for (size_t i = 1; i <= text.len; i++)
                matched[i] |= matched[i - 1];
        } else {
            read_element(&pattern, accepts);
            for (size_t i = text.len; i > 0; i--)
                matched[i] = matched[i - 1] && accepts[(unsigned char)text.data[i - 1]];
            matched[0] = false;
        }
    }

    bool whole = matched[text.len];
    free(matched);
    return whole;
}

void fuzz_one(struct heap *heap, struct bytes input)
{
    struct bytes text = fuzz_part(&input);
    struct reader pattern = {(const unsigned char *)input.data, input.len};

    (void)heap;
    require(glob_match(input, text) == reference_match(pattern, text));
    require(glob_is_affordable(input) || input.len > GLOB_STRETCH_LIMIT);
    glob_match_name(input, "maxmemory-policy");
}

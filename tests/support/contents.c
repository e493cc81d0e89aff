#include "tests/support/contents.h"

#include <stdlib.h>
#include <string.h>

enum {
    DATABASES = 16
};

static void print_reply(FILE *out, const struct reply *reply)
{
    char *text = reply_render(reply);
    fprintf(out, " %s", text);
    free(text);
}

/* Servers spell the same double in different ways. */
static void print_scored(FILE *out, const struct reply *items)
{
    for (size_t i = 0; i < items->count; i += 2) {
        print_reply(out, &items->elements[i]);
        fprintf(out, "=%.17g", strtod(items->elements[i + 1].text, NULL) + 0.0);
    }
}

/* Redis 7.0 has no such deadlines, and answers with an error. */
static void print_field_deadlines(FILE *out, struct client *client, const char *key,
                                  const struct reply *pairs)
{
    char *fields;
    size_t length;
    FILE *list = open_memstream(&fields, &length);
    for (size_t i = 0; i < pairs->count; i += 2)
        print_reply(list, &pairs->elements[i]);
    fclose(list);

    const struct reply *deadlines =
        client_call(client, "HPEXPIRETIME %s FIELDS %zu%s", key, pairs->count / 2, fields);
    for (size_t i = 0; i < deadlines->count; i++)
        if (deadlines->elements[i].integer > 0)
            fprintf(out, " field %zu until %lld", i, deadlines->elements[i].integer);
    free(fields);
}

static void print_key(FILE *out, struct client *client, int database, const char *key)
{
    static const struct {
        const char *type, *command, *arguments;
        size_t unordered_width;
    } readers[] = {
        {"string", "GET", "", 0},
        {"hash", "HGETALL", "", 2},
        {"list", "LRANGE", "0 -1", 0},
        {"set", "SMEMBERS", "", 1},
        {"zset", "ZRANGE", "0 -1 WITHSCORES", 0},
    };
    long long deadline = client_call(client, "PEXPIRETIME %s", key)->integer;
    const char *type = client_call(client, "TYPE %s", key)->text;
    size_t i = 0;
    while (i < COUNT_OF(readers) && strcmp(type, readers[i].type) != 0)
        i++;
    /* It has expired since it was listed, or all its fields have. */
    if (i == COUNT_OF(readers))
        return;
    struct reply *value =
        client_call(client, "%s %s %s", readers[i].command, key, readers[i].arguments);
    if (value->type != REPLY_BULK && !value->count)
        return;

    fprintf(out, "db%d %s %s until %lld:", database, key, readers[i].type, deadline);
    if (readers[i].unordered_width)
        reply_sort(value, readers[i].unordered_width);
    (strcmp(readers[i].type, "zset") == 0 ? print_scored : print_reply)(out, value);
    if (strcmp(readers[i].type, "hash") == 0)
        print_field_deadlines(out, client, key, value);
    fputc('\n', out);
}

const char *contents_of(struct client *client)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    for (int database = DATABASES - 1; database >= 0; database--) {
        client_call(client, "SELECT %d", database);
        struct reply *names = client_call(client, "KEYS *");
        if (names->type != REPLY_ARRAY)
            test_fail("KEYS answered: %s", names->text);
        reply_sort(names, 1);
        size_t count = names->count;
        const char **keys = test_alloc((count + 1) * sizeof *keys);
        for (size_t i = 0; i < count; i++)
            keys[i] = test_adopt(reply_render(&names->elements[i]));
        for (size_t i = 0; i < count; i++)
            print_key(out, client, database, keys[i]);
    }
    fclose(out);
    return test_adopt(text);
}

void assert_same_contents(const char *expected, const char *actual)
{
    size_t same = 0;
    size_t line = 0;
    for (; expected[same] && expected[same] == actual[same]; same++)
        line = expected[same] == '\n' ? same + 1 : line;
    if (expected[same] == actual[same])
        return;
    size_t from = same - line > 100 ? same - 100 : line;
    test_fail("The data differs at %.60s\n  expected: %.300s\n  actual:   %.300s", expected + line,
              expected + from, actual + from);
}

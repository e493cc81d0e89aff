#include "doctor/collect/databases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DATABASES = 4096,
    LEAST_ELEMENT_BYTES = 8,
};

double info_number(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    double number = found ? strtod(found + strlen(label), NULL) : 0;

    return number > 0 && number < 1e18 ? number : 0;
}

static void read_keyspace(struct databases *databases, int number, const char *line)
{
    struct database database = {
        .number = number,
        .keys = info_number(line, ":keys="),
        .expires = info_number(line, ",expires="),
        .mean_ttl_ms = info_number(line, ",avg_ttl="),
        .field_deadlines = info_number(line, "volatile_items=") > 0,
    };

    if (database.keys > 0 && databases->count < MAX_DATABASES) {
        databases->list[databases->count++] = database;
        databases->keys += database.keys;
    }
}

/* "_distrib_sets_items:1=20,4=3,2M=1": each bucket's floor and count, in order. */
static void read_histogram(struct databases *databases, int number, const char *line)
{
    static const char *const types[][2] = {
        {"strings_sizes:", "string"}, {"lists_items:", "list"},  {"sets_items:", "set"},
        {"zsets_items:", "zset"},     {"hashes_items:", "hash"},
    };
    static const char units[] = "KMGT";

    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (!strstr(line, types[i][0]))
            continue;
        char *end;
        const char *last = strrchr(line, ',') ? strrchr(line, ',') : strchr(line, ':');
        struct longest_value value = {.database = number, .length = strtod(last + 1, &end)};
        if (*end && strchr(units, *end))
            value.length *= pow(1024, (double)(strchr(units, *end) - units + 1));
        value.bytes = value.length * (i == 0 ? 1 : LEAST_ELEMENT_BYTES);
        memcpy(value.type, types[i][1], strlen(types[i][1]));
        if (value.bytes > databases->longest.bytes && value.bytes < 1e18)
            databases->longest = value;
    }
}

static void read_section(struct link *link, const char *section, struct databases *databases)
{
    struct error ignored;
    const redisReply *reply = link_ask(link, &ignored, "INFO", section);

    for (const char *next = reply ? reply->str : NULL; next && (next = strstr(next, "\ndb"));) {
        char line[1024], *rest;
        next += strlen("\ndb");
        snprintf(line, sizeof line, "%.*s", (int)strcspn(next, "\r\n"), next);
        long number = strtol(line, &rest, 10);
        if (rest == line || number < 0 || number > INT32_MAX)
            continue;
        if (strcmp(section, "keyspace") == 0)
            read_keyspace(databases, (int)number, rest);
        else
            read_histogram(databases, (int)number, rest);
    }
}

static int by_keys(const void *left, const void *right)
{
    const struct database *a = left, *b = right;

    return (a->keys > b->keys) - (a->keys < b->keys);
}

bool databases_read(struct link *link, struct databases *databases, struct error *error)
{
    *databases = (struct databases){.list = calloc(MAX_DATABASES, sizeof(struct database))};
    if (!databases->list)
        return error_set(error, "out of memory");
    read_section(link, "keyspace", databases);
    read_section(link, "keysizes", databases);
    qsort(databases->list, databases->count, sizeof(struct database), by_keys);
    if (databases->count > 0)
        return true;

    const redisReply *size = link_ask(link, error, "DBSIZE");
    if (size && size->integer > 0) {
        databases->keys = (double)size->integer;
        databases->list[databases->count++] =
            (struct database){.keys = databases->keys, .expires = databases->keys};
    }
    return true;
}

void databases_free(struct databases *databases)
{
    free(databases->list);
    *databases = (struct databases){0};
}

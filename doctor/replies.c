#include "doctor/replies.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "doctor/escape.h"
#include "doctor/info.h"

enum {
    LINE_SIZE = 1024,
    BIN_COLUMNS = 16, /* those that matter */
    SMALLEST_PAGE = 4096,
};

static bool mark_read(struct snapshot *snapshot, enum source source, bool recognised)
{
    if (recognised)
        snapshot_mark_read(snapshot, source);
    return recognised;
}

static void add(struct snapshot *snapshot, enum figure figure, double amount)
{
    snapshot->figures[figure] = known_or(snapshot->figures[figure], 0) + amount;
}

/* Copies the next line, without its indentation, and cuts what does not fit. */
static bool next_line(const char **cursor, char line[LINE_SIZE])
{
    const char *start = *cursor + strspn(*cursor, " \t\r\n");
    size_t length = strcspn(start, "\r\n");

    snprintf(line, LINE_SIZE, "%.*s", length < LINE_SIZE ? (int)length : LINE_SIZE, start);
    *cursor = start + length;
    return length > 0;
}

/* What follows `label`, where that starts the text or comes after a space or a comma. */
static const char *after(const char *text, const char *label)
{
    for (const char *at = text; (at = strcasestr(at, label)); at++)
        if (at == text || at[-1] == ' ' || at[-1] == ',')
            return at + strlen(label);
    return NULL;
}

static double number_after(const char *text, const char *label)
{
    const char *start = after(text, label);
    char *end = NULL;
    double number = start ? strtod(start, &end) : NAN;

    return end != start && number >= 0 && number < LARGEST_FIGURE ? number : NAN;
}

/* ---- INFO ---- */

static bool is_numbered(const char *name, const char *stem)
{
    size_t length = strlen(stem);

    return strncasecmp(name, stem, length) == 0 && name[length] &&
           !name[length + strspn(name + length, "0123456789")];
}

static void read_database(struct snapshot *snapshot, const char *value)
{
    double *figures = snapshot->figures;
    double keys = known_or(number_after(value, "keys="), 0);
    double expires = known_or(number_after(value, "expires="), 0);

    add(snapshot, F_KEYS, keys);
    add(snapshot, F_EXPIRES, expires);
    figures[F_LARGEST_DB_KEYS] = fmax(figures[F_LARGEST_DB_KEYS], keys);
    figures[F_LARGEST_DB_EXPIRES] = fmax(figures[F_LARGEST_DB_EXPIRES], expires);
}

/* What the doctor and other tools ask about keys counts among the hits. */
static bool is_inspection(const char *name)
{
    static const char *const commands[] = {
        "type", "pttl",  "ttl",   "object", "object|encoding", "strlen", "getrange",
        "llen", "scard", "zcard", "hlen",   "sscan",           "zscan",  "hscan"};
    const char *command = after(name, "cmdstat_");

    for (size_t i = 0; command && i < sizeof commands / sizeof *commands; i++)
        if (strcasecmp(command, commands[i]) == 0)
            return true;
    return false;
}

static bool read_info_field(struct snapshot *snapshot, const char *name, const char *value)
{
    if (is_numbered(name, "db"))
        read_database(snapshot, value);
    else if (is_numbered(name, "slave"))
        add(snapshot, F_REPLICAS_ONLINE, after(value, "state=online") != NULL);
    else if (strcasecmp(name, figure_rows[F_OOM_ERRORS].name) == 0)
        snapshot->figures[F_OOM_ERRORS] = number_after(value, "count=");
    else if (is_inspection(name))
        add(snapshot, F_INSPECTIONS, number_after(value, "calls="));
    else if (strcasecmp(name, "server_time_usec") == 0)
        snapshot->figures[F_TAKEN] = number_after(value, "") / 1e6;
    else
        return snapshot_note(snapshot, SOURCE_INFO, name, value);
    return true;
}

bool replies_read_info(struct snapshot *snapshot, const char *text)
{
    bool recognised = false;
    const char *cursor = text;

    for (struct info_field field; info_next(&cursor, &field);) {
        char name[64];
        char value[WORD_SIZE];

        snprintf(name, sizeof name, "%.*s", (int)field.name_length, field.name);
        snprintf(value, sizeof value, "%.*s", (int)field.value_length, field.value);
        recognised |= read_info_field(snapshot, name, value);
    }
    /* In these sections, a count of zero has no line. */
    if (strcasestr(text, "# Keyspace"))
        read_database(snapshot, "");
    if (strcasestr(text, "# Errorstats"))
        add(snapshot, F_OOM_ERRORS, 0);
    if (known(snapshot->figures[F_REPLICAS]))
        add(snapshot, F_REPLICAS_ONLINE, 0);
    return mark_read(snapshot, SOURCE_INFO, recognised);
}

/* ---- MEMORY STATS ---- */

static const struct {
    const char *name;
    enum figure figure;
} also_in_info[] = {
    {"total.allocated", F_USED},
    {"peak.allocated", F_PEAK},
    {"startup.allocated", F_STARTUP},
    {"overhead.total", F_OVERHEAD},
    {"replication.backlog", F_BACKLOG_BYTES},
    {"clients.slaves", F_REPLICA_BYTES},
    {"clients.normal", F_CLIENT_BYTES},
    {"cluster.links", F_LINK_BYTES},
    {"aof.buffer", F_AOF_BYTES},
    {"lua.caches", F_SCRIPT_BYTES},
    {"script.VMs", F_LUA},
    {"keys.count", F_KEYS},
    {"allocator.allocated", F_ALLOCATED},
    {"allocator.active", F_ACTIVE},
    {"allocator.resident", F_RESIDENT},
    {"allocator.muzzy", F_MUZZY},
    {"allocator-fragmentation.bytes", F_FRAG_BYTES},
    {"fragmentation", F_RATIO},
};

static void fill(struct snapshot *snapshot, enum figure figure, double number)
{
    snapshot->figures[figure] = known_or(snapshot->figures[figure], number);
}

bool replies_read_stat(struct snapshot *snapshot, const char *name, const char *value)
{
    double number = figure_parse(value);

    for (size_t i = 0; i < sizeof also_in_info / sizeof *also_in_info; i++)
        if (strcasecmp(name, also_in_info[i].name) == 0) {
            fill(snapshot, also_in_info[i].figure, number);
            return mark_read(snapshot, SOURCE_STATS, true);
        }
    /* RSS has no name of its own, and the figures that it follows from come first. */
    if (strcasecmp(name, "rss-overhead.bytes") == 0)
        fill(snapshot, F_RSS, snapshot->figures[F_RESIDENT] + number);
    else if (strcasecmp(name, "fragmentation.bytes") == 0)
        fill(snapshot, F_RSS, snapshot->figures[F_USED] + number);
    else if (strcasecmp(name, figure_rows[F_MAIN_TABLES].name) == 0)
        add(snapshot, F_MAIN_TABLES, number);
    else if (strcasecmp(name, figure_rows[F_EXPIRY_TABLES].name) == 0)
        add(snapshot, F_EXPIRY_TABLES, number);
    else
        return false;
    return mark_read(snapshot, SOURCE_STATS, true);
}

/* ---- MEMORY MALLOC-STATS ---- */

static size_t read_numbers(const char *line, double numbers[BIN_COLUMNS])
{
    size_t count = 0;

    for (char *end; count < BIN_COLUMNS; line = end, count++) {
        numbers[count] = strtod(line, &end);
        if (end == line || !(numbers[count] >= 0))
            break;
    }
    return count;
}

static bool is_sound(const struct bin *bin, double allocated)
{
    return bin->live > 0 && bin->size * bin->live == allocated && allocated < LARGEST_FIGURE &&
           bin->regions >= 1 && fmod(bin_slab_bytes(bin), SMALLEST_PAGE) == 0 &&
           bin->live <= bin->slabs * bin->regions && bin->slabs <= bin->live + 1024;
}

/* The columns differ between versions of jemalloc, and a huge counter can touch its neighbour and
 * shift the rest to the left. But a row says its bytes twice, which shows how to read it. */
static bool read_bin(const char *line, struct bin *bin)
{
    static const struct {
        size_t live, regions;
    } layouts[] = {{10, 13}, {9, 12}, {8, 11}, {7, 10}, {6, 8}, {5, 7}};
    double column[BIN_COLUMNS];
    size_t count = read_numbers(line, column);

    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].regions + 2 >= count)
            continue;
        *bin = (struct bin){.size = column[0],
                            .live = column[layouts[i].live],
                            .slabs = column[layouts[i].live + 1],
                            .regions = column[layouts[i].regions]};
        if (is_sound(bin, column[2]))
            return true;
    }
    return false;
}

/* The first arena in the report is the sum of all, or the only one. So the first of each figure
 * counts, and the table ends where the sizes start again. */
bool replies_read_malloc_stats(struct snapshot *snapshot, const char *text)
{
    bool recognised = false;
    struct bin bin;

    snapshot->bin_count = 0;
    for (char line[LINE_SIZE]; next_line(&text, line);) {
        size_t count = snapshot->bin_count;

        /* A row of the next table can pass for a bin by chance. */
        if (after(line, "large:") && after(line, "curlextents"))
            break;
        if (read_bin(line, &bin)) {
            if (count == SNAPSHOT_BINS || (count && bin.size <= snapshot->bins[count - 1].size))
                break;
            snapshot->bins[snapshot->bin_count++] = bin;
        } else if (after(line, "Allocated:") && after(line, "metadata:")) {
            fill(snapshot, F_ALLOCATED, number_after(line, "Allocated:"));
            fill(snapshot, F_ACTIVE, number_after(line, "active:"));
            fill(snapshot, F_RESIDENT, number_after(line, "resident:"));
            fill(snapshot, F_JEMALLOC_METADATA, number_after(line, "metadata:"));
            recognised = true;
        } else {
            fill(snapshot, F_QUANTUM, number_after(line, "Quantum size:"));
            fill(snapshot, F_THREAD_CACHES, number_after(line, "tcache_bytes:"));
        }
    }
    return mark_read(snapshot, SOURCE_BINS, recognised || snapshot->bin_count);
}

/* ---- CLIENT LIST ---- */

static void copy_field(char *out, size_t size, const char *line, const char *label)
{
    const char *value = after(line, label);

    escape_bytes(out, size, value ? value : "", value ? strcspn(value, " ") : 0);
}

static double client_field(const char *line, const char *label)
{
    return known_or(number_after(line, label), 0);
}

static void read_client(struct snapshot *snapshot, const char *line)
{
    struct client_usage client = {
        .input = client_field(line, "qbuf=") + client_field(line, "qbuf-free=") +
                 client_field(line, "argv-mem=") + client_field(line, "multi-mem="),
        .output = client_field(line, "omem="),
    };

    client.total = known_or(number_after(line, "tot-mem="), client.input + client.output);
    copy_field(client.id, sizeof client.id, line, "id=");
    copy_field(client.address, sizeof client.address, line, "addr=");
    copy_field(client.name, sizeof client.name, line, "name=");
    copy_field(client.command, sizeof client.command, line, "cmd=");
    snapshot_add_client(snapshot, &client);
}

bool replies_read_client_list(struct snapshot *snapshot, const char *text)
{
    bool recognised = false;

    for (char line[LINE_SIZE]; next_line(&text, line);) {
        char flags[32];

        if (!after(line, "addr=") || !after(line, "flags="))
            continue;
        recognised = true;
        copy_field(flags, sizeof flags, line, "flags=");
        if (!strchr(flags, 'S'))
            read_client(snapshot, line);
    }
    return mark_read(snapshot, SOURCE_CLIENTS, recognised);
}

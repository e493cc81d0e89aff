#include "core/persist/aof_manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/base/words.h"
#include "core/persist/file.h"

enum {
    LINE_SIZE = 2048
};

struct aof_path aof_path_of(const struct config *config, const char *name)
{
    struct aof_path path;

    snprintf(path.text, sizeof path.text, "%s/%s", config->aof.folder.data, name);
    return path;
}

struct aof_path aof_path_around(const struct config *config, const char *prefix, const char *suffix)
{
    char name[NAME_MAX + 1];

    snprintf(name, sizeof name, "%s%s%s", prefix, config->aof.name.data, suffix);
    return aof_path_of(config, name);
}

const struct aof_part *manifest_last(const struct manifest *manifest, bool base)
{
    for (size_t i = manifest_count(manifest); i-- > 0;)
        if (manifest_part(manifest, i)->is_base == base)
            return manifest_part(manifest, i);
    return NULL;
}

bool manifest_lists(const struct manifest *manifest, const char *name)
{
    for (size_t i = 0; i < manifest_count(manifest); i++)
        if (strcmp(manifest_part(manifest, i)->name, name) == 0)
            return true;
    return false;
}

struct aof_part manifest_next(const struct manifest *manifest, const struct config *config,
                              bool base)
{
    const struct aof_part *last = manifest_last(manifest, base);
    struct aof_part next = {.sequence = last ? last->sequence : 0, .is_base = base};
    const char *kind = !base ? "incr.aof" : config->aof.rdb_base ? "base.rdb" : "base.aof";

    do
        snprintf(next.name, sizeof next.name, "%s.%" PRId64 ".%s", config->aof.name.data,
                 ++next.sequence, kind);
    while (manifest_lists(manifest, next.name));
    return next;
}

void manifest_add(struct manifest *manifest, const struct aof_part *part)
{
    buffer_insert(&manifest->parts, part->is_base ? 0 : buffer_length(&manifest->parts),
                  (struct bytes){(const char *)part, sizeof *part});
    if (manifest->parts.failed)
        memory_exhausted();
}

void manifest_drop_last(struct manifest *manifest)
{
    buffer_truncate(&manifest->parts, buffer_length(&manifest->parts) - sizeof(struct aof_part));
}

void manifest_clear(struct manifest *manifest)
{
    buffer_free(&manifest->parts);
    manifest->annotated = false;
}

/* ---- Reading. What returns a text returns why a line is refused, or NULL. ---- */

struct line {
    struct bytes name;
    struct bytes sequence;
    struct bytes type;
};

static const char *add_line(struct manifest *manifest, const struct line *line)
{
    struct aof_part part = {.is_base = bytes_is(line->type, "b")};

    if (!line->name.len || !line->sequence.len || !line->type.len)
        return "it needs 'file', 'seq' and 'type'";
    if (line->name.len >= sizeof part.name || memchr(line->name.data, '/', line->name.len) ||
        memchr(line->name.data, '\0', line->name.len))
        return "'file' must be a name in the same folder";
    if (!number_parse(line->sequence, &part.sequence) || part.sequence < 1 ||
        part.sequence > INT64_MAX / 2)
        return "'seq' must be a positive number";
    /* History: a file that a rewrite has replaced. */
    if (bytes_is(line->type, "h"))
        return NULL;
    if (!part.is_base && !bytes_is(line->type, "i"))
        return "'type' must be b, i or h";
    memcpy(part.name, line->name.data, line->name.len);
    if (manifest_lists(manifest, part.name))
        return "the file is listed twice";

    const struct aof_part *last = manifest_last(manifest, part.is_base);
    if (last && (part.is_base || last->sequence >= part.sequence))
        return part.is_base ? "there is a base already" : "'seq' must rise";
    manifest_add(manifest, &part);
    return NULL;
}

static const char *parse_line(struct manifest *manifest, char *text)
{
    struct words words = {.next = text, .end = text + strcspn(text, "\n")};
    struct line line = {0};
    struct bytes key;
    struct bytes value;

    if (!words_next(&words, &key) || (key.len && key.data[0] == '#'))
        return words.unbalanced ? "unbalanced quotes" : NULL;
    do {
        if (!words_next(&words, &value))
            return "a key has no value";
        if (bytes_is(key, "file"))
            line.name = value;
        else if (bytes_is(key, "seq"))
            line.sequence = value;
        else if (bytes_is(key, "type"))
            line.type = value;
        else
            manifest->annotated = true;
    } while (words_next(&words, &key));
    return words.unbalanced ? "unbalanced quotes" : add_line(manifest, &line);
}

static bool parse_file(struct manifest *manifest, FILE *file, char *problem)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char text[LINE_SIZE];

    for (size_t number = 1; fgets(text, sizeof text, file); number++) {
        bool marked = number == 1 && strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0;
        const char *why = strchr(text, '\n') || feof(file)
                              ? parse_line(manifest, text + (marked ? strlen(byte_order_mark) : 0))
                              : "it is too long, or is not text";

        if (why) {
            snprintf(problem, MANIFEST_PROBLEM_SIZE, "line %zu: %s", number, why);
            return false;
        }
    }
    snprintf(problem, MANIFEST_PROBLEM_SIZE, ferror(file) ? "%m" : "it lists no file");
    return !ferror(file) && manifest_count(manifest);
}

/* Two servers would write over each other's commands. */
static bool is_unclaimed(const struct manifest *manifest, const struct config *config,
                         char *problem)
{
    const struct aof_part *last = manifest_last(manifest, false);
    pid_t owner;

    if (!last || !file_is_claimed(aof_path_of(config, last->name).text, &owner))
        return true;
    snprintf(problem, MANIFEST_PROBLEM_SIZE,
             "another server (pid %d) is writing this log. Give each its own 'dir'", owner);
    return false;
}

bool manifest_read(struct manifest *manifest, const struct config *config,
                   char problem[static MANIFEST_PROBLEM_SIZE])
{
    manifest_clear(manifest);

    FILE *file = fopen(MANIFEST_PATH(config), "re");
    if (!file) {
        bool absent = errno == ENOENT;

        snprintf(problem, MANIFEST_PROBLEM_SIZE, "%m");
        return absent;
    }

    bool good = parse_file(manifest, file, problem) && is_unclaimed(manifest, config, problem);
    fclose(file);
    return good;
}

/* ---- Writing ---- */

static void describe(struct buffer *text, const struct aof_part *part)
{
    const char *end = part->name;

    while (words_is_plain(*end))
        end++;
    buffer_printf(text, "file ");
    if (*end)
        words_quote(text, bytes_of(part->name));
    else
        buffer_printf(text, "%s", part->name);
    buffer_printf(text, " seq %" PRId64 " type %c\n", part->sequence, part->is_base ? 'b' : 'i');
}

bool manifest_write(const struct manifest *manifest, const struct config *config)
{
    struct buffer text = {.heap = manifest->parts.heap};

    for (size_t i = 0; i < manifest_count(manifest); i++)
        describe(&text, manifest_part(manifest, i));
    if (text.failed)
        memory_exhausted();

    int fd = file_create(MANIFEST_DRAFT_PATH(config));
    bool written = fd >= 0 && file_write(fd, buffer_bytes(&text)) &&
                   file_commit(fd, MANIFEST_DRAFT_PATH(config), MANIFEST_PATH(config), NULL);
    int error = errno;

    if (fd >= 0)
        close(fd);
    buffer_free(&text);
    errno = error;
    return written;
}

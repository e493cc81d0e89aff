#include "doctor/file/saved.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/file/input.h"
#include "doctor/file/paste.h"
#include "doctor/file/paste_text.h"
#include "doctor/file/recording.h"
#include "doctor/file/snapshot_json.h"

enum {
    TREND_SECONDS = 600,
    PASTE_LIMIT = 16 << 20,
    /* A recording is known by its start, so its size has no limit. */
    SNIFF_SIZE = 256 << 10,
};

static struct saved *saved_new(size_t count, struct error *error)
{
    struct saved *saved = calloc(1, sizeof *saved + count * sizeof *saved->servers);

    if (saved)
        saved->count = count;
    else
        error_set(error, "out of memory");
    return saved;
}

/* The node's last snapshot before `end`, or `end` if there is none. */
static size_t previous(const struct recording *recording, size_t node, size_t end)
{
    for (size_t i = end; i--;)
        if (recording_node(recording, i) == node)
            return i;
    return end;
}

static bool read_server(struct recording *recording, size_t node, struct patient *server,
                        struct error *error)
{
    size_t last = previous(recording, node, recording_count(recording));
    size_t earlier = previous(recording, node, last);

    if (!recording_read(recording, last, &server->now, error))
        return false;

    /* An uptime is rounded down, and may be off by a second. */
    double reach = fmin(TREND_SECONDS, server->now.figures[F_UPTIME] - 1);
    for (size_t i = earlier, next; (next = previous(recording, node, i)) != i; i = next) {
        double age = recording_time(recording, last) - recording_time(recording, next);

        if (!(age > 0 && age <= reach))
            break;
        earlier = next;
    }
    server->has_before =
        earlier != last && recording_read(recording, earlier, &server->before, error);
    return true;
}

/* Takes over the stream. */
static struct saved *from_recording(FILE *stream, const char *name, struct error *error)
{
    struct recording *recording = recording_adopt(stream, name, error);
    struct saved *saved = recording ? saved_new(recording_nodes(recording), error) : NULL;

    for (size_t i = 0; saved && i < saved->count; i++) {
        saved->damaged = recording_damaged(recording);
        if (!read_server(recording, i, &saved->servers[i], error)) {
            free(saved);
            saved = NULL;
        }
    }
    recording_close(recording);
    return saved;
}

static struct saved *from_paste(char *text, const char *name, struct error *error)
{
    struct saved *saved = saved_new(1, error);

    if (saved && paste_read(text, saved->servers, error))
        return saved;
    free(saved);
    input_blame(name, error);
    return NULL;
}

static bool has_snapshots(const char *bytes, size_t length)
{
    return memmem(bytes, length, "\"" SNAPSHOT_MARK "\"", strlen(SNAPSHOT_MARK) + 2);
}

static bool is_rdb(const char *start)
{
    return (strncmp(start, "REDIS", 5) == 0 && strspn(start + 5, "0123456789") >= 4) ||
           (strncmp(start, "VALKEY", 6) == 0 && strspn(start + 6, "0123456789") >= 3);
}

/* `bytes` holds the start of the stream, and has room for a byte more than the limit. */
static struct saved *from_text(FILE *stream, char *bytes, size_t length, const char *name,
                               struct error *error)
{
    struct saved *saved = NULL;
    char *text = NULL;

    length += fread(bytes + length, 1, PASTE_LIMIT + 1 - length, stream);
    if (ferror(stream))
        error_set(error, "%s", strerror(errno));
    else if (length > PASTE_LIMIT)
        error_set(error, "it is no recording, and pasted text may be %d MB at most",
                  PASTE_LIMIT >> 20);
    else
        text = paste_decode(bytes, length, error);

    /* Snapshots come this way only if they were saved as UTF-16. */
    FILE *decoded =
        text && has_snapshots(text, strlen(text)) ? fmemopen(text, strlen(text), "r") : NULL;
    if (decoded)
        saved = from_recording(decoded, name, error);
    else if (text)
        saved = from_paste(text, name, error);
    else
        input_blame(name, error);
    free(text);
    return saved;
}

/* Takes over the stream. */
static struct saved *from_stream(FILE *stream, const char *name, struct error *error)
{
    char *bytes = calloc(1, PASTE_LIMIT + 1);
    size_t length = bytes ? fread(bytes, 1, SNIFF_SIZE, stream) : 0;
    struct saved *saved = NULL;

    if (!bytes) {
        error_set(error, "out of memory");
    } else if (is_rdb(bytes)) {
        if ((saved = saved_new(0, error)))
            saved->is_rdb = true;
    } else if (has_snapshots(bytes, length)) {
        free(bytes);
        rewind(stream);
        return from_recording(stream, name, error);
    } else {
        saved = from_text(stream, bytes, length, name, error);
    }
    free(bytes);
    fclose(stream);
    return saved;
}

struct saved *saved_open(const char *path, struct error *error)
{
    FILE *stream = input_open(path, error);
    struct saved *saved = stream ? from_stream(stream, input_name(path), error) : NULL;

    for (size_t i = 0; saved && i < saved->count; i++) {
        struct patient *server = &saved->servers[i];

        if (!server->now.words[W_ADDRESS][0]) {
            snapshot_set_word(&server->now, W_ADDRESS, input_name(path));
            snapshot_set_word(&server->before, W_ADDRESS, input_name(path));
        }
    }
    return saved;
}

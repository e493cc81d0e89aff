#include "doctor/file/recording.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/file/input.h"
#include "doctor/file/snapshot_json.h"

enum {
    FRAME_LIMIT = 4 << 20, /* twenty times the largest snapshot, pretty-printed */
    NODE_LIMIT = 4096,
    JSON_FLAGS = JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL,
};

struct frame {
    off_t offset;
    size_t length;
    double taken;
    size_t node;
    size_t survey; /* the frame that has its survey */
};

struct node {
    char address[WORD_SIZE];
    size_t last; /* frame */
};

struct recording {
    FILE *stream;
    char *text; /* FRAME_LIMIT bytes, for the frame at hand */
    struct frame *frames;
    struct node *nodes;
    size_t count, node_count, damaged;
    json_t *survey; /* the last that a later frame borrowed, since it is most of a frame */
    size_t survey_frame;
    char name[];
};

/* ---- Making the index ---- */

/* Finds the next top-level object by its braces, which is far quicker than parsing it, and leaves
 * it in `text`. One that is still open when a line starts with a brace, or ends inside a string,
 * was cut. */
static bool next_object(struct recording *recording, off_t *offset, size_t *length)
{
    bool quoted = false, escaped = false;
    size_t depth = 0;

    for (int c, before = 0; (c = getc_unlocked(recording->stream)) != EOF; before = c) {
        if (depth &&
            ((c == '{' && before == '\n') || (c == '\n' && quoted) || *length == FRAME_LIMIT)) {
            recording->damaged++;
            depth = 0;
        }
        if (!depth) {
            if (c != '{')
                continue;
            *offset = ftello(recording->stream) - 1;
            *length = 0;
            quoted = escaped = false;
        }
        recording->text[(*length)++] = (char)c;
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        depth += c == '{' && !quoted;
        if (c == '}' && !quoted && !--depth)
            return true;
    }
    recording->damaged += depth > 0;
    return false;
}

/* Parses no more than the head, if the line is as a recorder wrote it. */
static json_t *parse_head(char *text, size_t length)
{
    static const char opening[] = "{\"" SNAPSHOT_MARK "\":";
    char *body = length > sizeof opening && memcmp(text, opening, sizeof opening - 1) == 0
                     ? memmem(text, length, SNAPSHOT_BODY, strlen(SNAPSHOT_BODY))
                     : NULL;

    if (body) {
        *body = '}';
        length = (size_t)(body - text) + 1;
    }
    return json_loadb(text, length, JSON_FLAGS, NULL);
}

/* Makes room for one more item, in an array that doubles. */
static void *grow(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : reallocarray(array, count ? 2 * count : 1, size);
}

static struct node *find_node(struct recording *recording, const char *address)
{
    for (size_t i = 0; i < recording->node_count; i++)
        if (strcmp(recording->nodes[i].address, address) == 0)
            return &recording->nodes[i];

    struct node *nodes = recording->node_count < NODE_LIMIT
                             ? grow(recording->nodes, recording->node_count, sizeof *nodes)
                             : NULL;
    if (!nodes)
        return NULL;
    recording->nodes = nodes;
    nodes += recording->node_count++;
    memcpy(nodes->address, address, strlen(address) + 1);
    nodes->last = recording->count;
    return nodes;
}

static bool add_frame(struct recording *recording, struct frame frame,
                      const struct snapshot_head *head, struct error *error)
{
    struct node *node = find_node(recording, head->address);
    struct frame *frames = node ? grow(recording->frames, recording->count, sizeof frame) : NULL;

    if (!frames)
        return error_set(error, "too many %s", node ? "snapshots" : "servers");
    recording->frames = frames;
    frame.taken = head->taken;
    frame.node = (size_t)(node - recording->nodes);
    frame.survey = head->same_survey && node->last != recording->count ? frames[node->last].survey
                                                                       : recording->count;
    node->last = recording->count;
    frames[recording->count++] = frame;
    return true;
}

static bool make_index(struct recording *recording, struct error *error)
{
    for (struct frame frame = {0}; next_object(recording, &frame.offset, &frame.length);) {
        json_t *json = parse_head(recording->text, frame.length);
        bool ours = json_object_get(json, SNAPSHOT_MARK) != NULL;
        struct snapshot_head head;
        bool failed = ours && !(snapshot_read_head(json, &head, error) &&
                                add_frame(recording, frame, &head, error));

        recording->damaged += !json;
        json_decref(json);
        if (failed)
            return false;
    }
    if (ferror(recording->stream))
        return error_set(error, "%s", strerror(errno));
    return recording->count ||
           error_set(error, "it holds no %ssnapshot", recording->damaged ? "whole " : "");
}

struct recording *recording_adopt(FILE *stream, const char *name, struct error *error)
{
    struct recording *recording = calloc(1, sizeof *recording + strlen(name) + 1);

    error_set(error, "out of memory");
    if (recording) {
        recording->stream = stream;
        recording->text = malloc(FRAME_LIMIT);
        memcpy(recording->name, name, strlen(name) + 1);
        if (recording->text && make_index(recording, error))
            return recording;
        recording_close(recording);
    } else {
        fclose(stream);
    }
    input_blame(name, error);
    return NULL;
}

struct recording *recording_open(const char *path, struct error *error)
{
    FILE *stream = input_open(path, error);

    return stream ? recording_adopt(stream, input_name(path), error) : NULL;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    fclose(recording->stream);
    json_decref(recording->survey);
    free(recording->text);
    free(recording->frames);
    free(recording->nodes);
    free(recording);
}

/* ---- Reading ---- */

static json_t *parse_frame(struct recording *recording, size_t index, struct error *error)
{
    const struct frame *frame = &recording->frames[index];
    json_error_t problem = {.text = "the file has changed"};
    json_t *json = NULL;

    if (fseeko(recording->stream, frame->offset, SEEK_SET) == 0 &&
        fread(recording->text, 1, frame->length, recording->stream) == frame->length)
        json = json_loadb(recording->text, frame->length, JSON_FLAGS, &problem);
    if (!json)
        error_set(error, "snapshot %zu is damaged: %s", index + 1, problem.text);
    return json;
}

static json_t *survey_of(struct recording *recording, size_t index, struct error *error)
{
    if (!recording->survey || recording->survey_frame != index) {
        json_t *json = parse_frame(recording, index, error);

        json_decref(recording->survey);
        recording->survey = json_incref(json_object_get(json, "survey"));
        recording->survey_frame = index;
        json_decref(json);
    }
    return recording->survey;
}

bool recording_read(struct recording *recording, size_t index, struct snapshot *snapshot,
                    struct error *error)
{
    size_t survey = recording->frames[index].survey;
    json_t *json = parse_frame(recording, index, error);

    if (json && survey != index)
        json_object_set(json, "survey", survey_of(recording, survey, error));

    bool read = json && snapshot_from_json(json, snapshot, error);
    json_decref(json);
    return read || input_blame(recording->name, error);
}

size_t recording_count(const struct recording *recording)
{
    return recording->count;
}

double recording_time(const struct recording *recording, size_t index)
{
    return recording->frames[index].taken;
}

size_t recording_node(const struct recording *recording, size_t index)
{
    return recording->frames[index].node;
}

size_t recording_nodes(const struct recording *recording)
{
    return recording->node_count;
}

const char *recording_address(const struct recording *recording, size_t node)
{
    return recording->nodes[node].address;
}

size_t recording_damaged(const struct recording *recording)
{
    return recording->damaged;
}

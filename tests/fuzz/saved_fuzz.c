/* A file for `snug doctor`: pasted INFO and MALLOC-STATS, or snapshots. It goes on through the
 * rules into both reports, and nothing in it may reach a terminal as a control character. */
#include <ctype.h>

#include "doctor/file/paste.h"
#include "doctor/file/paste_text.h"
#include "doctor/file/snapshot_json.h"
#include "doctor/report.h"
#include "tests/fuzz/fuzz.h"
#include "tui/doctor_json.h"

static void report(const struct diagnosis *diagnosis, const struct snapshot *now,
                   const struct snapshot *before)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    report_print(out, diagnosis, now, before, (struct report_style){.width = 80});
    fclose(out);
    for (size_t i = 0; i < length; i++)
        require(isprint((unsigned char)text[i]) || text[i] == '\n');
    free(text);

    json_t *json = doctor_json(diagnosis, now, before);
    require(json);
    json_decref(json);
}

static void examine(const struct patient *server)
{
    static struct diagnosis diagnosis;
    const struct snapshot *before = server->has_before ? &server->before : NULL;
    char *line = snapshot_to_line(&server->now, false);

    require(line);
    free(line);
    diagnose(&diagnosis, &server->now, before);
    report(&diagnosis, &server->now, before);
    diagnose_migration(&diagnosis, &server->now, before);
    report(&diagnosis, &server->now, NULL);
}

static void read_file(struct bytes input, struct error *error)
{
    fuzz_write_file("saved", input);

    struct saved *saved = saved_open("saved", error);
    require(saved || *error->text);
    for (size_t i = 0; saved && i < saved->count; i++)
        examine(&saved->servers[i]);
    free(saved);
}

/* The same, without the buffer of 16 MB that the sanitizer is so slow to make. */
static void read_paste(struct bytes input, struct error *error)
{
    char *bytes = memcpy(calloc(1, input.len + 1), input.data, input.len);
    char *text = paste_decode(bytes, input.len, error);
    struct patient *server = calloc(1, sizeof *server);

    if (text && paste_read(text, server, error))
        examine(server);
    else
        require(*error->text);
    free(server);
    free(text);
    free(bytes);
}

void fuzz_one(struct heap *heap, struct bytes input)
{
    struct error error = {0};

    (void)heap;
    if (memmem(input.data, input.len, SNAPSHOT_MARK, strlen(SNAPSHOT_MARK)))
        read_file(input, &error);
    else
        read_paste(input, &error);
}

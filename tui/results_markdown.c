/* A workload's table, kept up to date inside a page that is otherwise written by hand. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tui/results.h"
#include "tui/run_files.h"

#define OPENING "<!-- snug run "
#define CLOSING "<!-- end -->"

/* Another scale or setting is another table, and must not replace this one. */
static struct error opening_marker(const json_t *results)
{
    const json_t *settings = json_object_get(results, "settings");
    struct error marker;

    error_set(&marker, OPENING "%s", results_text(results, "workload"));
    if (results_number(results, "scale") != 1)
        error_append(&marker, " --scale %g", results_number(results, "scale"));
    for (size_t i = 0; i < json_array_size(settings); i++)
        error_append(&marker, " --set %s", json_string_value(json_array_get(settings, i)));
    error_append(&marker, " -->");
    return marker;
}

static bool splice(FILE *out, const char *page, const json_t *results, struct error *error)
{
    const struct error marker = opening_marker(results);
    const char *start = strstr(page, marker.text);
    const char *end = start ? strstr(start, CLOSING) : NULL;
    const char *next = start ? strstr(start + 1, OPENING) : NULL;

    if (start && (!end || (next && next < end)))
        return error_set(error, "%s has no " CLOSING " after it", marker.text);
    if (start)
        fwrite(page, 1, (size_t)(start - page), out);
    else
        fprintf(out, "%s%s", page, *page ? "\n" : "");
    fprintf(out, "%s\n\n", marker.text);
    results_print_markdown(results, out);
    fprintf(out, "\n%s", start ? end : CLOSING "\n");
    return true;
}

/* By way of a draft, so that a full disk cannot cost the prose. */
static bool rewrite(const char *path, const char *page, const json_t *results, struct error *error)
{
    char draft[PATH_MAX + 32];
    struct stat status;

    snprintf(draft, sizeof draft, "%s.%d", path, getpid());
    FILE *out = fopen(draft, "wxe");
    if (!out)
        return error_set(error, "cannot write %s: %m", path);
    if (stat(path, &status) == 0)
        fchmod(fileno(out), status.st_mode & ACCESSPERMS);

    bool spliced = splice(out, page, results, error);
    bool written = !ferror(out);
    if (fclose(out) == 0 && written && spliced && rename(draft, path) == 0)
        return true;
    if (spliced)
        error_set(error, "cannot write %s: %m", path);
    unlink(draft);
    return false;
}

bool results_update_page(const json_t *results, const char *path, struct error *error)
{
    char real[PATH_MAX];
    struct stat status;

    if (!realpath(path, real))
        return errno == ENOENT ? rewrite(path, "", results, error)
                               : error_set(error, "cannot open %s: %m", path);
    if (stat(real, &status) != 0 || !S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file", path);
    if (status.st_size == 0)
        return rewrite(real, "", results, error);

    char *page = run_read_text(real, error);
    bool updated = page && rewrite(real, page, results, error);
    free(page);
    return updated;
}

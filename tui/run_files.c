#include "tui/run_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/workload/catalog.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *run_read_text(const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        error_set(error, "cannot open %s: %m", path);
        return NULL;
    }
    char *text = NULL;
    size_t capacity = 0, mark = strlen(BYTE_ORDER_MARK);
    ssize_t length = getdelim(&text, &capacity, '\0', file);
    bool whole = length > 0 && feof(file);
    if (ferror(file))
        error_set(error, "cannot read %s: %m", path);
    else if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        whole = error_set(error, "%s is in UTF-16: save it as UTF-8", path);
    else if (!whole)
        error_set(error, "%s is empty, or is not text", path);
    fclose(file);

    if (!whole) {
        free(text);
        return NULL;
    }
    if (strncmp(text, BYTE_ORDER_MARK, mark) == 0)
        memmove(text, text + mark, (size_t)length - mark + 1);
    return text;
}

char *run_load_script(const char *name, struct error *error)
{
    if (strpbrk(name, "./"))
        return run_read_text(name, error);

    const struct catalog_entry *entry = catalog_find(name);
    char *text = entry ? strdup(entry->source) : NULL;
    if (!entry)
        error_set(error, "no workload is named '%s'; see 'snug run --list'", name);
    else if (!text)
        error_set(error, "out of memory");
    return text;
}

#include "doctor/file/input.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SPOOL_LIMIT = 1 << 30
};

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* Sets errno when it fails. */
static bool copy(FILE *from, FILE *to)
{
    char block[BUFSIZ];
    size_t total = 0;

    for (size_t length; (length = fread(block, 1, sizeof block, from));) {
        errno = EFBIG;
        if ((total += length) > SPOOL_LIMIT || fwrite(block, 1, length, to) != length)
            return false;
    }
    return !ferror(from) && fseek(to, 0, SEEK_SET) == 0;
}

FILE *input_open(const char *path, struct error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");
    struct stat status;

    if (file && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) && ftell(file) == 0)
        return file;

    FILE *spool = file ? tmpfile() : NULL;
    bool copied = spool && copy(file, spool);
    if (!copied)
        error_set(error, "cannot read %s: %s", input_name(path), strerror(errno));
    if (file)
        fclose(file);
    if (spool && !copied)
        fclose(spool);
    return copied ? spool : NULL;
}

bool input_blame(const char *name, struct error *error)
{
    struct error cause = *error;

    return error_set(error, "cannot read %s: %s", name, cause.text);
}

#include "doctor/file/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor/file/snapshot_json.h"

/* The survey in a server's last line. */
struct written {
    struct written *next;
    char address[WORD_SIZE];
    struct survey survey;
};

struct recorder {
    int fd;
    bool mid_line; /* the file ends in a line that was cut */
    struct written *surveys;
    char path[];
};

static bool fail(const struct recorder *recorder, struct error *error)
{
    return error_set(error, "cannot write %s: %s", recorder->path, strerror(errno));
}

static bool starts_a_snapshot(const char *text)
{
    static const char opening[] = "{\"" SNAPSHOT_MARK;

    return strstr(text, opening + 1) || strncmp(text, opening, strlen(text)) == 0;
}

static bool prepare_to_append(struct recorder *recorder, struct error *error)
{
    char start[256] = "";
    char last = '\n';
    struct stat file;

    if (fstat(recorder->fd, &file) != 0 || !S_ISREG(file.st_mode) || !file.st_size)
        return true;
    if (pread(recorder->fd, start, sizeof start - 1, 0) < 0 ||
        pread(recorder->fd, &last, 1, file.st_size - 1) < 0)
        return fail(recorder, error);
    recorder->mid_line = last != '\n';
    return (*start && starts_a_snapshot(start)) ||
           error_set(error, "%s is not a recording, so nothing is added to it", recorder->path);
}

struct recorder *recorder_open(const char *path, enum recorder_mode mode, struct error *error)
{
    struct recorder *recorder = calloc(1, sizeof *recorder + strlen(path) + 1);
    int flags = mode == RECORDER_APPEND ? O_RDWR | O_APPEND : O_WRONLY | O_TRUNC;
    bool standard = strcmp(path, "-") == 0;

    if (!recorder) {
        error_set(error, "out of memory");
        return NULL;
    }
    memcpy(recorder->path, path, strlen(path) + 1);
    recorder->fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path, flags | O_CREAT | O_CLOEXEC, 0600);
    if (recorder->fd < 0 ? fail(recorder, error) : standard || prepare_to_append(recorder, error))
        return recorder;
    recorder_close(recorder);
    return NULL;
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;
    for (struct written *next; recorder->surveys; recorder->surveys = next) {
        next = recorder->surveys->next;
        free(recorder->surveys);
    }
    if (recorder->fd >= 0)
        close(recorder->fd);
    free(recorder);
}

/* NULL if memory ran out. */
static struct written *last_written(struct recorder *recorder, const char *address)
{
    struct written **link = &recorder->surveys;

    while (*link && strcmp((*link)->address, address) != 0)
        link = &(*link)->next;
    if (!*link && (*link = calloc(1, sizeof **link)))
        memcpy((*link)->address, address, WORD_SIZE);
    return *link;
}

/* In one write unless the disk fills, so that two recorders do not mix their lines. */
static bool put(struct recorder *recorder, const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(recorder->fd, text, left);

        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            text += written;
            left -= (size_t)written;
            recorder->mid_line = text[-1] != '\n';
        }
    }
    return true;
}

bool recorder_add(struct recorder *recorder, const struct snapshot *snapshot, struct error *error)
{
    struct written *last = last_written(recorder, snapshot->words[W_ADDRESS]);

    if (!last)
        return fail(recorder, error);

    /* Equal surveys that differ in their padding are merely written twice. */
    bool same = snapshot->survey.sampled > 0 &&
                memcmp((const char *)&last->survey, (const char *)&snapshot->survey,
                       sizeof last->survey) == 0;
    char *line = snapshot_to_line(snapshot, same);
    bool added = (line && (!recorder->mid_line || put(recorder, "\n")) && put(recorder, line)) ||
                 fail(recorder, error);

    if (added)
        memcpy(&last->survey, &snapshot->survey, sizeof last->survey);
    free(line);
    return added;
}

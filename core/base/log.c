#include "core/base/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include "core/base/escape.h"

enum {
    MESSAGE_LIMIT = 2048
};

FILE *log_open(const char *path)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0660);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "a");

    if (fd >= 0 && !file)
        close(fd);
    return file;
}

void log_write(const struct log *log, enum log_level level, const char *format, ...)
{
    char message[MESSAGE_LIMIT];
    char shown[MESSAGE_LIMIT];
    char date[32];
    struct timespec now;
    struct tm local;
    va_list args;

    if (level < log->level)
        return;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    escape_controls(bytes_of(message), shown, sizeof shown);
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof date, "%d %b %Y %H:%M:%S", localtime_r(&now.tv_sec, &local));

    FILE *file = log->path[0] ? log_open(log->path) : stdout;
    if (!file)
        return;
    fprintf(file, "%d:%c %s.%03ld %c %s\n", getpid(), log->role, date, now.tv_nsec / 1000000,
            ".-*#"[level], shown);
    if (file == stdout)
        fflush(file);
    else
        fclose(file);
}

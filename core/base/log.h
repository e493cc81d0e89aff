/* The server's log, in the line format of Redis's. */
#pragma once

#include <stdio.h>

enum log_level {
    LOG_DEBUG,
    LOG_VERBOSE,
    LOG_NOTICE,
    LOG_WARNING,
    LOG_NOTHING,
};

struct log {
    enum log_level level;
    /* Opened for each line, so the file can be rotated at any time. Empty for standard output. */
    const char *path;
    char role; /* M for a primary, S for a replica, C for a child */
};

/* To append to. Other users cannot read one that it creates. NULL, with errno set, on failure. */
FILE *log_open(const char *path);

/* Control bytes are escaped, so the arguments may be anyone's text. */
__attribute__((format(printf, 3, 4))) void log_write(const struct log *log, enum log_level level,
                                                     const char *format, ...);

/* What the rules make of a snapshot. A pure function: it reads no clock and asks no server. All its
 * text is printable ASCII, and it holds no pointers but to constants. */
#pragma once

#include "doctor/ledger.h"

/* In order of gravity. The numbers are also `snug doctor`'s exit status. */
enum severity {
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_CRITICAL,
};

enum {
    SUMMARY_SIZE = 240,
    LINES_SIZE = 2048,
    MAX_RULES = 40,
};

/* Each line ends in a newline. */
struct lines {
    char text[LINES_SIZE];
};

struct finding {
    const char *id;
    enum severity severity;
    double bytes; /* at stake */
    double gain;  /* that the remedy should give back, or unknown */
    char summary[SUMMARY_SIZE];
    struct lines evidence;
    struct lines remedy; /* commands to paste; any other line starts with "# " */
};

/* A rule that could not run, for want of a source. */
struct unchecked {
    const char *id;
    enum source source;
    char why[WORD_SIZE];
};

struct diagnosis {
    struct ledger process, cgroup;
    double reclaimable;

    struct finding findings[MAX_RULES]; /* warnings and worse before information, then by bytes */
    size_t finding_count;
    struct unchecked unchecked[MAX_RULES];
    size_t unchecked_count;

    enum severity worst; /* SEVERITY_INFO if it is healthy */
    char verdict[2 * SUMMARY_SIZE];

    double maxmemory;    /* a better one, or unknown */
    struct lines sizing; /* how that was worked out, or what is missing for it; or empty */
};

/* `before` is an earlier snapshot of the same server, or NULL. The longer ago, the better the
 * trends: a second is the least that is of use. */
void diagnose(struct diagnosis *diagnosis, const struct snapshot *now,
              const struct snapshot *before);

/* The same with other rules: what stands in the way of moving the server to snug. */
void diagnose_migration(struct diagnosis *diagnosis, const struct snapshot *now,
                        const struct snapshot *before);

/* Lists the survey's patterns: by the holes beside them if fragmentation is the trouble, and
 * otherwise by their bytes. */
void diagnosis_rank_patterns(const struct diagnosis *diagnosis, const struct snapshot *now,
                             const struct pattern *ranked[SURVEY_PATTERNS]);

const char *severity_name(enum severity severity);

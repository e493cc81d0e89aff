/* The 24 bits in each entry that say how it has been used.
 *
 * By *recency* they are a monotonic time in seconds, which wraps after 194 days. By *frequency*
 * they are 16 bits of the time in minutes, and an 8-bit counter that grows with the logarithm of
 * the accesses and falls with idle time. After a change of measure the old bits are noise, until
 * the keys are used again. */
#pragma once

#include "core/base/random.h"
#include "core/store/entry.h"

enum usage_measure {
    USAGE_ACCESSED,
    USAGE_MODIFIED, /* recency that reads do not refresh */
    USAGE_FREQUENCY,
};

struct usage_rules {
    enum usage_measure measure;
    int64_t log_factor;
    int64_t decay_minutes; /* 0 for never */
};

void usage_note_creation(struct entry *entry, const struct usage_rules *rules, int64_t now_ms);
void usage_note_access(struct entry *entry, const struct usage_rules *rules, int64_t now_ms,
                       struct random *random);
void usage_note_change(struct entry *entry, const struct usage_rules *rules, int64_t now_ms);

int64_t usage_idle_seconds(const struct entry *entry, int64_t now_ms);
int64_t usage_frequency(const struct entry *entry, const struct usage_rules *rules, int64_t now_ms);

/* What a snapshot or RESTORE says of a key's use. Either may be negative, for nothing. */
struct usage_record {
    int64_t idle_seconds;
    int64_t frequency;
};

// clang-format off
#define USAGE_UNRECORDED {-1, -1}
// clang-format on

/* As usage_note_creation(), unless the record has the figure that the rules go by. */
void usage_restore(struct entry *entry, const struct usage_rules *rules, int64_t now_ms,
                   struct usage_record record);

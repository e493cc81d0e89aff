/* Finds the keys that are due without looking at the others, and with no index entry for any key.
 *
 * It is three levels of lower bounds on deadlines: one for the table, one for each segment, and one
 * for each of a segment's 32 *lanes*, by the low bits of the tag. A lane has some 40 keys. Setting
 * a deadline lowers its three bounds; removing one does nothing, and a bound that is too low is
 * repaired when its lane is visited. No bound points to an entry, so moves do not matter. */
#pragma once

#include "core/store/entry.h"
#include "core/store/table.h"

/* Flags in the slots of a keyspace, beside SLOT_HAS_CHILDREN. */
enum {
    SLOT_HAS_DEADLINE = 2,
    SLOT_HAS_FIELD_DEADLINES = 4,
    SLOT_TIMED = SLOT_HAS_DEADLINE | SLOT_HAS_FIELD_DEADLINES,
};

/* All zero is a schedule with nothing on it. Bounds are urgencies: see segment.h. */
struct schedule {
    uint64_t urgency;
    /* A sweep goes through the segments in hash order, and ends by setting `urgency` to this. */
    uint64_t swept_urgency;
    uint64_t sweep; /* the hash that it has come to */
};

void schedule_note(struct schedule *schedule, struct table *table, uint64_t hash, int64_t deadline);

/* Whether a deadline before `now` may be on it. */
static inline bool schedule_is_due(const struct schedule *schedule, int64_t now)
{
    return schedule->urgency > ~(uint64_t)now;
}

/* Does a few microseconds of the sweep, and lists the entries that it finds due, whole or in a
 * field. They are off the schedule: the caller deletes each, or notes it again. */
size_t schedule_take_due(struct schedule *schedule, struct table *table, int64_t now,
                         struct entry *due[static SEGMENT_FULL_SIZE]);

struct backlog {
    size_t keys;     /* estimated from some of the segments that are due */
    int64_t late_ms; /* of the oldest; too much if that has been deleted since the last sweep */
};

struct backlog schedule_backlog(const struct schedule *schedule, const struct table *table,
                                int64_t now);

#include "core/store/schedule.h"

#include "core/store/value.h"

enum {
    SEGMENTS_PER_STEP = 2048,
    SEGMENTS_SAMPLED = 6,
};

static uint64_t urgency_of(int64_t deadline)
{
    return ~(uint64_t)deadline; /* 0 for NO_DEADLINE */
}

static void raise_to(uint64_t *urgency, uint64_t other)
{
    if (other > *urgency)
        *urgency = other;
}

void schedule_note(struct schedule *schedule, struct table *table, uint64_t hash, int64_t deadline)
{
    struct segment *segment = table_segment(table, hash);
    uint64_t urgency = urgency_of(deadline);

    raise_to(&segment_lanes(segment)[hash % SEGMENT_LANES], urgency);
    raise_to(&segment->urgency, urgency);
    raise_to(&schedule->urgency, urgency);
    raise_to(&schedule->swept_urgency, urgency);
}

static uint64_t entry_urgency(const struct entry *entry)
{
    const struct kind_ops *ops = value_ops(entry);
    uint64_t urgency = urgency_of(entry_deadline(entry));

    if (ops->next_deadline)
        raise_to(&urgency, urgency_of(ops->next_deadline(entry)));
    return urgency;
}

/* Lists the lane's entries that are more urgent than `now`, and gives the urgency of the rest. */
static size_t read_lane(const struct segment *segment, unsigned lane, uint64_t now,
                        struct entry **due, uint64_t *rest)
{
    size_t timed = 0;
    size_t count = 0;

    for (const slot_t *slot = segment->slots; slot < segment->slots + segment->size; slot++) {
        if (slot_tag(*slot) % SEGMENT_LANES == lane && *slot & SLOT_TIMED) {
            due[timed] = slot_item(*slot);
            __builtin_prefetch(due[timed++]);
        }
    }
    *rest = 0;
    for (size_t i = 0; i < timed; i++) {
        uint64_t urgency = entry_urgency(due[i]);

        if (urgency > now)
            due[count++] = due[i];
        else
            raise_to(rest, urgency);
    }
    return count;
}

/* Also repairs the segment's bound. */
static unsigned most_urgent_lane(struct segment *segment)
{
    const uint64_t *lanes = segment_lanes(segment);
    unsigned most = 0;

    for (unsigned lane = 1; lane < SEGMENT_LANES; lane++)
        most = lanes[lane] > lanes[most] ? lane : most;
    segment->urgency = lanes[most];
    return most;
}

size_t schedule_take_due(struct schedule *schedule, struct table *table, int64_t now,
                         struct entry *due[static SEGMENT_FULL_SIZE])
{
    for (int i = 0; i < SEGMENTS_PER_STEP; i++) {
        struct segment *segment = table_segment(table, schedule->sweep);

        if (segment->urgency > urgency_of(now)) {
            unsigned lane = most_urgent_lane(segment);

            if (segment->urgency > urgency_of(now))
                return read_lane(segment, lane, urgency_of(now), due,
                                 &segment_lanes(segment)[lane]);
        }
        raise_to(&schedule->swept_urgency, segment->urgency);
        schedule->sweep = segment_end(segment, schedule->sweep);
        if (!schedule->sweep) {
            *schedule = (struct schedule){.urgency = schedule->swept_urgency};
            break;
        }
    }
    return 0;
}

static size_t count_due(const struct segment *segment, uint64_t now)
{
    size_t count = 0;

    for (const slot_t *slot = segment->slots; slot < segment->slots + segment->size; slot++)
        count += *slot & SLOT_TIMED &&
                 segment_lanes(segment)[slot_tag(*slot) % SEGMENT_LANES] > now &&
                 entry_urgency(slot_item(*slot)) > now;
    return count;
}

/* Keys fall into segments at random, so the first few that are due are a fair sample. */
struct backlog schedule_backlog(const struct schedule *schedule, const struct table *table,
                                int64_t now)
{
    uint64_t most = urgency_of(now);
    size_t segments = 0;
    size_t found = 0;
    uint64_t hash = 0;

    if (!schedule_is_due(schedule, now))
        return (struct backlog){0};
    do {
        const struct segment *segment = table_segment(table, hash);

        if (segment->urgency > urgency_of(now) && segments++ < SEGMENTS_SAMPLED)
            found += count_due(segment, urgency_of(now));
        raise_to(&most, segment->urgency);
        hash = segment_end(segment, hash);
    } while (hash);
    return (struct backlog){
        .keys = segments > SEGMENTS_SAMPLED ? found * segments / SEGMENTS_SAMPLED : found,
        .late_ms = found ? now - (int64_t)~most : 0,
    };
}

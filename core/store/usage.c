#include "core/store/usage.h"

enum {
    CLOCK_MASK = 0xffffff,
    LONGEST_IDLE = CLOCK_MASK - 86400, /* that is restored, so that it does not wrap at once */
    MINUTE_MASK = 0xffff,
    /* A new key starts above zero, so that it has time to be used before it is evicted. */
    FIRST_COUNT = 5,
    LAST_COUNT = 255,
};

static int64_t read_bits(const struct entry *entry)
{
    return entry->usage[0] | entry->usage[1] << 8 | entry->usage[2] << 16;
}

static void write_bits(struct entry *entry, int64_t bits)
{
    for (size_t i = 0; i < sizeof entry->usage; i++)
        entry->usage[i] = (uint8_t)(bits >> 8 * i);
}

static void write_frequency(struct entry *entry, int64_t count, int64_t now_ms)
{
    write_bits(entry, now_ms / 60000 << 8 | count);
}

int64_t usage_idle_seconds(const struct entry *entry, int64_t now_ms)
{
    return (now_ms / 1000 - read_bits(entry)) & CLOCK_MASK;
}

int64_t usage_frequency(const struct entry *entry, const struct usage_rules *rules, int64_t now_ms)
{
    int64_t count = read_bits(entry) & LAST_COUNT;
    int64_t idle_minutes = (now_ms / 60000 - (read_bits(entry) >> 8)) & MINUTE_MASK;
    int64_t decay = idle_minutes && rules->decay_minutes ? idle_minutes / rules->decay_minutes : 0;

    return count > decay ? count - decay : 0;
}

void usage_note_creation(struct entry *entry, const struct usage_rules *rules, int64_t now_ms)
{
    if (rules->measure == USAGE_FREQUENCY)
        write_frequency(entry, FIRST_COUNT, now_ms);
    else
        write_bits(entry, now_ms / 1000);
}

void usage_note_access(struct entry *entry, const struct usage_rules *rules, int64_t now_ms,
                       struct random *random)
{
    if (rules->measure == USAGE_ACCESSED) {
        write_bits(entry, now_ms / 1000);
    } else if (rules->measure == USAGE_FREQUENCY) {
        int64_t count = usage_frequency(entry, rules, now_ms);
        int64_t odds = count > FIRST_COUNT ? (count - FIRST_COUNT) * rules->log_factor + 1 : 1;

        count += count < LAST_COUNT && random_below(random, (uint64_t)odds) == 0;
        write_frequency(entry, count, now_ms);
    }
}

void usage_note_change(struct entry *entry, const struct usage_rules *rules, int64_t now_ms)
{
    if (rules->measure == USAGE_MODIFIED)
        write_bits(entry, now_ms / 1000);
}

void usage_restore(struct entry *entry, const struct usage_rules *rules, int64_t now_ms,
                   struct usage_record record)
{
    int64_t idle = record.idle_seconds < LONGEST_IDLE ? record.idle_seconds : LONGEST_IDLE;

    if (rules->measure == USAGE_FREQUENCY)
        write_frequency(entry, record.frequency < 0 ? FIRST_COUNT : record.frequency, now_ms);
    else
        write_bits(entry, now_ms / 1000 - (idle < 0 ? 0 : idle));
}

#include "doctor/collect/walker.h"

#include <sys/param.h>

#include "doctor/clock.h"

enum {
    SMALLEST_BATCH = 32,
    LARGEST_BATCH = 1024, /* its SCAN holds the server for about half a millisecond */
    LARGEST_DISTANT_BATCH = 4096,
    SLOTS = PROBE_STAGES + 1,
};

static const int64_t distant_ns = 2000000;
static const int64_t slow_ns = 25000000, slow_ns_per_key = 10000;
static const int64_t longest_rest_ns = NS_PER_SECOND / 2;

double walker_age(const struct walker *walker)
{
    return clock_seconds(clock_now() - walker->started);
}

static void report(struct walker *walker)
{
    const struct sample_options *options = walker->options;
    double done = fmin(walker->visited, walker->total);

    if ((options->seconds > 0 && walker_age(walker) >= options->seconds) ||
        (options->progress && !walker->cancelled &&
         !options->progress(options->context, done, walker->total)))
        walker->cancelled = true;
}

static void rest_until(struct walker *walker, int64_t time)
{
    report(walker);
    for (int64_t left; !walker->cancelled && (left = time - clock_now()) > 0; report(walker))
        clock_sleep(MIN(left, NS_PER_SECOND / 10));
}

/* Returns when the next round may start. */
static int64_t pace(struct walker *walker, int64_t took, size_t keys)
{
    size_t largest = walker->round_trip > distant_ns ? LARGEST_DISTANT_BATCH : LARGEST_BATCH;
    int64_t work = took - walker->round_trip;
    bool slow = work > slow_ns + slow_ns_per_key * (int64_t)keys + 2 * walker->round_trip;
    double rate = walker->options->rate;

    walker->batch_size =
        slow ? MAX(walker->batch_size / 2, SMALLEST_BATCH) : MIN(walker->batch_size * 2, largest);
    int64_t next = clock_now() + (slow && walker->was_slow ? MIN(work, longest_rest_ns) : 0);
    walker->was_slow = slow;
    if (rate <= 0)
        return next;
    double due = fmin(walker->visited / rate, 1e9) * (double)NS_PER_SECOND;
    return MAX(next, walker->started + (int64_t)due);
}

static bool begin(struct walker *walker, const struct walk *walk, struct batch *batch)
{
    double rate = walker->options->rate;

    *batch = (struct batch){.keys = batch->keys,
                            .capacity = batch->capacity,
                            .names = batch->names,
                            .wanted = walker->batch_size};
    if (rate > 0)
        batch->wanted = (size_t)fmin((double)batch->wanted, ceil(rate / 10));
    if (!walker->cancelled && walk->plan(walk->context, batch))
        return true;
    batch->database = NULL;
    return false;
}

/* stages[i] is the batch at stage i, and the last is complete. One without a database is idle. */
static bool run_round(struct walker *walker, const struct walk *walk, struct batch **stages,
                      struct error *error)
{
    size_t keys = 0;

    for (int i = 0; i < PROBE_STAGES; i++)
        if (stages[i]->database) {
            probe_ask(walker->prober, stages[i], i);
            keys = MAX(keys, stages[i]->wanted);
        }
    link_flush(walker->prober->link);
    if (stages[PROBE_STAGES]->database)
        walk->take(walk->context, stages[PROBE_STAGES]);

    int64_t sent = clock_now();
    for (int i = 0; i < PROBE_STAGES; i++)
        if (stages[i]->database && !probe_read(walker->prober, stages[i], i, error))
            return false;
    if (stages[0]->database) {
        walker->visited += stages[0]->only_type ? (double)stages[0]->wanted
                                                : (double)stages[0]->count + stages[0]->dead_keys;
        walk->named(walk->context, stages[0]);
        rest_until(walker, pace(walker, clock_now() - sent, keys));
    }
    return true;
}

bool walker_run(struct walker *walker, const struct walk *walk, struct error *error)
{
    struct batch ring[SLOTS] = {0};
    bool working = true;

    for (size_t round = SLOTS, idle = 0; working && idle < PROBE_STAGES; round++) {
        struct batch *stages[SLOTS];
        for (size_t i = 0; i < SLOTS; i++)
            stages[i] = &ring[(round - i) % SLOTS];
        idle = begin(walker, walk, stages[0]) ? 0 : idle + 1;
        working = run_round(walker, walk, stages, error);
    }
    for (size_t i = 0; i < SLOTS; i++)
        batch_free(&ring[i]);
    return working;
}

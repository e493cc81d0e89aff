#include "tui/watch/playback.h"

#include <stdlib.h>
#include <string.h>

#include "doctor/clock.h"
#include "doctor/escape.h"

#define TURN_NS (NS_PER_SECOND / 20)
#define LONGEST_WAIT 2.0 /* seconds, however long the recording is silent */
#define RUN_UP 60.0      /* seconds that are played before a seek's target, for the trends */

/* With these, a seek rebuilds the history without parsing hours of snapshots again. */
struct moment {
    double time;
    struct sample sample;
    bool sound;
};

bool playback_open(struct playback *playback, struct recording *recording, struct node *nodes,
                   struct error *error)
{
    size_t count = recording_count(recording);
    struct moment *moments = calloc(count, sizeof *moments);
    struct node *trailing = calloc(recording_nodes(recording), sizeof *trailing);
    double time = 0;

    *playback = (struct playback){.speed = 1,
                                  .recording = recording,
                                  .nodes = nodes,
                                  .trailing = trailing,
                                  .moments = moments,
                                  .clock = clock_now()};
    if (!moments || !trailing)
        return error_set(error, "out of memory");
    for (size_t i = 0; i < recording_nodes(recording); i++)
        node_init(&trailing[i], "");
    for (size_t i = 0; i < count; i++)
        moments[i].time = time = fmax(time, known_or(recording_time(recording, i), time + 1));
    playback->position = playback->start = moments[0].time;
    playback->end = time;
    return true;
}

void playback_close(struct playback *playback)
{
    recording_close(playback->recording);
    free(playback->trailing);
    free(playback->moments);
}

bool playback_has_ended(const struct playback *playback)
{
    return playback->next == recording_count(playback->recording);
}

static bool is_due(const struct playback *playback)
{
    return !playback_has_ended(playback) &&
           playback->moments[playback->next].time <= playback->position;
}

double playback_reached(const struct playback *playback)
{
    return is_due(playback) ? playback->moments[playback->next].time : playback->position;
}

static bool read_snapshot(struct playback *playback, size_t index, struct node *node,
                          struct snapshot *snapshot)
{
    struct error error;

    if (!recording_read(playback->recording, index, snapshot, &error)) {
        escape_line(node->trouble, TROUBLE_SIZE, error.text);
        return false;
    }
    snapshot->figures[F_TAKEN] =
        known_or(snapshot->figures[F_TAKEN], playback->moments[index].time);
    return true;
}

/* Gives a snapshot to its node in a set. Returns that node, or NULL if the snapshot is damaged. */
static const struct node *play(struct playback *playback, size_t index, struct node *set)
{
    struct node *node = &set[recording_node(playback->recording, index)];
    struct snapshot snapshot;

    if (!read_snapshot(playback, index, node, &snapshot)) {
        node->rounds++;
        return NULL;
    }
    node_advance(node, &snapshot);
    return node;
}

bool playback_step(struct playback *playback)
{
    if (playback_has_ended(playback))
        return false;
    play(playback, playback->next++, playback->nodes);
    return true;
}

static void trail(struct playback *playback)
{
    struct moment *moment = &playback->moments[playback->trailed];
    const struct node *node = play(playback, playback->trailed++, playback->trailing);

    moment->sound = node;
    if (node)
        moment->sample = node->latest;
}

/* Makes a node as it would be before the snapshot that is next, but for a past that is missing. */
static void restore(struct playback *playback, size_t number)
{
    struct node *node = &playback->nodes[number];
    size_t last = playback->next;
    struct snapshot snapshot;

    node_init(node, recording_address(playback->recording, number));
    for (size_t i = 0; i < playback->next; i++) {
        if (recording_node(playback->recording, i) != number)
            continue;
        if (playback->past_missing) {
            last = i;
        } else if (playback->moments[i].sound) {
            history_add(&node->history, &playback->moments[i].sample);
            last = i;
        }
    }
    if (last == playback->next || !read_snapshot(playback, last, node, &snapshot))
        return;

    struct sample sample =
        playback->past_missing ? sample_of(&snapshot, NULL) : playback->moments[last].sample;
    node_resume(node, &snapshot, &sample);
    if (!playback->past_missing) {
        node->timeline = playback->trailing[number].timeline;
        timeline_rewind(&node->timeline, sample.time);
    }
}

static void start_run_up(struct playback *playback)
{
    size_t count = recording_count(playback->recording);

    playback->next = 0;
    while (playback->next < count &&
           playback->moments[playback->next].time <= playback->position - RUN_UP)
        playback->next++;
    playback->past_missing = playback->trailed < playback->next;
    for (size_t i = 0; i < recording_nodes(playback->recording); i++)
        restore(playback, i);
}

void playback_seek(struct playback *playback, double time)
{
    double played = playback->moments[playback->next - (playback->next > 0)].time;

    playback->position = fmin(fmax(time, playback->start), playback->end);
    playback->clock = clock_now();
    if (playback->position < played || playback->position > playback_reached(playback) + RUN_UP)
        start_run_up(playback);
}

static void let_time_pass(struct playback *playback, int64_t now)
{
    if (!playback->paused && !is_due(playback) && !playback_has_ended(playback)) {
        double soonest = playback->moments[playback->next].time - LONGEST_WAIT * playback->speed;

        playback->position += clock_seconds(now - playback->clock) * playback->speed;
        playback->position = fmin(fmax(playback->position, soonest), playback->end);
    }
    playback->clock = now;
}

double playback_run(struct playback *playback)
{
    int64_t now = clock_now();

    if (playback->past_missing && playback->trailed >= playback->next)
        start_run_up(playback);
    let_time_pass(playback, now);
    while (is_due(playback) && clock_now() - now < TURN_NS)
        playback_step(playback);
    while (playback->trailed < playback->next && clock_now() - now < TURN_NS)
        trail(playback);
    if (is_due(playback) || playback->past_missing || playback->trailed < playback->next)
        return 0;
    if (playback->paused || playback_has_ended(playback))
        return INFINITY;
    return fmax((playback->moments[playback->next].time - playback->position) / playback->speed,
                0.05);
}

#include "tui/watch/playback.h"

#include <stdlib.h>
#include <string.h>

#include "doctor/clock.h"
#include "doctor/escape.h"

#define TURN_NS (NS_PER_SECOND / 10)
#define LONGEST_WAIT 2.0 /* seconds, however long the recording is silent */
#define RUN_UP 45.0      /* seconds that are played again before a seek's target, for the trends */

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
    double time = 0;

    *playback = (struct playback){.speed = 1,
                                  .recording = recording,
                                  .nodes = nodes,
                                  .moments = moments,
                                  .clock = clock_now()};
    if (!moments)
        return error_set(error, "out of memory");
    for (size_t i = 0; i < count; i++)
        moments[i].time = time = fmax(time, known_or(recording_time(recording, i), time + 1));
    playback->position = playback->start = moments[0].time;
    playback->end = time;
    return true;
}

void playback_close(struct playback *playback)
{
    recording_close(playback->recording);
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

static struct node *node_of(const struct playback *playback, size_t index)
{
    return &playback->nodes[recording_node(playback->recording, index)];
}

static bool read_snapshot(struct playback *playback, size_t index, struct snapshot *snapshot)
{
    struct error error;

    if (!recording_read(playback->recording, index, snapshot, &error)) {
        escape_line(node_of(playback, index)->trouble, TROUBLE_SIZE, error.text);
        return false;
    }
    snapshot->figures[F_TAKEN] =
        known_or(snapshot->figures[F_TAKEN], playback->moments[index].time);
    return true;
}

bool playback_step(struct playback *playback)
{
    if (playback_has_ended(playback))
        return false;

    size_t index = playback->next++;
    struct node *node = node_of(playback, index);
    struct moment *moment = &playback->moments[index];
    struct snapshot snapshot;

    moment->sound = read_snapshot(playback, index, &snapshot);
    if (moment->sound)
        node_advance(node, &snapshot);
    else
        node->rounds++;
    moment->sample = node->latest;
    return true;
}

double playback_run(struct playback *playback)
{
    int64_t now = clock_now();

    if (!playback->paused && !is_due(playback) && !playback_has_ended(playback)) {
        double soonest = playback->moments[playback->next].time - LONGEST_WAIT * playback->speed;

        playback->position += clock_seconds(now - playback->clock) * playback->speed;
        playback->position = fmin(fmax(playback->position, soonest), playback->end);
    }
    playback->clock = now;
    while (is_due(playback) && clock_now() - now < TURN_NS)
        playback_step(playback);
    if (is_due(playback))
        return 0;
    if (playback->paused || playback_has_ended(playback))
        return INFINITY;
    return fmax((playback->moments[playback->next].time - playback->position) / playback->speed,
                0.05);
}

/* Puts a node back to how it was before the snapshot that is next. */
static void rewind_node(struct playback *playback, struct node *node)
{
    struct timeline timeline = node->timeline;
    size_t last = playback->next;
    struct snapshot snapshot;
    char name[sizeof node->name];

    node_init(node, memcpy(name, node->name, sizeof name));
    for (size_t i = 0; i < playback->next; i++)
        if (playback->moments[i].sound && node_of(playback, i) == node) {
            history_add(&node->history, &playback->moments[i].sample);
            last = i;
        }
    if (last < playback->next && read_snapshot(playback, last, &snapshot)) {
        node_resume(node, &snapshot, &playback->moments[last].sample);
        node->timeline = timeline;
        timeline_rewind(&node->timeline, node->latest.time);
    }
}

void playback_seek(struct playback *playback, double time)
{
    playback->position = fmin(fmax(time, playback->start), playback->end);
    playback->clock = clock_now();
    if (playback->next == 0 || playback->moments[playback->next - 1].time <= playback->position)
        return;
    while (playback->next > 0 &&
           playback->moments[playback->next - 1].time > playback->position - RUN_UP)
        playback->next--;
    for (size_t i = 0; i < recording_nodes(playback->recording); i++)
        rewind_node(playback, &playback->nodes[i]);
}

#include "tui/watch/node.h"

#include <stdio.h>
#include <string.h>

/* The doctor's `before` is between one and two of these old. */
#define MARK_SECONDS 20.0

void node_init(struct node *node, const char *name)
{
    memset(node, 0, sizeof *node);
    snprintf(node->name, sizeof node->name, "%s", name);
    snapshot_init(&node->now);
    node->latest = sample_of(&node->now, NULL);
    node->diagnosis.reclaimable = node->restarted_at = NAN;
}

void node_amend(struct node *node, const struct snapshot *snapshot)
{
    const struct snapshot *before = &node->marks[0];

    node->now = *snapshot;
    diagnose(&node->diagnosis, snapshot, snapshot_span(before, snapshot) >= 1 ? before : NULL);
}

void node_resume(struct node *node, const struct snapshot *snapshot, const struct sample *sample)
{
    node->sampled = node->marks[0] = node->marks[1] = *snapshot;
    node->latest = *sample;
    node->pace = sample->span;
    node->has_figures = true;
    node_amend(node, snapshot);
}

void node_advance(struct node *node, const struct snapshot *snapshot)
{
    struct sample sample = sample_of(snapshot, node->has_figures ? &node->sampled : NULL);
    double pace = node->pace;

    if (sample.span == 0) {
        node->marks[0] = node->marks[1] = *snapshot;
    } else if (snapshot_span(&node->marks[1], snapshot) >= MARK_SECONDS) {
        node->marks[0] = node->marks[1];
        node->marks[1] = *snapshot;
    }
    node->sampled = *snapshot;
    node_amend(node, snapshot);

    /* A long silence is drawn as a gap, not as a slope that nobody saw. */
    node->pace = sample.span;
    if (pace > 0 && sample.span > 3 * pace + 1)
        sample.span = 0;
    sample.troubled = node->diagnosis.worst > SEVERITY_INFO;
    history_add(&node->history, &sample);
    if (sample.restarted) {
        node->restarted_at = sample.time;
        timeline_note_restart(&node->timeline, sample.time);
    }
    timeline_note(&node->timeline, &node->diagnosis, sample.time);

    node->latest = sample;
    node->has_figures = true;
    node->trouble[0] = '\0';
    node->rounds++;
}

const struct finding *node_worst_finding(const struct node *node)
{
    const struct diagnosis *diagnosis = &node->diagnosis;

    for (size_t i = 0; i < diagnosis->finding_count && diagnosis->worst > SEVERITY_INFO; i++)
        if (diagnosis->findings[i].severity == diagnosis->worst)
            return &diagnosis->findings[i];
    return NULL;
}

#include "tui/watch/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "doctor/collect/collect.h"
#include "tui/watch/roster.h"

static size_t feed_count(const struct watch *watch)
{
    return watch->replaying ? 0 : watch->count;
}

/* A server that is only busy is worth waiting for. One that will never give INFO is not. */
static bool greet(struct link *link, struct snapshot *snapshot, struct error *error)
{
    snapshot_init(snapshot);
    return collect(link, 0, snapshot, error) ||
           (link_refusal(link) && strncmp(link_refusal(link), "BUSY", 4) == 0);
}

bool watch_connect(struct watch *watch, const struct address *addresses, size_t count, bool spread,
                   double interval, struct error *error)
{
    struct snapshot snapshot;
    struct cluster cluster;
    struct link *link = NULL;

    *watch = (struct watch){.interval = interval, .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (watch->bell < 0)
        return error_set(error, "cannot make an eventfd: %m");
    if (!(watch->closeup = calloc(1, sizeof *watch->closeup)))
        return error_set(error, "out of memory");
    for (size_t i = 0; i < count && !link; i++) {
        watch->focus = i;
        link = link_open(&addresses[i], error);
        if (link && !greet(link, &snapshot, error)) {
            link_close(link);
            link = NULL;
        }
    }
    if (!link)
        return false;

    bool added = true;
    if (spread && count == 1 && snapshot.figures[F_CLUSTER] == 1 &&
        cluster_discover(link, &cluster, error)) {
        added = roster_add_cluster(watch, &cluster, addresses, error);
        cluster_free(&cluster);
    } else {
        for (size_t i = 0; i < count && added; i++) {
            added = roster_add(watch, &addresses[i], i == watch->focus ? link : NULL, error);
            link = i == watch->focus ? NULL : link;
        }
    }
    link_close(link);
    return added;
}

bool watch_replay(struct watch *watch, const char *path, struct error *error)
{
    struct recording *recording = recording_open(path, error);

    *watch = (struct watch){.bell = -1, .replaying = true};
    if (!recording)
        return false;
    watch->nodes = calloc(recording_nodes(recording), sizeof *watch->nodes);
    watch->closeup = calloc(1, sizeof *watch->closeup);
    if (!watch->nodes || !watch->closeup) {
        recording_close(recording);
        return error_set(error, "out of memory");
    }
    for (; watch->count < recording_nodes(recording); watch->count++)
        node_init(&watch->nodes[watch->count], recording_address(recording, watch->count));
    return playback_open(&watch->playback, recording, watch->nodes, error);
}

void watch_close(struct watch *watch)
{
    feeds_stop(watch->feeds, feed_count(watch));
    playback_close(&watch->playback);
    recorder_close(watch->recorder);
    if (watch->bell >= 0)
        close(watch->bell);
    free(watch->nodes);
    free(watch->feeds);
    free(watch->members);
    free(watch->closeup);
    *watch = (struct watch){.bell = -1};
}

static bool record(struct watch *watch, const struct snapshot *snapshot, struct error *error)
{
    if (!watch->recorder || recorder_add(watch->recorder, snapshot, error))
        return true;
    recorder_close(watch->recorder);
    watch->recorder = NULL;
    return false;
}

/* Returns false if the recording has failed. */
static bool take_news(struct watch *watch, size_t index, struct error *error)
{
    struct node *node = &watch->nodes[index];
    struct snapshot snapshot;
    struct news news =
        feed_fetch(watch->feeds[index], &snapshot, index == watch->focus ? watch->closeup : NULL);
    bool awaited = news.round || node->trouble[0] || !node->has_figures;
    bool recorded = true;

    if (news.figures)
        roster_compare(watch, index, &snapshot);
    if (news.figures && awaited && snapshot.figures[F_TAKEN] != node->latest.time) {
        node_advance(node, &snapshot);
        recorded = record(watch, &snapshot, error);
    } else if (news.figures) {
        node_amend(node, &snapshot);
    } else {
        node->rounds += news.round;
    }
    memcpy(node->trouble, news.trouble, sizeof node->trouble);
    if (news.answer[0]) {
        memcpy(watch->answer, news.answer, sizeof watch->answer);
        watch->refused = news.refused;
    }
    /* A newcomer that finds no room is tried again with the next list. */
    if (news.cluster.count)
        roster_follow(watch, &news.cluster, index, &(struct error){0});
    cluster_free(&news.cluster);
    return recorded;
}

bool watch_update(struct watch *watch, struct error *error)
{
    bool recorded = true;

    eventfd_read(watch->bell, &(eventfd_t){0});
    for (size_t i = 0; i < watch->count; i++)
        recorded &= take_news(watch, i, error);
    roster_inquire(watch);
    return recorded;
}

void watch_focus(struct watch *watch, size_t node, unsigned wants)
{
    if (node == watch->focus && wants == watch->wants)
        return;
    closeup_clear(watch->closeup);
    if (!watch->replaying) {
        feed_set_wants(watch->feeds[watch->focus], node == watch->focus ? wants : 0);
        feed_set_wants(watch->feeds[node], wants);
    }
    watch->focus = node;
    watch->wants = wants;
}

void watch_set_interval(struct watch *watch, double interval)
{
    watch->interval = interval;
    for (size_t i = 0; i < feed_count(watch); i++)
        feed_set_interval(watch->feeds[i], interval);
}

bool watch_send(struct watch *watch, const char *command)
{
    return feed_send(watch->feeds[watch->focus], command);
}

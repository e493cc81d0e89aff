#include "tui/watch/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "doctor/collect/cluster.h"
#include "doctor/collect/collect.h"

static bool make_nodes(struct watch *watch, size_t count, struct error *error)
{
    watch->nodes = calloc(count, sizeof *watch->nodes);
    watch->feeds = calloc(count, sizeof(struct feed *));
    watch->closeup = calloc(1, sizeof *watch->closeup);
    return (watch->nodes && watch->feeds && watch->closeup) || error_set(error, "out of memory");
}

static bool add_feed(struct watch *watch, const struct address *address, struct link *link,
                     struct error *error)
{
    struct feed *feed = feed_start(address, link, watch->interval, watch->bell, error);

    if (feed) {
        node_init(&watch->nodes[watch->count++], address_name(address).text);
        watch->feeds[watch->feed_count++] = feed;
    }
    return feed;
}

static bool add_cluster(struct watch *watch, const struct cluster *cluster,
                        const struct address *origin, struct error *error)
{
    if (!make_nodes(watch, cluster->count, error))
        return false;
    for (const struct cluster_node *node = cluster->nodes; node < cluster->nodes + cluster->count;
         node++) {
        struct address address = cluster_address(node, origin);

        if (node->myself)
            watch->focus = watch->count;
        if ((node->myself || node->host[0]) && !add_feed(watch, &address, NULL, error))
            return false;
    }
    return watch->count > 0 || error_set(error, "the cluster has no node with an address");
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
        added = add_cluster(watch, &cluster, addresses, error);
        cluster_free(&cluster);
    } else {
        added = make_nodes(watch, count, error);
        for (size_t i = 0; i < count && added; i++) {
            added = add_feed(watch, &addresses[i], i == watch->focus ? link : NULL, error);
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
    if (!recording || !make_nodes(watch, recording_nodes(recording), error)) {
        recording_close(recording);
        return false;
    }
    for (; watch->count < recording_nodes(recording); watch->count++)
        node_init(&watch->nodes[watch->count], recording_address(recording, watch->count));
    return playback_open(&watch->playback, recording, watch->nodes, error);
}

void watch_close(struct watch *watch)
{
    feeds_stop(watch->feeds, watch->feed_count);
    playback_close(&watch->playback);
    recorder_close(watch->recorder);
    if (watch->bell >= 0)
        close(watch->bell);
    free(watch->nodes);
    free(watch->feeds);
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

bool watch_update(struct watch *watch, struct error *error)
{
    struct snapshot snapshot;
    bool recorded = true;

    eventfd_read(watch->bell, &(eventfd_t){0});
    for (size_t i = 0; i < watch->feed_count; i++) {
        struct node *node = &watch->nodes[i];
        struct news news =
            feed_fetch(watch->feeds[i], &snapshot, i == watch->focus ? watch->closeup : NULL);
        bool awaited = news.round || node->trouble[0] || !node->has_figures;

        if (news.figures && awaited && snapshot.figures[F_TAKEN] != node->latest.time) {
            node_advance(node, &snapshot);
            recorded &= record(watch, &snapshot, error);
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
    }
    return recorded;
}

void watch_focus(struct watch *watch, size_t node, unsigned wants)
{
    if (node == watch->focus && wants == watch->wants)
        return;
    closeup_reset(watch->closeup, &(struct tracer *){NULL});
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
    for (size_t i = 0; i < watch->feed_count; i++)
        feed_set_interval(watch->feeds[i], interval);
}

void watch_send(struct watch *watch, const char *command)
{
    feed_send(watch->feeds[watch->focus], command);
}

#include "tui/watch/roster.h"

#include <stdlib.h>
#include <string.h>

#include "doctor/clock.h"

/* In seconds; in proportion less for intervals under one. */
#define LISTING_PERIOD 10.0

#define NOBODY SIZE_MAX

static bool make_room(struct watch *watch, struct error *error)
{
    size_t count = watch->count + 1;
    struct node *nodes = reallocarray(watch->nodes, count, sizeof *nodes);
    struct feed **feeds = reallocarray(watch->feeds, count, sizeof(struct feed *));
    struct member *members = reallocarray(watch->members, count, sizeof *members);

    watch->nodes = nodes ?: watch->nodes;
    watch->feeds = feeds ?: watch->feeds;
    watch->members = members ?: watch->members;
    return (nodes && feeds && members) || error_set(error, "out of memory");
}

/* `place` is that of a server to be replaced, or the count. Rounds are counted on. */
static bool seat(struct watch *watch, size_t place, const struct address *address,
                 struct link *link, struct error *error)
{
    bool appended = place == watch->count;
    size_t rounds = appended ? 0 : watch->nodes[place].rounds;

    if (appended && !make_room(watch, error)) {
        link_close(link);
        return false;
    }

    struct feed *feed = feed_start(address, link, watch->interval, watch->bell, error);
    if (!feed)
        return false;
    if (appended)
        watch->count++;
    else
        feeds_stop(&watch->feeds[place], 1);
    watch->feeds[place] = feed;
    watch->members[place] = (struct member){0};
    node_init(&watch->nodes[place], address_name(address).text);
    watch->nodes[place].rounds = rounds;
    return true;
}

bool roster_add(struct watch *watch, const struct address *address, struct link *link,
                struct error *error)
{
    return seat(watch, watch->count, address, link, error);
}

static struct address_name listed_name(const struct watch *watch, const struct cluster_node *node)
{
    struct address address = address_of_node(&watch->origin, node->host, node->port);

    return address_name(&address);
}

/* Returns the count if it is a newcomer. */
static size_t find(const struct watch *watch, const struct cluster_node *node, size_t teller)
{
    struct address_name name = listed_name(watch, node);
    size_t place = 0;

    if (node->myself && teller != NOBODY)
        return teller;
    while (place < watch->count && strcmp(watch->members[place].listed_as.text, name.text) != 0)
        place++;
    return place;
}

/* Never the place of the server that is open, to which the user may be about to send a command. */
static size_t vacancy(const struct watch *watch)
{
    size_t place = 0;

    while (place < watch->count &&
           (!watch->nodes[place].departed || place == watch->focus || place == watch->named))
        place++;
    return place;
}

/* An address may be listed twice, under a dead node's id too. */
static void enlist(struct watch *watch, size_t place, const struct cluster_node *node)
{
    watch->members[place].listed_as = listed_name(watch, node);
    watch->members[place].slots += node->slots;
    watch->nodes[place].departed = false;
}

static bool admit_newcomers(struct watch *watch, const struct cluster *cluster, size_t teller,
                            struct error *error)
{
    for (size_t i = 0; i < cluster->count; i++) {
        const struct cluster_node *node = &cluster->nodes[i];

        if ((!node->myself && !node->host[0]) || find(watch, node, teller) < watch->count)
            continue;

        struct address address = cluster_address(node, &watch->origin);
        size_t place = vacancy(watch);
        if (!seat(watch, place, &address, NULL, error))
            return false;
        enlist(watch, place, node);
        if (node->myself)
            watch->named = watch->focus = place;
    }
    return true;
}

bool roster_add_cluster(struct watch *watch, const struct cluster *cluster,
                        const struct address *named, struct error *error)
{
    watch->clustered = true;
    watch->origin = *named;
    watch->listed_at = clock_now();
    return admit_newcomers(watch, cluster, NOBODY, error) &&
           (watch->count > 0 || error_set(error, "the cluster has no node with an address"));
}

bool roster_follow(struct watch *watch, const struct cluster *cluster, size_t teller,
                   struct error *error)
{
    for (size_t i = 0; i < watch->count; i++) {
        watch->nodes[i].departed = true;
        watch->members[i].slots = 0;
    }
    for (size_t i = 0; i < cluster->count; i++) {
        size_t place = find(watch, &cluster->nodes[i], teller);

        if (place < watch->count)
            enlist(watch, place, &cluster->nodes[i]);
    }
    return admit_newcomers(watch, cluster, teller, error);
}

/* The server that was named is asked, or while that is lost the next that answers. */
void roster_inquire(struct watch *watch)
{
    if (!watch->clustered ||
        clock_seconds(clock_now() - watch->listed_at) < LISTING_PERIOD * fmin(watch->interval, 1))
        return;
    watch->listed_at = clock_now();
    for (size_t i = 0; i < watch->count; i++) {
        size_t place = (watch->named + i) % watch->count;

        if (!watch->nodes[place].trouble[0] && !watch->nodes[place].departed) {
            feed_want_cluster(watch->feeds[place]);
            return;
        }
    }
}

/* A mean over the first few to answer would raise false alarms, so all must have been tried. */
void roster_compare(const struct watch *watch, size_t node, struct snapshot *snapshot)
{
    struct primaries others = {0};

    if (!watch->clustered)
        return;
    snapshot->figures[F_SLOTS] = watch->members[node].slots;
    for (size_t i = 0; i < watch->count; i++) {
        const struct node *other = &watch->nodes[i];

        if (i == node || other->trouble[0] || watch->members[i].slots == 0)
            continue;
        if (!other->has_figures)
            return;
        primaries_add(&others, &other->now);
    }
    primaries_compare(&others, snapshot);
}

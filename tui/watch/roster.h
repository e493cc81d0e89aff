/* Which servers a live watch has: those that were named, or the nodes of a cluster as it changes.
 *
 * A server keeps its index. One that leaves its cluster is watched until a newcomer takes its
 * place, so a cluster whose addresses keep changing does not grow the watch. */
#pragma once

#include "tui/watch/watch.h"

/* Beside each node. */
struct member {
    struct address_name listed_as; /* in its cluster, which may not be how the user named it */
    int slots;
};

/* Takes over `link`, which may be NULL, even if it fails. The nodes may move. */
bool roster_add(struct watch *watch, const struct address *address, struct link *link,
                struct error *error);

/* Adds the nodes of the named server's cluster to an empty watch, which then follows it. */
bool roster_add_cluster(struct watch *watch, const struct cluster *cluster,
                        const struct address *named, struct error *error);
/* If it is time, has one of the nodes list the cluster again. */
void roster_inquire(struct watch *watch);
/* Takes in the list that the node `teller` gave. The nodes may move. */
bool roster_follow(struct watch *watch, const struct cluster *cluster, size_t teller,
                   struct error *error);

/* Adds to a node's new snapshot how it stands among the primaries of its cluster. */
void roster_compare(const struct watch *watch, size_t node, struct snapshot *snapshot);

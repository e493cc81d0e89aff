/* The nodes of a cluster, as one of them knows them. */
#pragma once

#include "doctor/collect/link.h"
#include "doctor/snapshot.h"

struct cluster_node {
    char id[41];
    char master_id[41];           /* empty for a master */
    char host[ADDRESS_HOST_SIZE]; /* as the server gave it; empty if it has no address */
    int port;
    int slots;
    char flags[64]; /* "myself,master", escaped */
    bool myself, replica;
    bool failing; /* suspected or declared so, or without an address */
};

/* Masters by address, each followed by its replicas. Nodes in a handshake are left out. */
struct cluster {
    struct cluster_node *nodes;
    size_t count;
};

/* Fails if the server is no cluster node, or refuses CLUSTER NODES. */
bool cluster_discover(struct link *link, struct cluster *cluster, struct error *error);
/* The same from that command's text, as read over a link to `origin`. */
bool cluster_read(const char *text, const struct address *origin, struct cluster *cluster,
                  struct error *error);
void cluster_free(struct cluster *cluster);

/* For the node that was asked this is `origin` itself, which is known to work. */
struct address cluster_address(const struct cluster_node *node, const struct address *origin);

/* Sums over the nodes that one is compared with. Starts as zeros. */
struct primaries {
    double count, slots, used, keys;
};

/* Both pass over a snapshot whose F_SLOTS is unknown or zero. */
void primaries_add(struct primaries *others, const struct snapshot *other);
/* Notes their means in the snapshot, for the rules. */
void primaries_compare(const struct primaries *others, struct snapshot *snapshot);

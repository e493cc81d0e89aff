#include "doctor/collect/cluster.h"

#include <stdlib.h>
#include <string.h>

#include "doctor/escape.h"

enum {
    MAX_NODES = 4096,
    SLOTS = 16384,
};

static bool has_flag(const char *flags, const char *flag)
{
    size_t length = strlen(flag);

    for (const char *at = flags; (at = strstr(at, flag)); at += length)
        if ((at == flags || at[-1] == ',') && (at[length] == ',' || at[length] == '\0'))
            return true;
    return false;
}

/* IP:PORT@BUS[,HOSTNAME[,NAME=VALUE]...], where an IPv6 address has no brackets. The port is the
 * one for our kind of connection, unless the server names the two kinds. */
static bool read_endpoint(struct cluster_node *node, char *text, bool tls)
{
    const char *label = tls ? ",tls-port=" : ",tcp-port=";
    const char *named = strstr(text, label);
    long port = named ? strtol(named + strlen(label), NULL, 10) : 0;

    text[strcspn(text, "@,")] = '\0';
    char *colon = strrchr(text, ':');
    if (!colon)
        return false;
    port = port ? port : strtol(colon + 1, NULL, 10);
    node->port = (int)port;
    snprintf(node->host, sizeof node->host, "%.*s", (int)(colon - text), text);
    return port >= 0 && port <= 65535;
}

/* "5" or "0-5460". One in brackets is on its way in or out, and is listed by its owner too. */
static int count_slots(const char *range)
{
    char *end;
    long first = strtol(range, &end, 10);
    long last = *end == '-' ? strtol(end + 1, NULL, 10) : first;

    return end > range && first >= 0 && first <= last && last < SLOTS ? (int)(last - first + 1) : 0;
}

static bool read_node(struct cluster_node *node, char *line, const struct address *origin)
{
    char *fields[8], *rest; /* id, address, flags, master, ping, pong, epoch, link */

    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        if (!(fields[i] = strtok_r(i ? NULL : line, " ", &rest)))
            return false;
    *node = (struct cluster_node){
        .myself = has_flag(fields[2], "myself"),
        .replica = has_flag(fields[2], "slave") || has_flag(fields[2], "replica"),
        .failing = has_flag(fields[2], "fail") || has_flag(fields[2], "fail?") ||
                   has_flag(fields[2], "noaddr"),
    };
    snprintf(node->id, sizeof node->id, "%.40s", escape(fields[0]).text);
    if (node->replica)
        snprintf(node->master_id, sizeof node->master_id, "%.40s", escape(fields[3]).text);
    escape_line(node->flags, sizeof node->flags, fields[2]);
    for (const char *range; node->slots < SLOTS && (range = strtok_r(NULL, " ", &rest));)
        node->slots += count_slots(range);

    if (!read_endpoint(node, fields[1], origin->tls.enabled))
        return false;
    if (node->myself && !node->host[0]) /* it learns its address when it meets another */
        memcpy(node->host, origin->host, sizeof node->host);
    return true;
}

static const struct cluster_node *master_of(const struct cluster *cluster,
                                            const struct cluster_node *node)
{
    for (size_t i = 0; node->replica && i < cluster->count; i++)
        if (strcmp(cluster->nodes[i].id, node->master_id) == 0)
            return &cluster->nodes[i];
    return node;
}

static int by_address(const struct cluster_node *a, const struct cluster_node *b)
{
    int order = strverscmp(a->host, b->host);

    return order ? order : a->port - b->port;
}

static int by_shard(const void *left, const void *right, void *unsorted)
{
    const struct cluster_node *a = left, *b = right;
    int order = by_address(master_of(unsorted, a), master_of(unsorted, b));

    return order ? order : a->replica != b->replica ? a->replica - b->replica : by_address(a, b);
}

static bool read_lines(char *text, const struct address *origin, struct cluster *cluster)
{
    for (char *line, *rest = text; (line = strtok_r(rest, "\r\n", &rest));) {
        struct cluster_node *node = &cluster->nodes[cluster->count];
        if (!read_node(node, line, origin))
            return false;
        cluster->count += !has_flag(node->flags, "handshake");
    }
    return cluster->count > 0;
}

bool cluster_read(const char *text, const struct address *origin, struct cluster *cluster,
                  struct error *error)
{
    size_t lines = 1;

    *cluster = (struct cluster){0};
    for (const char *at = text; (at = strpbrk(at, "\r\n")); at += strspn(at, "\r\n"))
        lines++;
    if (lines > MAX_NODES)
        return error_set(error, "CLUSTER NODES lists more than %d nodes", MAX_NODES);

    char *copy = strdup(text);
    struct cluster unsorted = {.nodes = calloc(lines, sizeof *unsorted.nodes)};
    cluster->nodes = calloc(lines, sizeof *cluster->nodes);
    if (!copy || !unsorted.nodes || !cluster->nodes) {
        error_set(error, "out of memory");
    } else if (!read_lines(copy, origin, &unsorted)) {
        error_set(error, "the reply to CLUSTER NODES is not a list of nodes");
    } else {
        cluster->count = unsorted.count;
        memcpy(cluster->nodes, unsorted.nodes, cluster->count * sizeof *cluster->nodes);
        qsort_r(cluster->nodes, cluster->count, sizeof *cluster->nodes, by_shard, &unsorted);
    }
    free(copy);
    cluster_free(&unsorted);
    if (cluster->count == 0)
        cluster_free(cluster);
    return cluster->count > 0;
}

bool cluster_discover(struct link *link, struct cluster *cluster, struct error *error)
{
    const redisReply *reply = link_ask(link, error, "CLUSTER", "NODES");

    *cluster = (struct cluster){0};
    return reply && cluster_read(reply->str ? reply->str : "", link_address(link), cluster, error);
}

void cluster_free(struct cluster *cluster)
{
    free(cluster->nodes);
    *cluster = (struct cluster){0};
}

struct address cluster_address(const struct cluster_node *node, const struct address *origin)
{
    return node->myself ? *origin : address_of_node(origin, node->host, node->port);
}

void primaries_add(struct primaries *others, const struct snapshot *other)
{
    const double *f = other->figures;

    if (!(f[F_SLOTS] > 0))
        return;
    others->count++;
    others->slots += f[F_SLOTS];
    others->used += f[F_USED];
    others->keys += f[F_KEYS];
}

void primaries_compare(const struct primaries *others, struct snapshot *snapshot)
{
    double *f = snapshot->figures;

    if (!(f[F_SLOTS] > 0) || others->count == 0)
        return;
    f[F_OTHERS_SLOTS] = others->slots / others->count;
    f[F_OTHERS_USED] = others->used / others->count;
    f[F_OTHERS_KEYS] = others->keys / others->count;
    snapshot_mark_read(snapshot, SOURCE_CLUSTER);
}

#include "core/roster.h"

#include "core/base/memory.h"
#include "core/store/table_scan.h"

static struct bytes name_of_topic(const void *topic)
{
    return topic_name(topic);
}

static struct bytes name_of_tie(const void *tie)
{
    return (struct bytes){(const char *)&((const struct tie *)tie)->ends, sizeof(struct tie_ends)};
}

struct roster *rosters_create(struct store *store, size_t count)
{
    static const struct table_type topics = {.name_of = name_of_topic, .pinned = true};
    static const struct table_type ties = {.name_of = name_of_tie, .pinned = true};
    struct roster *rosters = memory_zeroed(store->heap, count * sizeof *rosters);

    for (size_t i = 0; i < count; i++)
        rosters[i] = (struct roster){store, {.type = &topics}, {.type = &ties}};
    return rosters;
}

void rosters_free(struct roster *rosters, size_t count)
{
    heap_free_pinned(rosters->store->heap, rosters, count * sizeof *rosters);
}

static void *find(const struct table *table, const struct store *store, struct bytes name)
{
    slot_t *slot = table->count ? table_find(table, store_hash(store, name), name) : NULL;

    return slot ? slot_item(*slot) : NULL;
}

static void insert(struct table *table, struct store *store, void *item)
{
    table_insert(table, store, store_hash(store, table->type->name_of(item)), item);
}

static void destroy(struct table *table, struct store *store, void *item, size_t size)
{
    struct bytes name = table->type->name_of(item);
    uint64_t hash = store_hash(store, name);

    table_remove(table, store, hash, table_find(table, hash, name));
    heap_free_pinned(store->heap, item, size);
}

struct topic *roster_find(const struct roster *roster, struct bytes name)
{
    return find(&roster->topics, roster->store, name);
}

struct tie *roster_find_tie(const struct roster *roster, struct bytes name, struct client *client)
{
    struct tie wanted = {.ends = {roster_find(roster, name), client}};

    return wanted.ends.topic ? find(&roster->ties, roster->store, name_of_tie(&wanted)) : NULL;
}

void roster_each(const struct roster *roster, void (*visit)(void *context, void *topic),
                 void *context)
{
    if (roster->topics.count)
        table_scan(&roster->topics, 0, SIZE_MAX, visit, context);
}

static struct topic *open_topic(struct roster *roster, struct bytes name)
{
    struct topic *topic = roster_find(roster, name);

    if (topic)
        return topic;
    topic = memory_zeroed(roster->store->heap, sizeof *topic + name.len);
    topic->roster = roster;
    TAILQ_INIT(&topic->ties);
    topic->name_len = name.len;
    memcpy(topic->name, name.data, name.len);
    insert(&roster->topics, roster->store, topic);
    return topic;
}

static void close_if_unused(struct topic *topic)
{
    struct roster *roster = topic->roster;

    if (!topic->tie_count && !topic->holds)
        destroy(&roster->topics, roster->store, topic, sizeof *topic + topic->name_len);
}

void roster_tie(struct roster *roster, struct bytes name, struct client *client, struct ties *ties)
{
    if (roster_find_tie(roster, name, client))
        return;

    struct topic *topic = open_topic(roster, name);
    struct tie *tie = memory_zeroed(roster->store->heap, sizeof *tie);
    tie->ends = (struct tie_ends){topic, client};
    insert(&roster->ties, roster->store, tie);
    TAILQ_INSERT_TAIL(&topic->ties, tie, of_topic);
    topic->tie_count++;
    LIST_INSERT_HEAD(&ties->list, tie, of_client);
    ties->count++;
}

void ties_remove(struct ties *ties, struct tie *tie)
{
    struct topic *topic = tie->ends.topic;

    LIST_REMOVE(tie, of_client);
    ties->count--;
    TAILQ_REMOVE(&topic->ties, tie, of_topic);
    topic->tie_count--;
    destroy(&topic->roster->ties, topic->roster->store, tie, sizeof *tie);
    close_if_unused(topic);
}

void ties_clear(struct ties *ties)
{
    while (ties->count)
        ties_remove(ties, LIST_FIRST(&ties->list));
}

void topic_release(struct topic *topic)
{
    topic->holds--;
    close_if_unused(topic);
}

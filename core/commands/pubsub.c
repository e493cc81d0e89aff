/* Subscribing, publishing, and asking who listens. */
#include "core/base/glob.h"
#include "core/commands/call.h"

/* Plain channels and patterns are counted together. */
static size_t subscription_count(const struct client *client, enum channel_kind kind)
{
    const struct ties *ties = client->subscriptions;

    return kind == CHANNEL_SHARD ? ties[kind].count
                                 : ties[CHANNEL_PLAIN].count + ties[CHANNEL_PATTERN].count;
}

/* Writes all of a confirmation but its count. It is a push, so a client that wants no replies gets
 * it all the same. */
static struct reply *begin_confirmation(struct call *call, const struct bytes *name)
{
    struct reply *push = call->client->modes & CLIENT_SILENT
                             ? client_begin_push(call->server, call->client)
                             : call->reply;

    reply_open(push, REPLY_PUSH, 3);
    reply_text(push, call->verb->row->name);
    if (name)
        reply_bulk(push, *name);
    else
        reply_null(push);
    return push;
}

static void join(struct call *call, enum channel_kind kind)
{
    for (size_t i = 1; i < call->argc; i++) {
        pubsub_join(call->server, call->client, kind, call->argv[i]);
        reply_count(begin_confirmation(call, &call->argv[i]),
                    subscription_count(call->client, kind));
    }
}

/* `name` may be the topic's own, which leaving frees. */
static void leave_one(struct call *call, enum channel_kind kind, struct bytes name)
{
    struct reply *push = begin_confirmation(call, &name);

    pubsub_leave(call->server, call->client, kind, name);
    reply_count(push, subscription_count(call->client, kind));
}

static void leave(struct call *call, enum channel_kind kind)
{
    const struct ties *ties = &call->client->subscriptions[kind];

    if (call->argc == 1 && !ties->count)
        reply_count(begin_confirmation(call, NULL), subscription_count(call->client, kind));
    while (call->argc == 1 && ties->count)
        leave_one(call, kind, topic_name(LIST_FIRST(&ties->list)->ends.topic));
    for (size_t i = 1; i < call->argc; i++)
        leave_one(call, kind, call->argv[i]);
}

static void subscribe(struct call *call)
{
    join(call, CHANNEL_PLAIN);
}

static void psubscribe(struct call *call)
{
    for (size_t i = 1; i < call->argc; i++)
        if (!call_pattern(call, call->argv[i]))
            return;
    join(call, CHANNEL_PATTERN);
}

static void ssubscribe(struct call *call)
{
    if (call->client->modes & CLIENT_IN_MULTI)
        call_fail(call, "ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
    else
        join(call, CHANNEL_SHARD);
}

static void unsubscribe(struct call *call)
{
    leave(call, CHANNEL_PLAIN);
}

static void punsubscribe(struct call *call)
{
    leave(call, CHANNEL_PATTERN);
}

static void sunsubscribe(struct call *call)
{
    leave(call, CHANNEL_SHARD);
}

static void publish_on(struct call *call, enum channel_kind kind)
{
    reply_count(call->reply, pubsub_publish(call->server, kind, call->argv[1], call->argv[2]));
    propagate_to(call->server, OUTLET_REPLICAS, call->space, call->argc, call->argv);
}

static void publish(struct call *call)
{
    publish_on(call, CHANNEL_PLAIN);
}

static void spublish(struct call *call)
{
    publish_on(call, CHANNEL_SHARD);
}

struct listing {
    struct call *call;
    size_t count;
};

static void list_if_matching(void *context, void *topic)
{
    struct listing *listing = context;
    struct call *call = listing->call;

    if (call->argc == 2 || glob_match(call->argv[2], topic_name(topic))) {
        reply_bulk(call->reply, topic_name(topic));
        listing->count++;
    }
}

static void list_channels(struct call *call, enum channel_kind kind)
{
    struct listing listing = {call, 0};
    size_t mark = reply_mark(call->reply);

    if (call->argc > 3) {
        call_fail_subcommand(call);
        return;
    }
    if (call->argc == 3 && !call_pattern(call, call->argv[2]))
        return;
    roster_each(&call->server->pubsub.channels[kind], list_if_matching, &listing);
    reply_open_at(call->reply, mark, REPLY_ARRAY, listing.count);
}

static void count_subscribers(struct call *call, enum channel_kind kind)
{
    reply_array(call->reply, 2 * (call->argc - 2));
    for (size_t i = 2; i < call->argc; i++) {
        const struct topic *topic =
            roster_find(&call->server->pubsub.channels[kind], call->argv[i]);

        reply_bulk(call->reply, call->argv[i]);
        reply_count(call->reply, topic ? topic->tie_count : 0);
    }
}

static void pubsub_channels(struct call *call)
{
    list_channels(call, CHANNEL_PLAIN);
}

static void pubsub_shardchannels(struct call *call)
{
    list_channels(call, CHANNEL_SHARD);
}

static void pubsub_numsub(struct call *call)
{
    count_subscribers(call, CHANNEL_PLAIN);
}

static void pubsub_shardnumsub(struct call *call)
{
    count_subscribers(call, CHANNEL_SHARD);
}

static void pubsub_numpat(struct call *call)
{
    reply_count(call->reply, call->server->pubsub.channels[CHANNEL_PATTERN].topics.count);
}

enum {
    SUBSCRIBING = COMMAND_PUBSUB | COMMAND_FOR_SUBSCRIBERS,
    PUBLISHING = COMMAND_PUBSUB | COMMAND_PUBLISHES | COMMAND_FAST,
};

static const struct command rows[] = {
    {"subscribe", subscribe, -2, SUBSCRIBING, NO_KEYS, "channel [channel ...]",
     "Listens to channels."},
    {"psubscribe", psubscribe, -2, SUBSCRIBING, NO_KEYS, "pattern [pattern ...]",
     "Listens to all channels that match."},
    {"ssubscribe", ssubscribe, -2, SUBSCRIBING, ALL_KEYS, "shardchannel [shardchannel ...]",
     "Listens to shard channels."},
    {"unsubscribe", unsubscribe, -1, SUBSCRIBING, NO_KEYS, "[channel ...]",
     "Leaves these channels, or all."},
    {"punsubscribe", punsubscribe, -1, SUBSCRIBING, NO_KEYS, "[pattern ...]",
     "Leaves these patterns, or all."},
    {"sunsubscribe", sunsubscribe, -1, SUBSCRIBING, ALL_KEYS, "[shardchannel ...]",
     "Leaves these shard channels, or all."},
    {"publish", publish, 3, PUBLISHING, NO_KEYS, "channel message",
     "Sends a message to a channel's listeners."},
    {"spublish", spublish, 3, PUBLISHING, ONE_KEY, "shardchannel message",
     "Sends a message to a shard channel's listeners."},
    {"pubsub", NULL, -2, 0, NO_KEYS, "", "Who listens to what."},
    {"pubsub|channels", pubsub_channels, -2, COMMAND_PUBSUB, NO_KEYS, "[pattern]",
     "The channels that have listeners."},
    {"pubsub|numsub", pubsub_numsub, -2, COMMAND_PUBSUB, NO_KEYS, "[channel ...]",
     "How many listen to each channel, not counting patterns."},
    {"pubsub|numpat", pubsub_numpat, 2, COMMAND_PUBSUB, NO_KEYS, "",
     "How many different patterns have listeners."},
    {"pubsub|shardchannels", pubsub_shardchannels, -2, COMMAND_PUBSUB, NO_KEYS, "[pattern]",
     "The shard channels that have listeners."},
    {"pubsub|shardnumsub", pubsub_shardnumsub, -2, COMMAND_PUBSUB, NO_KEYS, "[shardchannel ...]",
     "How many listen to each shard channel."},
    HELP_ROW("pubsub"),
};

COMMAND_FAMILY(pubsub_commands, "pubsub", rows);

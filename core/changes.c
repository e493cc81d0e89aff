#include "core/changes.h"

#include "core/base/number.h"
#include "core/server.h"

/* Publishes on the channel that is `prefix`, the database, "__:" and `subject`. */
static void publish(struct server *server, const char *prefix, const struct keyspace *space,
                    struct bytes subject, struct bytes message)
{
    char scratch[256];
    char digits[INTEGER_TEXT_SIZE];
    struct bytes database = number_format(space - server->spaces, digits);
    struct buffer channel = {.heap = server->heap};

    buffer_borrow(&channel, scratch, sizeof scratch);
    buffer_append(&channel, prefix, strlen(prefix));
    buffer_append(&channel, database.data, database.len);
    buffer_append(&channel, "__:", 3);
    buffer_append(&channel, subject.data, subject.len);
    if (!channel.failed)
        pubsub_publish(server, CHANNEL_PLAIN, buffer_bytes(&channel), message);
    buffer_free(&channel);
}

void changes_notify(struct server *server, const struct key *key, enum event_class class,
                    const char *event)
{
    unsigned wanted = server->config.notify_keyspace_events;

    if (!(wanted & class) || !server->pubsub.clients)
        return;
    if (wanted & EVENTS_BY_KEY)
        publish(server, "__keyspace@", key->space, key->name, bytes_of(event));
    if (wanted & EVENTS_BY_NAME)
        publish(server, "__keyevent@", key->space, bytes_of(event), key->name);
}

void changes_announce(struct server *server, struct key *key, enum event_class class,
                      const char *event)
{
    server->changes++;
    key_recount(key);
    if (key->created && key->entry) {
        usage_note_creation(key->entry, &server->usage, server_steady_ms(server));
        changes_notify(server, key, EVENT_NEW, "new");
    } else if (key->entry) {
        usage_note_change(key->entry, &server->usage, server_steady_ms(server));
    }
    key->created = false;
    if (server->watching.clients)
        watching_signal(server, key);
    if (server->waiting.clients)
        waiting_signal(server, key);
    changes_notify(server, key, class, event);
}

void changes_remove(struct server *server, struct key *key, bool lazily, enum event_class class,
                    const char *event)
{
    key_delete(key, lazily);
    changes_announce(server, key, class, event);
}

void changes_swap(struct server *server, size_t a, size_t b)
{
    struct keyspace *spaces = server->spaces;
    struct keyspace was_a = spaces[a];

    watching_signal_all(server, a, &spaces[a]);
    watching_signal_all(server, a, &spaces[b]);
    watching_signal_all(server, b, &spaces[a]);
    watching_signal_all(server, b, &spaces[b]);
    spaces[a] = spaces[b];
    spaces[b] = was_a;
    walk_swapped(&server->walk, &spaces[a], &spaces[b]);
    waiting_signal_all(server, a);
    waiting_signal_all(server, b);
    server->changes++;
}

void changes_flush(struct server *server, struct keyspace *space, bool lazily)
{
    watching_signal_all(server, (size_t)(space - server->spaces), space);
    server->changes += space->table.count;
    keyspace_clear(space, lazily);
    if (!server->store.keys)
        defrag_stop(&server->defrag, STOP_FLUSHED);
}

void changes_replace_all(struct server *server, struct keyspace *fresh)
{
    defrag_stop(&server->defrag, STOP_FLUSHED);
    for (size_t i = 0; i < (size_t)server->config.databases; i++) {
        struct keyspace *space = &server->spaces[i];

        watching_signal_all(server, i, space);
        watching_signal_all(server, i, &fresh[i]);
        keyspace_clear(space, true);
        fresh[i].walk = space->walk;
        *space = fresh[i];
        keyspace_init(&fresh[i], &server->store);
        waiting_signal_all(server, i);
    }
}

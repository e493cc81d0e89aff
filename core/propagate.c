#include "core/propagate.h"

#include "core/base/number.h"
#include "core/server.h"

enum {
    /* A buffer up to this size is kept for the next effect. */
    KEPT_CAPACITY = 16 * 1024
};

static void empty(struct buffer *buffer)
{
    buffer_truncate(buffer, 0);
    buffer->failed = false;
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_free(buffer);
}

void propagate_open(struct server *server, enum outlet_id id, const struct outlet_ops *ops)
{
    struct propagation *propagation = &server->propagation;

    if (propagation->outlets[id].ops)
        return;
    propagation->outlets[id] = (struct outlet){.ops = ops, .unit.buffer.heap = server->heap};
    propagation->gathered.buffer.heap = server->heap;
    propagation->open |= 1U << id;
}

void propagate_close(struct server *server, enum outlet_id id)
{
    struct propagation *propagation = &server->propagation;

    if (!propagation->outlets[id].ops)
        return;
    buffer_free(&propagation->outlets[id].unit.buffer);
    buffer_free(&propagation->gathered.buffer);
    propagation->outlets[id] = (struct outlet){0};
    propagation->open &= ~(1U << id);
}

void propagate_reselect(struct server *server, enum outlet_id id)
{
    server->propagation.outlets[id].selected = NULL;
}

static void deliver(struct server *server, struct outlet *outlet)
{
    struct buffer *unit = &outlet->unit.buffer;

    if (outlet->effects > 1) {
        buffer_insert(unit, outlet->first_effect, WORD("*1\r\n$5\r\nMULTI\r\n"));
        reply_array(&outlet->unit, 1);
        reply_text(&outlet->unit, "EXEC");
    }
    outlet->effects = 0;
    if (unit->failed) {
        outlet->selected = NULL;
        outlet->ops->lose(server);
    } else {
        outlet->ops->take(server, buffer_bytes(unit));
    }
    empty(unit);
}

void propagate_enter(struct server *server)
{
    server->propagation.depth++;
}

void propagate_leave(struct server *server)
{
    struct propagation *propagation = &server->propagation;

    if (--propagation->depth || propagation->renounced)
        return;
    for (size_t id = 0; id < OUTLET_COUNT; id++)
        if (propagation->outlets[id].ops && propagation->outlets[id].effects)
            deliver(server, &propagation->outlets[id]);
}

void propagate_write_select(struct reply *out, int64_t database)
{
    char digits[INTEGER_TEXT_SIZE];

    reply_array(out, 2);
    reply_text(out, "SELECT");
    reply_bulk(out, number_format(database, digits));
}

static void select_space(const struct server *server, struct outlet *outlet,
                         const struct keyspace *space)
{
    if (!space || space == outlet->selected)
        return;
    outlet->selected = space;
    propagate_write_select(&outlet->unit, space - server->spaces);
}

static void add_effect(const struct server *server, struct outlet *outlet,
                       const struct keyspace *space, size_t argc, const struct bytes *argv)
{
    const struct propagation *propagation = &server->propagation;
    struct bytes gathered = buffer_bytes(&propagation->gathered.buffer);

    select_space(server, outlet, space);
    if (!outlet->effects++)
        outlet->first_effect = reply_mark(&outlet->unit);
    reply_array(&outlet->unit, argc + propagation->gathered_count);
    for (size_t i = 0; i < argc; i++)
        reply_bulk(&outlet->unit, argv[i]);
    buffer_append(&outlet->unit.buffer, gathered.data, gathered.len);
    outlet->unit.buffer.failed |= propagation->gathered.buffer.failed;
}

static void send_effect(struct server *server, unsigned outlets, const struct keyspace *space,
                        size_t argc, const struct bytes *argv)
{
    struct propagation *propagation = &server->propagation;

    if (!outlets)
        return;
    propagate_enter(server);
    for (size_t id = 0; id < OUTLET_COUNT; id++)
        if (outlets & ~propagation->muted & 1U << id)
            add_effect(server, &propagation->outlets[id], space, argc, argv);
    propagate_forget(server);
    propagate_leave(server);
}

void propagate(struct server *server, const struct keyspace *space, size_t argc,
               const struct bytes *argv)
{
    send_effect(server, server->propagation.open, space, argc, argv);
}

void propagate_to(struct server *server, enum outlet_id id, const struct keyspace *space,
                  size_t argc, const struct bytes *argv)
{
    send_effect(server, server->propagation.open & 1U << id, space, argc, argv);
}

void propagate_gather(struct server *server, struct bytes argument)
{
    struct propagation *propagation = &server->propagation;

    if (propagation->open) {
        reply_bulk(&propagation->gathered, argument);
        propagation->gathered_count++;
    }
}

void propagate_forget(struct server *server)
{
    server->propagation.gathered_count = 0;
    empty(&server->propagation.gathered.buffer);
}

void propagate_removal(struct server *server, const struct key *key, bool lazily)
{
    unsigned muted = server->propagation.muted;

    server->propagation.muted = 0;
    propagate(server, key->space, WORDS(lazily ? WORD("UNLINK") : WORD("DEL"), key->name));
    server->propagation.muted = muted;
}

void propagate_loss(struct server *server)
{
    propagate_enter(server);
    for (size_t id = 0; id < OUTLET_COUNT; id++) {
        struct outlet *outlet = &server->propagation.outlets[id];

        if (outlet->ops) {
            buffer_free(&outlet->unit.buffer);
            outlet->unit.buffer.failed = true;
            outlet->effects = 1;
        }
    }
    propagate_leave(server);
}

void propagate_renounce(struct server *server)
{
    server->propagation.renounced = true;
}

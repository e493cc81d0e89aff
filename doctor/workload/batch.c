#include "doctor/workload/batch.h"

#include <stdlib.h>

#include "doctor/clock.h"
#include "doctor/workload/random.h"

/* A paced batch, and one that reacts to misses, should not run far ahead of its replies. */
enum {
    SHALLOW_DEPTH = 64
};

struct batch {
    const struct batch_plan *plan;
    struct batch_tally *tally;
    struct selection rest; /* what has not been sent */
    uint64_t sent;
    int64_t started;
};

struct sender {
    struct batch *batch;
    struct wire wire;
    struct request {
        uint32_t number;
        bool follows_miss;
    } requests[WIRE_DEPTH_MAX];
};

static bool next_number(struct batch *batch, uint32_t *number)
{
    const struct batch_plan *plan = batch->plan;
    struct selection *rest = &batch->rest;
    if (plan->draws > 0 && rest->from < rest->to) {
        *number = rest->from + random_zipf(&rest->seed, rest->to - rest->from, plan->zipf);
        return batch->sent < plan->draws;
    }
    return selection_next(rest, number);
}

static bool push(struct sender *sender, struct request request, struct error *error)
{
    const struct batch_plan *plan = sender->batch->plan;
    sender->requests[wire_next_slot(&sender->wire)] = request;
    return template_push(request.follows_miss ? &plan->on_miss : &plan->command, &plan->filling,
                         request.number, &sender->wire, error);
}

static bool hear_reply(void *context, unsigned slot, struct reply reply, struct error *error)
{
    struct sender *sender = context;
    struct batch *batch = sender->batch;
    struct request request = sender->requests[slot];
    if (reply.type == '-')
        return error_set(error, "batch: %.*s", (int)reply.length, reply.text);
    if (request.follows_miss)
        return true;

    bool hit = reply.text && !(reply.type == ':' && reply.text[0] == '0');
    batch->tally->commands++;
    batch->tally->hits += hit;
    return hit || batch->plan->on_miss.words == 0 ||
           push(sender, (struct request){request.number, .follows_miss = true}, error);
}

/* Waits, with nothing left in flight, if the next command is not yet due. */
static bool keep_pace(struct sender *sender, struct error *error)
{
    const struct batch *batch = sender->batch;
    if (batch->plan->rate <= 0)
        return true;

    int64_t due =
        batch->started + (int64_t)((double)batch->sent / batch->plan->rate * NS_PER_SECOND);
    if (clock_now() >= due)
        return true;
    if (!wire_drain(&sender->wire, 0, error))
        return false;
    int64_t early = due - clock_now();
    if (early > 0)
        clock_sleep(early);
    return true;
}

static bool send_in_a_stream(struct sender *sender, struct error *error)
{
    struct batch *batch = sender->batch;
    unsigned depth = bulk_depth(&batch->plan->filling.sizes);
    if (depth > SHALLOW_DEPTH && (batch->plan->rate > 0 || batch->plan->on_miss.words > 0))
        depth = SHALLOW_DEPTH;

    bool ok = true;
    for (uint32_t number; ok && next_number(batch, &number); batch->sent++) {
        ok = keep_pace(sender, error) && push(sender, (struct request){.number = number}, error);
        if (ok && wire_pending(&sender->wire) == depth)
            ok = wire_drain(&sender->wire, depth / 2, error);
    }
    return ok;
}

static bool send_in_turns(struct batch *batch, struct sender *senders, struct error *error)
{
    const struct batch_plan *plan = batch->plan;
    bool ok = true;
    for (uint32_t number; ok && next_number(batch, &number); batch->sent++) {
        struct sender *sender = &senders[batch->sent / plan->depth % plan->clients];
        if (batch->sent % plan->depth == 0)
            ok = wire_drain(&sender->wire, 0, error) && keep_pace(sender, error);
        ok = ok && push(sender, (struct request){.number = number}, error);
        if (ok && wire_pending(&sender->wire) == plan->depth)
            ok = wire_send(&sender->wire, error);
    }
    return ok;
}

bool batch_run(const struct target *target, const struct batch_plan *plan,
               struct batch_tally *tally, struct error *error)
{
    struct batch batch = {.plan = plan, .tally = tally, .rest = plan->selection};
    struct sender *senders = calloc(plan->clients, sizeof *senders);
    if (!senders)
        return error_set(error, "out of memory");

    bool ok = true;
    for (struct sender *sender = senders; ok && sender < senders + plan->clients; sender++) {
        sender->batch = &batch;
        ok = wire_open(&sender->wire, target, hear_reply, sender, error);
    }
    batch.started = clock_now();
    if (ok)
        ok = plan->depth ? send_in_turns(&batch, senders, error) : send_in_a_stream(senders, error);
    for (struct sender *sender = senders; sender < senders + plan->clients; sender++) {
        ok = ok && wire_drain(&sender->wire, 0, error);
        wire_close(&sender->wire);
    }
    free(senders);
    return ok;
}

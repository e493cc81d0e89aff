#include "doctor/workload/traffic.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "doctor/clock.h"
#include "doctor/workload/random.h"

enum {
    PICK_ATTEMPTS = 64,
    WAIT_MAX_NS = 10000000, /* how long a request to stop may go unseen */
};

/* Client i has the keys whose number is i modulo the number of clients. */
struct client {
    struct pipeline *pipeline;
    int64_t due; /* of the batch in flight */
};

struct traffic {
    pthread_t thread;
    atomic_bool stopping;
    _Atomic uint64_t commands;

    /* The rest is the thread's, until it is joined. */
    struct keyset *keys;
    struct traffic_plan plan;
    uint32_t total_weight;
    uint64_t random;
    int64_t started;
    uint64_t batches;
    bool failed;
    struct error error;
    struct traffic_result result;
    struct client clients[TRAFFIC_CLIENTS_MAX];
    struct pollfd interests[TRAFFIC_CLIENTS_MAX];
};

static enum operation pick_operation(struct traffic *traffic)
{
    uint32_t ticket = random_below(&traffic->random, traffic->total_weight);
    enum operation operation = 0;
    while (ticket >= traffic->plan.weights[operation])
        ticket -= traffic->plan.weights[operation++];
    return operation;
}

/* One of the client's keys: one that suits the operation, unless those are very rare. */
static uint32_t pick_key(struct traffic *traffic, uint32_t client, enum operation operation)
{
    uint32_t stride = traffic->plan.clients;
    uint32_t choices = (traffic->keys->count - client + stride - 1) / stride;
    for (int attempt = 1;; attempt++) {
        uint32_t rank = traffic->plan.zipf > 0
                            ? random_zipf(&traffic->random, choices, traffic->plan.zipf)
                            : random_below(&traffic->random, choices);
        uint32_t number = client + stride * rank;
        if (attempt == PICK_ATTEMPTS ||
            operation_suits(operation, keyset_key(traffic->keys, number)))
            return number;
    }
}

static int64_t next_due(const struct traffic *traffic, int64_t now)
{
    if (traffic->plan.rate <= 0)
        return now;
    double seconds = (double)(traffic->batches * traffic->plan.depth) / traffic->plan.rate;
    return traffic->started + (int64_t)(seconds * (double)NS_PER_SECOND);
}

static bool send_batch(struct traffic *traffic, uint32_t index, int64_t due)
{
    struct client *client = &traffic->clients[index];
    client->due = due;
    traffic->batches++;
    for (uint32_t i = 0; i < traffic->plan.depth; i++) {
        enum operation operation = pick_operation(traffic);
        uint32_t number = pick_key(traffic, index, operation);
        if (!pipeline_push(client->pipeline, operation, number, &traffic->error))
            return false;
    }
    return wire_send(pipeline_wire(client->pipeline), &traffic->error);
}

/* Gives the batches that are due to idle clients, in turn, and says when to come back. */
static bool dispatch(struct traffic *traffic, int64_t *wake)
{
    *wake = clock_now() + WAIT_MAX_NS;
    uint32_t clients = traffic->plan.clients;
    uint32_t first = (uint32_t)(traffic->batches % clients);

    for (uint32_t i = 0; i < clients; i++) {
        uint32_t index = (first + i) % clients;
        if (wire_pending(pipeline_wire(traffic->clients[index].pipeline)) > 0)
            continue;
        int64_t now = clock_now();
        int64_t due = next_due(traffic, now);
        if (due > now) {
            *wake = due < *wake ? due : *wake;
            break;
        }
        if (!send_batch(traffic, index, due))
            return false;
    }
    return true;
}

/* Waits for replies, until `wake` at the latest, and takes them. */
static bool collect(struct traffic *traffic, int64_t wake)
{
    for (uint32_t i = 0; i < traffic->plan.clients; i++)
        traffic->interests[i] = wire_interest(pipeline_wire(traffic->clients[i].pipeline));
    int64_t wait = wake - clock_now();
    struct timespec timeout = clock_to_timespec(wait > 0 ? wait : 0);
    if (ppoll(traffic->interests, traffic->plan.clients, &timeout, NULL) <= 0)
        return true;

    for (uint32_t i = 0; i < traffic->plan.clients; i++) {
        struct client *client = &traffic->clients[i];
        if (!traffic->interests[i].revents)
            continue;
        if (!wire_send(pipeline_wire(client->pipeline), &traffic->error) ||
            !wire_receive(pipeline_wire(client->pipeline), &traffic->error))
            return false;
        if (wire_pending(pipeline_wire(client->pipeline)) == 0)
            histogram_add(&traffic->result.latency, clock_now() - client->due);
    }
    atomic_store_explicit(&traffic->commands, traffic->result.tally.commands, memory_order_relaxed);
    return true;
}

/* Takes the last replies, which may be the slowest of all. */
static bool finish(struct traffic *traffic)
{
    for (uint32_t i = 0; i < traffic->plan.clients; i++) {
        struct client *client = &traffic->clients[i];
        if (wire_pending(pipeline_wire(client->pipeline)) == 0)
            continue;
        if (!wire_drain(pipeline_wire(client->pipeline), 0, &traffic->error))
            return false;
        histogram_add(&traffic->result.latency, clock_now() - client->due);
    }
    return true;
}

static void *run(void *argument)
{
    struct traffic *traffic = argument;
    prctl(PR_SET_TIMERSLACK, 1UL); /* the default would add 50 us to every latency */
    traffic->started = clock_now();

    bool ok;
    do {
        int64_t wake;
        ok = dispatch(traffic, &wake) && collect(traffic, wake);
    } while (ok && !atomic_load(&traffic->stopping));

    traffic->failed = !ok || !finish(traffic);
    traffic->result.elapsed_ns = clock_now() - traffic->started;
    return NULL;
}

static bool launch(struct traffic *traffic, const struct target *target, struct error *error)
{
    for (uint32_t i = 0; i < traffic->plan.clients; i++) {
        traffic->clients[i].pipeline =
            pipeline_open(target, traffic->keys, &traffic->result.tally, error);
        if (!traffic->clients[i].pipeline)
            return false;
    }
    int cause = pthread_create(&traffic->thread, NULL, run, traffic);
    return cause == 0 || error_set(error, "cannot start a thread: %s", strerror(cause));
}

static void destroy(struct traffic *traffic)
{
    for (uint32_t i = 0; i < traffic->plan.clients; i++)
        pipeline_close(traffic->clients[i].pipeline);
    free(traffic);
}

struct traffic *traffic_start(const struct target *target, struct keyset *keys,
                              const struct traffic_plan *plan, struct error *error)
{
    struct traffic *traffic = calloc(1, sizeof *traffic);
    if (!traffic) {
        error_set(error, "out of memory");
        return NULL;
    }
    traffic->keys = keys;
    traffic->plan = *plan;
    traffic->random = plan->seed;
    for (int i = 0; i < OPERATION_COUNT; i++)
        traffic->total_weight += plan->weights[i];

    if (!launch(traffic, target, error)) {
        destroy(traffic);
        return NULL;
    }
    return traffic;
}

uint64_t traffic_commands(const struct traffic *traffic)
{
    return atomic_load_explicit(&traffic->commands, memory_order_relaxed);
}

bool traffic_stop(struct traffic *traffic, struct traffic_result *result, struct error *error)
{
    atomic_store(&traffic->stopping, true);
    pthread_join(traffic->thread, NULL);

    bool ok = !traffic->failed;
    if (ok)
        *result = traffic->result;
    else
        *error = traffic->error;
    destroy(traffic);
    return ok;
}

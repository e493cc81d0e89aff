#include "doctor/collect/examine.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "doctor/clock.h"
#include "doctor/collect/cluster.h"
#include "doctor/collect/collect.h"
#include "doctor/escape.h"
#include "doctor/trace/tracer.h"

enum {
    NODES_AT_ONCE = 32
};

struct patient *ward_admit(struct ward *ward, struct error *error)
{
    struct patient *patients = reallocarray(ward->patients, ward->count + 1, sizeof *patients);

    if (!patients) {
        error_set(error, "out of memory");
        return NULL;
    }
    ward->patients = patients;

    struct patient *patient = &patients[ward->count++];
    *patient = (struct patient){0};
    snapshot_init(&patient->now);
    snapshot_init(&patient->before);
    return patient;
}

void ward_free(struct ward *ward)
{
    free(ward->patients);
    *ward = (struct ward){0};
}

static void let_time_pass(const struct examine_options *options, struct snapshot *snapshot)
{
    struct tracer *tracer = NULL;
    struct kernel_figures traced;
    struct error why;

    if (options->trace) {
        double pid = snapshot->figures[F_LOCAL_PID];

        error_set(&why, "%s", snapshot->gaps[SOURCE_PROCESS]);
        tracer = known(pid) ? tracer_open((pid_t)pid, (struct tracer_options){0}, &why) : NULL;
        snapshot_forget(snapshot, SOURCE_KERNEL, tracer ? NULL : why.text);
    }
    clock_sleep((int64_t)(options->interval * NS_PER_SECOND));
    if (tracer) {
        tracer_read(tracer, &traced);
        kernel_note(&traced, snapshot);
        tracer_close(tracer);
    }
}

bool examine_keys(struct link *link, const struct examine_options *options,
                  struct snapshot *snapshot, struct error *error)
{
    bool asked = options->sample.all || options->sample.samples;

    if (options->no_keys)
        snapshot_forget(snapshot, SOURCE_KEYS, "--no-keys was given");
    else if (!asked && snapshot_swaps(snapshot))
        snapshot_forget(snapshot, SOURCE_KEYS, "the server swaps; --samples N looks anyway");
    else
        return sample_keys(link, &options->sample, snapshot, error);
    return true;
}

static bool examine_one(struct link *link, const struct examine_options *options,
                        struct patient *patient, struct error *error)
{
    struct snapshot *now = &patient->now;

    if (options->memory_limit > 0)
        snapshot_set_limit(now, options->memory_limit, LIMIT_GIVEN);
    if (!collect(link, FROM(PROCESS), now, error))
        return false;
    if (now->figures[F_LOADING] == 1)
        return link_explain("LOADING", error);
    patient->before = *now;
    patient->has_before = true;
    let_time_pass(options, now);
    if (!collect(link, COLLECT_ALL | COLLECT_PAGES, now, error))
        return false;

    /* What is known by now is worth a report, even if the server then stops answering. */
    struct error why;
    if (!examine_keys(link, options, now, &why))
        snapshot_forget(now, SOURCE_KEYS, why.text);
    return true;
}

/* Nodes are examined side by side, so that they are compared at one time. */
struct round {
    const struct address *origin;
    const struct examine_options *options;
    const struct cluster_node **nodes;
    struct ward *ward;
    atomic_size_t next;
};

static void examine_node(const struct round *round, const struct cluster_node *node,
                         struct patient *patient)
{
    struct address address = cluster_address(node, round->origin);
    struct error error = {"the cluster has no address for it"};
    struct link *link = node->myself || node->host[0] ? link_open(&address, &error) : NULL;

    if (link && examine_one(link, round->options, patient, &error)) {
        patient->now.figures[F_SLOTS] = node->slots;
    } else {
        snapshot_init(&patient->now);
        snapshot_set_word(&patient->now, W_ADDRESS, address_name(&address).text);
        escape_line(patient->failure, sizeof patient->failure, error.text);
    }
    link_close(link);
}

static void *make_round(void *argument)
{
    struct round *round = argument;

    for (size_t i; (i = round->next++) < round->ward->count;)
        examine_node(round, round->nodes[i], &round->ward->patients[i]);
    return NULL;
}

static void compare_primaries(const struct ward *ward)
{
    for (size_t i = 0; i < ward->count; i++) {
        struct primaries others = {0};

        for (size_t j = 0; j < ward->count; j++)
            if (j != i)
                primaries_add(&others, &ward->patients[j].now);
        primaries_compare(&others, &ward->patients[i].now);
    }
}

static bool examine_cluster(const struct cluster *cluster, struct round *round, struct error *error)
{
    pthread_t threads[NODES_AT_ONCE - 1];
    size_t started = 0;

    for (int myself = true; myself >= false; myself--)
        for (size_t i = 0; i < cluster->count; i++)
            if (cluster->nodes[i].myself == myself) {
                round->nodes[round->ward->count] = &cluster->nodes[i];
                if (!ward_admit(round->ward, error))
                    return false;
            }
    while (started + 1 < cluster->count && started < NODES_AT_ONCE - 1 &&
           pthread_create(&threads[started], NULL, make_round, round) == 0)
        started++;
    make_round(round);
    while (started)
        pthread_join(threads[--started], NULL);
    compare_primaries(round->ward);
    return !round->ward->patients->failure[0] ||
           error_set(error, "%s", round->ward->patients->failure);
}

/* Asks INFO first, so that a server which is no cluster node has no error to count. */
static bool find_cluster(struct link *link, struct snapshot *snapshot, struct cluster *cluster)
{
    struct error why;

    if (!collect(link, 0, snapshot, &why) || snapshot->figures[F_CLUSTER] != 1)
        return false;
    if (cluster_discover(link, cluster, &why))
        return true;
    snapshot_forget(snapshot, SOURCE_CLUSTER, why.text);
    return false;
}

bool examine(const struct address *address, const struct examine_options *options,
             struct ward *ward, struct error *error)
{
    struct link *link = link_open(address, error);
    struct patient *patient = link ? ward_admit(ward, error) : NULL;
    struct cluster cluster;
    bool examined = false;

    if (patient && !options->no_cluster && find_cluster(link, &patient->now, &cluster)) {
        struct round round = {address, options, calloc(cluster.count, sizeof *round.nodes), ward,
                              0};

        ward->count = 0;
        examined = round.nodes ? examine_cluster(&cluster, &round, error)
                               : error_set(error, "out of memory");
        free(round.nodes);
        cluster_free(&cluster);
    } else if (patient) {
        examined = examine_one(link, options, patient, error);
    }
    link_close(link);
    return examined;
}

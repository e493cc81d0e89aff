#include "doctor/collect/dump.h"

#include <libgen.h>
#include <stdlib.h>

#include "doctor/collect/collect.h"
#include "doctor/workload/instance.h"

/* Seeing all of so many takes a second or two. */
#define FEW_KEYS 1e6

static bool look(struct link *link, struct examine_options options, struct snapshot *snapshot,
                 struct error *error)
{
    if (!link_ask(link, error, "MEMORY", "PURGE") ||
        !collect(link, FROM(STATS) | FROM(BINS) | FROM(CONFIG), snapshot, error))
        return false;
    options.sample.all |= !options.sample.samples && snapshot->figures[F_KEYS] < FEW_KEYS;
    return examine_keys(link, &options, snapshot, error);
}

bool dump_examine(const char *path, const struct examine_options *options,
                  struct snapshot *snapshot, struct error *error)
{
    char folder[PATH_MAX], name[PATH_MAX];
    struct instance instance;

    if (!realpath(path, folder) || !realpath(path, name))
        return error_set(error, "an RDB must be a file of its own, and %s is not: %m", path);

    char *const settings[] = {
        "--dir", dirname(folder), "--dbfilename", basename(name), "--databases", "1024", NULL};
    if (!instance_start(&instance, instance_snug_server(), settings, error))
        return false;

    bool seen = look(instance.link, *options, snapshot, error);
    if (!seen)
        instance_explain(&instance, error);
    instance_stop(&instance);
    snapshot_set_word(snapshot, W_ADDRESS, path);
    snapshot->figures[F_UPTIME] = NAN;
    snapshot->figures[F_IS_DUMP] = 1;
    return seen;
}

#include "doctor/workload/catalog.h"

#include <string.h>

#define WORKLOADS(X)                                                                               \
    X(demo, "demo")                                                                                \
    X(random_deletes, "random-deletes")                                                            \
    X(log_normal, "log-normal")                                                                    \
    X(one_bad_class, "one-bad-class")                                                              \
    X(alternate_deletes, "alternate-deletes")                                                      \
    X(under_writes, "under-writes")                                                                \
    X(growing_appends, "growing-appends")                                                          \
    X(ttl_waves, "ttl-waves")                                                                      \
    X(mixed_lives, "mixed-lives")                                                                  \
    X(steady_churn, "steady-churn")                                                                \
    X(save_under_writes, "save-under-writes")                                                      \
    X(slow_readers, "slow-readers")                                                                \
    X(budget, "budget")                                                                            \
    X(empty_server, "empty-server")                                                                \
    X(throughput, "throughput")                                                                    \
    X(commands, "commands")                                                                        \
    X(families, "families")                                                                        \
    X(scripts, "scripts")                                                                          \
    X(trace_cost, "trace-cost")                                                                    \
    X(footprint, "footprint")                                                                      \
    X(thinned_collections, "thinned-collections")                                                  \
    X(growth, "growth")                                                                            \
    X(dead_keys, "dead-keys")                                                                      \
    X(mass_expiry, "mass-expiry")                                                                  \
    X(size_shift, "size-shift")                                                                    \
    X(hit_ratio, "hit-ratio")                                                                      \
    X(scan_pollution, "scan-pollution")                                                            \
    X(lazy_free, "lazy-free")                                                                      \
    X(save_load, "save-load")

/* Defines a C string that holds a file. It is global, as the linker may part it from its users. */
#define EMBED(symbol, path)                                                                        \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #symbol "\n" #symbol ":\n"                                                   \
            ".incbin \"doctor/workload/" path "\"\n"                                               \
            ".byte 0\n"                                                                            \
            ".popsection")

#define DEFINE(id, name)                                                                           \
    extern const char catalog_source_##id[];                                                       \
    EMBED(catalog_source_##id, "catalog/" name ".lua");
#define ROW(id, name) {name, catalog_source_##id},

EMBED(catalog_prelude, "prelude.lua");
EMBED(catalog_keys, "keys.lua");
EMBED(catalog_defrag, "defrag.lua");
EMBED(catalog_visit, "visit.lua");
WORKLOADS(DEFINE)

const struct catalog_entry catalog[] = {WORKLOADS(ROW){NULL, NULL}};

const struct catalog_entry *catalog_find(const char *name)
{
    for (const struct catalog_entry *entry = catalog; entry->name; entry++)
        if (strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

const char *catalog_summary(const struct catalog_entry *entry, int *length)
{
    const char *summary = entry->source + strspn(entry->source, "- ");
    *length = (int)strcspn(summary, "\n");
    return summary;
}

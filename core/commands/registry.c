#include "core/commands/registry.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/commands/families.h"

#define DECLARE(family) extern const struct command_family family;
#define ADDRESS(family) &(family),
FOR_EACH_FAMILY(DECLARE)
static const struct command_family *const families[] = {FOR_EACH_FAMILY(ADDRESS)};

static char lower(char byte)
{
    return (char)(byte | ((unsigned char)(byte - 'A') < 26 ? 0x20 : 0));
}

/* Reads three letters and the length, which tell nearly all names apart. */
static size_t place_of(struct bytes name)
{
    size_t hash = name.len;

    if (name.len)
        hash += (size_t)(name.data[0] & 0x1f) * 37 +
                (size_t)(name.data[name.len / 2] & 0x1f) * 211 +
                (size_t)(name.data[name.len - 1] & 0x1f) * 569;
    return hash % REGISTRY_INDEX_SIZE;
}

static void add_to_index(struct registry *registry, struct verb *verb)
{
    size_t place = place_of(bytes_of(verb->row->name));

    while (registry->index[place])
        place = (place + 1) % REGISTRY_INDEX_SIZE;
    registry->index[place] = verb;
}

void registry_init(struct registry *registry, struct heap *heap)
{
    *registry = (struct registry){0};
    for (size_t i = 0; i < LENGTH_OF(families); i++)
        registry->count += families[i]->count;
    registry->verbs = memory_zeroed(heap, registry->count * sizeof *registry->verbs);

    struct verb *verb = registry->verbs;
    struct verb *container = verb;
    for (size_t i = 0; i < LENGTH_OF(families); i++) {
        for (size_t j = 0; j < families[i]->count; j++, verb++) {
            const struct command *row = &families[i]->rows[j];

            *verb = (struct verb){.row = row, .group = families[i]->group};
            verb->name_len = strlen(row->name);
            verb->reads_value = strcmp(verb->group, "generic") != 0;
            verb->names_fields = strcmp(verb->group, "hash") == 0 && row->flags & COMMAND_FAST;
            if (strchr(row->name, '|')) {
                verb->container = container;
                container->subcommands++;
            } else {
                container = verb;
                add_to_index(registry, verb);
            }
        }
    }
}

void registry_free(struct registry *registry, struct heap *heap)
{
    heap_free_pinned(heap, registry->verbs, registry->count * sizeof *registry->verbs);
}

void registry_reset_stats(struct registry *registry)
{
    for (size_t i = 0; i < registry->count; i++)
        registry->verbs[i].stats = (struct command_stats){0};
}

static bool is_named(const struct verb *verb, struct bytes name)
{
    if (verb->name_len != name.len)
        return false;
    for (size_t i = 0; i < name.len; i++)
        if (lower(name.data[i]) != verb->row->name[i])
            return false;
    return true;
}

struct verb *registry_find(const struct registry *registry, struct bytes name)
{
    size_t place = place_of(name);

    while (registry->index[place] && !is_named(registry->index[place], name))
        place = (place + 1) % REGISTRY_INDEX_SIZE;
    return registry->index[place];
}

struct verb *verb_find_subcommand(struct verb *container, struct bytes name)
{
    for (struct verb *verb = container + 1; verb <= container + container->subcommands; verb++)
        if (bytes_is(name, verb->row->name + container->name_len + 1))
            return verb;
    return NULL;
}

struct verb *registry_resolve(const struct registry *registry, size_t argc,
                              const struct bytes *argv)
{
    struct verb *verb = registry_find(registry, argv[0]);
    struct verb *subcommand = verb && argc > 1 ? verb_find_subcommand(verb, argv[1]) : NULL;

    return subcommand ? subcommand : verb;
}

bool verb_takes(const struct verb *verb, size_t argc)
{
    int arity = verb->row->arity;

    return arity < 0 ? argc >= (size_t)-arity : argc == (size_t)arity;
}

struct key_run verb_fixed_keys(const struct verb *verb, size_t argc)
{
    struct key_range keys = verb->row->keys;
    size_t first = (size_t)keys.first;
    size_t last = keys.last < 0 ? argc - (size_t)-keys.last : (size_t)keys.last;

    if (!first)
        return (struct key_run){0, 0, 1};
    if (first == last)
        return (struct key_run){first, 1, 1};
    return (struct key_run){first, (last - first) / (size_t)keys.step + 1, (size_t)keys.step};
}

struct key_run verb_counted_keys(const struct verb *verb, size_t argc, const struct bytes *argv)
{
    size_t at = (size_t)verb->row->keys.counted;
    size_t step = 1 + (size_t)verb->row->keys.values;
    int64_t count;

    if (!at || !number_parse(argv[at], &count) || (uint64_t)count > (argc - at - 1) / step)
        return (struct key_run){0, 0, 1};
    return (struct key_run){at + 1, (size_t)count, step};
}

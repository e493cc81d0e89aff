#include "doctor/group.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/escape.h"

static double tenancy_bytes(const struct tenancy *tenancy)
{
    return tenancy->class_size * tenancy->objects;
}

static void add_tenancy(struct pattern *sums, struct tenancy added)
{
    struct tenancy *least = sums->classes;

    for (struct tenancy *slot = least; slot < sums->classes + PATTERN_CLASSES; slot++) {
        if (slot->class_size == added.class_size || slot->class_size == 0) {
            *slot = (struct tenancy){added.class_size, slot->objects + added.objects};
            return;
        }
        if (tenancy_bytes(slot) < tenancy_bytes(least))
            least = slot;
    }
    if (tenancy_bytes(least) < tenancy_bytes(&added))
        *least = added;
}

static void add_loss(struct group *group, struct loss added)
{
    struct loss *least = group->losses;

    for (struct loss *slot = least; slot < group->losses + GROUP_LOSSES; slot++) {
        if (slot->granted == added.granted) {
            slot->bytes += added.bytes;
            slot->values += added.values;
            slot->value_size += added.value_size;
            slot->fitting_size += added.fitting_size;
            return;
        }
        if (slot->bytes < least->bytes)
            least = slot;
    }
    if (least->bytes < added.bytes)
        *least = added;
}

static void add_details(struct group *group, const struct key_facts *key, double weight)
{
    struct pattern *sums = &group->sums;

    if (key->asked > 0 && key->granted > key->asked) {
        double lost = weight * (key->granted - key->asked);
        double fitting = fmax(0, key->class_below - (key->asked - key->value_size));
        sums->rounding_bytes += lost;
        add_loss(group, (struct loss){key->granted, lost, weight, weight * key->value_size,
                                      weight * fitting});
    }
    if (key->packed_bytes > 0) {
        sums->unpacked_keys += weight;
        sums->unpacked_bytes += weight * key->bytes;
        sums->packed_bytes += weight * key->packed_bytes;
        sums->longest_element = fmax(sums->longest_element, key->longest_element);
        sums->field_deadlines |= key->field_deadlines;
    }
}

void group_add(struct group *group, const struct key_facts *key, size_t type)
{
    struct pattern *sums = &group->sums;
    double bytes = key->weight * key->bytes;

    if (sums->sampled++ == 0)
        escape_bytes(sums->example, sizeof sums->example, key->name, key->name_length);
    sums->keys += key->weight;
    sums->bytes += bytes;
    sums->expiring_keys += key->expires ? key->weight : 0;
    sums->expiring_bytes += key->expires ? bytes : 0;
    group->type_bytes[type] += bytes;
    for (const struct block *block = key->blocks; block < key->blocks + KEY_BLOCKS; block++)
        if (block->size > 0 && block->count > 0)
            add_tenancy(sums, (struct tenancy){block->size, key->weight * block->count});
    add_details(group, key, key->weight * (1 + key->proxies));
}

/* Adds those of a pattern's figures that grow with its keys. */
static void add_scaled(struct pattern *sums, const struct pattern *other, double scale)
{
    sums->sampled += other->sampled;
    sums->keys += scale * other->keys;
    sums->bytes += scale * other->bytes;
    sums->expiring_keys += scale * other->expiring_keys;
    sums->expiring_bytes += scale * other->expiring_bytes;
    sums->rounding_bytes += scale * other->rounding_bytes;
    sums->unpacked_keys += scale * other->unpacked_keys;
    sums->unpacked_bytes += scale * other->unpacked_bytes;
    sums->packed_bytes += scale * other->packed_bytes;
    sums->longest_element = fmax(sums->longest_element, other->longest_element);
    sums->field_deadlines |= other->field_deadlines;
    for (size_t i = 0; i < PATTERN_CLASSES && other->classes[i].class_size > 0; i++)
        add_tenancy(sums, (struct tenancy){other->classes[i].class_size,
                                           scale * other->classes[i].objects});
    if (!sums->example[0])
        memcpy(sums->example, other->example, sizeof sums->example);
}

void group_merge(struct group *group, const struct group *other)
{
    add_scaled(&group->sums, &other->sums, 1);
    for (size_t i = 0; i < SURVEY_TYPES; i++)
        group->type_bytes[i] += other->type_bytes[i];
    for (size_t i = 0; i < GROUP_LOSSES; i++)
        if (other->losses[i].bytes > 0)
            add_loss(group, other->losses[i]);
}

size_t group_type(const struct group *group)
{
    size_t most = 0;

    for (size_t i = 1; i < SURVEY_TYPES; i++)
        if (group->type_bytes[i] > group->type_bytes[most])
            most = i;
    return most;
}

static int by_tenancy(const void *left, const void *right)
{
    double a = tenancy_bytes(left), b = tenancy_bytes(right);

    return (a < b) - (a > b);
}

void group_describe(const struct group *group, double scale, const struct type_total *types,
                    struct pattern *pattern)
{
    const struct loss *worst = group->losses;

    *pattern = (struct pattern){0};
    add_scaled(pattern, &group->sums, scale);
    qsort(pattern->classes, PATTERN_CLASSES, sizeof *pattern->classes, by_tenancy);
    escape_line(pattern->name, sizeof pattern->name, group->shape[0] ? group->shape : "\"\"");
    memcpy(pattern->type, types[group_type(group)].name, sizeof pattern->type);

    for (size_t i = 1; i < GROUP_LOSSES; i++)
        if (group->losses[i].bytes > worst->bytes)
            worst = &group->losses[i];
    if (worst->bytes > 0) {
        pattern->value_class = worst->granted;
        pattern->value_size = round(worst->value_size / worst->values);
        pattern->fitting_value_size = floor(worst->fitting_size / worst->values + 1e-6);
    }
}

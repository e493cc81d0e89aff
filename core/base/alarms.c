#include "core/base/alarms.h"

#include "core/base/memory.h"

static void put(struct alarms *alarms, struct alarm *alarm, size_t place)
{
    alarms->places[place] = alarm;
    alarm->place = place;
}

/* Finds the alarm its place, starting from the vacant `place`. */
static void settle(struct alarms *alarms, struct alarm *alarm, size_t place)
{
    struct alarm **places = alarms->places;

    for (; place > 1 && places[place / 2]->due > alarm->due; place /= 2)
        put(alarms, places[place / 2], place);
    for (size_t child; (child = 2 * place) <= alarms->count; place = child) {
        child += child < alarms->count && places[child + 1]->due < places[child]->due;
        if (places[child]->due >= alarm->due)
            break;
        put(alarms, places[child], place);
    }
    put(alarms, alarm, place);
}

static void insert(struct alarms *alarms, struct alarm *alarm)
{
    if (++alarms->count >= alarms->capacity) {
        size_t capacity = 2 * alarms->count;

        alarms->places = must(heap_resize_pinned(alarms->heap, alarms->places,
                                                 alarms->capacity * sizeof *alarms->places,
                                                 capacity * sizeof *alarms->places));
        alarms->capacity = capacity;
    }
    settle(alarms, alarm, alarms->count);
}

static void take_out(struct alarms *alarms, struct alarm *alarm)
{
    struct alarm *last = alarms->places[alarms->count--];

    if (last != alarm)
        settle(alarms, last, alarm->place);
    alarm->place = 0;
    if (!alarms->count) {
        heap_free_pinned(alarms->heap, alarms->places, alarms->capacity * sizeof *alarms->places);
        *alarms = (struct alarms){.heap = alarms->heap};
    }
}

void alarms_set(struct alarms *alarms, struct alarm *alarm, int64_t due)
{
    alarm->due = due;
    if (due == NEVER && alarm->place)
        take_out(alarms, alarm);
    else if (alarm->place)
        settle(alarms, alarm, alarm->place);
    else if (due != NEVER)
        insert(alarms, alarm);
}

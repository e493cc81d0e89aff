#include "tui/watch/timeline.h"

#include <string.h>

#define FLICKER_SECONDS 5.0

_Static_assert((int)TIMELINE_EPISODES > (int)MAX_RULES, "a full timeline has an ended episode");

static struct episode *begin(struct timeline *timeline, const char *id, double time)
{
    struct episode *end = timeline->episodes + timeline->count;

    if (timeline->count == TIMELINE_EPISODES) {
        struct episode *oldest = timeline->episodes;

        while (oldest->open)
            oldest++;
        memmove(oldest, oldest + 1, (size_t)(--end - oldest) * sizeof *oldest);
    } else {
        timeline->count++;
    }
    *end = (struct episode){.id = id, .began = time, .last_seen = time, .bytes = NAN};
    return end;
}

static struct episode *episode_for(struct timeline *timeline, const char *id, double time)
{
    for (size_t i = timeline->count; i-- > 0;) {
        struct episode *episode = &timeline->episodes[i];

        if (strcmp(episode->id, id) == 0 &&
            (episode->open || time - episode->last_seen <= FLICKER_SECONDS))
            return episode;
    }
    return begin(timeline, id, time);
}

void timeline_note(struct timeline *timeline, const struct diagnosis *diagnosis, double time)
{
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        struct episode *episode = episode_for(timeline, finding->id, time);

        episode->last_seen = time;
        episode->open = true;
        if (finding->severity > episode->severity ||
            (finding->severity == episode->severity && !(finding->bytes < episode->bytes))) {
            episode->severity = finding->severity;
            episode->bytes = finding->bytes;
            memcpy(episode->summary, finding->summary, sizeof episode->summary);
        }
    }
    for (size_t i = 0; i < timeline->count; i++)
        timeline->episodes[i].open &= timeline->episodes[i].last_seen == time;
}

void timeline_note_restart(struct timeline *timeline, double time)
{
    strcpy(begin(timeline, "restart", time)->summary, "The server started anew.");
}

void timeline_rewind(struct timeline *timeline, double time)
{
    while (timeline->count > 0 && timeline->episodes[timeline->count - 1].began > time)
        timeline->count--;
    for (struct episode *episode = timeline->episodes;
         episode < timeline->episodes + timeline->count; episode++)
        if (episode->last_seen > time) {
            episode->last_seen = time;
            episode->open = true;
        }
}

#include "defrag/pacer.h"

static int64_t wall_time_for(const struct pacer *pacer, int64_t cpu)
{
    return cpu * 100 / pacer->percent;
}

void pacer_start(struct pacer *pacer, int64_t now, unsigned percent)
{
    *pacer = (struct pacer){.percent = percent, .due = now};
}

void pacer_set_percent(struct pacer *pacer, int64_t now, unsigned percent)
{
    pacer->due = now + (pacer->due - now) * pacer->percent / percent;
    pacer->percent = percent;
}

void pacer_charge(struct pacer *pacer, int64_t began, int64_t cpu, int64_t catch_up)
{
    int64_t earliest = began - wall_time_for(pacer, catch_up);

    if (pacer->due < earliest)
        pacer->due = earliest;
    pacer->due += wall_time_for(pacer, cpu);
}

/* The framed parts of the overview. Other views borrow the charts, where they have room. */
#pragma once

#include "tui/views/view.h"

enum {
    CHARTS_HEIGHT = 12 /* when they are borrowed */
};

void panel_ratio(const struct scene *scene, struct area area);
void panel_memory(const struct scene *scene, struct area area);
void panel_charts(const struct scene *scene, struct area area); /* those two, side by side */
void panel_ledger(const struct scene *scene, struct area area);
void panel_defrag(const struct scene *scene, struct area area);
void panel_activity(const struct scene *scene, struct area area);

/* "off", "idle", "running", or snug's phase. */
const char *defrag_state(const struct snapshot *snapshot);
/* That state, and a meter of the pass if the server tells how far it is. */
void put_defrag_progress(struct area line, const struct snapshot *snapshot);

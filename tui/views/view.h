/* The views of `snug top`. Each draws a node as it is given, and asks nothing of any server: it
 * only says what it wants collected while it is open. */
#pragma once

#include "tui/watch/closeup.h"
#include "tui/watch/node.h"
#include "tui/widgets/page.h"
#include "tui/widgets/table.h"

struct scene {
    const struct node *node; /* the one that is open; it has figures, except for the Nodes view */
    const struct closeup *closeup;
    const struct node *nodes;
    size_t node_count;
    double seconds; /* that charts reach back */
    bool replaying;
};

enum {
    VIEW_PANES = 2
};

/* What the user has done to a view. Starts as zeros. */
struct view_state {
    struct table panes[VIEW_PANES];
    int focus;

    /* The row that is opened to fill the view, by name, and how far its page is scrolled. */
    char subject[CELL_SIZE];
    struct scroll scroll;
};

struct view {
    const char *name, *short_name;
    unsigned wants;
    int panes; /* how many tables it has */
    bool charts;
    void (*draw)(const struct scene *scene, struct view_state *state, struct area area);
    /* The name of a row of the focused table, if rows can be opened. */
    const char *(*subject_of)(const struct node *node, int pane, size_t row);
};

extern const struct view overview_view, classes_view, heap_view, keys_view, doctor_view, nodes_view,
    kernel_view;

/* For the Doctor view, beside the id of a finding. */
#define SUBJECT_VERDICT "(verdict)"

/* What the views share. */

static inline double bin_fullness(const struct bin *bin)
{
    return bin->live / (bin->slabs * bin->regions);
}

/* In bytes. */
struct bin_totals {
    double slabs, waste, reclaimable;
};

struct bin_totals total_bins(const struct snapshot *snapshot);

/* "primary" or "replica". */
const char *role_of(const struct snapshot *snapshot);
enum style severity_style(enum severity severity);
/* " WARNING ", or " HEALTHY " if there is no warning. */
void put_health(struct area *line, enum severity worst);
/* Says why the view has nothing from this source. */
void put_gap(struct area area, const struct snapshot *snapshot, enum source source,
             const char *headline);

/* Frames a table, and draws it. The frame shows the table's filter, or else the note. */
void draw_pane(struct view_state *state, int pane, struct area area, const char *title,
               const char *note, const struct table_rows *rows);

/* A series of the node's, as wide as the area. */
void draw_trend(const struct scene *scene, struct area area, enum series series, enum style style);
/* The history for a chart as wide as the area, which is cut to CHART_COLUMNS. */
void scene_columns(const struct scene *scene, struct area *area, struct sample *columns);

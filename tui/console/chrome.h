/* What surrounds a view: the header, the tabs, a line of status when there is any, and the keys. */
#pragma once

#include "tui/console/console.h"

/* Returns the area that is left for the view. */
struct area chrome_draw(struct console *console, const struct scene *scene);

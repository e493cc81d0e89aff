/* The pages of the Keys view, for the pattern or the key of a name. */
#pragma once

#include "tui/views/view.h"

void draw_pattern_page(const struct snapshot *snapshot, const char *name, struct scroll *scroll,
                       struct area area);
void draw_key_page(const struct snapshot *snapshot, const char *name, struct scroll *scroll,
                   struct area area);

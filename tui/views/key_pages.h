/* The pages of the Keys view, for the pattern or the key that is its subject. */
#pragma once

#include "tui/views/view.h"

void draw_pattern_page(const struct snapshot *snapshot, struct view_state *state, struct area area);
void draw_key_page(const struct snapshot *snapshot, struct view_state *state, struct area area);

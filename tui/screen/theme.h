/* Styles and glyphs, named by meaning. Each has a form for 256 colours, 8 and none, and for UTF-8
 * and ASCII. Text keeps the terminal's own colours, and the rest are mid-tones, so that all of it
 * reads on a light background as on a dark one. */
#pragma once

#include <curses.h>

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_MUTED,
    STYLE_FRAME,
    STYLE_ACCENT,
    STYLE_SELECTED,
    STYLE_TAB,

    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_CRITICAL,
    STYLE_GOOD_BADGE,
    STYLE_WARNING_BADGE,
    STYLE_CRITICAL_BADGE,

    STYLE_DATA,
    STYLE_DATA_2,
    STYLE_BUFFER,
    STYLE_BUFFER_2,
    STYLE_WASTE,
    STYLE_WASTE_2,
    STYLE_FIXED,
    STYLE_FIXED_2,
    STYLE_DATA_ON_WASTE,
    STYLE_LIMIT_ON_DATA,
    STYLE_LIMIT_ON_WASTE,

    STYLE_FILL_1, /* from nearly empty to full */
    STYLE_FILL_2,
    STYLE_FILL_3,
    STYLE_FILL_4,
    STYLE_FILL_5,
    STYLES
};

/* Each is one column wide. */
enum glyph {
    GLYPH_ACROSS,
    GLYPH_DOWN,
    GLYPH_TOP_LEFT,
    GLYPH_TOP_RIGHT,
    GLYPH_BOTTOM_LEFT,
    GLYPH_BOTTOM_RIGHT,
    GLYPH_THUMB,
    GLYPH_DASHED,
    GLYPH_RESTART,
    GLYPH_DOT,
    GLYPH_ELLIPSIS,
    GLYPH_ASCENDING,
    GLYPH_DESCENDING,
    GLYPH_METER,
    GLYPH_METER_TRACK,
    GLYPH_SWATCH,
    GLYPH_SPECK,
    GLYPH_HOLLOW,
    GLYPH_LIGHT,
    GLYPH_MEDIUM,
    GLYPH_DARK,
    GLYPH_SOLID,
    GLYPHS
};

/* Looks at the terminal, the locale and NO_COLOR. curses must have started. */
void theme_load(void);

bool theme_has_colour(void);
bool theme_has_unicode(void);
int theme_attributes(enum style style);
const char *glyph(enum glyph name);
/* A cell filled from the bottom, by 0 to 8 eighths. */
const char *glyph_level(int eighths);

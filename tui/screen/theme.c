#include "tui/screen/theme.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

enum {
    OWN = -1 /* the terminal's default colour */
};

// clang-format off
static const struct style_row {
    short fine, fine_behind;     /* of 256 colours */
    short coarse, coarse_behind; /* of 8 */
    attr_t always, colourless;
} styles[STYLES] = {
    [STYLE_PLAIN]          = {OWN, OWN, OWN,           OWN,          0,      0},
    [STYLE_STRONG]         = {OWN, OWN, OWN,           OWN,          A_BOLD, 0},
    [STYLE_MUTED]          = {244, OWN, OWN,           OWN,          0,      0},
    [STYLE_FRAME]          = {241, OWN, OWN,           OWN,          0,      0},
    [STYLE_ACCENT]         = { 32, OWN, COLOR_CYAN,    OWN,          A_BOLD, 0},
    [STYLE_SELECTED]       = {231,  24, COLOR_BLACK,   COLOR_CYAN,   0,      A_REVERSE},
    [STYLE_TAB]            = {231,  25, COLOR_WHITE,   COLOR_BLUE,   A_BOLD, A_REVERSE},

    [STYLE_GOOD]           = { 35, OWN, COLOR_GREEN,   OWN,          0,      0},
    [STYLE_WARNING]        = {172, OWN, COLOR_YELLOW,  OWN,          0,      0},
    [STYLE_CRITICAL]       = {167, OWN, COLOR_RED,     OWN,          0,      0},
    [STYLE_GOOD_BADGE]     = { 16,  35, COLOR_BLACK,   COLOR_GREEN,  0,      A_REVERSE},
    [STYLE_WARNING_BADGE]  = { 16, 214, COLOR_BLACK,   COLOR_YELLOW, 0,      A_REVERSE},
    [STYLE_CRITICAL_BADGE] = {231, 160, COLOR_WHITE,   COLOR_RED,    A_BOLD, A_REVERSE},

    [STYLE_DATA]           = { 32, OWN, COLOR_BLUE,    OWN,          0,      0},
    [STYLE_DATA_2]         = { 37, OWN, COLOR_CYAN,    OWN,          0,      0},
    [STYLE_BUFFER]         = {134, OWN, COLOR_MAGENTA, OWN,          0,      0},
    [STYLE_BUFFER_2]       = { 98, OWN, COLOR_GREEN,   OWN,          0,      0},
    [STYLE_WASTE]          = {172, OWN, COLOR_YELLOW,  OWN,          0,      0},
    [STYLE_WASTE_2]        = {131, OWN, COLOR_RED,     OWN,          0,      0},
    [STYLE_FIXED]          = {246, OWN, OWN,           OWN,          0,      0},
    [STYLE_FIXED_2]        = { 66, OWN, COLOR_GREEN,   OWN,          0,      0},
    [STYLE_DATA_ON_WASTE]  = { 32, 172, COLOR_BLUE,    COLOR_YELLOW, 0,      0},
    [STYLE_LIMIT_ON_DATA]  = {231,  32, COLOR_WHITE,   COLOR_BLUE,   0,      0},
    [STYLE_LIMIT_ON_WASTE] = { 16, 172, COLOR_BLACK,   COLOR_YELLOW, 0,      0},

    [STYLE_FILL_1]         = {167, OWN, COLOR_RED,     OWN,          0,      0},
    [STYLE_FILL_2]         = {172, OWN, COLOR_YELLOW,  OWN,          0,      0},
    [STYLE_FILL_3]         = {142, OWN, COLOR_GREEN,   OWN,          0,      0},
    [STYLE_FILL_4]         = { 36, OWN, COLOR_CYAN,    OWN,          0,      0},
    [STYLE_FILL_5]         = { 32, OWN, COLOR_BLUE,    OWN,          0,      0},
};

static const char *const glyphs[GLYPHS][2] = {
    [GLYPH_ACROSS]       = {"-", "─"},
    [GLYPH_DOWN]         = {"|", "│"},
    [GLYPH_TOP_LEFT]     = {"+", "╭"},
    [GLYPH_TOP_RIGHT]    = {"+", "╮"},
    [GLYPH_BOTTOM_LEFT]  = {"+", "╰"},
    [GLYPH_BOTTOM_RIGHT] = {"+", "╯"},
    [GLYPH_THUMB]        = {"#", "┃"},
    [GLYPH_DASHED]       = {"-", "╌"},
    [GLYPH_RESTART]      = {"!", "╎"},
    [GLYPH_DOT]          = {"-", "·"},
    [GLYPH_ELLIPSIS]     = {"~", "…"},
    [GLYPH_ASCENDING]    = {"^", "▲"},
    [GLYPH_DESCENDING]   = {"v", "▼"},
    [GLYPH_METER]        = {"#", "■"},
    [GLYPH_METER_TRACK]  = {".", "·"},
    [GLYPH_SWATCH]       = {"#", "■"},
    [GLYPH_SPECK]        = {"+", "▪"},
    [GLYPH_HOLLOW]       = {"o", "□"},
    [GLYPH_LIGHT]        = {":", "░"},
    [GLYPH_MEDIUM]       = {"=", "▒"},
    [GLYPH_DARK]         = {"%", "▓"},
    [GLYPH_SOLID]        = {"#", "█"},
};

static const char *const levels[2][9] = {
    {" ", "_", ".", ".", "o", "o", "x", "x", "#"},
    {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
};
// clang-format on

/* Facts of the one terminal, as curses' own are. */
static bool colour, unicode;

void theme_load(void)
{
    const char *no_colour = getenv("NO_COLOR");

    unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
             use_default_colors() == OK && COLORS >= 8 && COLOR_PAIRS > STYLES;

    /* Above 256, a number is red, green and blue, and only the first eight keep their names. */
    bool fine = COLORS == 256;
    for (short i = 1; colour && i < STYLES; i++)
        if (fine)
            init_pair(i, styles[i].fine, styles[i].fine_behind);
        else
            init_pair(i, styles[i].coarse, styles[i].coarse_behind);
}

bool theme_has_colour(void)
{
    return colour;
}

bool theme_has_unicode(void)
{
    return unicode;
}

int theme_attributes(enum style style)
{
    return (int)(styles[style].always | (colour ? COLOR_PAIR(style) : styles[style].colourless));
}

const char *glyph(enum glyph name)
{
    return glyphs[name][unicode];
}

const char *glyph_level(int eighths)
{
    return levels[unicode][eighths];
}

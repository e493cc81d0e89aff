#include "tui/widgets/dialog.h"

#include <string.h>
#include <sys/ttydefaults.h>

struct area dialog_open(const char *title, int width, int height)
{
    struct area box = area_of_screen();

    cut_left(&box, (box.width - width - 4) / 2);
    cut_top(&box, (box.height - height - 2) / 2);
    box = cut_left(&box, width + 4);
    box = cut_top(&box, height + 2);
    area_fill(box, STYLE_PLAIN, " ");
    return area_frame_in(box, STYLE_ACCENT, title, NULL);
}

void field_edit(char *text, size_t size, int key)
{
    size_t length = strlen(text);

    if (key == KEY_BACKSPACE && length > 0) {
        text[length - 1] = '\0';
    } else if (key == CTRL('U')) {
        text[0] = '\0';
    } else if (key >= ' ' && key <= '~' && length + 1 < size) {
        text[length] = (char)key;
        text[length + 1] = '\0';
    }
}

void field_draw(struct area *line, const char *text)
{
    put(line, STYLE_STRONG, "%s", text);
    put(line, STYLE_SELECTED, " ");
}

void put_key_hint(struct area *line, const char *key, const char *meaning)
{
    if (text_width(key) + 1 + text_width(meaning) > line->width)
        return;
    put(line, STYLE_ACCENT, "%s ", key);
    put(line, STYLE_PLAIN, "%s", meaning);
    cut_left(line, 2);
}

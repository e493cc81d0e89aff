#include "doctor/file/paste_text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    COMMAND_LENGTH = 200 /* a longer line is output that has lost its line ends */
};

static bool from_utf16(const char *bytes, size_t length, char *text, size_t *text_length)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t room = 2 * length;
    char *out = text;

    if ((intptr_t)converter == -1)
        return false;

    bool converted = iconv(converter, (char **)&bytes, &length, &out, &room) != SIZE_MAX;
    iconv_close(converter);
    *text_length = (size_t)(out - text);
    return converted;
}

char *paste_decode(const char *bytes, size_t length, struct error *error)
{
    bool wide =
        length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
    char *text = calloc(1, 2 * length + 1);

    if (text && !wide)
        memcpy(text, bytes, length);
    if (text && (!wide || from_utf16(bytes, length, text, &length)) && strlen(text) == length)
        return text;
    error_set(error, text ? "it is not text in UTF-8, or in UTF-16 with a byte order mark"
                          : "out of memory");
    free(text);
    return NULL;
}

/* The first that fits applies, and none makes the text longer. */
static const struct {
    const char *from, *to;
} spellings[] = {
    {"\r\r\n", "\n"},
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"^M\n", "\n"},
    {"\t", " "},
    /* inside a quoted string, a web page or Markdown */
    {"\\r\\n", "\n"},
    {"\\r\n", "\n"},
    {"\\n", "\n"},
    {"\\r", "\n"},
    {"\\t", " "},
    {"\\\"", "\""},
    {"\\_", "_"},
    {"<br>", "\n"},
    {"&quot;", "\""},
    {"&gt;", ">"},
    {"&nbsp;", " "},
    {"**", ""},
    {"`", ""},
    /* spaces that do not break, or have no width, and curly quotes */
    {"\u00a0", " "},
    {"\u202f", " "},
    {"\u2007", " "},
    {"\u200b", ""},
    {"\ufeff", ""},
    {"\u201c", "\""},
    {"\u201d", "\""},
    {"\u2018", "'"},
    {"\u2019", "'"},
};

static void respell(char *text)
{
    const size_t count = sizeof spellings / sizeof *spellings;
    char *out = text;

    while (*text) {
        size_t i = isalnum((unsigned char)*text) || *text == ' ' ? count : 0;

        while (i < count && strncmp(text, spellings[i].from, strlen(spellings[i].from)) != 0)
            i++;
        if (i < count) {
            text += strlen(spellings[i].from);
            out = mempcpy(out, spellings[i].to, strlen(spellings[i].to));
        } else if (text[0] == '\x1b' && text[1] == '[') {
            text += 2 + strspn(text + 2, "0123456789;?");
            text += *text != '\0';
        } else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}

static char *past_margin(char *line)
{
    return line + strspn(line, " >");
}

/* What follows the number that starts the line, or NULL. redis-cli's own "1)" is not one. */
static char *past_number(char *line, long *number)
{
    char *end;

    if (!isdigit((unsigned char)*line))
        return NULL;
    *number = strtol(line, &end, 10);
    if (*end && strchr(":.|", *end))
        return end + 1;
    return *end == ' ' || *end == '\n' || !*end ? end : NULL;
}

/* Values start lines too, so it takes most lines, counting up, to show that they are numbered. */
static bool has_line_numbers(char *text)
{
    size_t lines = 0, counting = 0;
    long before = 0, number = 0;

    for (char *line = text; *line; line = strchrnul(line, '\n'), line += *line != '\0') {
        lines += *past_margin(line) != '\n';
        if (past_number(past_margin(line), &number)) {
            counting += number - 1 == before;
            before = number;
        }
    }
    return counting > 1 && 2 * counting > lines;
}

/* Its arguments would pass for settings. */
static bool is_command(const char *line)
{
    return strlen(line) < COMMAND_LENGTH &&
           (strcasestr(line, "config get ") || strcasestr(line, "config set ") ||
            strstr(line, "grep "));
}

void paste_clean(char *text)
{
    char *out = text;
    long number;

    respell(text);

    bool numbered = has_line_numbers(text);
    for (char *line; (line = strsep(&text, "\n"));) {
        line = past_margin(line);
        if (numbered && past_number(line, &number)) {
            line = past_number(line, &number);
            line += strspn(line, " >|");
        }

        size_t length = is_command(line) ? 0 : strlen(line);
        while (length && line[length - 1] == ' ')
            length--;
        line[length] = text ? '\n' : '\0';
        memmove(out, line, length + 1);
        out += length + 1;
    }
}

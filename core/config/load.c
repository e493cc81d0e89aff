#include "core/config/load.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/words.h"
#include "core/config/foreign.h"

enum {
    INCLUDE_DEPTH_LIMIT = 16
};

/* An option's name, with its arguments joined by spaces. */
struct directive {
    struct bytes name;
    struct buffer value;
    size_t arguments;
};

static bool load_file(struct config_load *load, const char *path);

static void add_argument(struct directive *directive, struct bytes argument)
{
    if (directive->arguments++)
        buffer_append(&directive->value, " ", 1);
    buffer_append(&directive->value, argument.data, argument.len);
}

/* The value is left out of the message, since it may be a password. It may have run into the name,
 * after `=`, `:` or a no-break space. */
static bool fail(struct config_load *load, const struct directive *directive, const char *why)
{
    struct bytes name = directive->name;

    for (size_t i = 1; i < name.len; i++)
        if (isalnum((unsigned char)name.data[i - 1]) && strchr("=:\xc2", name.data[i]))
            name.len = i;
    buffer_printf(&load->error, "'%.*s': %s", BYTES_SHOWN(name), why);
    return false;
}

/* Puts where it happened before what happened. */
static void locate_error(struct config_load *load, const char *path, unsigned line)
{
    char place[PATH_MAX + 32];

    snprintf(place, sizeof place, line ? "%s, line %u: " : "%s: ", path, line);
    buffer_insert(&load->error, 0, bytes_of(place));
}

static bool include(struct config_load *load, struct directive *directive)
{
    glob_t matches;
    bool loaded = true;

    if (load->includes == INCLUDE_DEPTH_LIMIT)
        return fail(load, directive, "files include each other too deeply");
    buffer_append(&directive->value, "", 1);
    if (load->previewed && *buffer_bytes(&directive->value).data != '/') {
        buffer_insert(&directive->value, 0, bytes_of("/"));
        buffer_insert(&directive->value, 0, bytes_of(load->previewed->folder));
    }
    if (glob(buffer_bytes(&directive->value).data, GLOB_NOMAGIC, NULL, &matches) != 0)
        return true;
    load->includes++;
    for (size_t i = 0; loaded && i < matches.gl_pathc; i++)
        loaded = load_file(load, matches.gl_pathv[i]);
    load->includes--;
    globfree(&matches);
    return loaded;
}

/* Each name in the list comes after a space. */
static bool is_listed(struct bytes list, struct bytes name)
{
    for (size_t start = 1, end = name.len + 1; end <= list.len; start++, end++)
        if (list.data[start - 1] == ' ' && (end == list.len || list.data[end] == ' ') &&
            strncasecmp(list.data + start, name.data, name.len) == 0)
            return true;
    return false;
}

static bool note_foreign(struct config_load *load, const struct directive *directive)
{
    const char *objection = foreign_objection(directive->name, buffer_bytes(&directive->value));

    if (objection)
        return fail(load, directive, objection);
    if (!is_listed(buffer_bytes(&load->idle), directive->name))
        buffer_printf(&load->idle, " %.*s", BYTES_SHOWN(directive->name));
    return true;
}

static void add_to_earlier_lines(struct config_load *load, const struct option *option,
                                 struct buffer *value)
{
    const struct bytes *earlier = (const struct bytes *)((char *)load->config + option->offset);

    if (load->repeated == option && earlier->len && buffer_length(value)) {
        buffer_insert(value, 0, bytes_of(" "));
        buffer_insert(value, 0, *earlier);
    }
    load->repeated = option;
}

static bool apply(struct config_load *load, struct directive *directive)
{
    const struct option *option = option_find(directive->name);
    char problem[PROBLEM_SIZE];

    if (!option && !bytes_is(directive->name, "include"))
        return note_foreign(load, directive);
    if (directive->arguments != 1 && !option_takes_words(option))
        return fail(load, directive, "wrong number of arguments: it takes one");
    if (!option)
        return include(load, directive);
    if (option->repeats)
        add_to_earlier_lines(load, option, &directive->value);
    return option_set(option, load->config, load->heap, buffer_bytes(&directive->value), problem) ||
           fail(load, directive, problem);
}

size_t config_mark_length(struct bytes text)
{
    static const char mark[] = "\xef\xbb\xbf";

    return bytes_start_with(text, mark) ? strlen(mark) : 0;
}

/* What web pages, word processors and other formats leave in a line. It is said only if the line is
 * refused, since a password may hold anything. */
static const char *likely_cause(const char *line)
{
    static const char *const causes[][2] = {
        {"\xc2\xa0", " (the line has a no-break space)"},
        {"\xe2\x80\x8b", " (the line has a zero-width space)"},
        {"\xe2\x80\x9c", " (the line has curly quotes)"},
        {"\xe2\x80\x98", " (the line has curly quotes)"},
        {" #", " (a comment needs a line of its own)"},
        {"\t#", " (a comment needs a line of its own)"},
        {"=", " (only a space goes between a name and its value)"},
        {": ", " (only a space goes between a name and its value)"},
    };

    for (size_t i = 0; i < LENGTH_OF(causes); i++)
        if (strstr(line, causes[i][0]))
            return causes[i][1];
    return "";
}

static bool load_line(struct config_load *load, char *line, size_t length)
{
    struct words words = {.next = line, .end = line + length};
    struct directive directive = {.name = bytes_of(""), .value = {.heap = load->heap}};
    struct bytes word;

    if (memchr(line, '\0', length)) {
        buffer_printf(&load->error, "not plain text: save the file as UTF-8");
        return false;
    }
    /* Taken as one line, such a file could be all comment, password included. */
    const char *carriage_return = strchr(line, '\r');
    if (carriage_return && carriage_return[strspn(carriage_return, "\r\n")]) {
        buffer_printf(&load->error, "lines end in CR alone: save the file with LF or CRLF");
        return false;
    }

    const char *cause = likely_cause(line);
    words.next += config_mark_length((struct bytes){line, length});
    if (words.next[strspn(words.next, " \t")] == '#' ||
        (!words_next(&words, &directive.name) && !words.unbalanced))
        return true;
    while (words_next(&words, &word))
        add_argument(&directive, word);

    bool applied =
        words.unbalanced ? fail(load, &directive, "unbalanced quotes") : apply(load, &directive);
    if (!applied)
        buffer_printf(&load->error, "%s", cause);
    buffer_free(&directive.value);
    return applied;
}

static bool load_stream(struct config_load *load, FILE *file, const char *path)
{
    char *line = NULL;
    size_t capacity = 0;
    unsigned number = 0;
    bool loaded = true;

    for (ssize_t length; loaded && (length = getline(&line, &capacity, file)) >= 0; number++)
        loaded = load_line(load, line, (size_t)length) || load->previewed;
    if (!loaded)
        locate_error(load, path, number);
    else if (ferror(file))
        buffer_printf(&load->error, "cannot read %s: %m", path);
    free(line);
    return loaded && !ferror(file);
}

static bool load_file(struct config_load *load, const char *path)
{
    FILE *file = fopen(path, "re");

    if (!file) {
        buffer_printf(&load->error, "cannot open %s: %m", path);
        return false;
    }

    bool loaded = load_stream(load, file, path);
    fclose(file);
    return loaded;
}

static bool is_flag(const char *argument)
{
    return strncmp(argument, "--", 2) == 0;
}

/* Takes the flag at `**next` and its values. "--port=1" and "--port 1" in one argument work too. */
static bool load_flag(struct config_load *load, char ***next, char **end)
{
    const char *flag = *(*next)++ + 2;
    struct directive directive = {.name = {flag, strcspn(flag, "= ")}, .value.heap = load->heap};
    const struct option *option = option_find(directive.name);

    if (flag[directive.name.len])
        add_argument(&directive, bytes_of(flag + directive.name.len + 1));
    else if (*next < end && option && option->type == OPTION_TEXT) /* it may start with "--" */
        add_argument(&directive, bytes_of(*(*next)++));
    while (*next < end && !is_flag(**next))
        add_argument(&directive, bytes_of(*(*next)++));

    bool applied = apply(load, &directive);
    if (!applied)
        locate_error(load, "command line", 0);
    buffer_free(&directive.value);
    return applied;
}

bool config_load(struct config_load *load, int argc, char **argv)
{
    char **end = argv + argc;

    load->idle = load->error = (struct buffer){.heap = load->heap};
    if (argv < end && strcmp(*argv, "-") == 0) {
        if (!load_stream(load, stdin, "standard input"))
            return false;
        argv++;
    } else if (argv < end && !is_flag(*argv)) {
        if (!load_file(load, *argv))
            return false;
        load->source = (struct config_source){realpath(*argv++, NULL), getcwd(NULL, 0)};
    }
    if (argv < end && !is_flag(*argv)) {
        buffer_printf(&load->error, "command line: expected an --option, not '%s'", *argv);
        return false;
    }
    while (argv < end)
        if (!load_flag(load, &argv, end))
            return false;
    return true;
}

void config_preview(struct config *config, struct heap *heap, const struct config_source *source,
                    struct bytes text)
{
    struct config_load load = {config, heap, .idle.heap = heap, .error.heap = heap,
                               .previewed = source};
    FILE *file = fmemopen((char *)text.data, text.len, "r");

    if (file) {
        load_stream(&load, file, source->file);
        fclose(file);
    }
    buffer_free(&load.idle);
    buffer_free(&load.error);
}

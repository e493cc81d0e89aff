#include "core/script/shebang.h"

#include "core/base/words.h"

enum {
    LINE_LIMIT = 1024
};

static const struct {
    const char *name;
    unsigned flag;
} known_flags[] = {
    {"no-writes", SCRIPT_NO_WRITES},     {"allow-oom", SCRIPT_ALLOW_OOM},
    {"allow-stale", SCRIPT_ALLOW_STALE}, {"no-cluster", 0},
    {"allow-cross-slot-keys", 0},
};

static struct bytes after(struct bytes text, size_t length)
{
    return (struct bytes){text.data + length, text.len - length};
}

/* All of `text`, if it has no `delimiter`. */
static struct bytes up_to(struct bytes text, char delimiter)
{
    const char *end = memchr(text.data, delimiter, text.len);

    return (struct bytes){text.data, end ? (size_t)(end - text.data) : text.len};
}

static bool refuse(struct reply *reply, const char *what, struct bytes word)
{
    reply_error(reply, "ERR %s%.*s", what, BYTES_SHOWN(word));
    return false;
}

static bool parse_flag(struct bytes name, unsigned *flags, struct reply *reply)
{
    for (size_t i = 0; i < LENGTH_OF(known_flags); i++) {
        if (bytes_equal(name, bytes_of(known_flags[i].name))) {
            *flags |= known_flags[i].flag;
            return true;
        }
    }
    return refuse(reply, "Unexpected flag in script shebang: ", name);
}

static bool parse_option(struct bytes option, unsigned *flags, struct reply *reply)
{
    if (!bytes_start_with(option, "flags="))
        return refuse(reply, "Unknown lua shebang option: ", option);
    for (struct bytes list = after(option, strlen("flags=")); list.len;) {
        struct bytes name = up_to(list, ',');

        if (!parse_flag(name, flags, reply))
            return false;
        list = after(list, name.len + (name.len < list.len));
    }
    return true;
}

bool shebang_parse(struct bytes source, unsigned *flags, struct reply *reply)
{
    size_t length = source.len - shebang_skip(source).len;
    char line[LINE_LIMIT];
    struct bytes word = bytes_of("");

    *flags = length ? SCRIPT_DECLARED : 0;
    if (!length)
        return true;
    if (length == source.len || length > sizeof line)
        return refuse(reply, "Invalid script shebang", word);

    struct words words = {.next = line, .end = mempcpy(line, source.data, length)};
    if (words_next(&words, &word) && !bytes_is(word, "#!lua"))
        return refuse(reply, "Unexpected engine in script shebang: ", word);
    while (!words.unbalanced && words_next(&words, &word))
        if (!parse_option(word, flags, reply))
            return false;
    return !words.unbalanced || refuse(reply, "Invalid engine in script shebang", bytes_of(""));
}

struct bytes shebang_skip(struct bytes source)
{
    return bytes_start_with(source, "#!") ? after(source, up_to(source, '\n').len) : source;
}

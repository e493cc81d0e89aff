#include "core/config/output_limits.h"

#include <inttypes.h>

#include "core/base/number.h"

static const char *const class_names[CLIENT_CLASSES] = {"normal", "slave", "pubsub"};

enum client_class client_class_named(struct bytes name)
{
    enum client_class class = CLASS_NORMAL;

    if (bytes_is(name, "replica"))
        return CLASS_REPLICA;
    while (class < CLIENT_CLASSES && !bytes_is(name, class_names[class]))
        class += 1;
    return class;
}

static struct bytes take_word(struct bytes *text)
{
    const char *space = memchr(text->data, ' ', text->len);
    struct bytes word = {text->data, space ? (size_t)(space - text->data) : text->len};
    size_t taken = word.len + (space != NULL);

    *text = (struct bytes){text->data + taken, text->len - taken};
    return word;
}

const char *output_limits_parse(void *field, struct bytes text)
{
    struct output_limit *limits = field;

    while (text.len) {
        enum client_class class = client_class_named(take_word(&text));
        struct bytes hard = take_word(&text);
        struct bytes soft = take_word(&text);
        struct bytes seconds = take_word(&text);
        struct output_limit limit;

        if (!seconds.len)
            return "Wrong number of arguments in buffer limit configuration.";
        if (class == CLIENT_CLASSES)
            return "Invalid client class specified in buffer limit configuration.";
        if (!number_parse_size(hard, &limit.hard) || !number_parse_size(soft, &limit.soft) ||
            !number_parse(seconds, &limit.soft_seconds) || limit.soft_seconds < 0 ||
            limit.soft_seconds > INT32_MAX)
            return "Error in hard, soft or soft_seconds setting in buffer limit configuration.";
        limits[class] = limit;
    }
    return NULL;
}

void output_limits_show(const void *field, struct buffer *out)
{
    const struct output_limit *limits = field;

    for (size_t i = 0; i < CLIENT_CLASSES; i++)
        buffer_printf(out, "%s%s %" PRId64 " %" PRId64 " %" PRId64, i ? " " : "", class_names[i],
                      limits[i].hard, limits[i].soft, limits[i].soft_seconds);
}

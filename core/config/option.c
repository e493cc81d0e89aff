#include "core/config/option.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/base/number.h"

static void *field_of(const struct option *option, const struct config *config)
{
    return (char *)config + option->offset;
}

static bool holds_text(const struct option *option)
{
    return option->type == OPTION_TEXT || option->type == OPTION_WORDS;
}

const struct option *option_find(struct bytes name)
{
    for (const struct option *option = options; option->name; option++)
        if (bytes_is(name, option->name) || (option->alias && bytes_is(name, option->alias)))
            return option;
    return NULL;
}

static bool refuse(char *problem, const char *why)
{
    snprintf(problem, PROBLEM_SIZE, "%s", why);
    return false;
}

static bool parse_octal(struct bytes text, int64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < '0' || text.data[i] > '7' || *value > INT32_MAX)
            return false;
        *value = *value * 8 + text.data[i] - '0';
    }
    return text.len > 0;
}

static bool set_number(const struct option *option, int64_t *field, struct bytes value,
                       char *problem)
{
    if (option->type == OPTION_NUMBER && !number_parse(value, field))
        return refuse(problem, "argument couldn't be parsed into an integer");
    if (option->type == OPTION_SIZE && !number_parse_size(value, field))
        return refuse(problem, "argument must be a memory value");
    if (option->type == OPTION_OCTAL && !parse_octal(value, field))
        return refuse(problem, "argument couldn't be parsed as an octal number");
    if (*field >= option->min && *field <= option->max)
        return true;
    snprintf(problem, PROBLEM_SIZE,
             option->type == OPTION_OCTAL
                 ? "argument must be between %" PRIo64 " and %" PRIo64 " inclusive"
                 : "argument must be between %" PRId64 " and %" PRId64 " inclusive",
             option->min, option->max);
    return false;
}

static bool set_choice(const struct option *option, int64_t *field, struct bytes value,
                       char *problem)
{
    int length = sprintf(problem, "argument(s) must be one of the following:");

    for (*field = 0; option->choices[*field]; ++*field) {
        if (bytes_is(value, option->choices[*field]))
            return true;
        length += sprintf(problem + length, "%s %s", *field ? "," : "", option->choices[*field]);
    }
    return false;
}

static bool store(const struct option *option, void *field, struct heap *heap, struct bytes value,
                  char *problem)
{
    if (holds_text(option)) {
        memory_free_copy(heap, *(struct bytes *)field);
        *(struct bytes *)field = memory_copy(heap, value);
        return true;
    }
    if (option->type == OPTION_CUSTOM) {
        const char *objection = option->parse(field, value);

        return !objection || refuse(problem, objection);
    }
    if (option->type == OPTION_SWITCH) {
        *(bool *)field = bytes_is(value, "yes");
        return *(bool *)field || bytes_is(value, "no") ||
               refuse(problem, "argument must be 'yes' or 'no'");
    }
    if (option->type == OPTION_CHOICE)
        return set_choice(option, field, value, problem);
    return set_number(option, field, value, problem);
}

bool option_set(const struct option *option, struct config *config, struct heap *heap,
                struct bytes value, char problem[static PROBLEM_SIZE])
{
    if (!store(option, field_of(option, config), heap, value, problem))
        return false;

    const char *objection = option->check ? option->check(config, heap) : NULL;
    return !objection || refuse(problem, objection);
}

void option_show(const struct option *option, const struct config *config, struct buffer *out)
{
    const void *field = field_of(option, config);
    const struct bytes *text = field;
    const int64_t *number = field;

    if (holds_text(option))
        buffer_append(out, text->data, text->len);
    else if (option->type == OPTION_CUSTOM)
        option->show(field, out);
    else if (option->type == OPTION_SWITCH)
        buffer_printf(out, "%s", *(const bool *)field ? "yes" : "no");
    else if (option->type == OPTION_CHOICE)
        buffer_printf(out, "%s", option->choices[*number]);
    else
        buffer_printf(out, option->type == OPTION_OCTAL ? "%" PRIo64 : "%" PRId64, *number);
}

void config_init(struct config *config, struct heap *heap)
{
    char problem[PROBLEM_SIZE];

    *config = (struct config){0};
    for (const struct option *option = options; option->name; option++)
        option_set(option, config, heap, bytes_of(option->initial), problem);
}

void config_copy(struct config *copy, const struct config *config, struct heap *heap)
{
    *copy = *config;
    for (const struct option *option = options; option->name; option++) {
        struct bytes *text = field_of(option, copy);

        if (holds_text(option))
            *text = memory_copy(heap, *text);
    }
}

void config_free(struct config *config, struct heap *heap)
{
    for (const struct option *option = options; option->name; option++)
        if (holds_text(option))
            memory_free_copy(heap, *(struct bytes *)field_of(option, config));
}

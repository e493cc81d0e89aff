#include "core/commands/secrets.h"

#include "core/config/option.h"

/* An unknown option may be another server's secret, such as tls-key-file-pass. */
static bool is_secret_setting(const struct bytes *argv, size_t i)
{
    const struct option *option = option_find(argv[i - 1]);

    return option ? option->secret : i % 2;
}

static bool is_secret(const struct call *call, size_t i)
{
    const char *name = call->verb->row->name;
    const struct bytes *argv = call->argv;

    if (strcmp(name, "auth") == 0)
        return i >= 1;
    if (strcmp(name, "hello") == 0)
        return i >= 2 && (bytes_is(argv[i - 1], "auth") || bytes_is(argv[i - 2], "auth"));
    return strcmp(name, "config|set") == 0 && i >= 3 && is_secret_setting(argv, i);
}

struct bytes secrets_hide(const struct call *call, size_t i)
{
    return is_secret(call, i) ? bytes_of("(redacted)") : call->argv[i];
}

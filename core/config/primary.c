#include "core/config/primary.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/base/words.h"

enum {
    HOST_LIMIT = 255
};

bool host_is_plain(struct bytes host)
{
    for (size_t i = 0; i < host.len; i++)
        if (!words_is_plain(host.data[i]) || host.data[i] == ',')
            return false;
    return host.len && host.len <= HOST_LIMIT;
}

bool primary_split(struct bytes value, struct bytes *host, int64_t *port)
{
    const char *space = memrchr(value.data, ' ', value.len);

    *host = (struct bytes){value.data, space ? (size_t)(space - value.data) : 0};
    *port = 0;
    return space && number_parse((struct bytes){space + 1, value.len - host->len - 1}, port);
}

const char *primary_check(struct config *config, struct heap *heap)
{
    struct bytes *value = &config->replication.primary;
    struct bytes host;
    int64_t port;

    if (bytes_is(*value, "no one")) {
        memory_free_copy(heap, *value);
        *value = memory_copy(heap, bytes_of(""));
    }
    if (!value->len)
        return NULL;
    if (!primary_split(*value, &host, &port) || port < 0 || port > UINT16_MAX)
        return "it takes a host and a port from 0 to 65535, or 'no one'";
    return host_is_plain(host) ? NULL : "the host is not a name or an address";
}

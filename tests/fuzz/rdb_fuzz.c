/* A snapshot, whose checksum is not looked at. What does not start like one is a version and a
 * value for RESTORE, and is given the right checksum. */
#include "core/commands/dispatch.h"
#include "core/persist/rdb_format.h"
#include "tests/fuzz/fuzz.h"

static void restore(struct server *server, struct bytes input)
{
    struct client client = {0};
    size_t length = input.len - 1 + RDB_PAYLOAD_TRAILER;
    char *payload = malloc(length);
    char *end = mempcpy(mempcpy(payload, input.data + 1, input.len - 1), (char[2]){*input.data}, 2);
    uint64_t checksum = htole64(rdb_checksum(0, payload, (size_t)(end - payload)));
    const struct bytes argv[] = {
        bytes_of("RESTORE"), bytes_of("k"), bytes_of("0"), {payload, length}};

    memcpy(end, &checksum, sizeof checksum);
    fuzz_client_join(server, &client);
    dispatch(server, &client,
             &(struct request){LENGTH_OF(argv), argv, registry_find(&server->commands, argv[0])});
    client_leave(server, &client);
    free(payload);
}

void fuzz_one(struct heap *heap, struct bytes input)
{
    struct server *server = fuzz_server_start(heap);

    server->config.rdbchecksum = false;
    if (input.len && (*input.data == 'R' || *input.data == 'V'))
        fuzz_load(server, input);
    else if (input.len)
        restore(server, input);
    fuzz_server_finish(server);
}

/* The log at start-up. The parts of the input are a manifest and the files "a", "b" and "c". An
 * input of one part is the single file from before Redis 7. */
#include <sys/stat.h>

#include "core/persist/aof_load.h"
#include "tests/fuzz/fuzz.h"

static void write_log(const struct config *config, struct bytes input)
{
    struct bytes first = fuzz_part(&input);

    if (!input.len) {
        fuzz_write_file(config->aof.name.data, first);
        return;
    }
    require(mkdir(config->aof.folder.data, S_IRWXU) == 0);
    fuzz_write_file(MANIFEST_PATH(config), first);
    for (char name[] = "a"; *name <= 'c' && input.len; ++*name)
        fuzz_write_file(aof_path_of(config, name).text, fuzz_part(&input));
}

void fuzz_one(struct heap *heap, struct bytes input)
{
    struct server *server = fuzz_server_start(heap);

    server->config.aof.enabled = true;
    server->config.rdbchecksum = false;
    write_log(&server->config, input);
    aof_load(server);
    while (server->loading.active && !server->stopping)
        loading_run(server);
    loading_cancel(server);
    fuzz_server_finish(server);
}

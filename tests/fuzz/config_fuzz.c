/* A configuration file. Settings that load must come back the same from CONFIG REWRITE, whether
 * that starts from nothing or from the input's second part. */
#include "core/config/rewrite.h"
#include "tests/fuzz/fuzz.h"

static char path[] = "redis.conf";

/* Either way, the caller frees `config`. */
static bool load(struct config *config, struct heap *heap)
{
    struct config_load load = {.config = config, .heap = heap};

    config_init(config, heap);

    bool loaded = config_load(&load, 1, (char *[]){path});
    require(loaded || buffer_length(&load.error));
    buffer_free(&load.idle);
    buffer_free(&load.error);
    free((char *)load.source.file);
    free((char *)load.source.folder);
    return loaded;
}

static void require_same(const struct config *first, const struct config *second, struct heap *heap)
{
    for (const struct option *option = options; option->name; option++) {
        struct buffer shown[2] = {{.heap = heap}, {.heap = heap}};

        option_show(option, first, &shown[0]);
        option_show(option, second, &shown[1]);
        require(bytes_equal(buffer_bytes(&shown[0]), buffer_bytes(&shown[1])));
        buffer_free(&shown[0]);
        buffer_free(&shown[1]);
    }
}

void fuzz_one(struct heap *heap, struct bytes input)
{
    struct config running, other;

    fuzz_write_file(path, fuzz_part(&input));
    if (load(&running, heap)) {
        fuzz_write_file(path, input);

        bool was_good = load(&other, heap);
        config_free(&other, heap);
        require(config_rewrite(&running, &(struct config_source){path, "."}, heap));
        if (load(&other, heap))
            require_same(&running, &other, heap);
        else
            require(!was_good);
        config_free(&other, heap);
    }
    config_free(&running, heap);
}

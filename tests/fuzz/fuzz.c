#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/config/option.h"
#include "core/persist/rdb_load.h"
#include "core/persist/rdb_write.h"
#include "core/store/digest.h"

enum {
    LARGEST_ALLOCATION = 6 << 20
};

/* ---- What the linker puts in place of library functions: see FUZZ_WRAPS in the Makefile ---- */

static size_t allocation_limit = SIZE_MAX;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__real_mallocx(size_t size, int flags);
void *__real_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
size_t __real_xallocx(void *object, size_t size, size_t extra, int flags);

void *__wrap_mallocx(size_t size, int flags)
{
    return size > allocation_limit ? NULL : __real_mallocx(size, flags);
}

size_t __wrap_xallocx(void *object, size_t size, size_t extra, int flags)
{
    return size > allocation_limit ? 0 : __real_xallocx(object, size, extra, flags);
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return size > allocation_limit ? MAP_FAILED
                                   : __real_mmap(address, size, protection, flags, fd, offset);
}

int __wrap_fsync(void)
{
    return 0;
}

int __wrap_fdatasync(void)
{
    return 0;
}

int __wrap_glob(void)
{
    return GLOB_NOMATCH;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* ---- Inputs ---- */

struct bytes fuzz_part(struct bytes *rest)
{
    const char *mark = memmem(rest->data, rest->len, PART_MARK, strlen(PART_MARK));
    struct bytes part = {rest->data, mark ? (size_t)(mark - rest->data) : rest->len};
    size_t taken = part.len + (mark ? strlen(PART_MARK) : 0);

    *rest = (struct bytes){rest->data + taken, rest->len - taken};
    return part;
}

void fuzz_write_file(const char *path, struct bytes contents)
{
    int fd = file_create(path);

    require(fd >= 0 && file_write(fd, contents));
    close(fd);
}

/* ---- A server ---- */

static void stop_script(void *server)
{
    server_fail(server);
}

struct server *fuzz_server_start(struct heap *heap)
{
    static const char *const settings[][2] = {
        {"save", ""},
        {"loglevel", "nothing"},
        {"busy-reply-threshold", "20"},
        {"lua-memory-limit", "16mb"},
        {"hash-max-listpack-entries", "6"},
        {"list-max-listpack-size", "4"},
        {"set-max-intset-entries", "6"},
        {"set-max-listpack-entries", "4"},
        {"zset-max-listpack-entries", "6"},
    };
    struct server *server = calloc(1, sizeof *server);

    server->heap = heap;
    config_init(&server->config, heap);
    for (size_t i = 0; i < LENGTH_OF(settings); i++)
        require(option_set(option_find(bytes_of(settings[i][0])), &server->config, heap,
                           bytes_of(settings[i][1]), (char[PROBLEM_SIZE]){0}));
    server_init(server);
    server->scripts.interlude = stop_script;
    server->scripts.interlude_context = server;
    allocation_limit = LARGEST_ALLOCATION;
    return server;
}

void fuzz_client_join(struct server *server, struct client *client)
{
    client_join(server, client, &(struct origin){.fd = -1, .address = "", .server_address = ""});
}

/* Closes the descriptor. */
static bool load_from(struct server *server, int fd)
{
    enum load_result result;

    lseek(fd, 0, SEEK_SET);

    struct rdb_load *load = rdb_load_open(server, fd, true);
    while ((result = rdb_load_step(load)) == LOAD_MORE)
        continue;
    if (result == LOAD_DONE)
        rdb_load_commit(load);
    rdb_load_close(load);
    close(fd);
    return result == LOAD_DONE;
}

bool fuzz_load(struct server *server, struct bytes snapshot)
{
    int fd = memfd_create("rdb", MFD_CLOEXEC);

    require(file_write(fd, snapshot));
    return load_from(server, fd);
}

static struct digest digest_of(const struct server *server)
{
    struct digest digest = {0};

    for (int64_t i = 0; i < server->config.databases; i++)
        digest_append_keyspace(&digest, &server->spaces[i], i);
    return digest;
}

static void check_snapshot(struct server *server)
{
    struct digest before = digest_of(server);
    int fd = memfd_create("rdb", MFD_CLOEXEC);

    require(rdb_write(server, fd, &(struct rdb_choices){.keep_expired = true}));
    require(load_from(server, fd));

    struct digest after = digest_of(server);
    require(memcmp(&before, &after, sizeof before) == 0);
}

void fuzz_server_finish(struct server *server)
{
    allocation_limit = SIZE_MAX;
    if (server->store.keys)
        check_snapshot(server);
    server_free(server);
    free(server);
}

/* ---- One input ---- */

static char folder[PATH_MAX];

static int remove_inner(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind;
    return place->level ? remove(path) : 0;
}

static void remove_folder(void)
{
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    static struct heap *heap;
    static int home;

    if (!heap) {
        snprintf(folder, sizeof folder, "%s/snug-fuzz-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
        require(mkdtemp(folder) && atexit(remove_folder) == 0);
        require((home = open(".", O_PATH | O_CLOEXEC)) >= 0);
        require((heap = heap_create()));
    }
    require(chdir(folder) == 0);
    fuzz_one(heap, (struct bytes){data, size});
    require(heap_used(heap) == 0);
    require(fchdir(home) == 0 && nftw(folder, remove_inner, 4, FTW_DEPTH | FTW_PHYS) == 0);
    return 0;
}

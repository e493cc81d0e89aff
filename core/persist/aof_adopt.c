#include "core/persist/aof_adopt.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/persist/file.h"
#include "core/server.h"

static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static bool is_named_as_part(const struct config *config, const char *name)
{
    struct bytes stem = config->aof.name;
    int length = 0;

    if (strncmp(name, stem.data, stem.len) == 0)
        sscanf(name + stem.len, ".%*[0-9].%*4[a-z].%*3[a-z]%n", &length);
    return length && !name[stem.len + (size_t)length];
}

/* A first log would be written over them. */
static bool has_unlisted_parts(const struct config *config)
{
    DIR *folder = is_absent(MANIFEST_DRAFT_PATH(config)) ? opendir(config->aof.folder.data) : NULL;
    bool found = false;

    if (!folder)
        return false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = is_named_as_part(config, entry->d_name);
    closedir(folder);
    return found;
}

/* A manifest is written before the single file is moved, and a crash may come between. */
static bool awaits_single_file(const struct server *server)
{
    const char *name = server->config.aof.name.data;

    return manifest_count(&server->aof.manifest) == 1 &&
           manifest_lists(&server->aof.manifest, name) &&
           is_absent(aof_path_of(&server->config, name).text) && !is_absent(name);
}

void aof_mark_outdated(struct server *server)
{
    struct manifest *manifest = &server->aof.manifest;
    char problem[MANIFEST_PROBLEM_SIZE];

    if (!manifest_read(manifest, &server->config, problem) || !manifest_count(manifest))
        return;

    int fd = file_create(OUTDATED_MARK_PATH(&server->config));
    if (fd >= 0) {
        close(fd);
        file_sync_folder_of(OUTDATED_MARK_PATH(&server->config));
    }
}

static bool yields_to_dump(const struct server *server)
{
    const struct config *config = &server->config;
    const struct manifest *manifest = &server->aof.manifest;
    const struct aof_part *last = manifest_part(manifest, manifest_count(manifest) - 1);
    int64_t dumped = file_modified(config->dbfilename.data);

    if (is_absent(OUTDATED_MARK_PATH(config)))
        return false;

    bool yields = dumped > file_modified(MANIFEST_PATH(config)) &&
                  dumped > file_modified(aof_path_of(config, last->name).text);
    log_write(&server->log, LOG_WARNING,
              "The last server stopped before it had started its log anew. The newest data on disk "
              "is in %s",
              yields ? config->dbfilename.data : "the old log");
    return yields;
}

enum aof_finding aof_find(struct server *server)
{
    const struct config *config = &server->config;
    struct manifest *manifest = &server->aof.manifest;
    struct aof_part single = {.sequence = 1, .is_base = true};
    char problem[MANIFEST_PROBLEM_SIZE];

    if (!manifest_read(manifest, config, problem)) {
        log_write(&server->log, LOG_WARNING, "Cannot load %s: %s", MANIFEST_PATH(config), problem);
        return AOF_UNUSABLE;
    }
    if (manifest_count(manifest) && yields_to_dump(server))
        return AOF_ABSENT;
    if (manifest_count(manifest))
        return awaits_single_file(server) ? AOF_SINGLE : AOF_LISTED;
    if (has_unlisted_parts(config)) {
        log_write(
            &server->log, LOG_WARNING,
            "Cannot load %s: it is missing, but the folder has files of a log. Put it back, or "
            "move the folder away to start without them",
            MANIFEST_PATH(config));
        return AOF_UNUSABLE;
    }
    if (is_absent(config->aof.name.data))
        return AOF_ABSENT;
    snprintf(single.name, sizeof single.name, "%s", config->aof.name.data);
    manifest_add(manifest, &single);
    return AOF_SINGLE;
}

static bool move_single_file(struct server *server)
{
    const struct config *config = &server->config;
    struct aof_path path = aof_path_of(config, config->aof.name.data);

    log_write(&server->log, LOG_NOTICE, "Moving %s to %s", config->aof.name.data, path.text);
    return file_make_folder(config->aof.folder.data) &&
           manifest_write(&server->aof.manifest, config) &&
           rename(config->aof.name.data, path.text) == 0 && file_sync_folder_of(path.text) &&
           file_sync_folder_of(config->aof.name.data);
}

static bool open_increment(struct server *server)
{
    const struct config *config = &server->config;
    struct manifest *manifest = &server->aof.manifest;
    const struct aof_part *last = manifest_last(manifest, false);
    struct aof_part part = last ? *last : manifest_next(manifest, config, false);
    struct aof_path path = aof_path_of(config, part.name);
    int fd = last ? open(path.text, O_WRONLY | O_CLOEXEC) : file_create(path.text);

    if (fd < 0)
        return false;
    if (!file_claim(fd)) {
        close(fd);
        errno = EBUSY;
        return false;
    }
    aof_append_to(server, fd);
    if (!last)
        manifest_add(manifest, &part);
    return (last && !manifest->annotated) || manifest_write(manifest, config);
}

bool aof_adopt(struct server *server, bool single)
{
    const struct config *config = &server->config;

    if ((single && !move_single_file(server)) || !open_increment(server)) {
        log_write(&server->log, LOG_WARNING, "Cannot append to the log in %s: %m",
                  config->aof.folder.data);
        return false;
    }
    janitor_unlink(&server->janitor, BASE_DRAFT_PATH(config));
    unlink(MANIFEST_DRAFT_PATH(config));
    unlink(OUTDATED_MARK_PATH(config));
    aof_note_whole(server);
    return true;
}

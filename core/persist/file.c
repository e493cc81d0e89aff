#include "core/persist/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "defrag/clock.h"

/* These files hold all the data, so whatever the umask, other users cannot read them. */
enum {
    FILE_MODE = 0660,
    FOLDER_MODE = 0770,
};

int file_create(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, FILE_MODE);
}

int file_create_nameless(void)
{
    int fd = open(".", O_TMPFILE | O_RDWR | O_CLOEXEC, FILE_MODE);

    return fd >= 0 ? fd : memfd_create("snapshot", MFD_CLOEXEC);
}

bool file_give_name(int fd, const char *path)
{
    char link[32];

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    unlink(path);
    return linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* Unlike flock(), such a lock does not pass to a child, and tells who has it. */
bool file_claim(int fd)
{
    return fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

bool file_is_claimed(const char *path, pid_t *owner)
{
    struct flock lock = {.l_type = F_WRLCK};
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return false;

    bool claimed = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    *owner = lock.l_pid;
    return claimed;
}

int64_t file_modified(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec : -1;
}

bool file_write(int fd, struct bytes bytes)
{
    for (size_t done = 0; done < bytes.len;) {
        ssize_t count = write(fd, bytes.data + done, bytes.len - done);

        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool file_sync_folder_of(const char *path)
{
    char copy[PATH_MAX];

    snprintf(copy, sizeof copy, "%s", path);

    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;

    /* Some file systems have no such operation. */
    bool synced = fsync(folder) == 0 || errno == EINVAL;
    close(folder);
    return synced;
}

bool file_make_folder(const char *path)
{
    return mkdir(path, FOLDER_MODE) == 0 ? file_sync_folder_of(path) : errno == EEXIST;
}

bool file_commit(int fd, const char *temporary, const char *path, struct janitor *janitor)
{
    struct stat old;

    if (stat(path, &old) == 0 && S_ISREG(old.st_mode))
        fchmod(fd, old.st_mode & ACCESSPERMS);
    return fsync(fd) == 0 &&
           (janitor ? janitor_rename(janitor, temporary, path) : rename(temporary, path) == 0) &&
           file_sync_folder_of(path);
}

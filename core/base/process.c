#include "core/base/process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor/cgroup.h"
#include "doctor/proc_file.h"

static size_t or_zero(double bytes)
{
    return isfinite(bytes) ? (size_t)bytes : 0;
}

size_t process_resident_bytes(void)
{
    struct proc_file file;

    proc_file_read(&file, "/proc/self/statm");
    return strtoul(strchrnul(file.text, ' '), NULL, 10) * (size_t)getpagesize();
}

size_t process_private_bytes(void)
{
    struct proc_file file;

    proc_file_read(&file, "/proc/self/smaps_rollup");
    return or_zero(proc_file_number(&file, "Private_Dirty:"));
}

size_t process_memory_limit(const char *root)
{
    struct cgroup group;

    cgroup_find(&group, root, 0);
    return or_zero(group.limit);
}

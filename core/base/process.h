/* What the kernel says of this process's memory. */
#pragma once

#include <stddef.h>

size_t process_resident_bytes(void);

/* The pages that it has written and shares with no other process, or 0 if that is unknown. Takes
 * milliseconds for each gigabyte. */
size_t process_private_bytes(void);

/* The lowest memory limit on its cgroup and those above, in version 1 or 2, or 0 if there is none.
 * `root` is put before every path: "" for the real ones. */
size_t process_memory_limit(const char *root);

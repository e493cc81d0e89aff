/* The Lua that is built into the program. */
#pragma once

struct catalog_entry {
    const char *name;
    const char *source; /* opens with a one-line comment, which is its summary */
};

extern const struct catalog_entry catalog[]; /* ends with a NULL name */
extern const char catalog_prelude[], catalog_keys[], catalog_defrag[], catalog_visit[];

/* NULL if there is no such workload. */
const struct catalog_entry *catalog_find(const char *name);

/* The summary is the first `*length` bytes of what is returned. */
const char *catalog_summary(const struct catalog_entry *entry, int *length);

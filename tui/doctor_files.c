#include "tui/doctor_files.h"

#include <stdlib.h>
#include <string.h>

#include "doctor/collect/dump.h"
#include "doctor/escape.h"
#include "doctor/file/saved.h"

static bool read_file(const char *path, const struct examine_options *options, struct ward *ward,
                      struct error *error)
{
    struct saved *saved = saved_open(path, error);
    bool read = saved;

    if (saved && saved->is_rdb) {
        struct patient *patient = ward_admit(ward, error);

        read = patient && dump_examine(path, options, &patient->now, error);
    }
    for (size_t i = 0; read && i < saved->count; i++) {
        struct patient *patient = ward_admit(ward, error);

        if ((read = patient))
            *patient = saved->servers[i];
    }
    if (read && saved->damaged)
        fprintf(stderr, "snug doctor: %s: skipped %zu cut or damaged snapshots\n",
                escape(path).text, saved->damaged);
    free(saved);
    for (size_t i = 0; options->memory_limit > 0 && i < ward->count; i++)
        snapshot_set_limit(&ward->patients[i].now, options->memory_limit, LIMIT_GIVEN);
    return read;
}

/* Single servers are compared whatever their addresses. */
static void pair_up(struct ward *later, const struct ward *earlier)
{
    for (struct patient *is = later->patients; is < later->patients + later->count; is++)
        for (const struct patient *was = earlier->patients;
             was < earlier->patients + earlier->count; was++)
            if (later->count * earlier->count == 1 ||
                strcmp(is->now.words[W_ADDRESS], was->now.words[W_ADDRESS]) == 0) {
                is->before = was->now;
                is->has_before = true;
            }
}

bool doctor_read_files(const char *path, const char *other, const struct examine_options *options,
                       struct ward *ward, struct error *error)
{
    struct ward earlier = {0};

    if (!other)
        return read_file(path, options, ward, error);

    bool read = read_file(path, options, &earlier, error) && read_file(other, options, ward, error);
    if (read && known(snapshot_span(&ward->patients->now, &earlier.patients->now))) {
        struct ward later = earlier;

        earlier = *ward;
        *ward = later;
    }
    if (read)
        pair_up(ward, &earlier);
    ward_free(&earlier);
    return read;
}

#include "core/persist/rdb_format.h"

#include <isa-l/crc64.h>

/* ISA-L inverts the sum on the way in and on the way out, and the format does neither. */
uint64_t rdb_checksum(uint64_t sum, const void *data, size_t length)
{
    return ~crc64_jones_refl(~sum, data, length);
}

/* A value in each encoding of the RDB format, written out byte by byte. */
#pragma once

#include <string.h>

struct rdb_sample {
    const char *name;
    const char *magic; /* of a file that may hold it */
    char type;
    const char *value;
    size_t length;
    const char *question; /* about the key `k` */
    const char *answer;   /* see pattern.h */
};

// clang-format off
#define SAMPLE_BYTES(literal) literal, sizeof(literal) - 1

/* The first moment of the year 2100, in milliseconds. */
#define IN_2100 "\x00\xd8\xc3\x2c\xbb\x03\x00\x00"
#define ZIPLIST_OF_PAIRS \
    "\x18" "\x18\0\0\0" "\x15\0\0\0" "\x04\0" \
    "\x00\x01" "a" "\x03\x03" "1.5" "\x05\x01" "b" "\x03\xf3" "\xff"
#define LISTPACK_OF_PAIRS \
    "\x14" "\x14\0\0\0" "\x04\0" "\x81" "a\x02" "\x83" "1.5\x04" "\x81" "b\x02" "\x02\x01" "\xff"
#define LISTPACK_OF_TRIPLES \
    "\x1e" "\x1e\0\0\0" "\x06\0" "\x81" "a\x02" "\x81" "x\x02" "\xf4" IN_2100 "\x09" \
    "\x81" "b\x02" "\x01\x01" "\x00\x01" "\xff"

#define PAIRS_ARE_FIELDS "HGETALL k", "pairs [\"a\", \"1.5\", \"b\", \"2\"]"
#define PAIRS_ARE_SCORES "ZRANGE k 0 -1 WITHSCORES", "[\"a\", \"1.5\", \"b\", \"2\"]"
#define A_HAS_A_DEADLINE "HPEXPIRETIME k FIELDS 3 a b c", "[4102444800000, -1, -2]"

static const struct rdb_sample rdb_samples[] = {
    {"a string", "REDIS0003", 0, SAMPLE_BYTES("\x02" "ab"), "GET k", "\"ab\""},
    {"a string with a 64-bit length", "REDIS0008", 0,
     SAMPLE_BYTES("\x81\0\0\0\0\0\0\0\x02" "ab"), "GET k", "\"ab\""},
    {"an LZF string", "REDIS0006", 0,
     SAMPLE_BYTES("\xc3\x06\x16" "\x01" "ab" "\xe0\x0b\x01"), "GET k", "\"ab\"*11"},
    {"a list of each form of string", "REDIS0006", 1,
     SAMPLE_BYTES("\x06" "\xc0\x80" "\xc1\x00\x80" "\xc2\xff\xff\xff\x7f" "\x00" "\x40\x01" "x"
                  "\x80\0\0\0\x02" "07"),
     "LRANGE k 0 -1", "[\"-128\", \"-32768\", \"2147483647\", \"\", \"x\", \"07\"]"},
    {"a set", "REDIS0006", 2, SAMPLE_BYTES("\x02" "\x01" "a" "\xc0\x07"),
     "SMEMBERS k", "unordered [\"a\", \"7\"]"},
    {"a sorted set with scores as text", "REDIS0006", 3,
     SAMPLE_BYTES("\x03" "\x01" "a\xfe" "\x01" "b\x04" "-2.5" "\x01" "c\xff"),
     "ZRANGE k 0 -1 WITHSCORES", "[\"c\", \"-inf\", \"b\", \"-2.5\", \"a\", \"inf\"]"},
    {"a hash", "REDIS0006", 4, SAMPLE_BYTES("\x02" "\x01" "a\x03" "1.5" "\x01" "b\xc0\x02"),
     PAIRS_ARE_FIELDS},
    {"a sorted set", "REDIS0008", 5,
     SAMPLE_BYTES("\x02" "\x01" "b\0\0\0\0\0\0\0\x40" "\x01" "a\0\0\0\0\0\0\xf8\x3f"),
     PAIRS_ARE_SCORES},
    {"a zipmap with spare bytes", "REDIS0003", 9,
     SAMPLE_BYTES("\x10" "\x02" "\x01" "a\x03\x02" "1.5.." "\x01" "b\x01\x00" "2" "\xff"),
     PAIRS_ARE_FIELDS},
    {"a ziplist of each form of entry", "REDIS0006", 10,
     SAMPLE_BYTES("\x3c" "\x3c\0\0\0" "\x34\0\0\0" "\x09\0" "\x00\x02" "ab" "\x04\xf6"
                  "\x02\xfe\x9c" "\x03\xc0\xe8\x03" "\x04\xf0\x60\x79\xfe"
                  "\x05\xd0\x00\xe1\xf5\x05" "\x06\xe0\x00\xe4\x0b\x54\x02\0\0\0"
                  "\xfe\x0a\0\0\0\x40\x01" "x" "\x08\x80\0\0\0\x01" "y" "\xff"),
     "LRANGE k 0 -1",
     "[\"ab\", \"5\", \"-100\", \"1000\", \"-100000\", \"100000000\", \"10000000000\", \"x\", \"y\"]"},
    {"an intset of 16 bits", "REDIS0006", 11,
     SAMPLE_BYTES("\x0c" "\x02\0\0\0" "\x02\0\0\0" "\xff\xff" "\x00\x01"),
     "SMEMBERS k", "[\"-1\", \"256\"]"},
    {"an intset of 64 bits", "REDIS0006", 11,
     SAMPLE_BYTES("\x10" "\x08\0\0\0" "\x01\0\0\0" "\0\0\0\0\0\0\0\x80"),
     "SMEMBERS k", "[\"-9223372036854775808\"]"},
    {"a sorted set in a ziplist", "REDIS0006", 12, SAMPLE_BYTES(ZIPLIST_OF_PAIRS), PAIRS_ARE_SCORES},
    {"a hash in a ziplist", "REDIS0006", 13, SAMPLE_BYTES(ZIPLIST_OF_PAIRS), PAIRS_ARE_FIELDS},
    {"a list of ziplists, one of them uncounted", "REDIS0007", 14,
     SAMPLE_BYTES("\x02" ZIPLIST_OF_PAIRS "\x0e" "\x0e\0\0\0" "\x0a\0\0\0" "\xff\xff" "\x00\x01" "z\xff"),
     "LRANGE k 0 -1", "[\"a\", \"1.5\", \"b\", \"2\", \"z\"]"},
    {"a hash in a listpack", "REDIS0010", 16, SAMPLE_BYTES(LISTPACK_OF_PAIRS), PAIRS_ARE_FIELDS},
    {"a sorted set in a listpack", "REDIS0010", 17, SAMPLE_BYTES(LISTPACK_OF_PAIRS), PAIRS_ARE_SCORES},
    {"a list of a bare element and a listpack of each form of entry", "REDIS0010", 18,
     SAMPLE_BYTES("\x02" "\x01" "\x04" "bare" "\x02" "\x2e" "\x2e\0\0\0" "\xff\xff" "\xdf\x9c\x02"
                  "\xf1\x10\x27\x03" "\xf2\x60\x79\xfe\x04" "\xf3\x00\xe1\xf5\x05\x05"
                  "\xf4" IN_2100 "\x09" "\xe0\x01" "x\x03" "\xf0\x01\0\0\0" "y\x06" "\xff"),
     "LRANGE k 0 -1",
     "[\"bare\", \"-100\", \"10000\", \"-100000\", \"100000000\", \"4102444800000\", \"x\", \"y\"]"},
    {"a set in a listpack", "REDIS0011", 20, SAMPLE_BYTES(LISTPACK_OF_PAIRS),
     "SMEMBERS k", "unordered [\"a\", \"1.5\", \"b\", \"2\"]"},
    {"Valkey's hash with deadlines", "VALKEY080", 22,
     SAMPLE_BYTES("\x02" "\x01" "a\x01" "x" IN_2100 "\x01" "b\x01" "y\xff\xff\xff\xff\xff\xff\xff\xff"),
     A_HAS_A_DEADLINE},
    {"the hash with deadlines of Redis 7.4's release candidate", "REDIS0012", 22,
     SAMPLE_BYTES("\x02" "\x81\0\0\x03\xbb\x2c\xc3\xd8\0" "\x01" "a\x01" "x" "\x00" "\x01" "b\x01" "y"),
     A_HAS_A_DEADLINE},
    {"the listpack with deadlines of Redis 7.4's release candidate", "REDIS0012", 23,
     SAMPLE_BYTES(LISTPACK_OF_TRIPLES), A_HAS_A_DEADLINE},
    {"Redis's hash with deadlines", "REDIS0012", 24,
     SAMPLE_BYTES(IN_2100 "\x02" "\x01" "\x01" "a\x01" "x" "\x00" "\x01" "b\x01" "y"), A_HAS_A_DEADLINE},
    {"Redis's listpack with deadlines", "REDIS0014", 25, SAMPLE_BYTES(IN_2100 LISTPACK_OF_TRIPLES),
     A_HAS_A_DEADLINE},
};
// clang-format on

enum {
    SAMPLE_FILE_LIMIT = 256
};

/* A file with the sample as `k`, and no checksum. Returns its length. */
static inline size_t rdb_sample_file(const struct rdb_sample *sample,
                                     char file[static SAMPLE_FILE_LIMIT])
{
    const char start[] = {'\xfe', 0, sample->type, 1, 'k'};
    char *end = mempcpy(mempcpy(file, sample->magic, 9), start, sizeof start);

    end = mempcpy(end, sample->value, sample->length);
    end = mempcpy(end, "\xff\0\0\0\0\0\0\0\0", strcmp(sample->magic, "REDIS0005") < 0 ? 1 : 9);
    return (size_t)(end - file);
}

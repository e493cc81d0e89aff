/* The constants of the RDB format, which Redis and Valkey share up to version 11.
 *
 *     "REDIS0010" | aux ... | database, sizes, record ... | ... | end | CRC-64
 *     record:  [deadline] [idle time or frequency] type, name, value
 *
 * A *length* is 6 or 14 bits after a 2-bit tag, or a tag byte and 32 or 64 big-endian bits. A
 * *string* is a length and its bytes, or else the tag 3 and an integer or LZF data. All other
 * numbers are little-endian. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* From type 22 on, the two give the same numbers different meanings. */
enum rdb_dialect {
    RDB_REDIS,
    RDB_VALKEY,
};

/* Where a snapshot stands in a replication stream. */
struct rdb_position {
    char id[41]; /* empty if it does not say */
    int64_t offset;
    int64_t database; /* that the stream has selected */
};

enum {
    RDB_MAGIC_SIZE = 9,
    RDB_VERSION_CHECKSUM = 5, /* the first that has one */
    RDB_VERSION_PLAIN = 10,
    RDB_VERSION_REDIS_FIELD_DEADLINES = 12,
    RDB_VERSION_REDIS_LATEST = 14,
    RDB_VERSION_VALKEY = 80,
    RDB_PAYLOAD_TRAILER = 10, /* a version in 2 bytes, and a checksum */
};

enum rdb_length_tag {
    RDB_LENGTH_14 = 0x40,
    RDB_LENGTH_32 = 0x80,
    RDB_LENGTH_64 = 0x81,
    RDB_STRING_INT8 = 0xc0,
    RDB_STRING_INT16 = 0xc1,
    RDB_STRING_INT32 = 0xc2,
    RDB_STRING_LZF = 0xc3,
};

enum rdb_type {
    RDB_STRING = 0,
    RDB_LIST = 1,
    RDB_SET = 2,
    RDB_ZSET_TEXT = 3,
    RDB_HASH = 4,
    RDB_ZSET = 5,
    RDB_MODULE_DRAFT = 6,
    RDB_MODULE = 7,
    RDB_HASH_ZIPMAP = 9,
    RDB_LIST_ZIPLIST = 10,
    RDB_SET_INTSET = 11,
    RDB_ZSET_ZIPLIST = 12,
    RDB_HASH_ZIPLIST = 13,
    RDB_LIST_ZIPLISTS = 14,
    RDB_STREAM_1 = 15,
    RDB_HASH_LISTPACK = 16,
    RDB_ZSET_LISTPACK = 17,
    RDB_LIST_LISTPACKS = 18,
    RDB_STREAM_2 = 19,
    RDB_SET_LISTPACK = 20,
    RDB_STREAM_3 = 21,

    RDB_VALKEY_HASH_TIMED = 22,

    RDB_REDIS_HASH_TIMED_DRAFT = 22,
    RDB_REDIS_HASH_LISTPACK_TIMED_DRAFT = 23,
    RDB_REDIS_HASH_TIMED = 24,
    RDB_REDIS_HASH_LISTPACK_TIMED = 25,
    RDB_REDIS_STREAM_4 = 26,
    RDB_REDIS_STREAM_5 = 27,
    RDB_REDIS_ARRAY = 28,
};

enum rdb_opcode {
    RDB_OP_FOREIGN = 0xf3, /* a key's metadata in Redis, a slot being imported in Valkey */
    RDB_OP_SLOT_INFO = 0xf4,
    RDB_OP_FUNCTION = 0xf5,
    RDB_OP_FUNCTION_DRAFT = 0xf6,
    RDB_OP_MODULE = 0xf7,
    RDB_OP_IDLE = 0xf8,
    RDB_OP_FREQUENCY = 0xf9,
    RDB_OP_AUX = 0xfa,
    RDB_OP_SIZES = 0xfb,
    RDB_OP_DEADLINE_MS = 0xfc,
    RDB_OP_DEADLINE_SECONDS = 0xfd,
    RDB_OP_DATABASE = 0xfe,
    RDB_OP_END = 0xff,
};

/* Continues a checksum, which starts at 0. */
uint64_t rdb_checksum(uint64_t sum, const void *data, size_t length);

#include "core/persist/rdb_source.h"

#include <errno.h>
#include <fcntl.h>
#include <lzf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/persist/rdb_format.h"

enum {
    READ_SIZE = 128 * 1024,
    /* LZF's longest match is 264 bytes, and takes 3. */
    LZF_BEST_RATIO = 88,
};

static const char ends_early[] = "the data ends too early";
static const char no_memory[] = "out of memory";

void source_open_memory(struct rdb_source *source, struct heap *heap, struct bytes bytes)
{
    *source = (struct rdb_source){
        .next = bytes.data,
        .end = bytes.data + bytes.len,
        .fd = -1,
        .size = bytes.len,
        .window.heap = heap,
        .inflated.heap = heap,
    };
}

void source_open_file(struct rdb_source *source, struct heap *heap, int fd)
{
    struct stat status;
    bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);

    source_open_memory(source, heap, bytes_of(""));
    source->fd = fd;
    source->size = is_file ? (uint64_t)(status.st_size - lseek(fd, 0, SEEK_CUR)) : UINT64_MAX;
    posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
}

void source_close(struct rdb_source *source)
{
    buffer_free(&source->window);
    buffer_free(&source->inflated);
}

/* The part of the window that has been read. */
static struct bytes taken(const struct rdb_source *source)
{
    struct bytes window = buffer_bytes(&source->window);

    return (struct bytes){window.data, window.len - (size_t)(source->end - source->next)};
}

uint64_t source_offset(const struct rdb_source *source)
{
    return source->passed + taken(source).len;
}

uint64_t source_checksum(const struct rdb_source *source)
{
    return rdb_checksum(source->checksum, taken(source).data, taken(source).len);
}

static const char *read_more(struct rdb_source *source, size_t wanted)
{
    char *end = buffer_reserve(&source->window, wanted);
    ssize_t count = end ? read(source->fd, end, wanted) : 0;

    if (count > 0)
        source->window.end += (size_t)count;
    else if (count == 0)
        return end ? ends_early : no_memory;
    else if (errno != EINTR)
        return strerror(errno);
    return NULL;
}

bool source_refill(struct rdb_source *source, uint64_t length)
{
    struct buffer *window = &source->window;

    if (source->fd < 0 || length > source->size - source_offset(source))
        return source_fail(source, ends_early);
    source->checksum = source_checksum(source);
    source->passed = source_offset(source);
    buffer_consume(window, taken(source).len);
    while (buffer_length(window) < length && !source->error) {
        size_t missing = length - buffer_length(window);

        /* Where the size is unknown, so is whether that many bytes will ever come. */
        source->error = read_more(
            source, missing > READ_SIZE && source->size != UINT64_MAX ? missing : READ_SIZE);
    }
    source->next = buffer_bytes(window).data;
    source->end = source->next + buffer_length(window);
    return !source->error;
}

bool source_fixed(struct rdb_source *source, size_t size, uint64_t *value)
{
    struct bytes bytes;
    uint64_t bits = 0;

    if (!source_bytes(source, size, &bytes))
        return false;
    for (size_t i = 0; i < size; i++)
        bits |= (uint64_t)(unsigned char)bytes.data[i] << 8 * i;
    *value = bits;
    return true;
}

static bool finish_length(struct rdb_source *source, uint64_t first, uint64_t *length)
{
    size_t size = first == RDB_LENGTH_64 ? 8 : first == RDB_LENGTH_32 ? 4 : 1;

    *length = first;
    if (first < RDB_LENGTH_14)
        return true;
    if (first > RDB_LENGTH_64)
        return source_fail(source, "a length has an unknown form");
    if (!source_fixed(source, size, length))
        return false;
    *length = size == 1 ? (first - RDB_LENGTH_14) << 8 | *length
                        : __builtin_bswap64(*length) >> (64 - 8 * size);
    return true;
}

bool source_length(struct rdb_source *source, uint64_t *length)
{
    uint64_t first;

    return source_fixed(source, 1, &first) && finish_length(source, first, length);
}

static bool inflate(struct rdb_source *source, struct bytes *text)
{
    static const char damaged[] = "a compressed string is damaged";
    uint64_t size;
    uint64_t length;
    struct bytes packed;

    if (!source_length(source, &size) || !source_length(source, &length) ||
        !source_bytes(source, size, &packed))
        return false;
    if (!length || length > size * LZF_BEST_RATIO || (size | length) > UINT32_MAX)
        return source_fail(source, damaged);

    char *room = buffer_reserve(&source->inflated, length);
    if (!room)
        return source_fail(source, no_memory);
    *text = (struct bytes){room, length};
    return lzf_decompress(packed.data, (unsigned)size, room, (unsigned)length) == length ||
           source_fail(source, damaged);
}

/* Text that spells an integer stays text, so this is not yet a proper atom. */
static bool read_string(struct rdb_source *source, struct atom *string)
{
    uint64_t first;
    uint64_t number;
    struct bytes text;

    if (!source_fixed(source, 1, &first))
        return false;
    if (first >= RDB_STRING_INT8 && first <= RDB_STRING_INT32) {
        unsigned spare_bits = 64 - (8U << (first - RDB_STRING_INT8));

        if (!source_fixed(source, 8 - spare_bits / 8, &number))
            return false;
        *string = atom_of_integer((int64_t)(number << spare_bits) >> spare_bits);
        return true;
    }
    if (first == RDB_STRING_LZF
            ? !inflate(source, &text)
            : !finish_length(source, first, &number) || !source_bytes(source, number, &text))
        return false;
    *string = (struct atom){.text = text.data, .len = text.len};
    return true;
}

bool source_atom(struct rdb_source *source, struct atom *atom)
{
    if (!read_string(source, atom))
        return false;
    if (atom->text)
        *atom = atom_of((struct bytes){atom->text, atom->len});
    return true;
}

bool source_text(struct rdb_source *source, char room[static INTEGER_TEXT_SIZE], struct bytes *text)
{
    struct atom string;

    if (!read_string(source, &string))
        return false;
    *text = atom_bytes(string, room);
    return true;
}

bool source_keep(struct rdb_source *source, struct buffer *keeper, struct bytes *text)
{
    keeper->end = keeper->start;
    buffer_append(keeper, text->data, text->len);
    *text = buffer_bytes(keeper);
    return !keeper->failed || source_fail(source, no_memory);
}

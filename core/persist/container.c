#include "core/persist/container.h"

enum {
    CLOSING_BYTE = 0xff,
    LONG_SIZE = 0xfe, /* four bytes follow */
    ZIPMAP_UNCOUNTED = 0xfe,
    UNCOUNTED = 0xffff,
};

/* ---- Pieces. Each is false if it would run off the end. ---- */

static bool skip(struct container *container, uint64_t size)
{
    if (size > (size_t)(container->end - container->next))
        return false;
    container->next += size;
    return true;
}

/* Little-endian. */
static bool take_number(struct container *container, size_t size, uint64_t *value)
{
    const char *at = container->next;

    if (!skip(container, size))
        return false;
    for (*value = 0; size; size--)
        *value = *value << 8 | (unsigned char)at[size - 1];
    return true;
}

static bool give_signed(uint64_t value, size_t bits, struct atom *atom)
{
    *atom = atom_of_integer((int64_t)(value << (64 - bits)) >> (64 - bits));
    return true;
}

static bool take_integer(struct container *container, size_t size, struct atom *atom)
{
    uint64_t value;

    return take_number(container, size, &value) && give_signed(value, 8 * size, atom);
}

static bool take_text(struct container *container, uint64_t length, struct atom *atom)
{
    const char *at = container->next;

    if (!skip(container, length))
        return false;
    *atom = atom_of((struct bytes){at, length});
    return true;
}

/* One byte, or five. */
static bool take_size(struct container *container, uint64_t *size)
{
    return take_number(container, 1, size) && *size != CLOSING_BYTE &&
           (*size != LONG_SIZE || take_number(container, 4, size));
}

/* ---- Elements ---- */

/* size, name, size, count of spare bytes, value, spare bytes */
static bool next_of_zipmap(struct container *container, struct atom *atom)
{
    uint64_t length;
    uint64_t spare = 0;

    return take_size(container, &length) &&
           (container->done % 2 == 0 || take_number(container, 1, &spare)) &&
           take_text(container, length, atom) && skip(container, spare);
}

static bool take_ziplist_value(struct container *container, uint64_t code, struct atom *atom)
{
    uint64_t more;

    switch (code) {
    case 0x00 ... 0x3f:
        return take_text(container, code, atom);
    case 0x40 ... 0x7f:
        return take_number(container, 1, &more) &&
               take_text(container, (code & 0x3f) << 8 | more, atom);
    case 0x80:
        return take_number(container, 4, &more) &&
               take_text(container, __builtin_bswap32((uint32_t)more), atom);
    case 0xc0:
    case 0xd0:
    case 0xe0:
        return take_integer(container, 2U << (code - 0xc0) / 16, atom);
    case 0xf0:
        return take_integer(container, 3, atom);
    case 0xf1 ... 0xfd:
        return give_signed(code - 0xf1, 64, atom);
    default:
        return code == 0xfe && take_integer(container, 1, atom);
    }
}

/* size of the entry before, code, data */
static bool next_of_ziplist(struct container *container, struct atom *atom)
{
    const char *start = container->next;
    uint64_t before;
    uint64_t code;

    if (!take_size(container, &before) || before != (uint64_t)container->previous ||
        !take_number(container, 1, &code) || !take_ziplist_value(container, code, atom))
        return false;
    container->previous = container->next - start;
    return true;
}

static bool next_of_intset(struct container *container, struct atom *atom)
{
    if (!take_integer(container, container->width, atom) ||
        (container->done && atom->integer <= container->previous))
        return false;
    container->previous = atom->integer;
    return true;
}

static bool take_listpack_value(struct container *container, uint64_t code, struct atom *atom)
{
    uint64_t more;

    switch (code) {
    case 0x00 ... 0x7f:
        return give_signed(code, 64, atom);
    case 0x80 ... 0xbf:
        return take_text(container, code & 0x3f, atom);
    case 0xc0 ... 0xdf:
        return take_number(container, 1, &more) && give_signed(code << 8 | more, 13, atom);
    case 0xe0 ... 0xef:
        return take_number(container, 1, &more) &&
               take_text(container, (code & 0x0f) << 8 | more, atom);
    case 0xf0:
        return take_number(container, 4, &more) && take_text(container, more, atom);
    case 0xf1 ... 0xf3:
        return take_integer(container, code - 0xf1 + 2, atom);
    default:
        return code == 0xf4 && take_integer(container, 8, atom);
    }
}

/* code, data, and the size of those two in 7 bits a byte, high bits first. Some writers put a zero
 * before a size whose bits are all ones, so it is read until it is large enough. */
static bool next_of_listpack(struct container *container, struct atom *atom)
{
    const char *start = container->next;
    uint64_t byte;

    if (!take_number(container, 1, &byte) || !take_listpack_value(container, byte, atom))
        return false;

    uint64_t size = (uint64_t)(container->next - start);
    uint64_t stated = 0;
    while (stated < size && take_number(container, 1, &byte))
        stated = stated << 7 | (byte & 0x7f);
    return stated == size;
}

bool container_next(struct container *container, struct atom *atom)
{
    bool read = container->format == CONTAINER_LISTPACK  ? next_of_listpack(container, atom)
                : container->format == CONTAINER_INTSET  ? next_of_intset(container, atom)
                : container->format == CONTAINER_ZIPLIST ? next_of_ziplist(container, atom)
                                                         : next_of_zipmap(container, atom);

    container->done++;
    return read;
}

bool container_is_spent(const struct container *container)
{
    return container->next == container->end;
}

/* ---- Headers ---- */

static bool count_by_reading(struct container *container)
{
    struct container copy = *container;
    struct atom atom;

    while (!container_is_spent(&copy))
        if (!container_next(&copy, &atom))
            return false;
    container->count = copy.done;
    return true;
}

bool container_open(struct container *container, enum container_format format, struct bytes bytes)
{
    uint64_t size;

    *container =
        (struct container){.format = format, .next = bytes.data, .end = bytes.data + bytes.len};
    if (format == CONTAINER_INTSET)
        return take_number(container, 4, &container->width) &&
               take_number(container, 4, &container->count) &&
               (container->width == 2 || container->width == 4 || container->width == 8);
    if (!bytes.len || (unsigned char)*--container->end != CLOSING_BYTE)
        return false;
    if (format == CONTAINER_ZIPMAP)
        return take_number(container, 1, &size) && count_by_reading(container) &&
               (size == ZIPMAP_UNCOUNTED || 2 * size == container->count);
    /* A ziplist also says where its last entry is, which reading forwards does not need. */
    return take_number(container, 4, &size) && size == bytes.len &&
           skip(container, format == CONTAINER_ZIPLIST ? 4 : 0) &&
           take_number(container, 2, &container->count) &&
           (container->count != UNCOUNTED || count_by_reading(container));
}

/* A member, field or value on its way into or out of a collection: an integer, or someone else's
 * text that does not spell one. Integers are compared and copied without ever being spelled out. */
#pragma once

#include "core/store/element.h"
#include "core/store/field_deadline.h"

struct atom {
    const char *text; /* NULL for an integer */
    union {
        size_t len;
        int64_t integer;
    };
};

/* A name with its value. Where there are only names, the value is the integer 0. */
struct pair {
    struct atom name;
    struct atom value;
    int64_t deadline; /* see field_deadline.h */
};

typedef void pair_visitor(void *context, const struct pair *pair);

/* Which fields to remove: those due before `now`, about `limit` at most. `visit`, unless it is
 * NULL, is shown the name of each before it goes. */
struct field_expiry {
    int64_t now;
    size_t limit;
    pair_visitor *visit;
    void *context;
};

static inline struct atom atom_of_integer(int64_t integer)
{
    return (struct atom){.integer = integer};
}

static inline struct atom atom_of(struct bytes bytes)
{
    int64_t integer;

    if (number_parse(bytes, &integer))
        return atom_of_integer(integer);
    return (struct atom){.text = bytes.len ? bytes.data : "", .len = bytes.len};
}

/* An integer is spelled out in `room`. */
static inline struct bytes atom_bytes(struct atom atom, char room[static INTEGER_TEXT_SIZE])
{
    return atom.text ? (struct bytes){atom.text, atom.len} : number_format(atom.integer, room);
}

static inline size_t atom_length(struct atom atom)
{
    char room[INTEGER_TEXT_SIZE];

    return atom_bytes(atom, room).len;
}

static inline bool atom_equal(struct atom a, struct atom b)
{
    if (!a.text || !b.text)
        return a.text == b.text && a.integer == b.integer;
    return a.len == b.len && memcmp(a.text, b.text, a.len) == 0;
}

static inline struct element atom_element(struct atom atom)
{
    return atom.text ? element_of((struct bytes){atom.text, atom.len})
                     : element_of_integer(atom.integer);
}

/* The most room that it takes as an element. */
static inline size_t atom_room(struct atom atom)
{
    return ELEMENT_HEAD_LIMIT + (atom.text ? atom.len : 0);
}

/* Writes it as an element, and returns the byte after. */
static inline char *atom_write(char *at, struct atom atom)
{
    if (!atom.text)
        return element_write_integer(at, atom.integer);
    return mempcpy(element_write_length(at, atom.len), atom.text, atom.len);
}

/* Takes the address of an encoded element. */
static inline struct atom atom_read(const char *at)
{
    struct atom atom = {.text = at + 1, .len = (unsigned char)*at};

    if (atom.len == ELEMENT_LONG)
        atom.text = varint_read(at + 1, &atom.len);
    else if (atom.len >= ELEMENT_TINY && element_read_integer(at, &atom.integer))
        atom.text = NULL;
    return atom;
}

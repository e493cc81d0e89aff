/* The table `struct`: values in binary records, laid out by a format such as ">I2dc0". */
#include <ctype.h>
#include <limits.h>

#include "core/script/binary.h"
#include "core/script/convert.h"
#include "core/script/sandbox.h"

enum {
    INTEGER_SIZE_LIMIT = 32,
    NATIVE_ALIGNMENT = 8,
};

enum field_kind {
    FIELD_SIGNED,
    FIELD_UNSIGNED,
    FIELD_REAL,
    FIELD_PADDING,
    FIELD_CHARS, /* of size 0, it is as long as its string, or as the number before it says */
    FIELD_TERMINATED,
};

static const struct field {
    char letter;
    enum field_kind kind;
    size_t size;
    bool sized; /* digits may follow, for another size */
} fields[] = {
    {'b', FIELD_SIGNED, 1, false},   {'B', FIELD_UNSIGNED, 1, false},
    {'h', FIELD_SIGNED, 2, false},   {'H', FIELD_UNSIGNED, 2, false},
    {'i', FIELD_SIGNED, 4, true},    {'I', FIELD_UNSIGNED, 4, true},
    {'l', FIELD_SIGNED, 8, false},   {'L', FIELD_UNSIGNED, 8, false},
    {'T', FIELD_UNSIGNED, 8, false}, {'f', FIELD_REAL, 4, false},
    {'d', FIELD_REAL, 8, false},     {'x', FIELD_PADDING, 1, false},
    {'c', FIELD_CHARS, 1, true},     {'s', FIELD_TERMINATED, 0, false},
};

struct format {
    lua_State *lua;
    const char *next;
    enum byte_order order;
    size_t alignment;
    struct field field; /* the current one */
};

static struct format open_format(lua_State *lua)
{
    return (struct format){
        .lua = lua,
        .next = luaL_checkstring(lua, 1),
        .order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? HIGH_FIRST : LOW_FIRST,
        .alignment = 1,
    };
}

static size_t take_digits(struct format *format, size_t otherwise)
{
    size_t number = isdigit((unsigned char)*format->next) ? 0 : otherwise;

    while (isdigit((unsigned char)*format->next)) {
        number = 10 * number + (size_t)(*format->next++ - '0');
        if (number > INT_MAX)
            luaL_error(format->lua, "integral size overflow");
    }
    return number;
}

static void take_field(struct format *format, char letter)
{
    struct field *field = &format->field;

    for (size_t i = 0; i < LENGTH_OF(fields); i++) {
        if (fields[i].letter != letter)
            continue;
        *field = fields[i];
        if (field->sized)
            field->size = take_digits(format, field->size);
        if (field->kind != FIELD_CHARS && field->size > INTEGER_SIZE_LIMIT)
            luaL_error(format->lua, "integral size %d is larger than limit of %d", (int)field->size,
                       INTEGER_SIZE_LIMIT);
        return;
    }
    luaL_argerror(format->lua, 1,
                  lua_pushfstring(format->lua, "invalid format option '%c'", letter));
}

/* False at the end of the format. */
static bool next_field(struct format *format)
{
    while (*format->next) {
        char letter = *format->next++;

        if (letter == '<' || letter == '>') {
            format->order = letter == '<' ? LOW_FIRST : HIGH_FIRST;
        } else if (letter == '!') {
            format->alignment = take_digits(format, NATIVE_ALIGNMENT);
            if (__builtin_popcountl(format->alignment) != 1)
                luaL_error(format->lua, "alignment %d is not a power of 2", (int)format->alignment);
        } else if (letter != ' ') {
            take_field(format, letter);
            return true;
        }
    }
    return false;
}

/* The bytes that align the current field, if it would otherwise start at `offset`. */
static size_t padding(const struct format *format, size_t offset)
{
    size_t size = format->field.kind == FIELD_CHARS ? 0 : format->field.size;
    size_t unit = size < format->alignment ? size : format->alignment;

    return unit ? (unit - (offset & (unit - 1))) & (unit - 1) : 0;
}

static uint64_t integer_bits(double number)
{
    int64_t integer;

    if (number >= 0x1p63 && number < 0x1p64)
        return (uint64_t)number;
    convert_integer(number, &integer);
    return (uint64_t)integer;
}

static void pack_argument(const struct format *format, int index)
{
    lua_State *lua = format->lua;
    struct field field = format->field;

    if (field.kind == FIELD_CHARS || field.kind == FIELD_TERMINATED) {
        struct bytes text = check_bytes(lua, index);

        luaL_argcheck(lua, text.len >= field.size, index + 1, "string too short");
        interpreter_add_text(lua, text.data, field.size ? field.size : text.len);
        interpreter_add_text(lua, "", field.kind == FIELD_TERMINATED);
    } else {
        double number = luaL_checknumber(lua, index);

        binary_add(lua,
                   field.kind == FIELD_REAL ? binary_from_real(number, field.size)
                                            : integer_bits(number),
                   field.size, format->order);
    }
}

static int pack(lua_State *lua)
{
    struct format format = open_format(lua);

    interpreter_begin_text(lua);
    for (int index = 2; next_field(&format);) {
        binary_add(lua, 0, padding(&format, buffer_length(&interpreter_of(lua)->text)), LOW_FIRST);
        if (format.field.kind == FIELD_PADDING)
            binary_add(lua, 0, 1, LOW_FIRST);
        else
            pack_argument(&format, index++);
    }
    interpreter_push_text(lua);
    return 1;
}

static void push_number(const struct format *format, const char *data)
{
    struct field field = format->field;
    uint64_t bits = binary_read(data, field.size, format->order);

    if (field.kind == FIELD_REAL)
        lua_pushnumber(format->lua, binary_to_real(bits, field.size));
    else if (field.kind == FIELD_SIGNED)
        lua_pushnumber(format->lua, binary_signed(bits, field.size));
    else
        lua_pushnumber(format->lua, (double)bits);
}

/* Pushes the current field from the start of `rest`, and returns its size. */
static size_t unpack_field(const struct format *format, struct bytes rest)
{
    lua_State *lua = format->lua;
    enum field_kind kind = format->field.kind;
    size_t size = format->field.size;

    if (kind == FIELD_TERMINATED) {
        size = strnlen(rest.data, rest.len) + 1;
        if (size > rest.len)
            luaL_error(lua, "unfinished string in data");
    } else if (kind == FIELD_CHARS && !size) {
        if (lua_gettop(lua) == 2 || !lua_isnumber(lua, -1))
            luaL_error(lua, "format 'c0' needs a previous size");
        size = integer_bits(lua_tonumber(lua, -1));
        lua_pop(lua, 1);
    }
    luaL_argcheck(lua, size <= rest.len, 2, "data string too short");
    if (kind == FIELD_CHARS || kind == FIELD_TERMINATED)
        lua_pushlstring(lua, rest.data, size - (kind == FIELD_TERMINATED));
    else if (kind != FIELD_PADDING)
        push_number(format, rest.data);
    return size;
}

/* Returns the values, and then the position that follows them. */
static int unpack(lua_State *lua)
{
    struct format format = open_format(lua);
    struct bytes data = check_bytes(lua, 2);
    lua_Integer position = luaL_optinteger(lua, 3, 1);

    luaL_argcheck(lua, position > 0, 3, "offset must be 1 or greater");
    lua_settop(lua, 2);

    size_t offset = (size_t)position - 1;
    while (next_field(&format)) {
        offset += padding(&format, offset);
        luaL_argcheck(lua, offset <= data.len, 2, "data string too short");
        luaL_checkstack(lua, 2, "too many results");
        offset += unpack_field(&format, (struct bytes){data.data + offset, data.len - offset});
    }
    lua_pushnumber(lua, (double)offset + 1);
    return lua_gettop(lua) - 2;
}

static int measure(lua_State *lua)
{
    struct format format = open_format(lua);
    size_t size = 0;

    while (next_field(&format)) {
        luaL_argcheck(lua, format.field.kind != FIELD_TERMINATED, 1,
                      "option 's' has no fixed size");
        luaL_argcheck(lua, format.field.kind != FIELD_CHARS || format.field.size, 1,
                      "option 'c0' has no fixed size");
        size += padding(&format, size) + format.field.size;
    }
    lua_pushnumber(lua, (double)size);
    return 1;
}

int library_struct(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"pack", pack}, {"unpack", unpack}, {"size", measure}, {0}};

    luaL_newlib(lua, functions);
    return 1;
}

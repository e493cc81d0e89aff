/* The table `cmsgpack`: MessagePack, without its extension types. */
#include "core/script/binary.h"
#include "core/script/convert.h"
#include "core/script/sandbox.h"

enum {
    /* Deeper tables are packed as nil, which is how a cycle ends. */
    PACK_DEPTH = 16,
    UNPACK_DEPTH = 1000,
};

/* The first byte of a value. A tag that ends in a number of bits is followed by those for twice as
 * many, and so on. */
enum tag {
    TAG_SMALL_MAP = 0x80,
    TAG_SMALL_ARRAY = 0x90,
    TAG_SMALL_STRING = 0xa0,
    TAG_NIL = 0xc0,
    TAG_FALSE = 0xc2,
    TAG_TRUE = 0xc3,
    TAG_BINARY_8 = 0xc4,
    TAG_REAL_32 = 0xca,
    TAG_UNSIGNED_8 = 0xcc,
    TAG_SIGNED_8 = 0xd0,
    TAG_STRING_8 = 0xd9,
    TAG_ARRAY_16 = 0xdc,
    TAG_MAP_16 = 0xde,
    TAG_SMALL_NEGATIVE = 0xe0,
};

/* ---- Packing ---- */

static void add_tag(lua_State *lua, uint64_t tag)
{
    binary_add(lua, tag, 1, HIGH_FIRST);
}

/* Uses the first tag from `tag` on, whose size is `size`, that has room for `magnitude`. */
static void add_sized(lua_State *lua, unsigned tag, size_t size, uint64_t magnitude, uint64_t bits)
{
    for (; size < 8 && magnitude >> 8 * size; size *= 2)
        tag++;
    add_tag(lua, tag);
    binary_add(lua, bits, size, HIGH_FIRST);
}

static void pack_number(lua_State *lua, double number)
{
    size_t size = (float)number == number ? sizeof(float) : sizeof(double);
    int64_t integer;

    if (!convert_integer(number, &integer)) {
        add_tag(lua, TAG_REAL_32 + (size == sizeof(double)));
        binary_add(lua, binary_from_real(number, size), size, HIGH_FIRST);
    } else if (integer >= (int8_t)TAG_SMALL_NEGATIVE && integer < TAG_SMALL_MAP) {
        add_tag(lua, (uint64_t)integer);
    } else if (integer > 0) {
        add_sized(lua, TAG_UNSIGNED_8, 1, (uint64_t)integer, (uint64_t)integer);
    } else {
        add_sized(lua, TAG_SIGNED_8, 1, ~(uint64_t)integer << 1, (uint64_t)integer);
    }
}

static void pack_string(lua_State *lua, struct bytes text)
{
    if (text.len < TAG_NIL - TAG_SMALL_STRING)
        add_tag(lua, TAG_SMALL_STRING + text.len);
    else
        add_sized(lua, TAG_STRING_8, 1, text.len, text.len);
    interpreter_add_text(lua, text.data, text.len);
}

/* Counts the keys, and tells whether they are those from 1 to the count. */
static bool is_array(lua_State *lua, int table, size_t *count)
{
    bool indexed = true;
    int64_t highest = 0;

    *count = 0;
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        int64_t index = 0;

        indexed = indexed && lua_type(lua, -2) == LUA_TNUMBER &&
                  convert_integer(lua_tonumber(lua, -2), &index) && index > 0;
        highest = index > highest ? index : highest;
        ++*count;
    }
    return indexed && (size_t)highest == *count;
}

static void pack_value(lua_State *lua, int index, int depth);

static void pack_table(lua_State *lua, int table, int depth)
{
    int next = lua_gettop(lua) + 1;
    size_t count;

    luaL_checkstack(lua, 3, "nested tables");

    bool array = is_array(lua, table, &count);
    if (count < TAG_SMALL_ARRAY - TAG_SMALL_MAP)
        add_tag(lua, (array ? TAG_SMALL_ARRAY : TAG_SMALL_MAP) + count);
    else
        add_sized(lua, array ? TAG_ARRAY_16 : TAG_MAP_16, 2, count, count);
    if (array) {
        for (int i = 1; i <= (int)count; i++) {
            lua_rawgeti(lua, table, i);
            pack_value(lua, next, depth + 1);
            lua_pop(lua, 1);
        }
        return;
    }
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        pack_value(lua, next, depth + 1);
        pack_value(lua, next + 1, depth + 1);
    }
}

static void pack_value(lua_State *lua, int index, int depth)
{
    int type = lua_type(lua, index);

    if (type == LUA_TSTRING)
        pack_string(lua, to_bytes(lua, index));
    else if (type == LUA_TNUMBER)
        pack_number(lua, lua_tonumber(lua, index));
    else if (type == LUA_TBOOLEAN)
        add_tag(lua, lua_toboolean(lua, index) ? TAG_TRUE : TAG_FALSE);
    else if (type == LUA_TTABLE && depth < PACK_DEPTH)
        pack_table(lua, index, depth);
    else
        add_tag(lua, TAG_NIL);
}

static int pack(lua_State *lua)
{
    luaL_argcheck(lua, lua_gettop(lua), 0, "MessagePack pack needs input.");
    interpreter_begin_text(lua);
    for (int i = 1; i <= lua_gettop(lua); i++)
        pack_value(lua, i, 0);
    interpreter_push_text(lua);
    return 1;
}

/* ---- Unpacking ---- */

struct reader {
    lua_State *lua;
    struct bytes rest;
    int depth;
};

static const char *take(struct reader *reader, size_t length)
{
    const char *taken = reader->rest.data;

    if (length > reader->rest.len)
        luaL_error(reader->lua, "Missing bytes in input.");
    reader->rest = (struct bytes){taken + length, reader->rest.len - length};
    return taken;
}

static uint64_t take_bits(struct reader *reader, size_t size)
{
    return binary_read(take(reader, size), size, HIGH_FIRST);
}

static void unpack_value(struct reader *reader);

static void unpack_string(struct reader *reader, size_t length)
{
    lua_pushlstring(reader->lua, take(reader, length), length);
}

static void unpack_table(struct reader *reader, size_t count, bool keyed)
{
    if (++reader->depth > UNPACK_DEPTH)
        luaL_error(reader->lua, "Too many nested tables in input.");
    lua_newtable(reader->lua);
    for (size_t i = 1; i <= count; i++) {
        if (keyed)
            unpack_value(reader);
        else
            lua_pushnumber(reader->lua, (double)i);
        unpack_value(reader);
        lua_rawset(reader->lua, -3);
    }
    reader->depth--;
}

/* For the tags that a number follows. */
static void unpack_sized(struct reader *reader, unsigned tag)
{
    lua_State *lua = reader->lua;
    size_t size;

    switch (tag) {
    case TAG_REAL_32 ... TAG_REAL_32 + 1:
        size = 4U << (tag - TAG_REAL_32);
        lua_pushnumber(lua, binary_to_real(take_bits(reader, size), size));
        break;
    case TAG_UNSIGNED_8 ... TAG_UNSIGNED_8 + 3:
        lua_pushnumber(lua, (double)take_bits(reader, 1U << (tag - TAG_UNSIGNED_8)));
        break;
    case TAG_SIGNED_8 ... TAG_SIGNED_8 + 3:
        size = 1U << (tag - TAG_SIGNED_8);
        lua_pushnumber(lua, binary_signed(take_bits(reader, size), size));
        break;
    case TAG_BINARY_8 ... TAG_BINARY_8 + 2:
        unpack_string(reader, take_bits(reader, 1U << (tag - TAG_BINARY_8)));
        break;
    case TAG_STRING_8 ... TAG_STRING_8 + 2:
        unpack_string(reader, take_bits(reader, 1U << (tag - TAG_STRING_8)));
        break;
    case TAG_ARRAY_16 ... TAG_ARRAY_16 + 1:
        unpack_table(reader, take_bits(reader, 2U << (tag - TAG_ARRAY_16)), false);
        break;
    case TAG_MAP_16 ... TAG_MAP_16 + 1:
        unpack_table(reader, take_bits(reader, 2U << (tag - TAG_MAP_16)), true);
        break;
    default:
        luaL_error(lua, "Bad data format in input.");
    }
}

static void unpack_value(struct reader *reader)
{
    unsigned tag = (unsigned)take_bits(reader, 1);

    luaL_checkstack(reader->lua, 3, "too many values: use unpack_one or unpack_limit");
    if (tag < TAG_SMALL_MAP || tag >= TAG_SMALL_NEGATIVE)
        lua_pushnumber(reader->lua, binary_signed(tag, 1));
    else if (tag < TAG_SMALL_ARRAY)
        unpack_table(reader, tag - TAG_SMALL_MAP, true);
    else if (tag < TAG_SMALL_STRING)
        unpack_table(reader, tag - TAG_SMALL_ARRAY, false);
    else if (tag < TAG_NIL)
        unpack_string(reader, tag - TAG_SMALL_STRING);
    else if (tag == TAG_NIL)
        lua_pushnil(reader->lua);
    else if (tag == TAG_FALSE || tag == TAG_TRUE)
        lua_pushboolean(reader->lua, tag == TAG_TRUE);
    else
        unpack_sized(reader, tag);
}

/* With a limit or an offset, the values come after the next offset, which is -1 at the end. */
static int unpack_from(lua_State *lua, int limit, int offset)
{
    struct bytes input = check_bytes(lua, 1);
    struct reader reader = {.lua = lua, .rest = input};
    bool all = !limit && !offset;

    if (offset < 0 || limit < 0)
        return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                          offset, limit);
    if ((size_t)offset > input.len)
        return luaL_error(lua, "Start offset %d greater than input length %d.", offset,
                          (int)input.len);
    lua_settop(lua, 1);
    take(&reader, (size_t)offset);
    while (reader.rest.len && (all || lua_gettop(lua) - 1 < limit))
        unpack_value(&reader);
    if (!all) {
        lua_pushinteger(lua, reader.rest.len ? reader.rest.data - input.data : -1);
        lua_insert(lua, 2);
    }
    return lua_gettop(lua) - 1;
}

static int unpack(lua_State *lua)
{
    return unpack_from(lua, 0, 0);
}

static int unpack_one(lua_State *lua)
{
    return unpack_from(lua, 1, luaL_optint(lua, 2, 0));
}

static int unpack_limit(lua_State *lua)
{
    return unpack_from(lua, luaL_checkint(lua, 2), luaL_optint(lua, 3, 0));
}

int library_cmsgpack(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"pack", pack},
        {"unpack", unpack},
        {"unpack_one", unpack_one},
        {"unpack_limit", unpack_limit},
        {0},
    };

    luaL_newlib(lua, functions);
    return 1;
}

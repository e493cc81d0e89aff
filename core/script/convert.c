#include "core/script/convert.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/number.h"
#include "core/commands/zset_reply.h"

enum {
    DEPTH_LIMIT = 1000,
    SLOTS_PER_LEVEL = 6,
    /* What a value of a reply counts for against the memory limit, besides its text. */
    VALUE_BYTES = 16,
    FORMAT_LENGTH = sizeof "txt" - 1,
};

void convert_wrap(lua_State *lua, const char *name)
{
    lua_createtable(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, name);
}

bool convert_field(lua_State *lua, const char *name, int type)
{
    lua_pushstring(lua, name);
    lua_rawget(lua, -2);
    if (lua_type(lua, -1) == type)
        return true;
    lua_pop(lua, 1);
    return false;
}

/* ---- From a reply ---- */

static struct bytes take_line(const char **next)
{
    struct bytes line = {*next, 0};

    while (line.data[line.len] != '\r')
        line.len++;
    *next += line.len + 2;
    return line;
}

static struct bytes take_bulk(const char **next, int64_t length)
{
    struct bytes bulk = {*next, (size_t)length};

    *next += length + 2;
    return bulk;
}

static void push_next(lua_State *lua, const char **next);

static void push_aggregate(lua_State *lua, const char **next, char type, int count)
{
    bool keyed = type == REPLY_MAP || type == REPLY_SET;

    luaL_checkstack(lua, SLOTS_PER_LEVEL, "reply");
    lua_createtable(lua, keyed ? 0 : count, keyed ? count : 0);
    for (int i = 1; i <= count; i++) {
        push_next(lua, next);
        if (type == REPLY_MAP)
            push_next(lua, next);
        else if (type == REPLY_SET)
            lua_pushboolean(lua, true);
        if (keyed)
            lua_rawset(lua, -3);
        else
            lua_rawseti(lua, -2, i);
    }
    if (keyed)
        convert_wrap(lua, type == REPLY_MAP ? "map" : "set");
}

static void push_verbatim(lua_State *lua, struct bytes text)
{
    lua_pushlstring(lua, text.data, FORMAT_LENGTH);
    convert_wrap(lua, "format");
    lua_pushlstring(lua, text.data + FORMAT_LENGTH + 1, text.len - FORMAT_LENGTH - 1);
    lua_setfield(lua, -2, "string");
    convert_wrap(lua, "verbatim_string");
}

/* For the types whose first line is a number. */
static void push_numbered(lua_State *lua, const char **next, char type, int64_t number)
{
    if (type == ':')
        lua_pushnumber(lua, (double)number);
    else if (number < 0)
        lua_pushboolean(lua, false);
    else if (type == '$')
        push_bytes(lua, take_bulk(next, number));
    else if (type == '=')
        push_verbatim(lua, take_bulk(next, number));
    else
        push_aggregate(lua, next, type, (int)number);
}

static void push_next(lua_State *lua, const char **next)
{
    char type = *(*next)++;
    struct bytes line = take_line(next);
    int64_t number = 0;

    switch (type) {
    case '+':
    case '-':
        push_bytes(lua, line);
        convert_wrap(lua, type == '+' ? "ok" : "err");
        break;
    case ',':
        lua_pushnumber(lua, strtod(line.data, NULL));
        convert_wrap(lua, "double");
        break;
    case '_':
        lua_pushnil(lua);
        break;
    default:
        number_parse(line, &number);
        push_numbered(lua, next, type, number);
    }
}

void convert_to_lua(lua_State *lua, struct bytes reply)
{
    push_next(lua, &reply.data);
}

/* ---- To a reply ---- */

struct writer {
    lua_State *lua;
    struct reply *reply;
    bool booleans;
    unsigned depth;
    size_t bytes; /* a small table can name a huge tree, by sharing its branches */
};

static void write_value(struct writer *writer);

static struct bytes weighed_text(struct writer *writer)
{
    struct bytes text = to_bytes(writer->lua, -1);

    writer->bytes += text.len;
    return text;
}

/* Adds the string on top, with spaces for whatever would end a line. */
static void add_flattened(struct writer *writer)
{
    struct bytes text = weighed_text(writer);
    struct buffer *out = &writer->reply->buffer;
    char *at = buffer_reserve(out, text.len);

    if (!at)
        return;
    for (size_t i = 0; i < text.len; i++)
        at[i] = (char)(text.data[i] == '\r' || text.data[i] == '\n' ? ' ' : text.data[i]);
    out->end += text.len;
}

static void write_line(struct writer *writer, char type)
{
    buffer_append(&writer->reply->buffer, &type, 1);
    add_flattened(writer);
    buffer_append(&writer->reply->buffer, "\r\n", 2);
}

static void write_status(struct writer *writer)
{
    write_line(writer, '+');
}

static void write_error(struct writer *writer)
{
    write_line(writer, '-');
    reply_note_error(writer->reply, lua_tostring(writer->lua, -1));
}

static void write_double(struct writer *writer)
{
    double value = lua_tonumber(writer->lua, -1);

    if (!isnan(value))
        reply_double(writer->reply, value);
    else
        buffer_printf(&writer->reply->buffer, writer->reply->resp3 ? ",nan\r\n" : "$3\r\nnan\r\n");
}

static void write_big_number(struct writer *writer)
{
    size_t mark = reply_mark(writer->reply);

    if (writer->reply->resp3) {
        write_line(writer, '(');
    } else {
        add_flattened(writer);
        reply_bulk_from(writer->reply, mark);
    }
}

static void write_verbatim(struct writer *writer)
{
    lua_State *lua = writer->lua;
    struct reply *reply = writer->reply;
    char format[FORMAT_LENGTH + 1] = "txt";

    if (convert_field(lua, "format", LUA_TSTRING)) {
        snprintf(format, sizeof format, "%-3.3s", lua_tostring(lua, -1));
        lua_pop(lua, 1);
    }
    if (!convert_field(lua, "string", LUA_TSTRING))
        lua_pushliteral(lua, "");

    struct bytes text = weighed_text(writer);
    if (reply->resp3) {
        buffer_printf(&reply->buffer, "=%zu\r\n%s:", text.len + sizeof format, format);
        buffer_append(&reply->buffer, text.data, text.len);
        buffer_append(&reply->buffer, "\r\n", 2);
    } else {
        reply_bulk(reply, text);
    }
    lua_pop(lua, 1);
}

static void write_keys(struct writer *writer, enum aggregate type)
{
    lua_State *lua = writer->lua;
    size_t count = 0;

    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        count++;
    reply_open(writer->reply, type, count);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pushvalue(lua, -2);
        write_value(writer);
        if (type == REPLY_MAP)
            write_value(writer);
        else
            lua_pop(lua, 1);
    }
}

static void write_map(struct writer *writer)
{
    write_keys(writer, REPLY_MAP);
}

static void write_set(struct writer *writer)
{
    write_keys(writer, REPLY_SET);
}

/* It ends at its first nil. */
static void write_array(struct writer *writer)
{
    lua_State *lua = writer->lua;
    int count = 0;

    for (; lua_rawgeti(lua, -1, count + 1), !lua_isnil(lua, -1); lua_pop(lua, 1))
        count++;
    lua_pop(lua, 1);
    reply_array(writer->reply, (size_t)count);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(lua, -1, i);
        write_value(writer);
    }
}

/* A table with one of these fields stands for another type than an array. */
static const struct form {
    const char *field;
    int type;
    void (*write)(struct writer *writer); /* finds the field on top, and leaves it there */
} forms[] = {
    {"err", LUA_TSTRING, write_error},
    {"ok", LUA_TSTRING, write_status},
    {"double", LUA_TNUMBER, write_double},
    {"big_number", LUA_TSTRING, write_big_number},
    {"verbatim_string", LUA_TTABLE, write_verbatim},
    {"map", LUA_TTABLE, write_map},
    {"set", LUA_TTABLE, write_set},
};

static void write_table(struct writer *writer)
{
    if (writer->depth > DEPTH_LIMIT || !lua_checkstack(writer->lua, SLOTS_PER_LEVEL))
        interpreter_abandon(writer->lua, "ERR reached lua stack limit");
    for (const struct form *form = forms; form < forms + LENGTH_OF(forms); form++) {
        if (convert_field(writer->lua, form->field, form->type)) {
            form->write(writer);
            lua_pop(writer->lua, 1);
            return;
        }
    }
    write_array(writer);
}

static void write_boolean(struct writer *writer, bool value)
{
    if (writer->booleans && writer->reply->resp3)
        buffer_append(&writer->reply->buffer, value ? "#t\r\n" : "#f\r\n", 4);
    else if (writer->booleans || value)
        reply_integer(writer->reply, value);
    else
        reply_null(writer->reply);
}

static void write_value(struct writer *writer)
{
    lua_State *lua = writer->lua;
    int64_t integer;

    writer->bytes += VALUE_BYTES;
    if (writer->bytes > interpreter_of(lua)->limit)
        interpreter_abandon(lua, "OOM the script's reply is larger than 'lua-memory-limit'");
    writer->depth++;
    switch (lua_type(lua, -1)) {
    case LUA_TSTRING:
        reply_bulk(writer->reply, weighed_text(writer));
        break;
    case LUA_TNUMBER:
        convert_integer(lua_tonumber(lua, -1), &integer);
        reply_integer(writer->reply, integer);
        break;
    case LUA_TBOOLEAN:
        write_boolean(writer, lua_toboolean(lua, -1));
        break;
    case LUA_TTABLE:
        write_table(writer);
        break;
    default:
        reply_null(writer->reply);
    }
    writer->depth--;
    lua_pop(lua, 1);
}

void convert_to_reply(lua_State *lua, struct reply *reply, bool booleans)
{
    write_value(&(struct writer){.lua = lua, .reply = reply, .booleans = booleans});
}

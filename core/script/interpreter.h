/* The Lua state: its memory, and the way out of it. It exists only once a script has needed it.
 *
 * A script that is killed or takes too much memory is *abandoned*: a long jump leaves Lua, and the
 * whole state is closed. So no pcall() can catch that, all its memory returns at once, and LuaJIT
 * never sees an allocation fail, which it does not always survive. Scripts are compiled again from
 * the cache as they are needed.
 *
 * The JIT compiler stays off, since compiled loops call no hook and could not be stopped. */
#pragma once

#include <lauxlib.h>
#include <setjmp.h>

#include "core/base/buffer.h"
#include "core/script/watchdog.h"

struct run;

struct interpreter {
    struct heap *heap;
    lua_State *lua;      /* NULL while it is closed */
    lua_State *lender;   /* of its allocator, where the heap cannot serve Lua */
    uint64_t generation; /* changes when it opens or closes, and is 0 only before the first time */
    size_t bytes;
    size_t limit;
    size_t settled_bytes; /* after the latest full collection */
    struct buffer text;   /* for a library function that builds a string */
    struct watchdog watchdog;

    sigjmp_buf *escape; /* NULL where no jump is allowed */
    bool reserved;      /* see interpreter_reserve() */
    const char *verdict;
    struct run *run; /* the script that is running, or NULL */
};

/* What always lies at the bottom of the main stack. */
enum {
    STACK_GLOBALS = 1, /* the table behind the read-only one that scripts see */
    STACK_BASE = STACK_GLOBALS,
};

static inline struct interpreter *interpreter_of(lua_State *lua)
{
    void *interpreter;

    lua_getallocf(lua, &interpreter);
    return interpreter;
}

/* Calls `work` with the state, which it opens if need be, and then clears the stack. Returns NULL,
 * or the error for which the work was abandoned. Lua may be used only inside such work. */
const char *interpreter_enter(struct interpreter *interpreter,
                              void (*work)(lua_State *lua, void *context), void *context);
__attribute__((noreturn)) void interpreter_abandon(lua_State *lua, const char *error);
void interpreter_close(struct interpreter *interpreter);

/* Abandons the work unless that many more bytes are within the limit. */
void interpreter_require(lua_State *lua, size_t bytes);

/* The compiler and cjson hold memory that a jump would leak. So what they need is required
 * beforehand, and until the release the limit is not checked. No Lua code may run in between. */
void interpreter_reserve(lua_State *lua, size_t bytes);
void interpreter_release(lua_State *lua);

/* Pushes the function, or returns false and pushes a message. Bytecode is refused. */
bool interpreter_compile(lua_State *lua, struct bytes source, const char *name);

/* Build a string in `text`, within the limit, and push it. No Lua code may run in between. */
void interpreter_begin_text(lua_State *lua);
void interpreter_add_text(lua_State *lua, const void *data, size_t length);
void interpreter_push_text(lua_State *lua);

static inline void push_bytes(lua_State *lua, struct bytes bytes)
{
    lua_pushlstring(lua, bytes.data, bytes.len);
}

/* Turns a number into a string where it lies. Any other value gives no bytes. */
static inline struct bytes to_bytes(lua_State *lua, int index)
{
    struct bytes bytes = {0};

    bytes.data = lua_tolstring(lua, index, &bytes.len);
    return bytes.data ? bytes : bytes_of("");
}

static inline struct bytes check_bytes(lua_State *lua, int index)
{
    struct bytes bytes;

    bytes.data = luaL_checklstring(lua, index, &bytes.len);
    return bytes;
}

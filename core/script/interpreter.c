#include "core/script/interpreter.h"

#include "core/base/memory.h"
#include "core/script/sandbox.h"

#define OUT_OF_MEMORY "OOM script needs more memory than 'lua-memory-limit'"

enum {
    /* What a script leaves behind is collected at once if it is more than this. */
    GARBAGE_BYTES = 1 << 20,
    /* Of memory for each byte of source, generously. */
    COMPILER_APPETITE = 16,
};

/* LuaJIT keeps 47 bits of an address, and on arm64 the heap's have 48. LuaJIT's own allocator finds
 * lower ones, but comes only with a state. So there an idle state lends it. */
#ifdef __x86_64__
#define NEEDS_LENDER false
#else
#define NEEDS_LENDER true
#endif

__attribute__((noreturn)) static void escape(struct interpreter *interpreter, const char *error)
{
    interpreter->verdict = error;
    siglongjmp(*interpreter->escape, 1);
}

void interpreter_abandon(lua_State *lua, const char *error)
{
    escape(interpreter_of(lua), error);
}

static void require(struct interpreter *interpreter, size_t bytes)
{
    if (interpreter->bytes + bytes > interpreter->limit)
        escape(interpreter, OUT_OF_MEMORY);
}

void interpreter_require(lua_State *lua, size_t bytes)
{
    require(interpreter_of(lua), bytes);
}

void interpreter_reserve(lua_State *lua, size_t bytes)
{
    interpreter_require(lua, bytes);
    interpreter_of(lua)->reserved = true;
}

void interpreter_release(lua_State *lua)
{
    interpreter_of(lua)->reserved = false;
}

static void *resize_borrowed(struct interpreter *interpreter, void *object, size_t old_size,
                             size_t size)
{
    void *pool;
    lua_Alloc resize = lua_getallocf(interpreter->lender, &pool);

    object = resize(pool, object, old_size, size);
    if (object || !size)
        interpreter->heap->pinned_bytes += size - old_size;
    return object;
}

/* Lua expects that growing may raise an error, so the state is fit to be closed after a jump. */
static void *allocate(void *context, void *object, size_t old_size, size_t size)
{
    struct interpreter *interpreter = context;
    struct heap *heap = interpreter->heap;
    size_t others = heap->pinned_bytes - interpreter->bytes;

    if (size > old_size && interpreter->escape && !interpreter->reserved)
        require(interpreter, size - old_size);
    if (NEEDS_LENDER)
        object = resize_borrowed(interpreter, object, old_size, size);
    else if (!size)
        heap_free_pinned(heap, object, old_size);
    else if (!object)
        object = heap_alloc_pinned(heap, size);
    else
        object = heap_resize_pinned(heap, object, old_size, size);
    interpreter->bytes = heap->pinned_bytes - others;
    if (size && !object && interpreter->escape)
        escape(interpreter, "OOM not enough memory for this script");
    return size ? must(object) : NULL;
}

static int on_panic(lua_State *lua)
{
    interpreter_abandon(lua, "ERR the script has exceeded a limit of the interpreter");
}

static void open_state(struct interpreter *interpreter)
{
    interpreter->text = (struct buffer){.heap = interpreter->heap};
    if (NEEDS_LENDER)
        interpreter->lender = must(luaL_newstate());
    interpreter->lua = must(lua_newstate(allocate, interpreter));
    interpreter->generation++;
    sandbox_open(interpreter->lua);
    lua_atpanic(interpreter->lua, on_panic);
    watchdog_start(&interpreter->watchdog, interpreter->lua);
    interpreter->settled_bytes = interpreter->bytes;
}

void interpreter_close(struct interpreter *interpreter)
{
    if (!interpreter->lua)
        return;
    watchdog_stop(&interpreter->watchdog);
    lua_close(interpreter->lua);
    if (NEEDS_LENDER)
        lua_close(interpreter->lender);
    buffer_free(&interpreter->text);
    interpreter->lua = NULL;
    interpreter->generation++;
}

/* Lua collects only as it allocates, so an idle server would keep a large script's garbage. */
static void tidy(struct interpreter *interpreter)
{
    lua_State *lua = interpreter->lua;

    lua_settop(lua, STACK_BASE);
    if (interpreter->text.data)
        buffer_free(&interpreter->text);
    if (interpreter->bytes < 2 * interpreter->settled_bytes + GARBAGE_BYTES)
        return;
    sandbox_forget_arguments(lua);
    /* Each collection only halves Lua's own buffers. */
    do {
        interpreter->settled_bytes = interpreter->bytes;
        lua_gc(lua, LUA_GCCOLLECT, 0);
    } while (interpreter->bytes < interpreter->settled_bytes / 4 * 3);
    interpreter->settled_bytes = interpreter->bytes;
}

const char *interpreter_enter(struct interpreter *interpreter,
                              void (*work)(lua_State *lua, void *context), void *context)
{
    sigjmp_buf way_out;

    if (!interpreter->lua)
        open_state(interpreter);
    interpreter->verdict = NULL;
    interpreter->reserved = false;
    interpreter->escape = &way_out;
    if (sigsetjmp(way_out, false) == 0)
        work(interpreter->lua, context);
    interpreter->escape = NULL;
    if (interpreter->verdict)
        interpreter_close(interpreter);
    else
        tidy(interpreter);
    return interpreter->verdict;
}

bool interpreter_compile(lua_State *lua, struct bytes source, const char *name)
{
    interpreter_reserve(lua, source.len * COMPILER_APPETITE);

    int status = luaL_loadbufferx(lua, source.data, source.len, name, "t");
    interpreter_release(lua);
    return status == 0;
}

void interpreter_begin_text(lua_State *lua)
{
    buffer_truncate(&interpreter_of(lua)->text, 0);
}

void interpreter_add_text(lua_State *lua, const void *data, size_t length)
{
    struct interpreter *interpreter = interpreter_of(lua);

    require(interpreter, buffer_length(&interpreter->text) + length);
    buffer_append(&interpreter->text, data, length);
    if (interpreter->text.failed)
        escape(interpreter, OUT_OF_MEMORY);
}

void interpreter_push_text(lua_State *lua)
{
    push_bytes(lua, buffer_bytes(&interpreter_of(lua)->text));
}

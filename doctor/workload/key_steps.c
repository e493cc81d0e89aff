/* Steps on keysets: bulk operations, and traffic. The prelude gives them their defaults. */
#include <string.h>

#include "doctor/clock.h"
#include "doctor/workload/bulk.h"
#include "doctor/workload/fields.h"
#include "doctor/workload/random.h"
#include "doctor/workload/steps.h"
#include "doctor/workload/traffic.h"

#define HANDLE_TYPE "keyset"

enum {
    WEIGHT_MAX = 1000000,
    TTL_MAX_MS = 2000000000,
};

/* One userdata owns both, so the collector cannot free the keys under their traffic. */
struct handle {
    struct keyset keys;
    struct traffic *traffic;
};

static struct handle *idle_handle(lua_State *lua)
{
    struct handle *handle = luaL_checkudata(lua, 1, HANDLE_TYPE);
    if (handle->traffic)
        luaL_error(lua, "these keys have traffic: stop it first");
    return handle;
}

static struct handle *busy_handle(lua_State *lua)
{
    struct handle *handle = luaL_checkudata(lua, 1, HANDLE_TYPE);
    if (!handle->traffic)
        luaL_error(lua, "this traffic has been stopped");
    return handle;
}

static void push_tally(lua_State *lua, struct tally tally)
{
    lua_newtable(lua);
    step_set_number(lua, "commands", (double)tally.commands);
    step_set_number(lua, "wrong", (double)tally.wrong);
}

/* keyset(prefix, {count, keys, min, max, median, sigma}, type) -> handle */
static int step_keyset(lua_State *lua)
{
    static const char *const types[KEYSET_TYPES + 1] = {
        [KEYSET_STRING] = "string", [KEYSET_APPENDED] = "appended", [KEYSET_HASH] = "hash",
        [KEYSET_LIST] = "list",     [KEYSET_SET] = "set",           [KEYSET_ZSET] = "zset",
    };
    const char *prefix = luaL_checkstring(lua, 1);
    if (strlen(prefix) > KEYSET_PREFIX_MAX)
        return luaL_error(lua, "a prefix has at most %d bytes", KEYSET_PREFIX_MAX);
    uint32_t count = field_integer(lua, "count", 1, KEYSET_COUNT_MAX);
    uint32_t collections = field_integer(lua, "keys", 1, count);
    enum keyset_type type = (enum keyset_type)luaL_checkoption(lua, 3, NULL, types);
    struct sizes sizes = field_sizes(lua, VALUE_SIZE_MAX);

    struct handle *handle = lua_newuserdata(lua, sizeof *handle);
    *handle = (struct handle){0};
    luaL_setmetatable(lua, HANDLE_TYPE);
    if (!keyset_init(&handle->keys, prefix, count, sizes, random_next(&step_run(lua)->random)))
        return luaL_error(lua, "out of memory");
    handle->keys.type = type;
    handle->keys.collections = collections;
    return 1;
}

/* expire(handle, {min, max, median, sigma}), in milliseconds */
static int step_expire(lua_State *lua)
{
    struct keyset *keys = &idle_handle(lua)->keys;
    return keyset_expire(keys, field_sizes(lua, TTL_MAX_MS)) ? 0 : luaL_error(lua, "out of memory");
}

static int collect_handle(lua_State *lua)
{
    struct handle *handle = lua_touserdata(lua, 1);
    if (handle->traffic) {
        struct traffic_result unwanted;
        struct error unheard;
        traffic_stop(handle->traffic, &unwanted, &unheard);
    }
    keyset_free(&handle->keys);
    return 0;
}

/* live(handle) -> how many of the keys exist */
static int step_live(lua_State *lua)
{
    lua_pushnumber(lua, idle_handle(lua)->keys.live);
    return 1;
}

/* key_name(handle, {number}) -> name */
static int step_key_name(lua_State *lua)
{
    const struct handle *handle = luaL_checkudata(lua, 1, HANDLE_TYPE);
    char name[KEYSET_NAME_MAX];
    keyset_name(&handle->keys, field_integer(lua, "number", 1, handle->keys.count) - 1, name);
    lua_pushlstring(lua, name, keyset_name_length(&handle->keys));
    return 1;
}

/* bulk(handle, {from, to, every, fraction}, operation) -> {commands, wrong} */
static int step_bulk(lua_State *lua)
{
    struct run *run = step_run(lua);
    struct keyset *keys = &idle_handle(lua)->keys;
    const char *names[OPERATION_COUNT + 1] = {0};
    for (enum operation i = 0; i < OPERATION_COUNT; i++)
        names[i] = operation_name(i);
    enum operation operation = (enum operation)luaL_checkoption(lua, 3, NULL, names);

    const struct selection selection = field_selection(lua, keys->count);
    struct tally tally = {0};
    if (!bulk_apply(&run->target, keys, operation, selection, &tally, &run->error))
        return step_fail(lua);
    push_tally(lua, tally);
    return 1;
}

/* traffic_start(handle, {read, insert, overwrite, delete, rate, zipf, clients, pipeline}) */
static int step_traffic_start(lua_State *lua)
{
    struct run *run = step_run(lua);
    struct handle *handle = idle_handle(lua);
    struct traffic_plan plan = {
        .rate = field_number(lua, "rate", 0, FIELD_RATE_MAX),
        .zipf = field_number(lua, "zipf", 0, FIELD_ZIPF_MAX),
        .clients = field_integer(lua, "clients", 1, TRAFFIC_CLIENTS_MAX),
        .depth = field_integer(lua, "pipeline", 1, WIRE_DEPTH_MAX),
        .seed = random_next(&run->random),
    };
    uint32_t total_weight = 0;
    for (enum operation i = 0; i < OPERATION_COUNT; i++) {
        plan.weights[i] = field_integer(lua, operation_name(i), 0, WEIGHT_MAX);
        total_weight += plan.weights[i];
    }
    if (total_weight == 0)
        return luaL_error(lua, "traffic needs a weight for at least one operation");
    if (plan.clients > handle->keys.count)
        return luaL_error(lua, "traffic needs at least one key for each client");

    handle->traffic = traffic_start(&run->target, &handle->keys, &plan, &run->error);
    return handle->traffic ? 0 : step_fail(lua);
}

/* traffic_commands(handle) -> how many have been answered */
static int step_traffic_commands(lua_State *lua)
{
    lua_pushnumber(lua, (double)traffic_commands(busy_handle(lua)->traffic));
    return 1;
}

/* traffic_stop(handle) -> {commands, wrong, seconds, p50, p99, p999, max} */
static int step_traffic_stop(lua_State *lua)
{
    static const struct {
        const char *name;
        double fraction;
    } quantiles[] = {{"p50", 0.5}, {"p99", 0.99}, {"p999", 0.999}, {"max", 1}};

    struct handle *handle = busy_handle(lua);
    struct traffic_result result;
    bool ok = traffic_stop(handle->traffic, &result, &step_run(lua)->error);
    handle->traffic = NULL;
    if (!ok)
        return step_fail(lua);

    push_tally(lua, result.tally);
    step_set_number(lua, "seconds", clock_seconds(result.elapsed_ns));
    for (size_t i = 0; i < sizeof quantiles / sizeof *quantiles; i++)
        step_set_number(lua, quantiles[i].name,
                        clock_seconds(histogram_quantile(&result.latency, quantiles[i].fraction)));
    return 1;
}

void key_steps_register(lua_State *lua, struct run *run)
{
    static const luaL_Reg steps[] = {
        {"keyset", step_keyset},
        {"expire", step_expire},
        {"live", step_live},
        {"key_name", step_key_name},
        {"bulk", step_bulk},
        {"traffic_start", step_traffic_start},
        {"traffic_commands", step_traffic_commands},
        {"traffic_stop", step_traffic_stop},
        {NULL, NULL},
    };
    steps_register(lua, run, steps);

    luaL_newmetatable(lua, HANDLE_TYPE);
    lua_pushcfunction(lua, collect_handle);
    lua_setfield(lua, -2, "__gc");
    lua_pop(lua, 1);
}

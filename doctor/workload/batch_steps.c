/* The step that runs a batch. The prelude gives it its defaults. */
#include "doctor/workload/batch.h"
#include "doctor/workload/fields.h"
#include "doctor/workload/steps.h"
#include "doctor/workload/traffic.h"

/* batch(template, plan, template on a miss?) -> {commands, hits} */
static int step_batch(lua_State *lua)
{
    struct run *run = step_run(lua);
    struct batch_plan plan = {
        .filling.seed = run->workload->seed,
        .filling.groups = field_integer(lua, "groups", 1, KEYSET_COUNT_MAX),
        .filling.sizes = field_sizes(lua, VALUE_SIZE_MAX),
        .filling.random_min = field_integer(lua, "random_min", 0, KEYSET_COUNT_MAX),
        .selection = field_selection(lua, KEYSET_COUNT_MAX),
        .draws = field_integer(lua, "draws", 0, KEYSET_COUNT_MAX),
        .zipf = field_number(lua, "zipf", 0, FIELD_ZIPF_MAX),
        .rate = field_number(lua, "rate", 0, FIELD_RATE_MAX),
        .clients = field_integer(lua, "clients", 1, TRAFFIC_CLIENTS_MAX),
        .depth = field_integer(lua, "pipeline", 0, WIRE_DEPTH_MAX),
    };
    plan.filling.random_max =
        field_integer(lua, "random_max", plan.filling.random_min, KEYSET_COUNT_MAX);
    if (plan.rate > 0 && plan.rate < 1)
        return luaL_error(lua, "'rate' must be 0 or at least 1");
    if (plan.clients > 1 && !plan.depth)
        return luaL_error(lua, "several 'clients' need a 'pipeline'");

    const char *on_miss = luaL_optstring(lua, 3, NULL);
    struct batch_tally tally = {0};
    if (!template_parse(&plan.command, luaL_checkstring(lua, 1), &run->error) ||
        (on_miss && !template_parse(&plan.on_miss, on_miss, &run->error)) ||
        !batch_run(&run->target, &plan, &tally, &run->error))
        return step_fail(lua);

    lua_newtable(lua);
    step_set_number(lua, "commands", (double)tally.commands);
    step_set_number(lua, "hits", (double)tally.hits);
    return 1;
}

void batch_steps_register(lua_State *lua, struct run *run)
{
    static const luaL_Reg steps[] = {{"batch", step_batch}, {NULL, NULL}};
    steps_register(lua, run, steps);
}

/* The step that shows a script what `snug doctor` would say. */
#include "doctor/collect/collect.h"
#include "doctor/collect/sample.h"
#include "doctor/diagnosis.h"
#include "doctor/rules/rules.h"
#include "doctor/workload/steps.h"

enum {
    KEYS_SAMPLED = 5000
};

struct examination {
    struct snapshot now;
    struct diagnosis diagnosis;
};

static void set_text(lua_State *lua, const char *name, const char *text)
{
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, name);
}

/* What is unknown stays nil, and so meets no expectation. */
static void set_known(lua_State *lua, const char *name, double figure)
{
    if (known(figure))
        step_set_number(lua, name, figure);
}

static void push_figures(lua_State *lua, const struct snapshot *snapshot)
{
    lua_newtable(lua);
    for (size_t i = 0; i < FIGURES; i++)
        set_known(lua, figure_rows[i].name, snapshot->figures[i]);
    for (size_t i = 0; i < WORDS; i++)
        if (snapshot->words[i][0])
            set_text(lua, word_rows[i].name, snapshot->words[i]);
}

static void push_ledger(lua_State *lua, const struct ledger *ledger)
{
    lua_newtable(lua);
    set_known(lua, "total", ledger->total);
    for (size_t i = 0; i < ACCOUNTS; i++)
        set_known(lua, account_rows[i].name, ledger->bytes[i]);
}

static void set_rule(lua_State *lua, const char *id, const char *severity, const char *summary,
                     double bytes)
{
    lua_newtable(lua);
    set_text(lua, "severity", severity);
    set_text(lua, "summary", summary);
    set_known(lua, "bytes", bytes);
    lua_setfield(lua, -2, id);
}

/* Every rule is there, so that a misspelt one is not taken for a quiet one. */
static void push_rules(lua_State *lua, const struct diagnosis *diagnosis)
{
    lua_newtable(lua);
    for (const struct rule *const *family = rule_families; *family; family++)
        for (const struct rule *rule = *family; rule->id; rule++)
            set_rule(lua, rule->id, "none", "", 0);
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        set_rule(lua, diagnosis->unchecked[i].id, "unchecked", diagnosis->unchecked[i].why, NAN);
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        set_rule(lua, finding->id, severity_name(finding->severity), finding->summary,
                 finding->bytes);
    }
}

/* doctor(earlier examination?) -> {status, verdict, reclaimable, figures, ledger, rules},
 * examination */
static int step_doctor(lua_State *lua)
{
    struct run *run = step_run(lua);
    const struct examination *earlier = lua_touserdata(lua, 1);
    struct examination *latest = lua_newuserdata(lua, sizeof *latest);
    const struct diagnosis *diagnosis = &latest->diagnosis;

    snapshot_init(&latest->now);
    if (!collect(run->link, COLLECT_ALL | COLLECT_PAGES, &latest->now, &run->error) ||
        !sample_keys(run->link, &(struct sample_options){.samples = KEYS_SAMPLED}, &latest->now,
                     &run->error))
        return step_fail(lua);
    diagnose(&latest->diagnosis, &latest->now, earlier ? &earlier->now : NULL);

    lua_newtable(lua);
    set_text(lua, "status",
             diagnosis->worst == SEVERITY_INFO ? "healthy" : severity_name(diagnosis->worst));
    set_text(lua, "verdict", diagnosis->verdict);
    set_known(lua, "reclaimable", diagnosis->reclaimable);
    push_figures(lua, &latest->now);
    lua_setfield(lua, -2, "figures");
    push_ledger(lua, &diagnosis->process);
    lua_setfield(lua, -2, "ledger");
    push_rules(lua, diagnosis);
    lua_setfield(lua, -2, "rules");
    lua_insert(lua, -2);
    return 2;
}

void doctor_steps_register(lua_State *lua, struct run *run)
{
    static const luaL_Reg steps[] = {{"doctor", step_doctor}, {NULL, NULL}};
    steps_register(lua, run, steps);
}

-- The language that workloads are written in, built on the steps in C (steps.h).
-- This chunk defines it as globals, and ends by running the script.
local define_keys, define_defrag, define_visit, script, steps, request = ...

MB = 1024 * 1024
scale, seed = request.scale, request.seed
pin, unpin, now, sleep, record = steps.pin, steps.unpin, steps.now, steps.sleep, steps.record

---@param values table?
---@param defaults table also says which names are allowed
---@return table
local function with_defaults(values, defaults)
    for name, value in pairs(values or {}) do
        if defaults[name] == nil then
            error(("unknown field '%s'"):format(name))
        end
        defaults[name] = value
    end
    return defaults
end

-- Options ----------------------------------------------------------------------------------------

local declared = false

---@type table<string, fun(text: string): any>
local parsers = {
    number = tonumber,
    string = tostring,
    boolean = function(text) return ({ yes = true, no = false })[text] end,
}

---Declares the workload's options, and applies `--set`.
---@generic T: table<string, number|string|boolean>
---@param defaults T
---@return T
function options(defaults)
    declared = true
    for _, setting in ipairs(request.settings) do
        local name, text = setting:match("^(.-)=(.*)$")
        local kind = type(defaults[name])
        if kind == "nil" then
            error(("the workload has no option '%s'"):format(name))
        end
        defaults[name] = parsers[kind](text)
        if defaults[name] == nil then
            error(("option '%s' takes %s, not '%s'"):format(
                name, kind == "number" and "a number" or "yes or no", text))
        end
    end
    return defaults
end

---@param count number at scale 1
---@return integer
function scaled(count)
    return math.max(1, math.floor(count * scale + 0.5))
end

-- Findings ---------------------------------------------------------------------------------------

local script_source = debug.getinfo(script, "S")
local GIVE_UP = {} -- raised to end a script that is not broken, but failed or skipped

---@return integer line where the script is now, however deep in the prelude that has led
local function script_line()
    for level = 2, math.huge do
        local frame = debug.getinfo(level, "Sl")
        if not frame or frame.source == script_source.source then
            return frame and frame.currentline or 0
        end
    end
end

---@param format string
---@param ... any
function say(format, ...)
    steps.say(select("#", ...) > 0 and format:format(...) or format)
end

---@param value any
---@return string
local function show(value)
    if type(value) ~= "number" then
        return tostring(value)
    end
    return (math.abs(value) >= 1000 and "%.0f" or "%.4g"):format(value)
end

---@alias Relation "=="|"~="|"<"|"<="|">"|">="
---@type table<Relation, fun(a: any, b: any): boolean>
local relations = {
    ["=="] = function(a, b) return a == b end,
    ["~="] = function(a, b) return a ~= b end,
    ["<"] = function(a, b) return a < b end,
    ["<="] = function(a, b) return a <= b end,
    [">"] = function(a, b) return a > b end,
    [">="] = function(a, b) return a >= b end,
}

---Fails the workload unless the relation holds. The script goes on either way.
---@param name string
---@param measured any
---@param relation Relation
---@param expected any
---@return boolean met
function expect(name, measured, relation, expected)
    local holds = relations[relation] or error(("unknown relation '%s'"):format(relation))
    local met = measured ~= nil and holds(measured, expected)
    steps.check(name, relation .. " " .. show(expected), show(measured), script_line(), met)
    return met
end

---An expectation that depends on speed. Runs below scale 1 are too short to judge by, and skip it.
---@param name string
---@param measured any
---@param relation Relation
---@param expected any
function expect_timing(name, measured, relation, expected)
    if scale >= 1 then
        expect(name, measured, relation, expected)
    end
end

---Polls until the condition gives a true value. A timeout fails the workload and ends the script.
---@generic T
---@param name string
---@param condition fun(): T
---@param pace {every: number?, timeout: number?}? in seconds
---@return T
function wait_until(name, condition, pace)
    pace = with_defaults(pace, { every = 0.02, timeout = 120 * math.max(1, scale) })
    local deadline = now() + pace.timeout
    repeat
        local value = condition()
        if value then
            return value
        end
        sleep(pace.every)
    until now() > deadline
    steps.check(name, ("within %g s"):format(pace.timeout), "still waiting", script_line(), false)
    error(GIVE_UP)
end

---Ends the script as neither passed nor failed.
---@param reason string
function skip(reason)
    steps.skip(reason)
    error(GIVE_UP)
end

-- The server -------------------------------------------------------------------------------------

local shared = { -- with the prelude's other parts
    steps = steps,
    visit = request.visit,
    has_company = request.visit and request.visit.foreign_keys > 0,
    with_defaults = with_defaults,
    give_up = function() error(GIVE_UP) end,
    keysets = {},
}
shared.confine = request.visit and define_visit(shared) or function(words) return words end

---Skips the workload on a server that the runner did not start.
---@param deed string? what it does that no guest may, such as "evicts keys"
function private(deed)
    if request.visit then
        skip("needs a private server" .. (deed and ", since it " .. deed or ""))
    end
end

---@param ... string|number
---@return any reply
function command(...)
    if not request.visit then
        return steps.command(...)
    end
    local words = {}
    for i = 1, select("#", ...) do
        words[i] = select(i, ...) or error("a command's words are strings or numbers")
    end
    return steps.command(unpack(shared.confine(words)))
end

---@param ... string sections
---@return table<string, number|string>
function info(...)
    return steps.parse_info(command("INFO", ...))
end

---@return {rss: number, cpu: number, time: number} usage from the kernel, if the server is local
function usage()
    local measured = steps.usage()
    if measured then
        return measured
    end
    local state = info()
    local cpu = state.used_cpu_sys + state.used_cpu_user
    return { rss = state.used_memory_rss, cpu = cpu, time = now() }
end

---@return table<string, number|string> state INFO's fields, with `rss`, `cpu` and `time`
function snapshot()
    local state = info()
    for name, value in pairs(usage()) do
        state[name] = value
    end
    return state
end

---@param seconds number from now
---@return string deadline for PEXPIREAT
---@return number moment the same, on the clock of `now()`
function deadline_in(seconds)
    local time = command("TIME")
    return ("%.0f"):format((time[1] + time[2] / 1e6 + seconds) * 1000), now() + seconds
end

---@param moment number on the clock of `now()`
function sleep_until(moment)
    sleep(math.max(0, moment - now()))
end

---Sets options together, in one CONFIG SET.
---@param settings table<string, string|number>
function config(settings)
    local words = {}
    for name, value in pairs(settings) do
        words[#words + 1] = name
        words[#words + 1] = value
    end
    command("CONFIG", "SET", unpack(words))
end

---Replaces the server with a new one, whose heap has no history.
function restart()
    private("restarts it")
    assert(#shared.keysets == 0, "keysets and probes cannot outlast their server")
    steps.restart()
    server.empty = snapshot()
end

-- The doctor -------------------------------------------------------------------------------------

local last_examination -- for the rules that go by rates

---What `snug doctor` would say now.
---@return table report `status`, `verdict`, `reclaimable`, `figures`, `ledger` and `rules`
function doctor()
    local report
    report, last_examination = steps.doctor(last_examination)
    return report
end

---@param id string
---@param report table? from `doctor()`
---@param wanted boolean
---@return boolean met
local function expect_rule(id, report, wanted)
    local rule = (report or doctor()).rules[id] or error(("the doctor has no rule '%s'"):format(id))
    local found = rule.severity == "warning" or rule.severity == "critical"
    local met = found == wanted and rule.severity ~= "unchecked"
    local measured = rule.severity .. (rule.summary == "" and "" or " (" .. rule.summary .. ")")
    steps.check("the doctor on " .. id, wanted and ">= warning" or "< warning", measured,
        script_line(), met)
    return met
end

---Expects a warning or worse from one of the doctor's rules.
function expect_finding(id, report)
    return (expect_rule(id, report, true))
end

---Expects that the rule could be checked, and gives no warning.
function expect_no_finding(id, report)
    return (expect_rule(id, report, false))
end

-- The run ----------------------------------------------------------------------------------------

define_keys(shared)
defrag = define_defrag(shared)

-- Output goes to the observer, and only the runner ends the run: it has a server to remove.
print = function(...)
    local words = {}
    for i = 1, select("#", ...) do
        words[i] = tostring((select(i, ...)))
    end
    say(table.concat(words, " "))
end
os.exit = nil
math.randomseed(seed)

local function main()
    local empty = snapshot()
    local name = empty.server_name or "redis"
    local version = empty[name .. "_version"] or ""
    server = {
        name = name, version = version, is_snug = name == "snug", empty = empty,
        is_private = not request.visit, prefix = request.visit and request.visit.prefix or "",
    }
    steps.identify(version == "" and name or name .. " " .. version)

    script()
    if not declared then
        options {}
    end
end

---Blames the script's line for an error that was raised on its behalf.
---@param problem any
---@return string|table
local function locate(problem)
    if problem == GIVE_UP then
        return problem
    end
    local text, line = tostring(problem):gsub("^prelude:%d+: ", ""), script_line()
    local where = script_source.short_src .. ":"
    return (line == 0 or text:sub(1, #where) == where) and text or where .. line .. ": " .. text
end

local ran, problem = xpcall(main, locate)
if not ran and problem ~= GIVE_UP then
    error(problem, 0)
end

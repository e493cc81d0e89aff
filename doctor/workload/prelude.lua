-- The language that workloads are written in, built on the steps in C (steps.h).
-- This chunk defines it as globals, and ends by running the script.
local define_defrag, script, steps, request = ...

MB = 1024 * 1024
scale, seed = request.scale, request.seed
command, usage, pin, now, sleep = steps.command, steps.usage, steps.pin, steps.now, steps.sleep
record = steps.record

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
local GIVE_UP = {} -- raised to end a script that has failed, as opposed to one that is broken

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

-- The server -------------------------------------------------------------------------------------

---@param ... string sections
---@return table<string, number|string>
function info(...)
    return steps.parse_info(command("INFO", ...))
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

-- Keys -------------------------------------------------------------------------------------------

---@alias Sizes {min: integer, max: integer, median: number, sigma: number}

---@param min integer
---@param max integer
---@return Sizes
function uniform(min, max)
    return { min = min, max = max, median = min, sigma = 0 }
end

---@param size integer
---@return Sizes
function fixed(size)
    return uniform(size, size)
end

---@param median number
---@param sigma number standard deviation of the size's logarithm
---@param max integer? where the tail is cut
---@return Sizes
function log_normal(median, sigma, max)
    assert(sigma > 0, "'sigma' must be above 0")
    return { min = 1, max = max or MB, median = median, sigma = sigma }
end

---@class Keyset
---@field prefix string
---@field count integer
---@field package handle userdata
local Keyset = {}
Keyset.__index = Keyset

---@type Keyset[]
local keysets = {}

---Names `count` keys, all absent until they are filled.
---@param prefix string
---@param count integer
---@param sizes Sizes of the values
---@return Keyset
function keyset(prefix, count, sizes)
    for _, other in ipairs(keysets) do
        assert(other.prefix ~= prefix, "another keyset has this prefix")
    end
    local shape = with_defaults(sizes, { count = count, min = 0, max = 0, median = 0, sigma = 0 })
    local keys = { prefix = prefix, count = count, handle = steps.keyset(prefix, shape) }
    keysets[#keysets + 1] = setmetatable(keys, Keyset)
    return keys
end

---@return integer
function Keyset:live()
    return steps.live(self.handle)
end

---@param number integer from 1
---@return string
function Keyset:name(number)
    return steps.key_name(self.handle, { number = number })
end

---@alias Selection {from: integer?, to: integer?, every: integer?, fraction: number?}
---@alias Tally {commands: integer, wrong: integer}

---@param keys Keyset
---@param operation string
---@param selection Selection?
---@return Tally
local function bulk(keys, operation, selection)
    local everything = { from = 1, to = keys.count, every = 1, fraction = 1 }
    return steps.bulk(keys.handle, with_defaults(selection, everything), operation)
end

---@generic T: Tally
---@param keys Keyset
---@param tally T
---@return T
local function checked(keys, tally)
    if tally.wrong > 0 then
        expect(("wrong replies about %s*"):format(keys.prefix), tally.wrong, "==", 0)
    end
    return tally
end

for method, operation in pairs {
    fill = "insert", overwrite = "overwrite", delete = "delete", read = "read",
} do
    ---@param self Keyset
    ---@param selection Selection?
    ---@return integer commands
    Keyset[method] = function(self, selection)
        return checked(self, bulk(self, operation, selection)).commands
    end
end

---Reads every key of every keyset, and expects each to be as it was last written or deleted.
function expect_intact()
    local wrong = 0
    for _, keys in ipairs(keysets) do
        wrong = wrong + bulk(keys, "read").wrong
    end
    expect("keys lost, changed or revived", wrong, "==", 0)
end

---@class Traffic
---@field package keys Keyset
local Traffic = {}
Traffic.__index = Traffic

---Starts traffic in the background. The keys take no other step until it is stopped.
---@param plan table<string, number> a weight for each operation; `rate`, `clients`, `pipeline`
---@return Traffic
function Keyset:traffic(plan)
    steps.traffic_start(self.handle, with_defaults(plan, {
        read = 0, insert = 0, overwrite = 0, delete = 0, rate = 0, clients = 1, pipeline = 1,
    }))
    return setmetatable({ keys = self }, Traffic)
end

---@return integer commands answered so far
function Traffic:commands()
    return steps.traffic_commands(self.keys.handle)
end

---@return {commands: integer, seconds: number, p50: number, p99: number, p999: number, max: number}
function Traffic:stop()
    return (checked(self.keys, steps.traffic_stop(self.keys.handle)))
end

---Starts single GETs at a fixed rate, for their latency.
---@param rate number
---@param clients integer? that share the rate
---@return Traffic
function probe(rate, clients)
    local keys = keyset(("probe%d:"):format(#keysets), clients or 1, fixed(0))
    return keys:traffic { read = 1, rate = rate, clients = keys.count }
end

-- Any command ------------------------------------------------------------------------------------

---Pipelines a command once for each number that the plan selects or draws.
---@param template string words, with `{n}`, `{group}`, `{any}`, `{value}` and `{random}`
---@param plan table
---@return {commands: integer, hits: integer}
function batch(template, plan)
    plan = with_defaults(plan, {
        from = 1, to = false, every = 1, fraction = 1, draws = 0, zipf = 0,
        groups = 1, sizes = fixed(0), random = { 0, 999999 }, rate = 0, on_miss = false,
        clients = 1, pipeline = 0,
    })
    plan.random_min, plan.random_max = unpack(plan.random)
    for name, value in pairs(plan.sizes) do
        plan[name] = value
    end
    return steps.batch(template, plan, plan.on_miss or nil)
end

---Replaces the server with a new one, whose heap has no history.
function restart()
    assert(#keysets == 0, "keysets and probes cannot outlast their server")
    steps.restart()
    server.empty = snapshot()
end

-- The run ----------------------------------------------------------------------------------------

defrag = define_defrag {
    give_up = function() error(GIVE_UP) end,
    with_defaults = with_defaults,
    keysets = keysets,
}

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
    server = { name = name, version = version, is_snug = name == "snug", empty = empty }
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

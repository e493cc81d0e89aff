-- Keysets, traffic and batches: a part of the prelude.
local prelude = ...
local steps, with_defaults, keysets = prelude.steps, prelude.with_defaults, prelude.keysets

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
---@field type string
---@field package handle userdata
local Keyset = {}
Keyset.__index = Keyset

local COLLECTIONS = { hash = true, list = true, set = true, zset = true }

---@param seconds Sizes
---@return Sizes
local function in_milliseconds(seconds)
    assert(type(seconds) == "table", "'ttl' is fixed(), uniform() or log_normal(), in seconds")
    assert(seconds.min >= 0.001 and seconds.max <= 2e6, "a TTL is from 0.001 to 2000000 seconds")
    local function whole(time) return math.floor(time * 1000 + 0.5) end
    return {
        min = whole(seconds.min), max = whole(seconds.max), median = whole(seconds.median),
        sigma = seconds.sigma,
    }
end

---Names `count` keys, or members of collections, all absent until they are filled.
---@param prefix string
---@param count integer
---@param sizes Sizes of the values
---@param kind {type: string?, keys: integer?, ttl: Sizes?}?
---@return Keyset
function keyset(prefix, count, sizes, kind)
    for _, other in ipairs(keysets) do
        assert(other.prefix ~= prefix, "another keyset has this prefix")
    end
    kind = with_defaults(kind, { type = "string", keys = false, ttl = false })
    assert(COLLECTIONS[kind.type] or kind.type == "string" or kind.type == "appended",
        "'type' is string, appended, hash, list, set or zset")
    assert(COLLECTIONS[kind.type] or not kind.keys, "'keys' is for collections")
    assert(kind.type == "string" or not kind.ttl, "'ttl' is for strings; use batch() for others")

    local shape = with_defaults(sizes, { min = 0, max = 0, median = 0, sigma = 0 })
    shape.count = count
    shape.keys = COLLECTIONS[kind.type] and (kind.keys or math.ceil(count / 100)) or count
    local keys = setmetatable({ prefix = prefix, count = count, type = kind.type }, Keyset)
    keys.handle = steps.keyset(server.prefix .. prefix, shape, kind.type)
    if kind.ttl then
        steps.expire(keys.handle, in_milliseconds(kind.ttl))
    end
    keysets[#keysets + 1] = keys
    return keys
end

-- What a type calls a change to a live key. Sets and lists have none.
local CHANGES = {
    string = "overwrite", hash = "overwrite", zset = "overwrite", appended = "append",
}

---@param keys Keyset
---@param name string of a step or a weight
---@return string operation
local function operation_for(keys, name)
    if name ~= "overwrite" and name ~= "append" then
        return name == "fill" and "insert" or name
    end
    assert(CHANGES[keys.type] == name, ("the type '%s' has no '%s'"):format(keys.type, name))
    return "overwrite"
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

for _, method in ipairs { "fill", "overwrite", "append", "delete", "read" } do
    ---@param self Keyset
    ---@param selection Selection?
    ---@return integer commands
    Keyset[method] = function(self, selection)
        return checked(self, bulk(self, operation_for(self, method), selection)).commands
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
---@param plan table<string, number> weights of operations; `rate`, `zipf`, `clients`, `pipeline`
---@return Traffic
function Keyset:traffic(plan)
    local weights = {}
    for name, value in pairs(plan) do
        weights[operation_for(self, name)] = value
    end
    steps.traffic_start(self.handle, with_defaults(weights, {
        read = 0, insert = 0, overwrite = 0, delete = 0,
        rate = 0, zipf = 0, clients = 1, pipeline = 1,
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

---@param template string
---@return string template whose keys are the run's own
local function confined(template)
    local words = {}
    for word in template:gmatch("[^ ]+") do
        words[#words + 1] = word
    end
    return #words > 0 and table.concat(prelude.confine(words, true), " ") or template
end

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
    local on_miss = plan.on_miss and confined(plan.on_miss) or nil
    return steps.batch(confined(template), plan, on_miss)
end

local readers = {} -- or the collector would hang up on one that the script does not keep

---Opens a connection that sends a command many times, and reads none of the replies.
---@param times integer
---@param ... string|number the command
---@return {close: fun()}
function slow_reader(times, ...)
    local connection = steps.send_unread(times, unpack(prelude.confine { ... }))
    readers[#readers + 1] = connection
    return { close = function() steps.hang_up(connection) end }
end

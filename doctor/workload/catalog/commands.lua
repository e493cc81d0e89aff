-- The common commands, for each second of the server's CPU, on 2M keys or members of 64 bytes.
--
-- Each type of collection is timed as many small ones and as one large one. `only` names one part.
local opt = options { keys = 2000000, size = 64, clients = 50, pipeline = 32, only = "" }
local keys = scaled(opt.keys)
local function share(divisor) return math.ceil(keys / divisor) end

local function time(name, template, plan)
    local usual = { to = share(2), groups = keys, sizes = fixed(opt.size),
        clients = opt.clients, pipeline = opt.pipeline }
    for field, value in pairs(plan or {}) do
        usual[field] = value
    end
    local before = usage()
    local done = batch(template, usual)
    local rate = done.commands / (usage().cpu - before.cpu)
    record(name, rate, "a CPU second", "higher")
    return rate, done
end

local function read(name, template, plan)
    local rate, done = time(name, template, plan)
    expect(name .. ": replies without data", done.commands - done.hits, "==", 0)
    return rate
end

local rates = {}
local function in_mean(rate) rates[#rates + 1] = rate end

-- Reading each key back lets a peer finish rehashing.
local function fill(value)
    batch("SET key:{n} " .. value, { to = keys, sizes = fixed(opt.size) })
    batch("EXISTS key:{n}", { to = keys })
end

local function strings()
    fill("{value}")
    read("GET", "GET key:{any}")
    time("SET", "SET key:{any} {value}")
    in_mean(read("MGET of 10", "MGET" .. (" key:{any}"):rep(10), { to = share(10) }))
    in_mean(time("MSET of 10", "MSET" .. (" key:{any} {value}"):rep(10), { to = share(10) }))
    local script = command("SCRIPT", "LOAD", "return redis.call('get', KEYS[1])")
    read("EVALSHA of a GET", "EVALSHA " .. script .. " 1 key:{any}", { to = share(8) })
    for _, clients in ipairs { opt.clients, 1000 } do
        local plan = { to = share(16), clients = clients, pipeline = 1 }
        read(("GET, no pipeline, %d clients"):format(clients), "GET key:{any}", plan)
        time(("SET, no pipeline, %d clients"):format(clients), "SET key:{any} {value}", plan)
    end
    config { maxmemory = info("memory").used_memory, ["maxmemory-policy"] = "allkeys-lru" }
    in_mean(time("SET under eviction", "SET new:{n} {value}", { to = share(4) }))
    config { maxmemory = 0 }
end

local function counters()
    fill("{random}")
    in_mean(time("INCR", "INCR key:{any}"))
end

local function large_values()
    local plan = { to = share(100), groups = share(1000), sizes = fixed(65536), pipeline = 1 }
    batch("SET key:{n} {value}", { to = plan.groups, sizes = plan.sizes })
    read("GET of 64 KB", "GET key:{any}", plan)
    time("SET of 64 KB", "SET key:{any} {value}", plan)
end

local function collections(shape, groups)
    local all, key = { to = keys, groups = groups }, "key:{any}"
    local ranges = { to = share(50), groups = groups }
    in_mean(time("HSET, " .. shape, "HSET key:{group} field:{n} {value}", all))
    in_mean(read("HGET, " .. shape, "HGET key:{group} field:{n}",
        { to = keys, draws = share(2), groups = groups }))
    command("FLUSHALL", "SYNC")
    in_mean(time("LPUSH, " .. shape, "LPUSH " .. key .. " {value}", all))
    read("LRANGE 0 99, " .. shape, "LRANGE " .. key .. " 0 99", ranges)
    in_mean(read("LPOP, " .. shape, "LPOP " .. key, all))
    in_mean(time("SADD, " .. shape, "SADD " .. key .. " {value}", all))
    command("FLUSHALL", "SYNC")
    in_mean(time("ZADD, " .. shape, "ZADD " .. key .. " {random} {value}", all))
    read("ZRANGE 0 99, " .. shape, "ZRANGE " .. key .. " 0 99 WITHSCORES", ranges)
end

private("flushes it")
pin()
for _, part in ipairs {
    { "strings", strings }, { "counters", counters }, { "large-values", large_values },
    { "small", function() collections("many small", share(10)) end },
    { "large", function() collections("one large", 1) end },
} do
    if opt.only == "" or opt.only == part[1] then
        part[2]()
        command("FLUSHALL", "SYNC")
    end
end

local logarithms = 0
for _, rate in ipairs(rates) do
    logarithms = logarithms + math.log(rate)
end
if opt.only == "" then
    record("geometric mean, MGET to ZADD",
        math.exp(logarithms / #rates), "a CPU second", "higher")
end

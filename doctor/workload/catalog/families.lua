-- Every family of commands once, on small and on large values, for each second of the server's CPU.
--
-- A row is a command and how often it is sent: `each` row reads or changes one member, and so
-- should cost about the same at both sizes; a `whole` row goes through the value. Rows undo their
-- changes, or are followed by one that does. `only` names one type.
local opt = options { members = 200000, small = 20, calls = 100000, only = "" }

local types = {
    { name = "string",
        fill = { "APPEND a:{group} {value}", "APPEND b:{group} {value}" },
        each = { "STRLEN a:{any}", "GETRANGE a:{any} 5 50", "SETRANGE a:{any} 5 {value}",
            "SETBIT a:{any} 77 1", "BITFIELD a:{any} INCRBY u8 16 1", "EXPIRE a:{any} 9999",
            "TTL a:{any}", "PERSIST a:{any}", "TYPE a:{any}", "SET c:{n} {value} EX 9999",
            "GETEX c:{n} EX 999", "RENAME c:{n} d:{n}", "DEL d:{n}", "INCRBYFLOAT c:{any} 1.5",
            "SCAN {random}", "RANDOMKEY", "PUBLISH c {value}", "PING" },
        whole = { "GET a:{any}", "BITCOUNT a:{any}", "BITPOS a:{any} 1",
            "BITOP XOR c:{any} a:{any} b:{any}", "COPY a:{any} c:{any} REPLACE" } },
    { name = "hash",
        fill = { "HSET a:{group} f:{n} {value}" },
        each = { "HEXISTS a:{group} f:{n}", "HMGET a:{group} f:{n} f:{any} none",
            "HINCRBY a:{group} n:{n} 1", "HDEL a:{group} n:{n}", "HRANDFIELD a:{any}",
            "HSCAN a:{any} 0", "HEXPIRE a:{group} 9999 FIELDS 1 f:{n}",
            "HTTL a:{group} FIELDS 1 f:{n}", "HPERSIST a:{group} FIELDS 1 f:{n}" },
        whole = { "HGETALL a:{any}", "COPY a:{any} c:{any} REPLACE", "DUMP a:{any}" },
        restore = true },
    { name = "list",
        fill = { "RPUSH a:{group} {value}" },
        each = { "LINDEX a:{any} 10", "LSET a:{any} -10 {value}",
            "LMOVE a:{group} a:{group} LEFT RIGHT", "RPUSH a:{group} {value}",
            "BRPOP a:{group} 1", "LTRIM a:{any} 0 -1" },
        whole = { "LRANGE a:{any} 0 -1", "LPOS a:{any} none", "LREM a:{any} 0 none",
            "SORT a:{any} ALPHA LIMIT 0 10", "COPY a:{any} c:{any} REPLACE", "DUMP a:{any}" },
        restore = true },
    { name = "set",
        fill = { "SADD a:{group} m:{n}", "SADD b:{group} m:000{random}" },
        each = { "SISMEMBER a:{group} m:{n}", "SRANDMEMBER a:{any}", "SSCAN a:{any} 0",
            "SMOVE a:{group} b:{group} m:{n}", "SADD a:{group} m:{n}", "SREM b:{group} m:{n}",
            "SADD b:{group} {value}", "SPOP b:{group}" },
        whole = { "SMEMBERS a:{any}", "SINTER a:{group} a:{group}", "SUNION a:{any} b:{any}",
            "SDIFFSTORE c:{any} a:{any} b:{any}", "DUMP a:{any}", "COPY a:{any} c:{any} REPLACE" },
        restore = true, pop = "SPOP" },
    { name = "zset",
        fill = { "ZADD a:{group} {random} m:{n}", "ZADD b:{group} {random} m:000{random}" },
        each = { "ZSCORE a:{group} m:{n}", "ZRANK a:{group} m:{n}", "ZINCRBY a:{group} 1000 m:{n}",
            "ZCOUNT a:{any} 0 {random}", "ZRANGE a:{any} {random} +inf BYSCORE LIMIT 0 10",
            "ZRANDMEMBER a:{any}", "ZSCAN a:{any} 0", "ZADD a:{group} {random} n:{n}",
            "ZREM a:{group} n:{n}", "ZADD b:{group} NX {random} n:{n}", "ZPOPMIN b:{group}" },
        whole = { "ZRANGE a:{any} 0 -1 WITHSCORES", "ZUNIONSTORE c:{any} 2 a:{any} b:{any}",
            "ZINTERSTORE c:{group} 2 a:{group} a:{group}", "ZRANGESTORE c:{any} a:{any} 0 -1",
            "COPY a:{any} c:{any} REPLACE", "DUMP a:{any}" },
        restore = true, pop = "ZPOPMIN" },
}
local members = scaled(opt.members)

-- Work that `repeats` goes on until it is long enough to time.
local function time(name, work, repeats)
    local before, commands = usage(), 0
    repeat
        commands = commands + work()
    until not repeats or usage().cpu - before.cpu > 0.05 * math.min(scale, 1)
    record(name, commands / (usage().cpu - before.cpu), "a CPU second", "higher")
end

-- It runs in a script, since a payload is binary.
local RESTORE = [[local payload = redis.call('dump', KEYS[1])
    for _ = 1, ARGV[1] do redis.call('restore', KEYS[2], 0, payload, 'replace') end]]

local function time_type(type, size, groups)
    local function label(verb) return ("%s, %s %s"):format(verb, size, type.name) end
    command("FLUSHALL", "SYNC")
    for _, template in ipairs(type.fill) do
        batch(template, { to = members, groups = groups, sizes = fixed(16) })
    end
    local passes = size == "large" and 2 or groups
    local calls = math.min(members, scaled(opt.calls))
    for _, kind in ipairs { { type.each, calls }, { type.whole, passes } } do
        for _, template in ipairs(kind[1]) do
            time(label(template:gsub(" %l:{%l+}", ""):gsub("{(%l+)}", "%1")), function()
                return batch(template, { to = kind[2], groups = groups, sizes = fixed(16),
                    pipeline = 32 }).commands
            end, kind[1] == type.whole)
        end
    end
    if type.restore then
        time(label("RESTORE"), function()
            command("EVAL", RESTORE, 2, "a:000000001", "c:000000001", passes)
            return passes
        end, true)
    end
    if type.pop then
        time(label(type.pop .. " of 90%"), function()
            local count = math.ceil(0.9 * members / groups)
            return batch(("%s a:{n} %d"):format(type.pop, count), { to = groups }).commands
        end)
    end
end

private("flushes it")
pin()
for _, type in ipairs(types) do
    for _, shape in ipairs { { "small", math.ceil(members / opt.small) }, { "large", 1 } } do
        if opt.only == "" or opt.only == type.name then
            time_type(type, unpack(shape))
        end
    end
end

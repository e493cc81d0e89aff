-- Large hashes, sets, sorted sets and lists lose two thirds of their members: the cost of defrag.
--
-- For one collection of 5M: --set collections=1 --set members=5000000 --set only=hash
local opt = options {
    members = 1500000, collections = 30, size = 64, only = "", budget = 25, slack = 5,
}
local members = scaled(opt.members)

local function each_member(template, fraction)
    return batch(template,
        { to = members, groups = opt.collections, sizes = fixed(opt.size), fraction = fraction })
end

local function add_then_remove(add, remove)
    return function()
        each_member(add)
        return members - each_member(remove, 2 / 3).hits
    end
end

-- Lists are thinned by value, so their elements take one of three.
local function push_then_remove()
    local padding, lists = ("x"):rep(opt.size), { to = opt.collections }
    batch("RPUSH c:{group} {random}" .. padding,
        { to = members, groups = opt.collections, random = { 1, 3 } })
    batch("LREM c:{n} 0 1" .. padding, lists)
    batch("LREM c:{n} 0 2" .. padding, lists)
    return members / 3
end

local kinds = {
    hash = add_then_remove("HSET c:{group} {n} {value}", "HDEL c:{group} {n}"),
    set = add_then_remove("SADD c:{group} {n}{value}", "SREM c:{group} {n}{value}"),
    zset = add_then_remove("ZADD c:{group} {random} {n}{value}", "ZREM c:{group} {n}{value}"),
    list = push_then_remove,
}

for _, kind in ipairs(opt.only == "" and { "hash", "set", "zset", "list" } or { opt.only }) do
    local thin = kinds[kind] or error("option 'only' takes hash, set, zset or list")
    restart()
    defrag.off()
    local left = thin()
    local digest = command("DEBUG", "DIGEST")

    defrag.measure {
        ratio = 1.3, budget = opt.budget, slack = opt.slack, objects = left, label = kind .. ": ",
        optional = kind == "list", -- whose chunks are rewritten as they shrink, and may stay dense
    }
    expect(kind .. ": digest", command("DEBUG", "DIGEST"), "==", digest)
    local state = info()
    if server.is_snug and state.defrag_slices > 0 then
        record(kind .. ": longest slice", state.defrag_longest_slice_us, "us", "lower")
        expect_timing(kind .. ": slices that overran", state.defrag_slices_overrun,
            "<=", math.ceil(state.defrag_slices / 1000))
    end
end

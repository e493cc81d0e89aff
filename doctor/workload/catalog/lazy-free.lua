-- A set of 5 million members is unlinked, expires and is evicted: the longest stall of each.
--
-- The server is not pinned, since its freeing thread needs a core of its own.
local opt = options { members = 5000000, rate = 2000 }

private("evicts keys")
unpin()
defrag.off()
config {
    ["lazyfree-lazy-user-del"] = "no",
    ["lazyfree-lazy-expire"] = "yes",
    ["lazyfree-lazy-eviction"] = "yes",
    ["maxmemory-policy"] = "allkeys-random",
}

---@param name string
---@param remove fun()
---@return number stall microseconds
local function measure(name, remove)
    batch("SADD large member:{n}", { to = scaled(opt.members) })
    local full, requests = info("memory"), probe(opt.rate)
    wait_until("a first reply", function() return requests:commands() > 0 end, { every = 0.001 })

    remove()
    local freed = wait_until("the memory is freed", function()
        local state = info("memory")
        return state.used_memory < full.used_memory / 2 and state.lazyfree_pending_objects == 0
            and state
    end)
    local answered = requests:commands() -- one more, or the stall might go unseen
    wait_until("a last reply", function() return requests:commands() > answered end)
    local stall = requests:stop().max * 1e6

    record("longest stall, " .. name, stall, "us", "lower")
    expect(name .. ": freed in the background", freed.lazyfreed_objects - full.lazyfreed_objects,
        "==", name == "DEL" and 0 or 1)
    return stall
end

local blocking = measure("DEL", function() command("DEL", "large") end)
expect_timing("stall without lazy free, us", blocking, ">", 2000)

local longest = math.max(
    measure("UNLINK", function() command("UNLINK", "large") end),
    measure("expiry", function() command("PEXPIRE", "large", 10) end),
    measure("eviction", function()
        config { maxmemory = math.floor(info("memory").used_memory / 2) }
    end))
if server.is_snug then
    expect_timing("longest stall with lazy free, us", longest, "<=", 1000)
end

-- Zipf reads that fill the cache on a miss: the hit ratio under LRU and LFU, and after a scan.
--
-- The LRU clock ticks once a second, so the reads are paced for an unread key to stay for several.
local opt = options {
    keys = 1000000, size = 100, zipf = 0.99, maxmemory_mb = 16, rate = 60000, seconds = 7,
}
private("evicts keys")
local keys, hot = scaled(opt.keys), scaled(opt.keys / 500)
local pace = math.min(scale, 1)

---@return number percent of the reads that hit
local function read(plan)
    plan.sizes, plan.on_miss = fixed(opt.size), "SET key:{n} {value}"
    local tally = batch("GET key:{n}", plan)
    return 100 * tally.hits / tally.commands
end

local function read_popular(rate)
    local draws = scaled(opt.rate * opt.seconds)
    return read { to = keys, draws = draws, zipf = opt.zipf, rate = rate * math.max(scale, 1) }
end

for _, policy in ipairs { "LRU", "LFU" } do
    restart()
    config {
        -- The same room for data, whatever the empty server takes.
        maxmemory = server.empty.used_memory + scaled(opt.maxmemory_mb * MB),
        ["maxmemory-policy"] = "allkeys-" .. policy:lower(),
    }
    wait_until("the cache fills", function()
        read_popular(0)
        return info("stats").evicted_keys > 0
    end)
    read_popular(opt.rate)

    local before = snapshot()
    record(policy .. ": hit ratio", read_popular(opt.rate), "%", "higher")
    local after, held = snapshot(), command("DBSIZE")
    local stay = held * (after.time - before.time) / (after.evicted_keys - before.evicted_keys)
    record(policy .. ": keys held", held, "", "higher")
    record(policy .. ": mean stay", stay, "s")
    expect_timing(policy .. ": mean stay, s", stay, ">=", 5)

    sleep(pace) -- so that LRU can tell the scan from what came before
    read { from = keys + 1, to = keys + 3 * held }
    local kept = 100 * batch("EXISTS key:{n}", { to = hot }).hits / hot
    record(policy .. ": hot keys left after a scan", kept, "%")
    if policy == "LRU" then
        expect_timing("% of the hot keys that LRU keeps", kept, "<", 50)
    elseif server.is_snug then
        expect("% of the hot keys that LFU keeps", kept, ">=", 95)
    end
end

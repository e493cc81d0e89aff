-- A pass during 100,000 inserts, overwrites and deletes a second: does it end, and pay?
--
-- One key left behind pins its slab, so a plan that writes can spoil returns little.
local opt = options { keys = 2200000, size = 100, rate = 100000, budget = 25 }
private("reads its lifetime counters")

defrag.off()
local keys = keyset("key:", scaled(opt.keys), fixed(opt.size))
keys:fill()
keys:delete { fraction = 2 / 3 }
local before = defrag.expect_fragmented(1.8)

-- Churn compacts a heap too, so a small one gets less of it, or defrag would have nothing to do.
local rate = opt.rate * math.min(scale, 1)
local writes = keys:traffic { insert = 1, overwrite = 1, delete = 1, rate = rate, pipeline = 20 }
defrag.on(opt.budget, before.waste / 4) -- high enough that no second pass follows a good first
local started = now()
local after = wait_until("the pass ends", function()
    local state = snapshot()
    return state.active_defrag_hits > 0 and state.active_defrag_running == 0 and state
end)
local traffic = writes:stop()

local returned = before.allocator_active - after.allocator_active
record("time until defrag rests", after.time - started, "s", "lower")
record("waste returned", 100 * returned / before.waste, "%")
record("writes a second", traffic.commands / traffic.seconds)
record("99th percentile of write latency", traffic.p99 * 1e6, "us", "lower")

expect_timing("writes a second", traffic.commands / traffic.seconds, ">=", 0.9 * rate)
if server.is_snug then
    local planned = after.defrag_planned_bytes
    expect("passes", after.defrag_passes, "==", 1)
    expect("why the pass stopped", after.defrag_last_stop, "==", "finished")
    expect("% of the plan reclaimed", 100 * after.defrag_reclaimed_bytes / planned, ">=", 90)
    expect("% of the plan that left the allocator", 100 * returned / planned, ">=", 90)
end
expect_intact()

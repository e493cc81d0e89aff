-- Keys come and go without end in a thinned heap: defrag off, then on under the same churn.
--
-- Churn alone refills few of the holes. Defrag has to close them while the writes go on, keep
-- them closed, and then cost next to nothing.
local opt = options {
    keys = 800000, rate = 20000, zipf = 0.8, seconds = 3, budget = 25, limit = 1.3,
}
local seconds = opt.seconds * math.min(scale, 1)

local function ratio()
    local state = info("memory")
    return state.allocator_active / state.allocator_allocated
end

defrag.off()
local keys = keyset("key:", scaled(opt.keys), log_normal(200, 0.5, 2000),
    { ttl = uniform(3600, 86400) })
keys:fill()
keys:delete { fraction = 0.6 }
local churn = keys:traffic {
    read = 2, insert = 1, overwrite = 1, delete = 1, zipf = opt.zipf, pipeline = 10,
    rate = opt.rate * math.min(scale, 1),
}

---@return number highest ratio
---@return number percent of a core
local function watch()
    local before, highest = usage(), 0
    repeat
        sleep(seconds / 10)
        highest = math.max(highest, ratio())
    until now() > before.time + seconds
    return highest, 100 * (usage().cpu - before.cpu) / (now() - before.time)
end

local _, calm_cpu = watch()
local before = defrag.expect_fragmented(1.6)
record("ratio with defrag off", before.ratio)

local started = now()
defrag.on(opt.budget, before.waste / 20)
wait_until("the ratio falls", function() return ratio() <= opt.limit end)
record("time until the ratio is " .. opt.limit, now() - started, "s", "lower")

local highest, cpu = watch()
local latency = churn:stop()
record("highest ratio afterwards", highest, "", "lower")
record("CPU with defrag off", calm_cpu, "%", "lower")
record("CPU afterwards", cpu, "%", "lower")
record("latency, 99th percentile", latency.p99 * 1e6, "us", "lower")
expect("highest ratio afterwards", highest, "<=", opt.limit + 0.05)
expect_intact()

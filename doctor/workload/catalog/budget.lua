-- Defrag's share of the CPU at budgets of 1, 25 and 75%, idle and saturated; slices; latency.
local opt = options { keys = 2200000, size = 100, seconds = 3 }
private("reads its lifetime counters")
local keys = keyset("key:", scaled(opt.keys), fixed(opt.size))
local longest = opt.seconds * math.min(scale, 1)
pin()

local function fragment()
    defrag.off()
    keys:fill()
    keys:delete { fraction = 2 / 3 }
    defrag.expect_fragmented(1.5)
end

---Samples the server for as long as defrag stays `active`, rarely enough to add 1% to its cost.
---@param budget integer
---@param active boolean
---@param load Traffic?
---@return (fun(field: string): number)? rate of a field's growth; nil if the pass was too short
local function watch(budget, active, load)
    local first, last
    repeat
        local state = snapshot()
        state.commands = load and load:commands()
        if (state.active_defrag_running > 0) ~= active then
            break
        end
        first, last = first or state, state
        sleep(math.min(1 / budget, longest))
    until last.time - first.time >= (active and longest or longest / 3)
    return first ~= last and function(field)
        return (last[field] - first[field]) / (last.time - first.time)
    end or nil
end

---@param budget integer
---@param load Traffic?
---@return (fun(field: string): number)? rate
local function watch_pass(budget, load)
    local moves = info().active_defrag_hits
    defrag.on(budget)
    wait_until("defrag starts", function()
        local state = info()
        return state.active_defrag_running > 0 or state.active_defrag_hits > moves
    end, { every = 0.002 })
    return watch(budget, true, load)
end

---@param name string
---@param share number? nil if it could not be measured
---@param budget integer
---@param tolerance number in points
local function judge(name, share, budget, tolerance)
    name = name:format(budget)
    if share then
        record(name, 100 * share, "%")
    end
    if server.is_snug then
        expect_timing(name .. ": points off", share and math.abs(100 * share - budget),
            "<=", tolerance)
    end
end

for _, budget in ipairs { 1, 25, 75 } do
    fragment()
    local calm, busy = watch(budget, false), watch_pass(budget)
    judge("CPU at %d%%, idle", busy and busy("cpu") - calm("cpu"), budget, budget / 5)

    -- A saturated server uses a whole core either way, so the share is its own account,
    -- checked against the throughput that clients lose.
    fragment()
    local load = keys:traffic { read = 1, clients = 8, pipeline = 128 }
    calm, busy = watch(budget, false, load), watch_pass(budget, load)
    load:stop()
    expect_timing("% of a core that the load alone takes", 100 * calm("cpu"), ">=", 90)
    if server.is_snug then
        judge("CPU at %d%%, saturated", busy and busy("defrag_cpu_us") / 1e6, budget, budget / 5)
    end
    judge("throughput lost at %d%%", busy and 1 - busy("commands") / calm("commands"), budget, 15)
end

fragment()
local requests = probe(5000)
local probed = watch_pass(25)
local latency = requests:stop()
if server.is_snug then
    judge("CPU at %d%%, lightly loaded", probed and probed("defrag_cpu_us") / 1e6, 25, 5)
end
record("latency at 25%, 99th percentile", latency.p99 * 1e6, "us", "lower")
record("latency at 25%, worst", latency.max * 1e6, "us", "lower")

if server.is_snug then
    local state = info()
    record("longest slice", state.defrag_longest_slice_us, "us", "lower")
    expect_timing("% of slices that overran",
        100 * state.defrag_slices_overrun / state.defrag_slices, "<=", 0.1)
end
expect_intact()

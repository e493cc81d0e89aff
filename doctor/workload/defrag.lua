-- The prelude's `defrag` table: how a workload controls defrag, and what it costs.
local prelude = ...
local defrag = {}

-- Redis and Valkey refresh INFO's allocator figures every 100 ms.
local REFRESH_SECONDS = 0.125
-- They decide once a second whether to go on.
local RESTING_SECONDS = 3
-- Much of less than this is slabs that no packing can fill.
local LEAST_WASTE = 2 * MB

---Switches defrag off, and lets a pass that is under way wind up.
function defrag.off()
    config { activedefrag = "no" }
    wait_until("defrag stops", function() return info("memory").active_defrag_running == 0 end)
end

---Switches defrag on at a fixed budget, with thresholds so low that it goes on to the end.
---@param percent integer of one core
---@param ignore_bytes number? the waste at which it may stop
function defrag.on(percent, ignore_bytes)
    local accepted, problem = pcall(config, {
        ["active-defrag-cycle-min"] = percent,
        ["active-defrag-cycle-max"] = percent,
        ["active-defrag-threshold-lower"] = 1,
        ["active-defrag-ignore-bytes"] = math.floor(ignore_bytes or MB / 2),
        activedefrag = "yes",
    })
    if not accepted and tostring(problem):find("defragmentation cannot be enabled") then
        skip("this build of the server cannot defragment")
    elseif not accepted then
        error(problem, 0)
    end
end

---@return table state a snapshot after a purge, with the `waste` in bytes and as a `ratio`
local function purged()
    command("MEMORY", "PURGE")
    sleep(2 * REFRESH_SECONDS)
    local state = snapshot()
    state.waste = state.allocator_active - state.allocator_allocated
    state.ratio = state.allocator_active / state.allocator_allocated
    return state
end

---Proves the symptom: that the heap has waste which no purge gives back.
---@param ratio number the least that the allocator's pages may be, over the bytes in use
---@return table state a snapshot, with that `waste` in bytes
function defrag.expect_fragmented(ratio)
    local state = purged()
    if prelude.has_company and state.ratio < ratio then
        skip("the server's other keys hide the fragmentation; try a larger --scale")
    end
    if not expect("fragmentation before defrag", state.ratio, ">=", ratio) then
        prelude.give_up()
    end
    if scale < 1 and state.waste < LEAST_WASTE then
        skip("too little waste for defrag to start; try a larger --scale")
    end
    return state
end

---snug is watched from outside, and its clock runs until RSS has fallen.
---@param before table
---@param bytes number
---@return number cpu seconds
local function cost_on_snug(before, bytes)
    return wait_until("RSS falls by 90% of the waste", function()
        local state = usage()
        return before.rss - state.rss >= bytes and state.cpu - before.cpu
    end, { every = 0.001 })
end

---A peer's RSS follows its defrag some 10 s late, and it would go on spending meanwhile. So its
---clock stops when the allocator has freed the pages, is set back by the time that INFO can lag,
---and runs again only for one purge. One that stalls short of the goal pays only up to the stall.
---@param before table
---@param bytes number
---@return number cpu seconds
---@return number? freed bytes, if it stalled
local function cost_on_peer(before, bytes)
    local polls_in_lag = 5
    local readings = { before.cpu }
    local gain = { freed = 0, poll = 1, time = now() } -- the last that was worth the name
    local ending = wait_until("the allocator frees 90% of the waste", function()
        readings[#readings + 1] = usage().cpu
        local state = info("memory")
        local freed = before.allocator_active - state.allocator_active
        if freed >= bytes or freed > gain.freed + bytes / 200 then
            gain = { freed = freed, poll = #readings, time = now() }
        end
        local spent = readings[gain.poll] - before.cpu
        local wasted = readings[#readings] - readings[gain.poll]
        local stalled = gain.freed > bytes / 2 and (wasted > math.max(spent, scale)
            or state.active_defrag_running == 0 and now() > gain.time + RESTING_SECONDS)
        return freed >= bytes and "reached" or stalled and "stalled"
    end, { every = REFRESH_SECONDS / polls_in_lag })
    defrag.off()

    local unpurged = usage()
    command("MEMORY", "PURGE")
    local purge = usage().cpu - unpurged.cpu
    return readings[math.max(1, gain.poll - polls_in_lag)] - before.cpu + purge,
        ending == "stalled" and gain.freed or nil
end

---What snug promises of a pass that no write disturbs.
---@param before table
---@param plan table as for `measure`
local function expect_clean_pass(before, plan)
    local ended = wait_until("the pass ends", function()
        local state = info()
        return state.defrag_passes > before.defrag_passes and state
    end)
    sleep(0.5)
    local after, empty, live = snapshot(), server.empty, plan.objects
    for _, keys in ipairs(prelude.keysets) do
        live = live + keys:live()
    end

    expect("passes", after.defrag_passes - before.defrag_passes, "==", 1)
    expect("why the pass stopped", after.defrag_last_stop, "==", "finished")
    expect("slices after the pass", after.defrag_slices - ended.defrag_slices, "==", 0)
    expect("moves, against live objects", after.active_defrag_hits - before.active_defrag_hits,
        "<=", live)
    expect("the pass's own memory, % of the heap",
        100 * after.defrag_overhead_bytes / before.allocator_active, "<", 3)
    local metadata = after.allocator_metadata - empty.allocator_metadata
    expect("RSS afterwards, MB", after.rss / MB,
        "<=", ((1 + plan.slack / 100) * after.used_memory + empty.rss + metadata) / MB)
end

---Records what it costs to give back 90% of the waste, and checks what is left.
---@param plan table `ratio`, `budget`, `slack`, `objects`, `label`, `optional`
function defrag.measure(plan)
    plan = prelude.with_defaults(plan,
        { ratio = 1, budget = 25, slack = 5, objects = 0, label = "", optional = false })
    local function note(name, ...)
        record(plan.label .. name, ...)
    end

    expect_intact() -- which also lets a peer finish rehashing before its clock starts
    local before = plan.optional and purged() or defrag.expect_fragmented(plan.ratio)
    note("RSS before", before.rss / MB, "MB", "lower")
    note("waste", before.waste / MB, "MB")
    if before.ratio < plan.ratio then
        return
    end

    before.cpu = usage().cpu
    defrag.on(plan.budget)
    local cost, stalled_at =
        (server.is_snug and cost_on_snug or cost_on_peer)(before, 0.9 * before.waste)
    if stalled_at then
        note("stalled, having returned", 100 * stalled_at / before.waste, "%")
    end
    note("CPU to return 90% of the waste", cost, "s", "lower")
    note("CPU for each GB returned", cost / (0.9 * before.waste / MB / 1024), "s", "lower")

    if server.is_snug and not prelude.has_company then
        expect_clean_pass(before, plan)
    end
    local after = snapshot()
    note("moves", after.active_defrag_hits - before.active_defrag_hits, "", "lower")
    note("RSS after", after.rss / MB, "MB")
    expect_intact()
end

return defrag

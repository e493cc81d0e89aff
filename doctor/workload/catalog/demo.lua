-- Fragment a server, and watch defrag bring its memory back to the size of its data.
local opt = options { keys = 2200000, size = 100, budget = 5, pause = 0.3 }
local keys = keyset("key:", scaled(opt.keys), fixed(opt.size))
local pause = opt.pause * math.min(scale, 1)

local WIDTH = 44
local full_scale = server.empty.rss + keys.count * (opt.size + 70)

---Draws one line of the chart.
---@return table state
local function draw()
    sleep(pause)
    local state = snapshot()
    local resident = math.min(WIDTH, math.ceil(WIDTH * state.rss / full_scale))
    local data = math.min(resident, math.ceil(WIDTH * state.used_memory / full_scale))
    state.ratio = state.rss / state.used_memory
    say("%s%s%s data %3.0f MB  RSS %3.0f MB  %5.2f", ("#"):rep(data), ("."):rep(resident - data),
        (" "):rep(WIDTH - resident), state.used_memory / MB, state.rss / MB, state.ratio)
    return state
end

say("# is data, . is memory held beyond it; the last column is RSS over data.")
say("\nWriting %d keys, with defrag off:", keys.count)
defrag.off()
for quarter = 1, 4 do
    keys:fill { to = math.floor(keys.count * quarter / 4) }
    draw()
end

say("\nDeleting most of them at random. Each survivor pins a page, so RSS stays:")
for _ = 1, 5 do
    keys:delete { fraction = 0.22 }
    draw()
end
local before = defrag.expect_fragmented(1.8)

say("\nSwitching defrag on, with %d%% of one core:", opt.budget)
defrag.on(opt.budget)
local after = wait_until("RSS falls by 90% of the waste", function()
    local state = draw()
    local ended = not server.is_snug or state.active_defrag_running == 0 -- a peer may never end
    return ended and before.rss - state.rss >= 0.9 * before.waste and state
end, { every = 0 })
say("")
expect_intact()

record("ratio before", before.rss / before.used_memory)
record("ratio after", after.ratio, "", "lower")
record("memory returned", (before.rss - after.rss) / MB, "MB")
record("CPU spent", after.cpu - before.cpu, "s", "lower")

-- Fragment a server, and watch defrag bring its memory back to the size of its data.
--
-- With `watched`, as under `snug demo`, it goes at a pace for the eye, and repeats for ever. It
-- then expects nothing, since the user may be switching defrag on and off too.
local opt = options { keys = 1500000, budget = 5, watched = false }
local keysets = {
    keyset("session:", scaled(opt.keys * 0.66), fixed(100)),
    keyset("cart:", scaled(opt.keys * 0.3), uniform(150, 330)),
    keyset("page:", scaled(opt.keys * 0.04), log_normal(700, 0.4, 4000)),
}
local STEPS = opt.watched and 24 or 4
local PAUSE = 0.25 * math.min(scale, 1)
local WIDTH = 44
local full_scale = server.empty.rss + scaled(opt.keys) * 240

---Lets a moment pass. Unless a screen shows it, draws one line of a chart.
---@return table state
local function draw()
    sleep(PAUSE)
    local state = snapshot()
    local resident = math.min(WIDTH, math.ceil(WIDTH * state.rss / full_scale))
    local data = math.min(resident, math.ceil(WIDTH * state.used_memory / full_scale))
    state.ratio = state.rss / state.used_memory
    if not opt.watched then
        say("%s%s%s data %3.0f MB  RSS %3.0f MB  %5.2f", ("#"):rep(data),
            ("."):rep(resident - data), (" "):rep(WIDTH - resident), state.used_memory / MB,
            state.rss / MB, state.ratio)
    end
    return state
end

local function fill()
    say("\nWriting %d keys, with defrag off.", scaled(opt.keys))
    config { activedefrag = "no" }
    for step = 1, STEPS do
        for _, keys in ipairs(keysets) do
            keys:fill { to = math.ceil(keys.count * step / STEPS) }
        end
        draw()
    end
end

local function thin()
    say("\nDeleting most of them at random. Each survivor pins a page, so RSS stays.")
    for _ = 1, STEPS do
        for _, keys in ipairs(keysets) do
            keys:delete { fraction = 1 - 0.29 ^ (1 / STEPS) }
        end
        draw()
    end
end

---@param percent integer of one core
local function start_defrag(percent)
    say("\nDefrag is on, with %d%% of one core: it packs the survivors together.", percent)
    defrag.on(percent, 4 * MB * math.min(scale, 1))
end

---Serves reads and short-lived tokens for so long, or until a condition holds.
---@param seconds number
---@param condition (fun(): boolean)?
local function serve(seconds, condition)
    local readers = keysets[1]:traffic { read = 1, rate = 8000, pipeline = 20 }
    local deadline = now() + seconds
    repeat
        batch("SET token:{n} {value} EX {random}",
            { to = 1e6, draws = 60, sizes = fixed(40), random = { 2, 90 } })
        sleep(0.25)
    until now() > deadline or (condition and condition())
    readers:stop()
end

if opt.watched then
    local limit = math.ceil(1.25 * full_scale) + 32 * MB -- never reached, so nothing is evicted
    config { maxmemory = limit, ["maxmemory-policy"] = "allkeys-lru" }
end
while opt.watched do
    fill()
    serve(2)
    thin()
    say("The data is a third of what it was, and the memory is all still held.")
    serve(7)
    start_defrag(server.is_snug and 2 or 25)
    serve(1)
    serve(60, function() return info("memory").active_defrag_running == 0 end)
    say("Defrag has ended. The next round starts in a moment; q quits.")
    serve(9)
end

say("# is data, . is memory held beyond it; the last column is RSS over data.")
fill()
thin()
local before = defrag.expect_fragmented(1.8)

start_defrag(opt.budget)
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

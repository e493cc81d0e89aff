-- What `snug trace` costs a saturated server, in commands for each second of its CPU. Needs root.
--
-- Traced and untraced spells alternate under one load, and the median of the pairs counts.
local opt = options { keys = 200000, size = 64, clients = 50, seconds = 0.5, pairs = 15 }
private("traces it")

pin()
local keys = keyset("key:", scaled(opt.keys), fixed(opt.size))
keys:fill()

local function speed()
    local before = snapshot()
    sleep(opt.seconds)
    local after = snapshot()
    return (after.total_commands_processed - before.total_commands_processed)
        / (after.cpu - before.cpu)
end

local function traced_speed()
    -- The shell's parent is this program.
    local tracer = io.popen(("exec /proc/$PPID/exe trace --json --pid %d --duration %f 2>&1")
        :format(info().process_id, opt.seconds + 0.1))
    local first_line = tracer:read()
    if not first_line:find("^Tracing") then
        tracer:close()
        skip(first_line)
    end
    local result = speed()
    tracer:read("*a")
    tracer:close()
    return result
end

for _, depth in ipairs { 32, 1 } do
    local load = keys:traffic { read = 1, overwrite = 1, clients = opt.clients, pipeline = depth }
    local costs = {}
    for pair = 1, math.min(opt.pairs, scaled(opt.pairs)) do
        costs[pair] = 100 * (1 - traced_speed() / speed())
    end
    load:stop()
    table.sort(costs)
    local name, median = ("cost, pipeline %d"):format(depth), costs[math.ceil(#costs / 2)]
    record(name, median, "%", "lower")
    expect_timing(name, median, "<", 3)
end

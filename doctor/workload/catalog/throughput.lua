-- GETs and SETs for each second of the server's CPU, with and without pipelining.
--
-- Counting the server's CPU and not the clock keeps the runner's own speed out of the figure.
local opt = options { keys = 2000000, size = 64, clients = 50, seconds = 3 }

pin()
local keys = keyset("key:", scaled(opt.keys), fixed(opt.size))
keys:fill()
expect_intact() -- which also lets a peer finish rehashing
record("RSS for each key", (usage().rss - server.empty.rss) / keys.count, "bytes", "lower")

for _, depth in ipairs { 32, 1 } do
    for _, case in ipairs { { "GET", "read" }, { "SET", "overwrite" } } do
        local name, operation = unpack(case)
        local before = usage()
        local load = keys:traffic { [operation] = 1, clients = opt.clients, pipeline = depth }
        sleep(opt.seconds * math.min(scale, 1))
        local commands = load:stop().commands
        record(("%s, pipeline %d"):format(name, depth), commands / (usage().cpu - before.cpu),
            "a CPU second", "higher")
    end
end
expect_intact()

-- Strings grow by APPEND, and most are then closed: the cost of defrag.
--
-- A growing value climbs through the size classes. Those that stop growing early are left
-- scattered over slabs that the others have moved out of.
local opt = options { keys = 300000, piece = 60, rounds = 6, budget = 25, slack = 5 }

defrag.off()
local logs = keyset("log:", scaled(opt.keys), uniform(opt.piece * 0.5, opt.piece * 1.5),
    { type = "appended" })
logs:fill()
local pieces = logs.count
for _ = 1, opt.rounds do
    pieces = pieces + logs:append { fraction = 0.8 }
end
local grown = snapshot()
record("RSS for each byte appended", (grown.rss - server.empty.rss) / (pieces * opt.piece),
    "bytes", "lower")
logs:delete { fraction = 0.6 }

defrag.measure { ratio = 1.4, budget = opt.budget, slack = opt.slack }

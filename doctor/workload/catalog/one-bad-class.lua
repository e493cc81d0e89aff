-- Millions of healthy keys and one thinned size class: the cost of defrag.
--
-- Few keys need to move. The cost is in finding them among those that do not.
local opt = options { healthy = 2000000, thinned = 200000, deleted = 0.8, budget = 25, slack = 5 }

defrag.off()
keyset("healthy:", scaled(opt.healthy), fixed(50)):fill()
local thinned = keyset("thinned:", scaled(opt.thinned), fixed(580))
thinned:fill()
thinned:delete { fraction = opt.deleted }

defrag.measure { ratio = 1.25, budget = opt.budget, slack = opt.slack }
if server.is_snug and server.is_private then
    expect("moves, against keys of the bad class", info().active_defrag_hits, "<=", thinned:live())
end

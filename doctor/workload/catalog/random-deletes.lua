-- One value size, two thirds of the keys deleted at random: the cost of defrag.
--
-- Nearly every slab keeps a few keys, so the deletes alone give almost nothing back.
local opt = options { keys = 2200000, size = 100, deleted = 2 / 3, budget = 25, slack = 5 }

defrag.off()
local keys = keyset("key:", scaled(opt.keys), fixed(opt.size))
keys:fill()
keys:delete { fraction = opt.deleted }

defrag.measure { ratio = 1.8, budget = opt.budget, slack = opt.slack }

-- Every other key deleted, so that all slabs are equally full: the cost of defrag.
--
-- No slab is sparser than the average, which gives a rule that moves keys out of
-- sparse slabs nowhere to start.
local opt = options { keys = 2200000, size = 100, budget = 25, slack = 5 }

defrag.off()
local keys = keyset("key:", scaled(opt.keys), fixed(opt.size))
keys:fill()
keys:delete { every = 2 }

defrag.measure { ratio = 1.5, budget = opt.budget, slack = opt.slack }

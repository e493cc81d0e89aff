-- Log-normal value sizes, 60% of the keys deleted at random: the cost of defrag.
--
-- The waste is spread over dozens of size classes, as it is in most real caches.
local opt = options {
    keys = 750000, median = 200, sigma = 1, deleted = 0.6, budget = 25, slack = 5,
}

defrag.off()
local keys = keyset("key:", scaled(opt.keys), log_normal(opt.median, opt.sigma, 8192))
keys:fill()
keys:delete { fraction = opt.deleted }

defrag.measure { ratio = 1.6, budget = opt.budget, slack = opt.slack }

-- Waves of keys expire, each in a larger size class than the last: the cost of defrag.
--
-- One key in seven of each wave stays, and pins a slab that the next wave cannot use.
local opt = options { keys = 420000, waves = 3, ttl = 1.5, budget = 25, slack = 5 }
local ttl, parts = opt.ttl * math.min(math.max(scale, 0.2), 1), 7

defrag.off()
local kept = 0
for wave = 1, opt.waves do
    local keys, sizes = scaled(opt.keys), fixed(100 * wave)
    local template = ("SET wave%d:{n} {value}"):format(wave)
    batch(template .. " EX 86400", { to = keys, sizes = sizes })

    local doomed = 0
    for first = 2, parts do
        doomed = doomed + batch(("PEXPIRE wave%d:{n} {random}"):format(wave),
            { from = first, to = keys, every = parts, random = { 1, math.floor(ttl * 1000) } }).hits
    end
    kept = kept + keys - doomed
    sleep(ttl + 0.01)

    -- Reading removes what a peer's sampling has missed.
    expect(("keys left of wave %d"):format(wave),
        batch(("EXISTS wave%d:{n}"):format(wave), { to = keys }).hits, "==", keys - doomed)
end

defrag.measure { ratio = 1.8, budget = opt.budget, slack = opt.slack, objects = kept }
local right = 0
for wave = 1, opt.waves do
    right = right + batch(("STRLEN wave%d:{n}"):format(wave), { to = scaled(opt.keys) }).hits
end
expect("keys left after defrag", right, "==", kept)

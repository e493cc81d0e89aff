-- A full cache whose values grow from 200 B to 1 KB to 3 KB: does maxmemory bound RSS?
--
-- Random eviction leaves a few old values in every slab, and the new ones need other slabs.
local opt = options { maxmemory_mb = 200, mb_a_second = 40, turnovers = 2, limit = 1.15 }
private("evicts keys")
local maxmemory = scaled(opt.maxmemory_mb * MB)
config { maxmemory = maxmemory, ["maxmemory-policy"] = "allkeys-random" }

local written, peak, lowest = 0, 0, math.huge

---Writes about a megabyte of new keys.
local function write(size, rate)
    local count = math.floor(MB / size)
    batch("SET key:{n} {value}", {
        from = written + 1, to = written + count, rate = rate / size,
        sizes = uniform(size * 0.75, size * 1.25),
    })
    written = written + count
    peak = math.max(peak, usage().rss)
end

repeat
    write(200, 0)
until info("stats").evicted_keys > 0
record("RSS when first full", (usage().rss - server.empty.rss) / maxmemory, "x maxmemory", "lower")

local started, megabytes = now(), math.ceil(opt.turnovers * maxmemory / MB)
for _, size in ipairs { 1000, 3000 } do
    for _ = 1, megabytes do
        write(size, opt.mb_a_second * MB)
        lowest = math.min(lowest, info("memory").used_memory)
    end
end
local speed, multiple = 2 * megabytes / (now() - started), (peak - server.empty.rss) / maxmemory

record("peak RSS", multiple, "x maxmemory", "lower")
record("lowest used_memory", 100 * lowest / maxmemory, "% of maxmemory")
record("keys at the end", command("DBSIZE"), "", "higher")
record("written", speed, "MB/s")
record("CPU", usage().cpu, "s", "lower")

expect_timing("MB a second", speed, ">=", 0.8 * opt.mb_a_second)
expect("keys kept or evicted", command("DBSIZE") + info("stats").evicted_keys, "==", written)
if server.is_snug then
    expect("lowest used_memory, % of maxmemory", 100 * lowest / maxmemory, ">=", 98)
    expect_timing("peak RSS over maxmemory", multiple, "<=", opt.limit)
end

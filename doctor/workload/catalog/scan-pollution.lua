-- One scan of keys that are never read again goes through a full cache: what LRU and LFU keep.
--
-- To LRU the scan is the latest news, and the hot keys go. LFU remembers who was asked for often.
local opt = options { maxmemory_mb = 32, size = 100, hot = 20000, reads = 30 }
local hot, sizes = scaled(opt.hot), fixed(opt.size)
private("evicts keys")

---@return number percent of the hot keys that outlast the scan
local function survivors(policy)
    restart()
    local room = scaled(opt.maxmemory_mb * MB)
    config {
        maxmemory = server.empty.used_memory + room + MB, -- and some for the client's buffers
        ["maxmemory-policy"] = "allkeys-" .. policy:lower(),
        ["lfu-decay-time"] = 0, -- or the figure would depend on how long the scan takes
    }
    batch("SET hot:{n} {value}", { to = hot, sizes = sizes })
    for _ = 1, opt.reads do
        batch("GET hot:{n}", { to = hot })
    end
    expect(policy .. ": hot keys before the scan", command("DBSIZE"), "==", hot)

    sleep(1.1) -- the LRU clock ticks once a second
    local cold = math.floor(2 * (room + MB) / opt.size)
    batch("GET cold:{n}", { to = cold, sizes = sizes, on_miss = "SET cold:{n} {value}" })
    return 100 * batch("EXISTS hot:{n}", { to = hot }).hits / hot
end

local under_lru = survivors("LRU")
record("hot keys left under LRU", under_lru, "%")
expect("% of the hot keys that LRU keeps", under_lru, "<", 50)

local under_lfu = survivors("LFU")
record("hot keys left under LFU", under_lfu, "%", "higher")
expect("% of the hot keys that LFU keeps", under_lfu, ">=", 90)

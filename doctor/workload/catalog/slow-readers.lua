-- Clients ask for much and read nothing: what their replies hold, without a limit and with one.
--
-- A server can hold back a pipeline of small requests. One huge reply is beyond any but a limit.
local opt = options { clients = 8, elements = 2000, size = 8000, limit_mb = 2 }
local elements = math.max(scaled(opt.elements), 500)
local owed = opt.clients * elements * opt.size

config { ["client-output-buffer-limit"] = "normal 0 0 0" }
local feed = keyset("feed:", elements, fixed(opt.size), { type = "list", keys = 1 })
feed:fill()
local calm = snapshot()

local function held() return info("memory").used_memory - calm.used_memory end
local function soon(name, condition) return wait_until(name, condition, { timeout = 20 }) end

---@return fun() close
local function start_readers(times, ...)
    local readers = {}
    for i = 1, opt.clients do
        readers[i] = slow_reader(times, ...)
    end
    return function()
        for _, reader in ipairs(readers) do
            reader.close()
        end
        soon("the replies are freed", function() return held() < 0.1 * owed end)
    end
end

local close = start_readers(elements, "LINDEX", feed:name(1), 0)
sleep(math.min(scale, 1))
record("held for many small replies", 100 * held() / owed, "% of those asked for", "lower")
close()

close = start_readers(1, "LRANGE", feed:name(1), 0, -1)
soon("the replies pile up", function() return held() >= 0.8 * owed end)
sleep(0.2)
record("held for one huge reply", 100 * held() / owed, "% of those asked for", "lower")
expect_finding("client-buffers")
close()

local function ranges_read()
    return tonumber(info("commandstats").cmdstat_lrange:match("calls=(%d+)"))
end

config { ["client-output-buffer-limit"] = ("normal %d 0 0"):format(opt.limit_mb * MB) }
local before = ranges_read()
start_readers(1, "LRANGE", feed:name(1), 0, -1)
soon("the limit closes the readers", function()
    return ranges_read() == before + opt.clients and held() < 0.1 * owed
end)
soon("the doctor is content", function()
    return doctor().rules["client-buffers"].severity == "none"
end)
expect_intact()

-- Clients ask for much and read nothing: what their replies hold, without a limit and with one.
local opt = options { clients = 8, replies = 2000, size = 8000, limit_mb = 2 }
local replies = math.max(scaled(opt.replies), 500)
local owed = opt.clients * replies * opt.size

config { ["client-output-buffer-limit"] = "normal 0 0 0" }
local keys = keyset("page:", 1000, fixed(opt.size))
keys:fill()
local calm = snapshot()

local function start_readers()
    local readers = {}
    for i = 1, opt.clients do
        readers[i] = slow_reader(replies, "GET", keys:name(i))
    end
    return readers
end

local function held()
    return info("memory").used_memory - calm.used_memory
end

local readers = start_readers()
wait_until("the replies pile up", function() return held() >= 0.8 * owed end, { timeout = 20 })
sleep(0.2)
record("held for each byte unread", held() / owed, "bytes", "lower")
expect_finding("client-buffers")
for _, reader in ipairs(readers) do
    reader.close()
end
wait_until("the replies are freed", function() return held() < 0.1 * owed end)

config { ["client-output-buffer-limit"] = ("normal %d 0 0"):format(opt.limit_mb * MB) }
local received = info("stats").total_connections_received
start_readers()
wait_until("the limit closes the readers", function()
    local state = info()
    return state.total_connections_received >= received + opt.clients
        and state.connected_clients <= calm.connected_clients + 1 and held() < 0.1 * owed
end, { timeout = 20 })
record("held with a limit", math.max(held(), 0) / MB, "MB")
wait_until("the doctor is content", function()
    return doctor().rules["client-buffers"].severity == "none"
end, { every = 0.2, timeout = 20 })
config { ["client-output-buffer-limit"] = "normal 0 0 0" }
expect_intact()

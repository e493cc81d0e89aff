-- A background save while every key is overwritten, and one while a few are: the pages copied.
--
-- The child shares each page until the parent writes to it. The cure is to write to fewer.
local opt = options { keys = 1000000, size = 200, rate = 2000, hot = 0.01 }
private("saves a file")
unpin() -- the child needs a core too

defrag.off()
local cold = keyset("cold:", scaled(opt.keys), fixed(opt.size))
local hot = keyset("hot_:", scaled(opt.keys * opt.hot), fixed(opt.size))
cold:fill()
hot:fill()
expect_intact() -- which also lets a peer finish rehashing

-- The child is held still until the writes are made, so that no race decides the figure.
local function signal_children(name)
    local pid = server.empty.process_id
    os.execute(("kill -%s $(cat /proc/%d/task/*/children) 2>/dev/null"):format(name, pid))
end

---@return number percent of the data's memory that was copied
local function save_while_writing(name, keys)
    local used = info("memory").used_memory - server.empty.used_memory
    command("BGSAVE")
    signal_children("STOP")
    keys:overwrite()
    signal_children("CONT")

    local requests = probe(opt.rate)
    local state = wait_until("the save ends", function()
        local state = info()
        return state.rdb_bgsave_in_progress == 0 and state
    end)
    local copied = 100 * state.rdb_last_cow_size / used
    record(name .. ": copied", state.rdb_last_cow_size / MB, "MB", "lower")
    record(name .. ": fork", state.latest_fork_usec, "us", "lower")
    record(name .. ": latency, 99th percentile", requests:stop().p99 * 1e6, "us", "lower")
    expect(name .. ": the save", state.rdb_last_bgsave_status, "==", "ok")
    return copied
end

local everywhere = save_while_writing("all keys written", cold)
expect_timing("% of the data copied, with all keys written", everywhere, ">=", 50)
local narrow = save_while_writing("few keys written", hot)
expect_timing("% of the data copied, with few keys written", narrow, "<=", 20)
expect_intact()

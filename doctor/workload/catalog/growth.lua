-- From no keys to 20 million and back: the longest command, and memory on the way up and down.
--
-- SLOWLOG reads the wall clock, so on a busy machine it also counts the time that others took.
local opt = options { keys = 20000000 }
private("resets SLOWLOG")
local marks = { [0] = 0, scaled(opt.keys / 100), scaled(opt.keys / 10), scaled(opt.keys) }
local shares = { "1%", "10%", "100%" }

defrag.off()
config { ["slowlog-log-slower-than"] = 100, ["slowlog-max-len"] = 1000 }

---Runs a command on a range of keys, a part at a time so that the log cannot overflow unread.
---@return number longest microseconds; 0 if under the log's threshold
local function longest_of(template, from, to)
    local longest, hits, part = 0, 0, 500000
    for first = from, to, part do
        command("SLOWLOG", "RESET")
        hits = hits + batch(template, { from = first, to = math.min(first + part - 1, to) }).hits
        for _, entry in ipairs(command("SLOWLOG", "GET", -1)) do
            longest = math.max(longest, entry[3])
        end
    end
    command("SLOWLOG", "RESET")
    expect("keys changed", hits, "==", to - from + 1)
    return longest
end

local function bytes_a_key(mark, direction)
    sleep(0.3) -- for a peer's timer to resize its table
    local bytes = (info("memory").used_memory - server.empty.used_memory) / marks[mark]
    record(("used for each key at %s, %s"):format(shares[mark], direction), bytes, "bytes", "lower")
    return bytes
end

local rising, up, down = {}, 0, 0
for mark = 1, #marks do
    up = math.max(up, longest_of("SET k:{n} 1", marks[mark - 1] + 1, marks[mark]))
    rising[mark] = bytes_a_key(mark, "growing")
end
for mark = #marks - 1, 0, -1 do
    down = math.max(down, longest_of("DEL k:{n}", marks[mark] + 1, marks[mark + 1]))
    local bytes = mark > 0 and bytes_a_key(mark, "shrinking")
    if bytes and server.is_snug then
        expect("bytes a key, shrinking over growing", bytes / rising[mark], "<=", 2)
    end
end

record("longest SET", up, "us", "lower")
record("longest DEL", down, "us", "lower")
record("used at the end", (info("memory").used_memory - server.empty.used_memory) / 1024, "KB")
if server.is_snug then
    expect_timing("longest command, us", math.max(up, down), "<=", 1000)
end

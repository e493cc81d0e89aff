-- The time to save 5M keys, and for a new server to load them.
--
-- Most are strings, some with deadlines, and a tenth are small collections of the four types.
-- `--set mixed=no` makes them all strings.
local opt = options { keys = 5000000, size = 32, mixed = true }
private("saves a file")

local function fill(count)
    local function write(template, share)
        local keys = math.floor(scaled(opt.keys) * share)
        batch(template, { to = keys, sizes = fixed(opt.size) })
        count = count - keys
    end
    if opt.mixed then
        write("SET session:{n} {value} EX 86400", 0.2)
        write("SET hits:{n} {random}", 0.2)
        write("HSET user:{n} name {value} visits {random} plan free id {n}", 0.04)
        write("RPUSH recent:{n} page:{n} page:{random} {random} home", 0.02)
        write("SADD tags:{n} tag:{n} tag:{random} new sale", 0.02)
        write("ZADD scores:{n} {random} alice 2.5 bob 17 player:{n}", 0.02)
    end
    batch("SET cache:{n} {value}", { to = count, sizes = fixed(opt.size) })
end

local function measure(name, ...)
    local before = usage()
    command(...)
    local after = usage()
    record(name, after.time - before.time, "s", "lower")
    record(name .. ", CPU", after.cpu - before.cpu, "s", "lower")
end

local function open_dump(mode)
    return assert(io.open(command("CONFIG", "GET", "dir")[2] .. "/dump.rdb", mode))
end

fill(scaled(opt.keys))
measure("save", "SAVE")

-- The open file outlasts the old server's folder. A new server has no pages to reuse, and its
-- hash function owes nothing to the order of the file.
local saved = open_dump("rb")
restart()
local copy = open_dump("wb")
for block in saved:lines(MB) do
    assert(copy:write(block))
end
record("file", copy:seek() / MB, "MB", "lower")
assert(copy:close())
saved:close()

measure("load", "DEBUG", "RELOAD", "NOSAVE")
expect("keys loaded", command("DBSIZE"), "==", scaled(opt.keys))

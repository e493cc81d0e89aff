-- Resident bytes for each key of four common shapes, and for each member of a large collection.
--
-- A table's load swings between doublings, so a figure is the mean of three counts that are
-- spread over one doubling.
local opt = options { count = 500000 }

---@param shape {name: string, write: string, read: string?, size: integer?}
---@return number bytes
local function measure(shape)
    restart()
    defrag.off()
    command("MEMORY", "PURGE")
    local empty, count, sum = usage().rss, 0, 0
    for step = 0, 2 do
        local from = count + 1
        count = scaled(opt.count * 2 ^ (step / 3))
        batch(shape.write, { from = from, to = count, sizes = fixed(shape.size or 0) })
        -- Reading everything also lets a peer finish rehashing, and free its old table.
        local found = shape.read and batch(shape.read, { to = count }).hits
        expect(shape.name .. " found", found or command("LLEN", "large"), "==", count)
        command("MEMORY", "PURGE")
        sum = sum + (usage().rss - empty) / count
    end
    record(shape.name, sum / 3, "bytes", "lower")
    return sum / 3
end

local keys = {
    { name = "counters", write = "INCRBY hits:{n} {random}", read = "EXISTS hits:{n}" },
    { name = "tokens with a TTL", size = 32,
        write = "SET session:{n} {value} EX 86400", read = "EXISTS session:{n}" },
    { name = "100-byte values", size = 100,
        write = "SET cache:page:{n} {value}", read = "EXISTS cache:page:{n}" },
    { name = "small hashes", size = 10, read = "EXISTS user:{n}",
        write = "HSET user:{n} name {value} email {value}@example.com visits {random} plan free" },
}
local product = 1
for _, shape in ipairs(keys) do
    product = product * measure(shape)
end
record("geometric mean for keys", product ^ (1 / #keys), "bytes", "lower")

for _, shape in ipairs {
    { name = "hash fields", size = 16,
        write = "HSET large field:{n} {value}", read = "HEXISTS large field:{n}" },
    { name = "set members", write = "SADD large member:{n}", read = "SISMEMBER large member:{n}" },
    { name = "sorted-set members",
        write = "ZADD large {random} member:{n}", read = "ZSCORE large member:{n}" },
    { name = "list elements", write = "RPUSH large member:{n}" },
} do
    measure(shape)
end

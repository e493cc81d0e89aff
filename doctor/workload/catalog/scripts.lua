-- EVALSHAs for each second of the server's CPU, for scripts like those that libraries send.
local opt = options { calls = 300000, keys = 10000 }

local scripts = {
    { "empty", "return 1" },
    { "lock", [[
        if redis.call('set', KEYS[1], ARGV[1], 'NX', 'PX', 60000) then return 1 end
        if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end
        return redis.call('del', KEYS[1])]] },
    { "token bucket", [[
        local state = redis.call('hmget', KEYS[1], 'tokens', 'time')
        local time = tonumber(redis.call('time')[1])
        local tokens = tonumber(state[1]) or 100
        tokens = math.min(100, tokens + (time - (tonumber(state[2]) or time)) * 10)
        redis.call('hset', KEYS[1], 'tokens', math.max(0, tokens - 1), 'time', time)
        redis.call('expire', KEYS[1], 60)
        return tokens]] },
    { "JSON", [[
        local job = cjson.decode(redis.call('get', KEYS[1]) or '{"tries":0,"tags":["a","b"]}')
        job.tries, job.worker = job.tries + 1, ARGV[1]
        redis.call('set', KEYS[1], cjson.encode(job))
        return job.tries]] },
}

private("flushes it")
pin()
for _, script in ipairs(scripts) do
    local name, source = unpack(script)
    local template = ("EVALSHA %s 1 key:{group} me"):format(command("SCRIPT", "LOAD", source))
    command("FLUSHALL")
    local before = usage()
    local done = batch(template, { to = scaled(opt.calls), groups = opt.keys })
    record(name, done.commands / (usage().cpu - before.cpu), "a CPU second", "higher")
    expect(name .. ": calls that succeeded", done.hits, "==", done.commands)
end

-- A tenth of a million keys with TTLs fall due and are never read: how many stay, and idle CPU.
--
-- Sampling finds too few dead keys among the live ones to think it worth going on.
local opt = options { keys = 1000000, size = 32, idle_seconds = 10 }
private("counts all its keys")
local keys, pace = scaled(opt.keys), math.min(scale, 1)
local tenth = { to = keys, every = 10 }

batch("SET key:{n} {value} EX {random}",
    { to = keys, sizes = fixed(opt.size), random = { 3600, 86400 } })
local deadline, due = deadline_in(2 * scale)
local doomed = batch("PEXPIREAT key:{n} " .. deadline, tenth).hits
expect_timing("keys before the deadline", command("DBSIZE"), "==", keys)

sleep_until(due + 1)
local left = 100 * (command("DBSIZE") - (keys - doomed)) / doomed
record("dead keys left after 1 s", left, "%", "lower")
if server.is_snug then
    expect_timing("% of the dead keys left after 1 s", left, "<", 1)
    wait_until("the dead keys go", function() return command("DBSIZE") == keys - doomed end)
    expect("keys due", info().expired_due_keys, "==", 0)
end

-- Reading removes what a peer has left, so that it too has nothing due.
expect("dead keys that can be read", batch("EXISTS key:{n}", tenth).hits, "==", 0)
expect("live keys", batch("EXISTS key:{n}", { to = keys }).hits, "==", keys - doomed)
sleep(pace)
local before = usage()
sleep(opt.idle_seconds * pace)
local after = usage()
local share = 100 * (after.cpu - before.cpu) / (after.time - before.time)
record("CPU with nothing due", share, "%", "lower")
if server.is_snug then
    expect_timing("% of a core with nothing due", share, "<", 0.2)
end

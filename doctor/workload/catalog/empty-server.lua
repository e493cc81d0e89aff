-- The memory of a server that holds nothing.
local opt = options { limit_mb = 8 }
private("measures a new one")

sleep(0.5) -- for its timers to have run
local state = snapshot()
record("RSS", state.rss / MB, "MB", "lower")
record("used_memory", state.used_memory / MB, "MB", "lower")

expect("keys", command("DBSIZE"), "==", 0)
if server.is_snug then
    expect("RSS, MB", state.rss / MB, "<=", opt.limit_mb)
end

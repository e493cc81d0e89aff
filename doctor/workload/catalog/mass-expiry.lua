-- A million keys share one deadline: the latency of other requests meanwhile, and the CPU.
--
-- One client alone would fall ever further behind a server that expires between its requests.
local opt = options { keys = 1000000, size = 32, rate = 2000, clients = 50 }
private("counts all its keys")
local keys = scaled(opt.keys)
local function is_empty() return command("DBSIZE") == 0 end

pin()
defrag.off()
batch("SET key:{n} {value} EX 86400", { to = keys, sizes = fixed(opt.size) })
local deadline, due = deadline_in(5 * scale)
batch("PEXPIREAT key:{n} " .. deadline, { to = keys })

---Probes the server until the condition holds.
---@return table latency
---@return number cpu
local function watch(name, condition)
    local before, requests = usage(), probe(opt.rate, opt.clients)
    wait_until(name, condition, { every = 0.01 })
    return requests:stop(), usage().cpu - before.cpu
end

-- Being watched costs CPU too, and would count most against the server that takes longest.
local calm_until = now() + math.min(scale, 1)
local calm, calm_cpu = watch("a calm spell", function() return is_empty() or now() > calm_until end)
expect_timing("keys before the deadline", command("DBSIZE"), "==", keys)

sleep_until(due)
local latency, cpu = watch("the keys expire", is_empty)
record("time until all are gone", latency.seconds, "s", "lower")
record("CPU to expire them", cpu - calm_cpu * latency.seconds / calm.seconds, "s", "lower")
record("latency before, 99th percentile", calm.p99 * 1e6, "us")
record("latency, 99th percentile", latency.p99 * 1e6, "us", "lower")
record("latency, worst", latency.max * 1e6, "us", "lower")

expect_timing("keys expired", info().expired_keys, "==", keys)
if server.is_snug then
    expect_timing("latency, 99th percentile, us", latency.p99 * 1e6, "<", 1000)
end

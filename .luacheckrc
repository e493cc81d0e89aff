std = "luajit"
max_line_length = 100

local language = {
    "MB", "scale", "seed", "server", "options", "scaled",
    "command", "config", "info", "usage", "snapshot", "pin", "now", "sleep", "wait_until",
    "say", "record", "expect", "expect_timing", "expect_intact",
    "fixed", "uniform", "log_normal", "keyset", "probe", "defrag",
    "batch", "restart", "deadline_in", "sleep_until", "slow_reader", "unpin", "skip", "private",
    "doctor", "expect_finding", "expect_no_finding",
}

files["doctor/workload/prelude.lua"] = { globals = language, ignore = { "121/print", "122/os" } }
files["doctor/workload/keys.lua"] = { globals = language }
files["doctor/workload/defrag.lua"] = { read_globals = language }
files["doctor/workload/visit.lua"] = { read_globals = language }
files["doctor/workload/catalog"] = { read_globals = language }

-- A burst of short-lived keys comes among long-lived ones of their size, and goes: defrag's cost.
--
-- They are written side by side, so they share slabs. The doctor should see it, and then not.
local opt = options {
    sessions = 200000, tokens_each = 4, size = 200, ttl = 1, budget = 25, slack = 5,
}
local all = { to = scaled(opt.sessions) }
local ttl = opt.ttl * math.min(scale, 1)

local function for_each_token(template)
    local parts = {}
    for i = 1, opt.tokens_each do
        parts[i] = template:format(i)
    end
    return table.concat(parts, " ")
end

defrag.off()
batch("MSET session:{n} {value} " .. for_each_token("token%02d:{n} {value}"),
    { to = all.to, sizes = fixed(opt.size) })
for i = 1, opt.tokens_each do
    batch(("PEXPIRE token%02d:{n} {random}"):format(i),
        { to = all.to, random = { 1, math.ceil(ttl * 1000) } })
end
sleep(ttl + 0.01)

-- Reading removes what a peer's sampling has missed.
expect("sessions with a token",
    batch("EXISTS " .. for_each_token("token%02d:{n}"), all).hits, "==", 0)

local large = scale >= 1 -- the doctor does not mind a few megabytes
if large then
    expect_finding("fragmentation")
end
defrag.measure { ratio = 1.8, budget = opt.budget, slack = opt.slack, objects = all.to }
if large then
    expect_no_finding("fragmentation")
end
expect("sessions left", batch("STRLEN session:{n}", all).hits, "==", all.to)

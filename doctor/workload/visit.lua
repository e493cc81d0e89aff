-- What a script may do on a server that is not the runner's own: a part of the prelude.
-- Returns a function that puts a command's keys under the visit's prefix, or ends the script.
local prelude = ...
local steps, visit = prelude.steps, prelude.visit

-- Commands that COMMAND INFO cannot vouch for: where their key is, or 0 if they only look.
local HARMLESS = {
    ping = 0, echo = 0, time = 0, info = 0, dbsize = 0, role = 0, lastsave = 0,
    ["client list"] = 0, ["client info"] = 0, ["client id"] = 0, ["command info"] = 0,
    ["config get"] = 0, ["slowlog get"] = 0, ["slowlog len"] = 0, ["latency latest"] = 0,
    ["memory bins"] = 0, ["memory doctor"] = 0, ["memory malloc-stats"] = 0, ["memory purge"] = 0,
    ["memory stats"] = 0, ["memory usage"] = 3,
    ["object encoding"] = 3, ["object freq"] = 3, ["object idletime"] = 3,
}

-- These name their keys, and yet reach further: to other keys, databases or servers.
local FAR_REACHING = { move = true, copy = true, migrate = true, sort = true, sort_ro = true }
local FAR_FLAGS = { movablekeys = true, admin = true, pubsub = true }

-- Options that cost no one a key or a connection, and those that are safe with no keys at stake.
local ALWAYS = {
    "^activedefrag$", "^active%-", "^lazyfree%-", "^hz$", "^jemalloc%-bg%-thread$",
    "^slowlog%-log%-slower%-than$", "%-max%-listpack%-", "%-max%-ziplist%-", "%-max%-intset%-",
}
local IF_EMPTY = {
    "^maxmemory", "^lfu%-", "^client%-output%-buffer%-limit$", "^slowlog%-max%-len$",
}

local function matches_any(name, patterns)
    for _, pattern in ipairs(patterns) do
        if name:find(pattern) then
            return true
        end
    end
    return false
end

local noted = {}

---@param name string of an option that is about to be set
local function note_option(name)
    local harmless = matches_any(name, ALWAYS)
        or not prelude.has_company and matches_any(name, IF_EMPTY)
    if not harmless then
        private("sets " .. name)
    end
    local former = not noted[name] and steps.command("CONFIG", "GET", name)
    if former and former[1] == name then
        steps.note_option(name, former[2])
        noted[name] = true
    end
end

local descriptions = {}

---@param name string
---@return integer first, integer last, integer step of its keys; the last may count from the end
local function key_positions(name)
    descriptions[name] = descriptions[name] or steps.command("COMMAND", "INFO", name)[1]
    local _, _, flags, first, last, step = unpack(descriptions[name] or {})
    local confined = flags and first > 0 and not FAR_REACHING[name]
    for _, flag in ipairs(flags or {}) do
        confined = confined and not FAR_FLAGS[flag]
    end
    if not confined then
        private("sends " .. name:upper())
    end
    return first + 1, last < 0 and last or last + 1, step
end

---@param words (string|number)[] changed in place
---@param is_template boolean? whose blanks could spell any option
---@return (string|number)[] words
return function(words, is_template)
    local name = tostring(words[1]):lower()
    local full_name = name .. " " .. tostring(words[2]):lower()
    if full_name == "config set" and not is_template then
        for i = 3, #words, 2 do
            note_option(tostring(words[i]):lower())
        end
        return words
    end

    local first = HARMLESS[name] or HARMLESS[full_name]
    local last, step = first, 1
    if first == 0 then
        return words
    elseif not first then
        first, last, step = key_positions(name)
    end
    for i = first, last < 0 and #words + 1 + last or math.min(last, #words), step do
        local key = words[i] .. ""
        words[i] = key:sub(1, #visit.prefix) == visit.prefix and key or visit.prefix .. key
    end
    return words
end

-- Builds the globals of scripts from lists of what is allowed, and returns them with a read-only
-- view of them. `ours` has the functions that are written in C.
--
-- LuaJIT has no read-only tables. A view is an empty table that reads from the real one, and the
-- few functions that go past a metatable are replaced with ones that know of views.
local ours = ...
local error, next, pairs, pcall, rawget, rawset, setmetatable, type =
    error, next, pairs, pcall, rawget, rawset, setmetatable, type

local behind = {} -- the real table of each view

local function refuse()
    error("Attempt to modify a readonly table", 2)
end

local hidden = setmetatable({}, { __newindex = refuse, __metatable = false })
behind[hidden] = {}

local function view_of(real)
    local view = setmetatable({}, { __index = real, __newindex = refuse, __metatable = hidden })
    behind[view] = real
    return view
end

local function pick(library, names, additions)
    local picked = additions or {}
    for name in names:gmatch("%S+") do
        picked[name] = assert(library[name], name)
    end
    return picked
end

local globals = pick(_G, [[_VERSION assert error gcinfo getmetatable ipairs next rawequal select
    tonumber tostring type unpack xpcall]], { loadstring = ours.loadstring })

local function guarded(change)
    return function(target, ...)
        if behind[target] then
            return refuse()
        end
        return change(target, ...)
    end
end

globals.rawset = guarded(rawset)
globals.setmetatable = guarded(setmetatable)

function globals.rawget(source, key)
    return rawget(behind[source] or source, key)
end

function globals.pairs(source)
    local real = behind[source]
    if real then
        return function(_, key) return next(real, key) end, source, nil
    end
    return pairs(source)
end

-- A failed command raises a table, and scripts expect pcall() to give them its message.
local function with_message(ok, ...)
    if not ok then
        local problem = ...
        if type(problem) == "table" and type(problem.err) == "string" then
            return false, problem.err
        end
    end
    return ok, ...
end

function globals.pcall(...)
    return with_message(pcall(...))
end

function globals.load(reader, name)
    local pieces = {}
    for piece in function() return reader() end do
        if piece == "" then
            break
        end
        pieces[#pieces + 1] = piece
    end
    return ours.loadstring(table.concat(pieces), name or "=(load)")
end

-- The other requests would tune the collector for all scripts.
function globals.collectgarbage(request, amount)
    if request == nil or request == "collect" or request == "count" or request == "step" then
        return collectgarbage(request, amount)
    end
    return 0
end

local libraries = {
    bit = pick(bit, "arshift band bnot bor bswap bxor lshift rol ror rshift tobit tohex"),
    coroutine = pick(coroutine, "create resume running status wrap yield"),
    math = pick(math, [[abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp
        log log10 max min modf pi pow rad sin sinh sqrt tan tanh]],
        { mod = math.fmod, random = ours.random, randomseed = ours.randomseed }),
    string = pick(string, "byte char find format gmatch gsub len lower match rep reverse sub upper",
        { gfind = string.gmatch }),
    table = pick(table, "concat foreach foreachi getn maxn remove sort",
        { insert = guarded(table.insert) }),
    cjson = ours.cjson(),
    cmsgpack = ours.cmsgpack(),
    redis = ours.redis(),
    struct = ours.struct(),
}

function libraries.cjson.new()
    return globals.cjson
end

for name, library in pairs(libraries) do
    globals[name] = view_of(library)
end
globals.server = globals.redis
globals._G = view_of(globals)

local of_strings = getmetatable("")
of_strings.__index = libraries.string
of_strings.__metatable = view_of { __index = globals.string }

setmetatable(globals, {
    __index = function(_, name)
        error(("Script attempted to access nonexistent global variable '%s'"):format(name), 2)
    end,
})

return globals, globals._G

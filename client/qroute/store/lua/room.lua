-- Room in Redis's memory. Each job reserves the size of its answer until it ends.

local ALLOCATION = 1.25 -- the allocator rounds a chunk up by this much

-- The bytes that Redis can still take, and its limit. Both are infinite if it refuses INFO.
local function memory()
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then return math.huge, math.huge end
  local function figure(name) return tonumber(string.match(info, '\n' .. name .. ':(%d+)') or 0) end
  local limit = figure('maxmemory') > 0 and figure('maxmemory') or figure('total_system_memory')
  if limit == 0 then return math.huge, math.huge end
  local used = figure('used_memory') - figure('mem_not_counted_for_evict')
  return (limit - used) / ALLOCATION, limit / ALLOCATION
end

-- What is free or can be evicted, and is promised to nobody.
local function unpromised(free) return free + evictable_bytes() - stat('reserved') end

local function reserve(caller, size)
  count('reserved', size)
  tally(K.reserved, caller, size)
end

-- Evicts until `size` bytes are free. Returns true if that takes another call.
local function make_room(free, size)
  return size > free and trim(cache_bytes() - (size - free))
end

-- Whether a graph or an artifact of this size would take room that is promised to jobs.
local function takes_promised_room(size)
  return stat('reserved') > 0 and size > unpromised((memory()))
end

-- Whether uncollected results fill the budget, and this caller is among those to blame.
local function hoards(caller)
  if stat('bytes uncollected') < budget() then return false end
  local most = call('ZRANGE', K.uncollected, -1, -1, 'WITHSCORES')[2] or 0
  return (score(K.uncollected, caller) or 0) > math.max(most / 2, budget() / 100)
end

-- Why a caller may not have `size` more bytes, if it may not. It must leave as much for the others
-- as it has already, so one caller takes half the room at most, and a second half of the rest.
-- The graphs that only its jobs keep in Redis count when it `brings` another.
local function refusal_of_room(caller, size, brings, full)
  enter_reads()
  if hoards(caller) then return 'results full' end
  local free, limit = memory()
  if size > limit and not full then return 'too large' end
  if size > unpromised(free) or full and free == math.huge then return 'no room' end
  local own = (score(K.reserved, caller) or 0) + (score(K.uncollected, caller) or 0)
    + (brings and score(K.brought, caller) or 0)
  if size + own > unpromised(free) then return 'share taken' end
  make_room(free, size)
end

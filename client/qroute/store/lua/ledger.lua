-- The ledger: what is stored, who needs it, and what goes first when the budget is spent.
--
-- Every stored value is an entry in one tier:
--   held         a name, a graph put without one, or a job needs it; never evicted
--   incoming     part of an upload that is under way; becomes `cached` after ten minutes
--   uncollected  a result that a caller has yet to read; becomes `cached` after an hour
--   cached       evicted second, least recently used first
--   tables       artifacts; evicted first, down to a share of the budget
--
-- An uncollected entry lists its keepers, each after a newline: the callers that it is kept for.
-- It counts against the first. The slices of a result are part of its entry, and go with it.

local UPLOAD_MS, UNCOLLECTED_MS = 600000, 3600000
local TABLE_SHARE = 0.25 -- or old results would in the end leave no room for any table
local ENTRY_OVERHEAD = 900 -- bytes of keys and bookkeeping, so that small entries count too

-- The workers publish the budget, so that a client with other settings cannot shrink it.
local function budget() return tonumber(call('HGET', K.stats, 'budget') or DEFAULT_BUDGET) end

local function slice_of(key, index) return key .. format(K.slice, index) end

local function entry(key)
  local tier, size, keepers = string.match(call('HGET', K.entries, key) or '', '(%a+) (%d+)(.*)')
  return tier, tonumber(size), keepers
end

local function charge(tier, size, keepers)
  count('bytes ' .. tier, size)
  local first = string.match(keepers, '[^\n\t]+')
  if first then tally(K.uncollected, first, size) end
end

local function unlist(key)
  local tier, size, keepers = entry(key)
  if not tier then return end
  call('ZREM', format(K.tier, tier), key)
  call('HDEL', K.entries, key)
  charge(tier, -size, keepers)
end

local function is_held(key) return call('HEXISTS', K.holds, key) == 1 end

local function list(key, tier, size, keepers)
  if is_held(key) then tier = 'held' end
  keepers = tier == 'uncollected' and keepers or ''
  unlist(key)
  call('ZADD', format(K.tier, tier), now, key)
  call('HSET', K.entries, key, format('%s %d', tier, size) .. keepers)
  charge(tier, size, keepers)
end

-- Marks an entry as just used, and moves it to `tier` unless it is held.
local function move(key, tier)
  local was, size = entry(key)
  if was == tier then
    in_memory('ZADD', format(K.tier, tier), now, key)
  elseif was and not (was == 'held' and is_held(key)) then
    list(key, tier, size)
  end
end

-- The keys of a result's slices. Format v1 gave each an entry, which now joins the result's.
local function gather_slices(key)
  local slices, bytes = {}, 0
  for index = 1, tonumber(fields(key, 'slices')[1]) or 0 do
    slices[index] = slice_of(key, index - 1)
    local tier, size = entry(slices[index])
    if tier then
      unlist(slices[index])
      bytes = bytes + size
    end
  end
  if bytes > 0 and entry(key) then
    local tier, size, keepers = entry(key)
    list(key, tier, size + bytes, keepers)
  end
  return slices
end

local function drop(key)
  local slices = gather_slices(key)
  unlist(key)
  call('UNLINK', key, unpack(slices))
end

-- Sets the keys that `holder` needs, in place of those it needed before.
local function hold(holder, keys)
  local before = call('HGET', K.holders, holder) or ''
  for _, key in ipairs(keys) do
    if call('HINCRBY', K.holds, key, 1) == 1 then move(key, 'held') end
  end
  for key in string.gmatch(before, '%S+') do
    if call('HINCRBY', K.holds, key, -1) <= 0 then
      call('HDEL', K.holds, key)
      move(key, 'cached')
    end
  end
  if #keys > 0 then
    call('HSET', K.holders, holder, table.concat(keys, ' '))
  else
    call('HDEL', K.holders, holder)
  end
end

local function without(keepers, caller)
  local first, last = string.find(keepers .. '\n', '\n' .. caller .. '\n', 1, true)
  return first and string.sub(keepers, 1, first - 1) .. string.sub(keepers, last) or keepers
end

-- Past a few dozen keepers, a tab stands for the rest, and the result stays for its hour.
local function with(keepers, caller)
  if #keepers > 1000 then caller = '\t' end
  return without(keepers, caller) == keepers and keepers .. '\n' .. caller or keepers
end

-- A caller has read a result. A stranger that came `by id` has read it for its submitter, if it
-- only ever had one.
local function release(key, intent, caller)
  gather_slices(key)
  local _, size, keepers = entry(key)
  local left = without(keepers or '', caller)
  local is_sole = not (fields(key, 'shared')[1] or string.find(left, '.\n'))
  if left == '' or intent == 'by id' and left == keepers and is_sole then
    move(key, 'cached')
  elseif left ~= keepers then
    list(key, 'uncollected', size, left)
    redis.pcall('HSET', key, 'shared', 1) -- unless it is damaged
  end
end

-- So that a reader need not wait for the disk, its read is only noted. The notes are entered
-- before anything depends on them. If Redis loses one, that result just stays for its hour.
local function enter_reads()
  local notes = call('LRANGE', K.reads, 0, -1)
  for at = 1, #notes, 3 do release(unpack(notes, at, at + 2)) end
  if #notes > 0 then call('DEL', K.reads) end
end

local function collected(key, intent, caller)
  if entry(key) == 'cached' then return move(key, 'cached') end
  if fields(key, 'slices')[1] then return release(key, intent, caller) end -- too slow to batch
  if in_memory('RPUSH', K.reads, key, intent, caller) > 300 then enter_reads() end
end

local function keep_for(key, caller)
  enter_reads()
  local tier, size, keepers = entry(key)
  if tier then list(key, 'uncollected', size, with(keepers, caller)) end
end

local function evictable_bytes() return stat('bytes tables') + stat('bytes cached') end
local function cache_bytes() return evictable_bytes() + stat('bytes uncollected') end

local function age(tier, lifetime)
  for _, key in ipairs(scored_until(format(K.tier, tier), now - lifetime, 100)) do
    move(key, 'cached')
  end
end

-- Not ZPOPMIN: a replica, or a replay of the log, has other times of use and would pop another.
local function oldest(tier)
  local key = call('ZRANGE', format(K.tier, tier), 0, 0)[1]
  if key then call('ZREM', format(K.tier, tier), key) end
  return key
end

-- Evicts down to `limit` bytes. Returns true if it stopped early, for the next call to carry on.
local function trim(limit)
  enter_reads()
  limit = limit or budget()
  for _ = 1, 200 do
    if cache_bytes() <= limit then return end
    local key = stat('bytes tables') > limit * TABLE_SHARE and oldest('tables')
      or oldest('cached') or oldest('tables')
    if not key then return end
    drop(key)
    count('evictions')
  end
  return true
end

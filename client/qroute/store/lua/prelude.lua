-- What every operation needs. The files of this folder are joined into one script, in the order
-- that `namespace.py` gives, after the key tables `K` and `RQ`. Each `op` is one atomic step, is
-- safe to repeat, and does a bounded amount of work, since Redis serves nobody else meanwhile. It
-- runs as soon as its file has ended, so it can use no later one.

local call, format = redis.call, string.format
local set_repl = redis.set_repl or function() end -- the embedded store has nothing to replicate to
local op = {}

local clock = call('TIME')
local micros = tonumber(clock[1]) * 1000000 + tonumber(clock[2])
local now = math.floor(micros / 1000)

local MAILBOX_MS = 10000

-- A write whose loss does no harm. It reaches neither a replica nor the append-only file, so an
-- operation that makes no other waits for no disk.
local function in_memory(...)
  set_repl(redis.REPL_NONE)
  local reply = call(...)
  set_repl(redis.REPL_ALL)
  return reply
end

-- A full Redis refuses a script's first write if it could take memory, and allows the rest.
local function only_with_room() in_memory('HSET', K.stats, 'written', now) end
local function even_if_full() call('DEL', K.nothing) end

local function is_full()
  local has_room = pcall(only_with_room)
  set_repl(redis.REPL_ALL)
  even_if_full()
  return not has_room
end

local function count(name, by) return call('HINCRBY', K.stats, name, by or 1) end
local function stat(name) return tonumber(call('HGET', K.stats, name) or 0) end
local function score(set, member) return tonumber(call('ZSCORE', set, member)) end

-- Adds to a member's score, and forgets a member that comes to nothing.
local function tally(set, member, by)
  if tonumber(call('ZINCRBY', set, by, member)) <= 0 then call('ZREM', set, member) end
end

local function scored_until(set, last, most)
  return call('ZRANGEBYSCORE', set, '-inf', last, 'LIMIT', 0, most)
end

-- The named fields of a hash; none if the key is missing or holds something else.
local function fields(key, ...)
  if call('TYPE', key).ok ~= 'hash' then return {} end
  return call('HMGET', key, ...)
end

local function post(mailbox, message)
  in_memory('RPUSH', mailbox, message)
  in_memory('PEXPIRE', mailbox, MAILBOX_MS)
end

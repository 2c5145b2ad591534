-- Which graphs are to be prepared. An order belongs to a topology, a graph's first part.
--
-- A graph is only *wanted* until a worker is free to make a job of that. So a stream of versions
-- queues nothing and holds nothing, and the latest goes first. `preparing` has those jobs, which
-- are *unasked*, by topology.

local BACKGROUND = 'background' -- the priority of jobs that run beside queries
local DECLINED_MS, MOST_WANTED = 3600000, 1000
local QUIET_MS = 2000 -- that new edges must stand, as more may follow

local function topology_of(hash)
  return string.match(fields(format(K.graph, hash), 'parts')[1] or '', '%x+') or ''
end

local function order_of(hash) return format(K.order, topology_of(hash)) end
local function has_verdict(hash) return fields(order_of(hash), 'head')[1] and true end

-- In place of an order there may be the verdict that the graph is unsuitable, which is short.
local function is_prepared(hash)
  if not has_verdict(hash) then return false end
  return call('HSTRLEN', order_of(hash), '0') > 1000
    or not string.find(call('HGET', order_of(hash), '0') or '', '"unsuitable"', 1, true)
end

local function is_worth_preparing(hash)
  local info, topology = fields(format(K.graph, hash), 'info')[1] or '', topology_of(hash)
  return tonumber(string.match(info, '"edge_count": (%d+)') or 0) >= WORTH_PREPARING_EDGES
    and not has_verdict(hash)
    and call('EXISTS', format(K.job, call('HGET', K.preparing, topology) or '')) == 0
    and now > (score(K.declined, topology) or 0)
end

local function want(hash, after_ms)
  if not is_worth_preparing(hash) then return end
  call('ZADD', K.wanted, micros + 1000 * (after_ms or 0), hash)
  call('ZREMRANGEBYRANK', K.wanted, 0, -MOST_WANTED - 1)
  in_memory('LPUSH', K.background_wakeup, 1)
  in_memory('LTRIM', K.background_wakeup, 0, 0)
end

local function next_wanted()
  for _, hash in ipairs(call('ZREVRANGEBYSCORE', K.wanted, micros, 0, 'LIMIT', 0, 20)) do
    if is_worth_preparing(hash) then return hash end
    call('ZREM', K.wanted, hash)
  end
end

-- After a failure or a cancellation, a topology is left alone for a while unless somebody asks.
local function end_preparing(id, hash, gave_up)
  local topology = topology_of(hash)
  if call('HGET', K.preparing, topology) == id then call('HDEL', K.preparing, topology) end
  call('ZREMRANGEBYSCORE', K.declined, 0, now)
  if gave_up then call('ZADD', K.declined, now + DECLINED_MS, topology) end
end

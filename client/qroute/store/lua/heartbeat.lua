-- A worker's heartbeat, which also does the housekeeping, a little at a time.

local CANCELLATION_MICROS = 7 * 86400 * 1000000 -- for which one is remembered
local MOST_REMEMBERED = 200000 -- jobs in one registry

function op.sign_off(name)
  local worker = format(RQ.worker, name)
  call('ZREM', K.workers, name)
  call('DEL', worker)
  call('SREM', RQ.workers, worker)
  call('SREM', RQ.queue_workers, worker)
end

local function requeue_lapsed(lease_ms)
  -- After a silence no worker could renew its lease, so all get time to do so first.
  if now - stat('last beat') > lease_ms / 2 then
    call('HSET', K.stats, 'grace until', now + math.floor(lease_ms * 0.6))
  end
  call('HSET', K.stats, 'last beat', now)
  if now < stat('grace until') then return end
  for _, id in ipairs(scored_until(K.leases, now, 50)) do
    requeue(id, true)
    count('requeued')
  end
  for _, name in ipairs(scored_until(K.workers, now, 50)) do op.sign_off(name) end
end

local function forget_until(registry, last)
  local surplus = call('ZCARD', registry) - MOST_REMEMBERED
  local due = math.max(surplus, call('ZCOUNT', registry, 0, last))
  if due > 0 then call('ZREMRANGEBYRANK', registry, 0, math.min(due, 2000) - 1) end
end

local function tidy_registries()
  local second = tonumber(clock[1])
  forget_until(RQ.finished, second)
  forget_until(RQ.failed, second)
  forget_until(K.cancelled, micros - CANCELLATION_MICROS)
  forget_until(K.restarted, micros - CANCELLATION_MICROS)
  for _, id in ipairs(scored_until(RQ.canceled, second - REGISTRY_SECONDS, 50)) do
    settle(id)
    call('ZREM', RQ.canceled, id)
  end
  -- Only a stock worker files a failure for so long.
  local beyond = second + 2 * REGISTRY_SECONDS
  for _, id in ipairs(call('ZRANGEBYSCORE', RQ.failed, beyond, '+inf', 'LIMIT', 0, 50)) do
    undo_stock_worker(id)
    if settle(id) and score(K.waiting, id) then
      call('HSET', record_of(id), 'status', 'queued')
      call('RPUSH', RQ.queue, id)
    end
  end
end

-- Totals by caller drift if a job or a result is removed behind our back, so start afresh from
-- any moment at which they are known.
local function mend_totals()
  settle(call('ZRANDMEMBER', K.running) or '')
  if stat('bytes uncollected') == 0 then call('UNLINK', K.uncollected) end
  if stat('reserved') ~= 0 and call('EXISTS', K.waiting, K.running) == 0 then
    call('HDEL', K.stats, 'reserved')
    call('UNLINK', K.reserved, K.brought)
  end
end

-- Renews a job's lease, and the lock that it holds. Replies whether it goes on.
function op.renew(lease_ms, id, lease, done, total, lock)
  even_if_full()
  if lock ~= '' and call('GET', lock) == lease then call('PEXPIRE', lock, lease_ms) end
  if id == '' or not goes_on(id, lease) then return 0 end
  call('ZADD', K.leases, now + lease_ms, id)
  call('HSET', state_of(id), 'done', done, 'total', total)
  return 1
end

-- The rest of the arguments are RQ's record of the worker. Replies whether its job goes on.
function op.beat(name, lease_ms, cache_budget, id, lease, done, total, lock, ...)
  local full = is_full()
  lease_ms = tonumber(lease_ms)
  local worker = format(RQ.worker, name)
  call('HSET', worker, ...)
  call('PEXPIRE', worker, lease_ms)
  call('SADD', RQ.workers, worker)
  call('SADD', RQ.queue_workers, worker)
  call('SADD', RQ.queues, RQ.queue)
  call('ZADD', K.workers, now + lease_ms, name)
  call('HSET', K.stats, 'budget', cache_budget)

  local leased = op.renew(lease_ms, id, lease, done, total, lock)
  requeue_lapsed(lease_ms)
  tidy_registries()
  mend_totals()
  expire_receipts(500)
  age('incoming', UPLOAD_MS)
  age('uncollected', UNCOLLECTED_MS)
  -- If Redis is smaller than the budget, the cache gives way, or it would stay full for good.
  trim(full and cache_bytes() * 0.75 or nil)
  return leased
end

-- A job's life. It exists from its submission until it ends, as a state of our own beside RQ's
-- record. From then on its result is the truth or, if it was cancelled, the note of that.

local REGISTRY_SECONDS = 500 -- for which RQ, by default, counts a job that has ended
local RECENT_JOBS = 1000

local function record_of(id) return format(RQ.job, id) end
local function rq_status(id) return fields(record_of(id), 'status')[1] end
local function exists(id) return call('HEXISTS', state_of(id), 'result') == 1 end
local function is_unasked(id) return call('HGET', state_of(id), 'keepers') == '' end

-- When a job was last cancelled. That note moves to `restarted` when it is asked for again.
local function cancelled_at(id) return score(K.cancelled, id) or score(K.restarted, id) or 0 end

local function create_job(id, data, date, ...)
  call('UNLINK', record_of(id), state_of(id))
  call('HSET', record_of(id), 'data', data, 'origin', RQ.name, 'status', 'queued',
    'created_at', date, 'enqueued_at', date)
  call('HSET', state_of(id), 'since', now, ...)
end

-- The slice of a split job that was queued last. The next is queued when that one is taken.
local function last_slice(id)
  local queued = call('HGET', state_of(id), 'queued')
  return queued and slice_of(id, queued - 1)
end

local function end_lease(id)
  call('ZREM', K.leases, id)
  call('ZREM', RQ.started, format(RQ.execution, id))
  call('HDEL', state_of(id), 'lease')
end

-- A stock `rq worker` takes jobs from the list, cannot run them, and files them as failed.
local function undo_stock_worker(id)
  call('ZREM', RQ.failed, id)
  call('LREM', RQ.intermediate, 1, id)
  -- An ACL may hide the keys of a job that is not ours.
  redis.pcall('UNLINK', format(RQ.results, id))
  redis.pcall(exists(id) and 'PERSIST' or 'UNLINK', record_of(id))
end

local function remove_job(id)
  local status, state = rq_status(id), state_of(id)
  if score(K.waiting, id) then
    dequeue(id, call('HGET', state, 'lane') or NO_LANE, status == 'queued')
  end
  end_lease(id)
  for _, field in ipairs(call('HKEYS', state)) do
    local mailbox = string.match(field, '^wake (.+)')
    if mailbox then post(mailbox, id) end
  end
  call('UNLINK', state, format(K.texts, id))
  -- Whoever cancelled it through RQ may still want to look at it.
  call('EXPIRE', record_of(id), status == 'canceled' and REGISTRY_SECONDS or 0)
end

-- What is listed of a job, in the order that `listing.py` reads.
local function summary(id, status)
  local kind, graph, caller, lane, since, started, spent, done, total = unpack(call('HMGET',
    state_of(id), 'kind', 'graph', 'caller', 'lane', 'since', 'started', 'spent', 'done', 'total'))
  local waited = math.max(0, (started or now) - (since or now)) / 1000
  if not spent and score(K.leases, id) then spent = (now - (started or now)) / 1000 end
  return {
    id, status, kind or '', graph or '', caller or '', priority_of(lane or NO_LANE),
    waited, tonumber(spent or 0), done or 0, total or 0,
  }
end

local function observe(name, labels, seconds)
  local bucket = 1
  while BUCKETS[bucket] and seconds > BUCKETS[bucket] do bucket = bucket + 1 end
  call('HINCRBY', K.timings, format('%s %s %d', name, labels, bucket - 1), 1)
  call('HINCRBYFLOAT', K.timings, format('%s %s sum', name, labels), seconds)
end

-- A job that nobody asked for is listed and timed like any other, but counts only if it fails.
local function record_end(id, outcome)
  local is_answered = outcome == 'ok' or outcome == 'error'
  local row = summary(id, is_answered and 'done' or 'failed')
  local labels = format('%s %s %s', row[3], row[6], outcome)
  observe('wait', labels, row[7])
  observe('run', labels, row[8])
  call('LPUSH', K.ended, table.concat(row, '\t'))
  call('LTRIM', K.ended, 0, RECENT_JOBS - 1)
  if is_unasked(id) and outcome ~= 'failed' then
    return
  elseif outcome == 'cancelled' then
    count('cancelled')
    count('jobs failed')
  else
    count('jobs ' .. outcome)
    call('ZADD', is_answered and RQ.finished or RQ.failed, clock[1] + REGISTRY_SECONDS, id)
  end
end

-- Ends a whole job, with its slices, and wakes its waiters. The outcome is `ok`, an `error` that
-- is the request's answer, `failed`, or `cancelled`. A value may follow, to replace its result.
local function end_job(id, outcome, ...)
  local result, slices, caller, reserved, brought, keepers, kind, graph = unpack(call('HMGET',
    state_of(id), 'result', 'slices', 'caller', 'reserved', 'brought', 'keepers', 'kind', 'graph'))
  local tier = is_unasked(id) and 'cached' or 'uncollected'
  local is_replayable = kind ~= 'learn' or call('HGET', state_of(id), 'committed')
  record_end(id, outcome)
  if kind == 'prepare' then
    end_preparing(id, graph, outcome == 'failed' or outcome == 'cancelled')
  end
  for index = 0, (outcome ~= 'ok' and slices or 0) - 1 do
    if exists(slice_of(id, index)) then remove_job(slice_of(id, index)) end
  end
  remove_job(id)
  call('ZREM', K.running, id)
  hold('job ' .. id, {})
  if reserved and reserved ~= '0' then reserve(caller, -reserved) end
  if brought and brought ~= '0' then tally(K.brought, caller, -brought) end

  if slices then (outcome == 'ok' and gather_slices or drop)(result) end
  if outcome == 'cancelled' then
    call('ZADD', K.cancelled, math.max(micros, cancelled_at(id) + 1), id)
    return
  end
  local size = ... and place(result, ...) or select(2, entry(result))
  if size then list(result, tier, size, keepers) end
  if outcome == 'failed' then call('HSET', result, 'failed', 1) end
  if size and not is_replayable then call('HSET', result, 'single_use', 1) end
end

local function cancel(id)
  local parent = call('HGET', state_of(id), 'parent')
  if parent then remove_job(id) end
  local whole = parent or id
  if exists(whole) and not call('HGET', state_of(whole), 'committed') then
    end_job(whole, 'cancelled')
  end
end

local function adopt(id)
  local data = call('HGET', record_of(id), 'data') or ''
  local hash, kind = string.match(data, '"(%x+)", "{\\"kind\\":\\"(%a+)')
  if hash then call('HSET', state_of(id), 'graph', hash, 'kind', kind) end
  join_lane(id, NO_LANE, count('arrivals'))
  end_turn(NO_LANE)
  local parent = call('HGET', state_of(id), 'parent')
  if parent then call('ZADD', K.running, 'NX', micros, parent) end
end

-- RQ's tools change RQ's records and tell nobody. This brings a job's state in line: one that
-- they cancelled or deleted is cancelled. Returns whether the job goes on.
local function settle(id)
  local result, lease, slices, committed = unpack(call('HMGET', state_of(id),
    'result', 'lease', 'slices', 'committed'))
  if not result then
    call('ZREM', K.waiting, id)
    call('ZREM', K.running, id)
    return false
  end
  local status = rq_status(id)
  if (not status or status == 'canceled') and not committed then
    cancel(id)
    return false
  end
  if slices then return not exists(last_slice(id)) or settle(last_slice(id)) end
  if not lease and not score(K.waiting, id) then adopt(id) end
  return true
end

-- Settles a page of the queue, if our lanes and RQ's list differ in length. Replies where the
-- next page begins.
function op.tidy(at)
  even_if_full()
  local surplus = call('ZCARD', K.waiting) - call('LLEN', RQ.queue)
  if surplus == 0 then return end
  local ids = surplus > 0 and call('ZRANGE', K.waiting, at, at + 49)
    or call('LRANGE', RQ.queue, at, at + 49)
  for _, id in ipairs(ids) do
    if settle(id) or surplus < 0 then at = at + 1 end
  end
  return #ids > 0 and tonumber(at)
end

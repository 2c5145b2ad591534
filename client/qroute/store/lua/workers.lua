-- Jobs, as workers see them. A running job has a lease, on this server's clock, that its worker
-- renews. Only the holder of the lease can end the job; a lease that lapses requeues it.

local AWAITED_MS = 3000 -- a waiter looks every second

local function holds_lease(id, lease) return call('HGET', state_of(id), 'lease') == lease end

local function note_failure(failure)
  call('LPUSH', K.failures, failure)
  call('LTRIM', K.failures, 0, 19)
end

-- A split job keeps one slice in the queue. Each is made only then, from its parent's template.
local function queue_next_slice(parent, date)
  local index = call('HINCRBY', state_of(parent), 'queued', 1) - 1
  local slices, template, result = unpack(call('HMGET', state_of(parent),
    'slices', 'template', 'result'))
  if index >= tonumber(slices or 0) then return end
  local id = slice_of(parent, index)
  if template then
    create_job(id, format(template, index), date,
      'result', slice_of(result, index), 'parent', parent)
  end
  enqueue(id, lane_of(parent))
end

-- The head of RQ's list may be in no lane: a job in format v1, or a stray that is no job of ours.
local function inspect_head(date)
  local id = call('LINDEX', RQ.queue, 0)
  if not id or score(K.waiting, id) or settle(id) and score(K.waiting, id) then return end
  if call('LINDEX', RQ.queue, 0) == id then call('LPOP', RQ.queue) end
  if not exists(id) then undo_stock_worker(id) end
  if string.sub(id, 1, #RQ.name + 1) ~= RQ.name .. '-' then
    count('jobs failed')
    note_failure(format('{"job": "%s", "at": "%s", "code": "job_failed", "message": "%s"}',
      string.gsub(string.sub(id, 1, 200), '[^A-Za-z0-9_-]', '?'), date,
      'no client of qroute queued it, so it was dropped'))
  end
  return true
end

-- Whether there is room for this much of a job's answer. What outgrows the reservation must leave
-- the other callers their half, unless somebody is waiting to collect it.
local function fits(id, size, free)
  enter_reads()
  local caller, reserved, awaited = unpack(call('HMGET', state_of(whole_of(id)),
    'caller', 'reserved', 'awaited'))
  if size <= tonumber(reserved or 0) then return size <= free + evictable_bytes() end
  local is_awaited = now - (awaited or 0) <= AWAITED_MS
  local own = not is_awaited and score(K.uncollected, caller or '') or 0
  return size + own <= unpromised(free) + (score(K.reserved, caller or '') or 0)
end

-- A job that was postponed is not run again in vain.
local function still_lacks_room(id)
  local needs = tonumber(call('HGET', state_of(whole_of(id)), 'needs'))
  return needs and not fits(id, needs, (memory()))
end

local function start(id, lane, lease, lease_ms, date)
  local state, whole = state_of(id), whole_of(id)
  if not dequeue(id, lane, rq_status(id) == 'queued') then undo_stock_worker(id) end
  call('ZADD', K.leases, now + tonumber(lease_ms), id)
  call('ZADD', RQ.started, '+inf', format(RQ.execution, id)) -- which `rq info` never reaps
  call('ZADD', K.running, 'NX', micros, whole)
  call('HSET', state, 'lease', lease)
  call('HSETNX', state_of(whole), 'started', now)
  if id == last_slice(whole) then queue_next_slice(whole, date) end
  end_turn(lane)

  local record = call('HGETALL', record_of(id))
  call('HSET', record_of(id), 'status', 'started', 'started_at', date)
  local spent, reserved = unpack(call('HMGET', state_of(whole), 'spent', 'reserved'))
  local attempt = call('HINCRBY', state, 'attempts', 1)
  return { 'claimed', id, whole, attempt, spent or 0, reserved or 0, record }
end

-- Leases the next job of the foreground or, given that `priority`, of the background. If there
-- is none, a worker that prepares graphs `unasked` is told of one that is wanted.
function op.claim(lease, lease_ms, date, priority, unasked)
  local function no_work(cause)
    in_memory('DEL', wakeups(priority))
    return { cause }
  end
  even_if_full()
  if call('EXISTS', RQ.suspended) == 1 then return no_work('suspended') end
  for _ = 1, 50 do
    local found_stray = priority ~= BACKGROUND and inspect_head(date)
    local lane = next_lane(priority == BACKGROUND and { BACKGROUND } or FOREGROUND)
    if lane then
      local id = call('ZRANGE', format(K.lane, lane), 0, 0)[1] or ''
      local taken = call('HMGET', state_of(id), 'lease', 'slices')
      if not settle(id) or taken[1] or taken[2] then
        call('ZREM', K.waiting, id)
        leave_lane(id, lane)
      elseif still_lacks_room(id) then
        call('ZADD', format(K.lane, lane), count('arrivals'), id)
        end_turn(lane, PAUSE)
      else
        return start(id, lane, lease, lease_ms, date)
      end
    elseif not found_stray then
      local hash = priority == BACKGROUND and unasked == '1' and next_wanted()
      return hash and { 'wanted', hash } or no_work('idle')
    end
  end
  return { 'again' }
end

local function spend(id, seconds)
  call('HINCRBYFLOAT', state_of(whole_of(id)), 'spent', seconds)
end

local function requeue(id, at_front)
  end_lease(id)
  call('ZREM', K.running, id)
  if not exists(id) then return end
  if rq_status(id) == 'started' then call('HSET', record_of(id), 'status', 'queued') end
  enqueue(id, lane_of(id), at_front)
end

-- A worker that is stopping gives up a job, which does not count against that.
function op.hand_back(id, lease)
  even_if_full()
  if not holds_lease(id, lease) then return end
  call('HINCRBY', state_of(id), 'attempts', -1)
  requeue(id, true)
end

-- Makes room for what a job is about to upload, or else puts the job back to wait for that.
function op.make_room(id, lease, size, was_refused)
  even_if_full()
  if not holds_lease(id, lease) then return 'lost' end
  local free, whole = memory(), state_of(whole_of(id))
  size = tonumber(size)
  -- An upload also takes buffers, so after a refusal what seemed free does not count.
  if (was_refused ~= '1' or evictable_bytes() > 0) and fits(id, size, free) then
    call('HDEL', whole, 'needs')
    return make_room(was_refused == '1' and 0 or free, size) and 'again' or 'room'
  end

  local is_reserved = size <= tonumber(call('HGET', whole, 'reserved') or 0)
  local is_unknown = free == math.huge and stat('bytes uncollected') == 0
  if is_unknown or not is_reserved and size > free + cache_bytes() then return 'never' end
  call('HSET', whole, 'needs', size)
  call('HINCRBY', state_of(id), 'attempts', -1)
  requeue(id)
  end_turn(lane_of(id), PAUSE)
  count('postponed')
  return 'postponed'
end

local function finish_slice(id, parent, ...)
  local size = place(call('HGET', state_of(id), 'result'), ...)
  remove_job(id)
  local result, slices, caller, reserved = unpack(call('HMGET', state_of(parent),
    'result', 'slices', 'caller', 'reserved'))
  list(result, 'held', size + (select(2, entry(result)) or 0))
  local used = math.min(size, tonumber(reserved or 0))
  if used > 0 then
    call('HINCRBY', state_of(parent), 'reserved', -used)
    reserve(caller, -used)
  end
  if call('HINCRBY', state_of(parent), 'done', 1) >= tonumber(slices) then
    end_job(parent, 'ok')
  else
    -- Whatever the same caller has asked for during this slice goes before the next.
    call('ZADD', format(K.lane, lane_of(parent)), 'XX', count('arrivals'), last_slice(parent))
  end
end

local function goes_on(id, lease)
  if not (holds_lease(id, lease) and settle(id)) then return false end
  local whole = whole_of(id)
  if whole ~= id and not settle(whole) then remove_job(id) end
  return exists(id)
end

-- Ends a job or a slice with the value that follows. A slice's error is its whole job's.
function op.finish(id, lease, outcome, seconds, trainings, failure, ...)
  even_if_full()
  if not (is_whole(...) and goes_on(id, lease)) then
    drop_upload((select(3, ...)))
    return 0
  end
  local whole = whole_of(id)
  spend(id, seconds)
  end_turn(lane_of(id)) -- whoever came during this job goes before the lane's next
  if whole ~= id and outcome == 'ok' then
    finish_slice(id, whole, ...)
  else
    end_job(whole, outcome, ...)
  end
  if trainings ~= '0' then count('trainings', trainings) end
  if failure ~= '' then note_failure(failure) end
  trim()
  return 1
end

-- Replaces a job by slices. Two values follow: their queries, and how to join their results.
function op.split(id, lease, seconds, date, slices, template, head, chunk, upload, ...)
  even_if_full()
  if not (is_whole(head, chunk, upload) and is_whole(...) and goes_on(id, lease)) then
    drop_upload(upload)
    drop_upload((select(3, ...)))
    return 0
  end
  local result = call('HGET', state_of(id), 'result')
  local needed = { result }
  for key in string.gmatch(call('HGET', K.holders, 'job ' .. id) or '', '%S+') do
    needed[#needed + 1] = key
  end
  hold('job ' .. id, needed)
  list(result, 'held', place(result, ...))
  call('HSET', result, 'slices', slices)
  place(format(K.texts, id), head, chunk, upload)
  call('HSET', state_of(id), 'slices', slices, 'template', template, 'done', 0, 'total', slices)
  spend(id, seconds)
  end_lease(id)
  queue_next_slice(id, date)
  end_turn(lane_of(id))
  return 1
end

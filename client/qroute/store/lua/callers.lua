-- Jobs, as callers see them.

local MOST_MAILBOXES = 1000 -- that the end of a job wakes; further waiters look again anyway

-- While answers wait for room, the one that a caller is waiting for goes first: it will not stay.
local function note_waiter(id)
  in_memory('HSET', state_of(id), 'awaited', now)
  local lane = lane_of(id)
  if is_paused(lane) then
    call('ZADD', format(K.lane, lane), 'XX', -count('arrivals'), last_slice(id) or id)
  end
end

-- Replies with a job's status, the time from which the caller knows it, and then its progress or
-- the beginning of its result. A caller that knew it `since` before a cancellation is told of
-- that, whatever has become of the id. The intent is to `collect` a result, to do that `by id`,
-- to `keep` it for collection, or only to `peek`.
function op.look(id, result, intent, mailbox, caller, since)
  even_if_full()
  local goes_on, cancelled = settle(id), cancelled_at(id)
  since = tonumber(since)
  if since and cancelled > since then return { 'cancelled', since } end
  if goes_on and since and mailbox ~= '' then note_waiter(id) end
  since = since or math.max(micros, cancelled)

  if goes_on then
    if mailbox ~= '' and call('HLEN', state_of(id)) < MOST_MAILBOXES then
      in_memory('HSET', state_of(id), 'wake ' .. mailbox, 1)
    end
    local state = call('HMGET', state_of(id), 'lease', 'slices', 'done', 'total')
    return { (state[1] or state[2]) and 'running' or 'queued', since, state[3] or 0, state[4] or 0 }
  end

  local head, chunk, failed, slices = unpack(fields(result, 'head', '0', 'failed', 'slices'))
  if not head then
    return score(K.cancelled, id) and { 'cancelled', cancelled - 1 } or { 'unknown' }
  end
  local status = failed and 'failed' or 'done'
  if intent == 'keep' then keep_for(result, caller) end
  if intent == 'keep' or intent == 'peek' then return { status, since } end
  -- A result that takes more reads stays safe from eviction until its reader is through.
  if not slices and string.sub(head, 1, 2) == '1 ' then
    collected(result, intent, caller)
  end
  return { status, since, head, chunk or '', slices or 0 }
end

function op.collected(result, intent, caller)
  even_if_full()
  collected(result, intent, caller)
end

-- A job that callers share takes their highest priority and, among equals, the earliest turn.
local function join(id, lane)
  local current, keepers = unpack(call('HMGET', state_of(id), 'lane', 'keepers'))
  call('HSET', state_of(id), 'keepers', with(keepers or '', caller_of(lane)))
  current = current or NO_LANE
  if lane == current then return end
  local waiting = last_slice(id) or id
  local ahead = call('ZRANK', format(K.lane, current), waiting)
  local gain = RANKS[priority_of(lane)] - RANKS[priority_of(current)]
  if gain > 0 or gain == 0 and ahead and length_of(lane) < ahead then
    call('HSET', state_of(id), 'lane', lane)
    if ahead then
      leave_lane(waiting, current)
      join_lane(waiting, lane, count('arrivals'))
    end
  end
end

-- A tenth more than the limit is kept for callers with few jobs, so that no backlog bars them.
local function is_queue_full(caller, limit)
  local waiting = math.max(call('LLEN', RQ.queue), call('ZCARD', K.waiting))
  if waiting < limit then return false end
  return waiting_of(caller) >= limit / 100 or waiting >= limit + math.floor(limit / 10)
end

-- The bytes of an answer, from the counts of `AnswerSize` and the graph's manifest.
local function answer_size(hash, fixed, routes, trees, listings)
  local facts = table.concat({ call('HGET', format(K.graph, hash), 'info') or '',
    call('HGET', format(K.graph, hash), 'extra') or '' })
  local function fact(name) return tonumber(string.match(facts, '"' .. name .. '": (%d+)')) end
  local nodes, label = fact('node_count') or 0, fact('label_bytes') or 8
  local steps = math.min(routes * 2 * math.sqrt(nodes), trees * nodes)
  local bytes = steps * (label + (fact('edge_bytes') or 8)) + listings * nodes * (label + 8)
  return math.ceil(fixed + bytes) + 3 * ENTRY_OVERHEAD
end

-- Finds the result, joins the job or, given its data, creates it. A long query is uploaded as a
-- value of `head` at `upload`. The counts for `answer_size` follow. A worker that makes a job of
-- a wanted graph has the intent `unasked`, and that job is kept for nobody.
function op.submit(id, result, intent, mailbox, caller, since, priority, hash, kind, data, head,
                   upload, date, max_waiting, ...)
  local full, lane = is_full(), priority .. ' ' .. caller
  local unasked = intent == 'unasked'
  local function reply(status)
    drop_upload(upload)
    return status
  end
  if unasked and not full then call('ZREM', K.wanted, hash) end
  local graph = stored_graph(hash)
  if not graph then return reply({ 'no graph' }) end

  -- The report of a preparation lasts no longer than its order.
  if priority == BACKGROUND and since == '' and not has_verdict(hash) then drop(result) end
  -- A batch that taught nothing may fit the graph now. If it has a receipt, that answers again.
  if since == '' and fields(result, 'single_use')[1] then drop(result) end

  -- To keep a result that is only cached takes room, as a new one does.
  if intent == 'keep' then enter_reads() end
  local tier, stored = entry(result)
  local refusal = intent == 'keep' and tier == 'cached' and refusal_of_room(caller, stored)
  if refusal then return reply({ refusal, stored }) end

  local seen = op.look(id, result, unasked and 'peek' or intent, mailbox, caller, since)
  local status = seen[1]
  if status == 'cancelled' and since ~= '' then return reply(seen) end
  if status == 'done' or status == 'queued' or status == 'running' then
    if status ~= 'done' and kind ~= '' and not unasked then join(id, lane) end
    touch_graph(graph)
    in_memory('HINCRBY', K.stats, status == 'done' and 'hits' or 'joined', 1)
    return reply(seen)
  end
  if data == '' or not is_whole(head, '', upload) then return { 'unknown' } end

  if is_queue_full(caller, tonumber(max_waiting)) then return reply({ 'queue full' }) end
  local size, holder = answer_size(hash, ...), 'job ' .. id
  local brought = 0
  for _, key in ipairs(is_held(graph[1]) and {} or graph) do
    brought = brought + (not is_held(key) and select(2, entry(key)) or 0)
  end
  hold(holder, graph) -- or making room could evict it
  refusal = refusal_of_room(caller, size, brought > 0, full)
  if refusal then
    hold(holder, {})
    return reply({ refusal, size })
  end

  call('ZREM', RQ.failed, id)
  if status == 'failed' then
    drop(result)
  elseif status == 'cancelled' then
    call('ZADD', K.restarted, cancelled_at(id), id)
    call('ZREM', K.cancelled, id)
    call('ZREM', RQ.canceled, id)
  end
  create_job(id, data, date, 'result', result, 'kind', kind, 'graph', hash, 'caller', caller,
    'keepers', unasked and '' or with('', caller), 'reserved', size, 'brought', brought)
  if upload ~= '' then place(format(K.texts, id), head, '', upload) end
  if mailbox ~= '' then in_memory('HSET', state_of(id), 'wake ' .. mailbox, 1) end
  reserve(caller, size)
  if brought > 0 then tally(K.brought, caller, brought) end
  enqueue(id, lane)
  if unasked then call('HSET', K.preparing, topology_of(hash), id) else count('submitted') end
  return { 'queued', math.max(micros, cancelled_at(id)), 0, 0 }
end

-- Cancels the job, unless it is a later one than the caller knows, and replies as `look` does.
function op.cancel(id, result, since)
  local seen = op.look(id, result, 'peek', '', '', since)
  if seen[1] ~= 'queued' and seen[1] ~= 'running' then return seen end
  cancel(id)
  return op.look(id, result, 'peek', '', '', since)
end

-- The last jobs to end, newest first, without those that have been asked for again.
local function ended_jobs()
  local rows = {}
  for _, row in ipairs(call('LRANGE', K.ended, 0, -1)) do
    if not exists(string.match(row, '[^\t]+')) then rows[#rows + 1] = row end
  end
  return rows
end

-- A page of jobs, and where the next begins.
function op.jobs(status, after)
  even_if_full()
  local index = ({ queued = K.waiting, running = K.running })[status]
  if not index then return { ended_jobs(), false } end
  local page, rows = call('ZRANGEBYSCORE', index, after, '+inf', 'WITHSCORES', 'LIMIT', 0, 50), {}
  for i = 1, #page, 2 do
    local id = page[i]
    if settle(id) and not call('HGET', state_of(id), 'parent') then
      rows[#rows + 1] = table.concat(summary(id, status), '\t')
    end
  end
  return { rows, #page > 0 and '(' .. page[#page] or false }
end

-- The state of the whole service.

local LISTED_CALLERS = 50 -- by each measure

-- What a job may be waiting for: a worker, `rq resume`, or room for its answer.
function op.hindrances(id)
  local needs = call('HEXISTS', state_of(id), 'needs')
  return { call('ZCOUNT', K.workers, now, '+inf'), call('EXISTS', RQ.suspended), needs }
end

local function age_of(id) return id and now - (call('HGET', state_of(id), 'since') or now) or 0 end

-- A row for each caller that has the most of something: work, room or time in the queue.
local function caller_rows()
  local running, rows = {}, {}
  local function add(callers, read)
    for _, caller in ipairs(callers) do
      caller = read and read(caller) or caller
      running[caller] = running[caller] or 0
    end
  end
  for _, id in ipairs(call('ZRANGE', K.leases, 0, 999)) do
    local caller = caller_of(lane_of(id))
    running[caller] = (running[caller] or 0) + 1
  end
  for _, priority in ipairs(PRIORITIES) do
    add(call('ZRANGE', turns_of(priority), 0, LISTED_CALLERS - 1), caller_of)
    add(call('ZRANGE', newcomers_of(priority), 0, LISTED_CALLERS - 1), caller_of)
  end
  add(call('ZRANGE', K.reserved, -LISTED_CALLERS, -1))
  add(call('ZRANGE', K.uncollected, -LISTED_CALLERS, -1))

  for caller, jobs in pairs(running) do
    local age_ms = 0
    for _, priority in ipairs(PRIORITIES) do
      local lane = priority .. ' ' .. caller
      age_ms = math.max(age_ms, age_of(call('ZRANGE', format(K.lane, lane), 0, 0)[1]))
    end
    local reserved, uncollected = score(K.reserved, caller), score(K.uncollected, caller)
    rows[#rows + 1] = { caller, waiting_of(caller), jobs, age_ms, reserved or 0, uncollected or 0 }
  end
  return rows
end

function op.status()
  even_if_full()
  enter_reads()
  local workers = {}
  for _, name in ipairs(call('ZRANGEBYSCORE', K.workers, now, '+inf')) do
    workers[#workers + 1] = call('HGET', format(RQ.worker, name), 'qroute') or nil
  end
  return {
    workers,
    call('LLEN', RQ.queue),
    call('ZCARD', K.leases),
    age_of(call('LINDEX', RQ.queue, 0)),
    call('EXISTS', RQ.suspended),
    budget(),
    call('HGETALL', K.stats),
    call('HGETALL', K.timings),
    call('LRANGE', K.failures, 0, -1),
    caller_rows(),
  }
end

-- The order of work. A job waits in a lane, "priority caller". RQ's list holds the same jobs in
-- their order of arrival, so that RQ's tools can count, show and remove them.
--
-- A lane that was empty is a newcomer, and one that has more after its turn is a backlog. Within a
-- priority, work goes in rounds: all the newcomers that are waiting as the round begins, and then
-- the backlog that was served longest ago. So a lone job waits for one turn of one backlog,
-- however many there are, and no stream of newcomers can starve them.
--
-- Jobs that prepare have a priority apart, which each worker serves on a second thread.

local FOREGROUND, PRIORITIES = { 'high', 'normal', 'low' }, { 'high', 'normal', 'low', BACKGROUND }
local RANKS = { high = 3, normal = 2, low = 1, [BACKGROUND] = 0 }
local NO_LANE = 'normal ' -- of a job in format v1, which names no caller
local PAUSE = 1000000 -- microseconds for which a lane rests after an answer had no room

local function state_of(id) return format(K.job, id) end
local function priority_of(lane) return string.match(lane, '%a+') end
local function caller_of(lane) return string.match(lane, ' (.*)') end
local function turns_of(lane) return format(K.turns, priority_of(lane)) end
local function newcomers_of(lane) return format(K.newcomers, priority_of(lane)) end
local function length_of(lane) return call('ZCARD', format(K.lane, lane)) end

-- Of the job that `id` is a slice of, or else of itself.
local function whole_of(id) return call('HGET', state_of(id), 'parent') or id end
local function lane_of(id) return call('HGET', state_of(whole_of(id)), 'lane') or NO_LANE end

local function waiting_of(caller)
  local waiting = 0
  for _, priority in ipairs(PRIORITIES) do
    waiting = waiting + length_of(priority .. ' ' .. caller)
  end
  return waiting
end

local function join_lane(id, lane, position)
  if length_of(lane) == 0 then call('ZADD', newcomers_of(lane), micros, lane) end
  call('HSET', state_of(id), 'lane', lane)
  call('ZADD', K.waiting, 'NX', position, id)
  call('ZADD', format(K.lane, lane), position, id)
end

local function leave_lane(id, lane)
  call('ZREM', format(K.lane, lane), id)
  if length_of(lane) > 0 then return end
  call('ZREM', turns_of(lane), lane)
  call('ZREM', newcomers_of(lane), lane)
end

local function begin_round(lane) call('HSET', K.stats, 'round ' .. priority_of(lane), micros) end

local function end_turn(lane, pause)
  if length_of(lane) == 0 then return end
  call('ZREM', newcomers_of(lane), lane)
  call('ZADD', turns_of(lane), 'GT', micros + (pause or 0), lane)
  begin_round(lane)
end

-- A longer wait is no pause, but a clock that has gone back.
local function is_paused(lane)
  local wait = (score(turns_of(lane), lane) or 0) - micros
  return wait > 0 and wait <= PAUSE
end

local function wakeups(priority) return priority == BACKGROUND and K.background_wakeup or K.wakeup end

local function next_lane(priorities)
  for _, priority in ipairs(priorities) do
    local newcomer, came = unpack(call('ZRANGE', newcomers_of(priority), 0, 0, 'WITHSCORES'))
    local backlog = call('ZRANGE', turns_of(priority), 0, 0)[1]
    if backlog and is_paused(backlog) then backlog = nil end
    if newcomer and (not backlog or tonumber(came) <= stat('round ' .. priority)) then
      return newcomer
    elseif backlog then
      begin_round(backlog)
      return backlog
    end
  end
end

-- Idle workers block on a list of wakeups and not on the queue, so that taking a job and leasing
-- it can be one step.
local function enqueue(id, lane, at_front)
  join_lane(id, lane, count('arrivals') * (at_front and -1 or 1))
  call(at_front and 'LPUSH' or 'RPUSH', RQ.queue, id)
  call('SADD', RQ.queues, RQ.queue)
  in_memory('LPUSH', wakeups(priority_of(lane)), 1)
  in_memory('LTRIM', wakeups(priority_of(lane)), 0, 255)
end

-- LREM scans the list, so it starts at the end that the job arrived nearer to.
local function nearer_end(id)
  local first = call('LINDEX', RQ.queue, 0)
  if not first or first == id then return 1 end
  local function arrival(job) return math.max(0, score(K.waiting, job) or 0) end
  return 2 * arrival(id) > arrival(first) + arrival(call('LINDEX', RQ.queue, -1)) and -1 or 1
end

-- Returns whether RQ's list had the job. It is not searched for one that cannot be `in_list`.
local function dequeue(id, lane, in_list)
  local was_listed = in_list and call('LREM', RQ.queue, nearer_end(id), id) == 1
  call('ZREM', K.waiting, id)
  leave_lane(id, lane)
  return was_listed
end

-- Names. Each has an entry, "hash default-goal", and a revision: a number, and the digests of the
-- parts of its overlay. Whoever would move a name waits in its line, so that changes apply in
-- order and none is made in vain. A turn can lapse, so every move also compares.

local WAITER_MS, LINE_MS = 2000, 3600000
local MAX_COMMAND_RECEIPTS = 1000 -- for each name, besides those of the last day

local function named(name) return string.match(call('HGET', K.names, name) or '', '^%x+') end

local function version_of(name)
  return (call('HGET', K.revisions, name) or '') .. '|' .. (call('HGET', K.names, name) or '')
end

-- A name that is created again, or imported, has a new generation with all request ids unused.
local function scope_request(name, request)
  return request .. (call('HGET', K.generations, name) or '')
end

-- A receipt is "fingerprint|hash", and then a note. Format v1 kept each under a key of its own.
local function receipt_of(name, request)
  if not named(name) then return end
  request = scope_request(name, request)
  local old = call('GET', format(K.receipt, request))
  return old and '|' .. old or call('HGET', K.receipts, request)
end

-- The receipt of a command such as `learn` has no expiry while it is among the name's latest.
local function record_command(name, request, result, receipt_ms)
  local commands = format(K.commands, name)
  if call('RPUSH', commands, request .. ' ' .. result) > MAX_COMMAND_RECEIPTS then
    local oldest_request = string.match(call('LPOP', commands), '%S+')
    call('ZADD', K.receipt_ends, now + receipt_ms, oldest_request)
  end
end

-- Once what commands did to a name is gone, repeating one must run it again.
local function forget_commands(name)
  local commands = format(K.commands, name)
  for _, command in ipairs(call('LRANGE', commands, 0, -1)) do
    local request, result = string.match(command, '(%S+) (%S+)')
    call('HDEL', K.receipts, request)
    drop(result)
  end
  call('UNLINK', commands)
end

local function expire_receipts(most)
  for _, request in ipairs(scored_until(K.receipt_ends, now, most)) do
    call('HDEL', K.receipts, request)
    call('ZREM', K.receipt_ends, request)
  end
end

-- A ticket is "id mailbox". Leaving the line wakes whoever is first in it.
function op.leave(name, ticket)
  local line = format(K.line, name)
  in_memory('ZREM', format(K.line_ends, name), ticket)
  in_memory('ZREM', line, ticket)
  local id, mailbox = string.match(call('ZRANGE', line, 0, 0)[1] or '', '(%S+) (%S+)')
  if id then post(mailbox, id) end
end

-- Joins the line, or renews a place in it. Replies with the request's receipt if it has one, and
-- otherwise with whether it is this ticket's turn, and the name's version.
function op.turn(name, ticket, request, turn_ms)
  even_if_full()
  local receipt = receipt_of(name, request)
  if receipt then
    op.leave(name, ticket)
    return { 'done', receipt }
  end
  local line, ends = format(K.line, name), format(K.line_ends, name)
  for _, silent in ipairs(scored_until(ends, now, 500)) do
    in_memory('ZREM', line, silent)
    in_memory('ZREM', ends, silent)
  end
  in_memory('ZADD', line, 'NX', micros, ticket)
  local is_first = call('ZRANGE', line, 0, 0)[1] == ticket
  in_memory('ZADD', ends, now + (is_first and tonumber(turn_ms) or WAITER_MS), ticket)
  in_memory('PEXPIRE', line, LINE_MS)
  in_memory('PEXPIRE', ends, LINE_MS)
  return { is_first and 'turn' or 'wait', version_of(name) }
end

function op.version(name) return version_of(name) end

-- Once no stored graph has a topology, it is no longer prepared unasked. Returns whether so.
local function stop_preparing(hash)
  if not is_held(format(K.graph, hash)) then call('ZREM', K.wanted, hash) end
  if is_held(order_of(hash)) then return false end
  local topology = topology_of(hash)
  local id = call('HGET', K.preparing, topology) or ''
  if is_unasked(id) then cancel(id) end
  call('ZREM', K.declined, topology)
  return true
end

-- Publishes a graph and moves a name to it, if the name is still at `version`. A job that does
-- so must hold its lease, and from then on cannot be cancelled.
function op.move(name, ticket, request, receipt, receipt_ms, version, goal, overlay,
                 reset, job, lease, result, hash, digests, ...)
  local keys, first = keys_of(hash, digests .. ' ' .. overlay), receipt_of(name, request)
  local is_ousted = job ~= '' and call('HGET', format(K.job, job), 'lease') ~= lease
  if first or is_ousted or version_of(name) ~= version then
    abandon(keys)
    op.leave(name, ticket)
    return first and { 'done', first } or { is_ousted and 'ousted' or 'moved' }
  end

  local missing = publish(keys, digests, ...)
  if missing then return missing end
  local before = named(name)
  local has_new_edges = before and topology_of(before) ~= topology_of(hash)
  keep_graph('name ' .. name, hash, keys, has_new_edges and QUIET_MS)
  if before then stop_preparing(before) end
  call('HSET', K.names, name, hash .. ' ' .. goal)
  local revision = count('revisions')
  call('HSET', K.revisions, name, format('%d %s', revision, overlay))
  local has_changed = before ~= hash or string.match(version, '^%d* ?(.-)|') ~= overlay
  local is_new_generation = not before or reset == 'all' and has_changed
  if is_new_generation then call('HSET', K.generations, name, format(':%d', revision)) end
  if is_new_generation or reset == 'learning' then forget_commands(name) end
  request = scope_request(name, request)
  call('HSET', K.receipts, request, receipt)
  if job == '' then
    call('ZADD', K.receipt_ends, now + tonumber(receipt_ms), request)
  else
    record_command(name, request, result, tonumber(receipt_ms))
    call('HSET', format(K.job, job), 'committed', 1)
  end
  op.leave(name, ticket)
  expire_receipts(10)
  trim()
  return { 'done', receipt }
end

-- Deletes a name; or a hash, with its names. `expected` lists the hashes that it may be at.
-- Replies with the hash and, if the graph is gone, the digests of its parts.
function op.delete(name, hash, expected)
  even_if_full()
  local names = { name }
  if name ~= '' then
    hash = named(name)
    if not hash then return { 'unknown' } end
  else
    names = {}
    local all = call('HGETALL', K.names)
    for i = 1, #all, 2 do
      if string.sub(all[i + 1], 1, #hash) == hash then names[#names + 1] = all[i] end
    end
    local listed = call('SISMEMBER', K.unnamed, hash) + #names
    if listed == 0 and not stored_graph(hash) then return { 'unknown' } end
  end
  if expected ~= '*' and not string.find(expected, hash, 1, true) then return { 'moved', hash } end

  if name == '' then
    call('SREM', K.unnamed, hash)
    hold('graph ' .. hash, {})
  end
  local released = {}
  for _, each in ipairs(names) do
    released[#released + 1] = call('HGET', K.holders, 'name ' .. each) or ''
    call('HDEL', K.names, each)
    call('HDEL', K.revisions, each)
    call('HDEL', K.generations, each)
    forget_commands(each)
    hold('name ' .. each, {})
  end

  if stop_preparing(hash) then drop(order_of(hash)) end
  local digests = manifest(hash)[1] or ''
  local keys = keys_of(hash, digests)
  if is_held(keys[1]) then return { 'deleted', hash } end
  for key in string.gmatch(table.concat(released, ' '), '%S+') do keys[#keys + 1] = key end
  for _, key in ipairs(keys) do
    if not is_held(key) then drop(key) end
  end
  return { 'deleted', hash, digests }
end

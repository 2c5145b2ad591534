-- A value is a hash of a head ("chunks size checksum") and numbered chunks, with the time at which
-- it was `written`. A small one arrives with the call; a large one was uploaded under another key,
-- and appears whole or not at all.

local function drop_upload(upload)
  if upload ~= '' then call('UNLINK', upload) end
end

local function is_whole(head, _, upload)
  if upload == '' or call('HLEN', upload) == tonumber(string.match(head, '%d+')) + 1 then
    return true
  end
  call('UNLINK', upload)
end

-- Puts a whole value in place, and returns the size that it counts for.
local function place(key, head, chunk, upload)
  call('UNLINK', key)
  if upload == '' then
    call('HSET', key, 'head', head, '0', chunk)
  else
    call('RENAME', upload, key)
    call('PERSIST', key)
  end
  call('HSET', key, 'written', format('%d', micros))
  return tonumber(string.match(head, ' (%d+)')) + ENTRY_OVERHEAD
end

-- The room for a job's upload is reserved already. Any other must leave what is promised.
function op.begin_upload(upload, head, is_reserved)
  even_if_full()
  if is_reserved ~= '1' then
    local free, size = memory(), tonumber(string.match(head, ' (%d+)'))
    if size > unpromised(free) then return 'no room' end
    if make_room(free, size) then return 'again' end
  end
  call('HSET', upload, 'head', head)
  call('PEXPIRE', upload, UPLOAD_MS)
  return 'begun'
end

-- Given a job, it writes only while that exists.
function op.write(key, tier, head, chunk, upload, job)
  only_with_room()
  if job ~= '' and call('EXISTS', format(K.job, job)) == 0 then return drop_upload(upload) end
  if upload == '' and takes_promised_room(#chunk) then return 'no room' end
  if is_whole(head, chunk, upload) then list(key, tier, place(key, head, chunk, upload)) end
  trim()
end

function op.read(key)
  even_if_full()
  local value = fields(key, 'head', '0', 'written')
  if not value[1] then
    drop(key) -- whatever is there is no value, and must not pass for one
    return {}
  end
  if entry(key) == 'tables' then move(key, 'tables') end
  return { value[1], value[2] or '', value[3] or '' }
end

-- Deletes a damaged entry, if the fields that follow still have the values that the reader saw.
-- Replies whether they did. A result whose job is being run, and split, again is left alone.
function op.discard(key, ...)
  even_if_full()
  local expected = { ... }
  for i = 1, #expected, 2 do
    if (fields(key, expected[i])[1] or '') ~= expected[i + 1] then return 0 end
  end
  if not (is_held(key) and fields(key, 'slices')[1]) then drop(key) end
  return 1
end

-- Deletes a result whose slice is missing, unless its job has been run again since.
function op.discard_incomplete(key, slice)
  if not fields(slice, 'head')[1] then op.discard(key) end
end

function op.evict(...)
  even_if_full()
  enter_reads()
  for _, key in ipairs({ ... }) do
    local tier = entry(key)
    if tier == 'tables' or tier == 'cached' then drop(key) end
  end
end

function op.record_migration(name)
  even_if_full()
  call('HSET', K.migrations, name, now)
end

-- One worker at a time builds an artifact; the others wait for it to appear.
function op.lock(lock, key, lease, lease_ms)
  even_if_full()
  if fields(key, 'head')[1] then
    move(key, 'tables')
    return 'stored'
  end
  if (call('GET', lock) or lease) ~= lease then return 'taken' end
  in_memory('SET', lock, lease, 'PX', lease_ms)
  return 'locked'
end

function op.unlock(lock, lease)
  if call('GET', lock) == lease then in_memory('DEL', lock) end
end

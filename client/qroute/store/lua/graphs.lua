-- A graph is a small record that lists the digests of its parts.

local function manifest(hash) return fields(format(K.graph, hash), 'parts', 'info', 'extra') end

local function keys_of(hash, digests)
  local keys = { format(K.graph, hash) }
  for digest in string.gmatch(digests or '', '%x+') do
    keys[#keys + 1] = format(K.part, digest)
  end
  return keys
end

-- The keys of a graph, if all of them are there.
local function stored_graph(hash)
  local keys = keys_of(hash, manifest(hash)[1])
  if #keys > 1 and call('EXISTS', unpack(keys)) == #keys then return keys end
end

local function touch_graph(keys)
  if is_held(keys[1]) then return end
  for _, key in ipairs(keys) do move(key, 'cached') end
end

-- A graph that is stored also holds its order, from whenever that is written.
local function keep_graph(holder, hash, keys, want_after_ms)
  hold(holder, { order_of(hash), unpack(keys) })
  want(hash, want_after_ms)
end

-- For a graph that is much used. It asks for the upload only if there is a worker.
function op.want(hash)
  only_with_room()
  local keys = stored_graph(hash)
  if not keys then return call('ZCOUNT', K.workers, now, '+inf') > 0 and 'no graph' end
  touch_graph(keys)
  want(hash)
  trim()
end

local function description(hash)
  local parts, info, extra = unpack(manifest(hash))
  return { parts or false, info or false, extra or false, is_prepared(hash) }
end

function op.describe(hash)
  return stored_graph(hash) and description(hash) or {}
end

-- Writes the record that is the first of `keys`, or else returns the reply that refuses it
-- or asks for the missing ones of the rest. Small parts come with the call, each as a key, a
-- head and a chunk.
local function publish(keys, digests, info, extra, ...)
  only_with_room()
  local small, missing = { ... }, { 'missing' }
  if takes_promised_room(#table.concat(small)) then return { 'no room' } end
  for i = 1, #small, 3 do
    local key = small[i]
    if not fields(key, 'head')[1] then
      list(key, 'incoming', place(key, small[i + 1], small[i + 2], ''))
    end
  end
  for i = 2, #keys do
    if fields(keys[i], 'head')[1] then
      move(keys[i], 'incoming')
    else
      missing[#missing + 1] = keys[i]
    end
  end
  if #missing > 1 then return missing end
  call('UNLINK', keys[1])
  call('HSET', keys[1], 'parts', digests, 'info', info, 'extra', extra)
  list(keys[1], 'incoming', 2 * ENTRY_OVERHEAD)
end

function op.publish(keep, hash, digests, ...)
  local keys = keys_of(hash, digests)
  local missing = publish(keys, digests, ...)
  if missing then return missing end
  if keep == '1' then
    keep_graph('graph ' .. hash, hash, keys)
    call('SADD', K.unnamed, hash)
  end
  trim()
  return { 'published' }
end

-- Gives an upload that is no longer wanted over to the cache.
local function abandon(keys)
  even_if_full()
  for _, key in ipairs(keys) do move(key, 'cached') end
  trim()
end

function op.abandon(hash) abandon(keys_of(hash, manifest(hash)[1])) end

function op.manifests(...)
  local found = {}
  for i, hash in ipairs({ ... }) do found[i] = description(hash) end
  return found
end

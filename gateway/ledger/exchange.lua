-- One gateway's exchange with its group's ledger. docs/guides/ledger.md has the layout of the keys, which is a stored format.
--
-- KEYS: sums, gateways, this gateway's claims, then each table's entries and their order.
-- ARGV: the gateway's id, the lease in ms, the page size, this exchange's serial number and that of the last one answered,
-- the claims, then each table's writes and how far it has been read.

local sums, gateways, own = KEYS[1], KEYS[2], KEYS[3]
local id, lease, page = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local serial, answered = tonumber(ARGV[4]), tonumber(ARGV[5])

local TABLES, CONNECTION_TABLE, CONNECTIONS = 4, 1, string.byte('s')
local TABLE_SIZE, MAX_ENTRY, SWEEP = 65536, 512, 500
local IDLE, DAY = 60000, 86400000 -- in ms
local FOUR = '>I4I4I4I4' -- held, wanted, saturated, holders
local NOTHING = struct.pack(FOUR, 0, 0, 0, 0)

local call, pack, read = redis.call, struct.pack, struct.unpack
local time = call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)

local function entriesOf(tableNumber) return KEYS[2 + 2 * tableNumber] end
local function orderOf(tableNumber) return KEYS[3 + 2 * tableNumber] end

local function expect(condition, what)
  if not condition then error('its keys were damaged: ' .. what, 0) end
end

local function callIfAny(command, key, args)
  if #args > 0 then return call(command, key, unpack(args)) end
  return args
end

local function highest(key)
  return tonumber(call('ZRANGE', key, -1, -1, 'WITHSCORES')[2]) or 0
end

local function current(entry)
  return entry and #entry >= 8 and #entry <= MAX_ENTRY and read('>d', entry) > now
end

-- write takes a list of {key, ttl, body}. It makes room by dropping the oldest entries, and a few that have expired.
local function write(tableNumber, list)
  if #list == 0 then return end
  local entries, order = entriesOf(tableNumber), orderOf(tableNumber)
  local position, ttl, fields, positions = highest(order), IDLE, {}, {}
  expect(position < micros + DAY * 1000, 'an entry is from the future')
  position = math.max(position, micros)
  for i, entry in ipairs(list) do
    fields[2 * i - 1], fields[2 * i] = entry[1], pack('>d', now + entry[2]) .. entry[3]
    positions[2 * i - 1], positions[2 * i] = position + i, entry[1]
    if tableNumber ~= CONNECTION_TABLE then ttl = math.max(ttl, entry[2]) end
  end
  callIfAny('HSET', entries, fields)
  callIfAny('ZADD', order, positions)

  local excess, oldest, dropped = call('ZCARD', order) - TABLE_SIZE, call('ZRANGE', order, 0, #list), {}
  for i, entry in ipairs(callIfAny('HMGET', entries, oldest)) do
    if i <= excess or not current(entry) then dropped[#dropped + 1] = oldest[i] end
  end
  callIfAny('HDEL', entries, dropped)
  callIfAny('ZREM', order, dropped)
  ttl = math.max(ttl, call('PTTL', order))
  call('PEXPIRE', entries, ttl)
  call('PEXPIRE', order, ttl)
end

local function writeAll(tableNumber, writes)
  local list, at = {}, 1
  while at <= #writes do
    local key, ttl, body
    key, ttl, body, at = read('>c16dI2c0', writes, at)
    list[#list + 1] = {key, ttl, body}
  end
  write(tableNumber, list)
end

local function updates(tableNumber, after)
  local found = call('ZRANGE', orderOf(tableNumber), '(' .. after, micros + DAY * 1000, 'BYSCORE', 'LIMIT', 0, page, 'WITHSCORES')
  local keys, out = {}, {}
  for i = 1, #found / 2 do keys[i] = found[2 * i - 1] end
  for i, entry in ipairs(callIfAny('HMGET', entriesOf(tableNumber), keys)) do
    if #keys[i] == 16 and current(entry) then out[#out + 1] = keys[i] .. pack('>I2', #entry - 8) .. entry:sub(9) end
  end
  return tonumber(found[#found] or after), table.concat(out)
end

-- applyClaims replaces the claims in one gateway's key with those that are packed in claims, keeps the sums, and packs the grants.
local function applyClaims(key, claims, members)
  local counters, size = {}, 33
  for i = 1, #claims / size do counters[i] = claims:sub(i * size - 32, i * size - 17) end
  local oldSums, oldClaims = callIfAny('HMGET', sums, counters), callIfAny('HMGET', key, counters)
  local newSums, newClaims, grants = {}, {}, {}
  for i, counter in ipairs(counters) do
    local keep, ask, limit, want, isSaturated = read('>I4I4I4I4B', claims, i * size - 16)
    local sum, before = newSums[counter] or oldSums[i] or NOTHING, newClaims[counter] or oldClaims[i] or NOTHING
    expect(#sum == 16 and #before == 16, 'a claim is malformed')
    local held, wanted, saturated, holders = read(FOUR, sum)
    local a, b, c, d = read(FOUR, before)
    held, wanted, saturated, holders = held - a, wanted - b, saturated - c, holders - d
    expect(held >= 0 and wanted >= 0 and saturated >= 0 and saturated <= holders and holders < members, 'a sum is wrong')

    local granted, after = 0, NOTHING
    if ask > 0 then
      granted = limit - held
      if granted > ask then granted = ask elseif granted < keep then granted = keep end
      after = pack(FOUR, granted, want, isSaturated, 1)
    end
    if after ~= before then
      newClaims[counter] = after
      newSums[counter] = pack(FOUR, held + granted, wanted + want, saturated + isSaturated, holders + (ask > 0 and 1 or 0))
    end
    grants[i] = pack('>I4I4I4I4I4', granted, held, wanted, saturated, holders)
  end

  local connections = {}
  for counter, sum in pairs(newSums) do
    if counter:byte() == CONNECTIONS then connections[#connections + 1] = {counter, sum == NOTHING and IDLE or 365 * DAY, sum:sub(1, 4)} end
  end
  for hash, values in pairs({[sums] = newSums, [key] = newClaims}) do
    local kept, gone, n = {}, {}, 0
    for counter, value in pairs(values) do
      if value == NOTHING then gone[#gone + 1] = counter else kept[n + 1], kept[n + 2], n = counter, value, n + 2 end
    end
    callIfAny('HSET', hash, kept)
    callIfAny('HDEL', hash, gone)
  end
  write(CONNECTION_TABLE, connections)
  return table.concat(grants)
end

-- sweep withdraws some of the claims of a gateway whose lease has run out.
local function sweep(members)
  local dead = call('ZRANGE', gateways, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1)[1]
  if not dead then return end
  local key, withdrawals = own:sub(1, -#id - 1) .. dead, {}
  local counters = call('HRANDFIELD', key, SWEEP)
  expect(#counters > 0, "a gateway's claims are gone")
  for _, counter in ipairs(counters) do
    if #counter == 16 then withdrawals[#withdrawals + 1] = counter .. NOTHING .. '\0' end
  end
  applyClaims(key, table.concat(withdrawals), members)
  if #counters < SWEEP or #withdrawals == 0 then
    call('UNLINK', key)
    call('ZREM', gateways, dead)
  end
end

-- join renews the gateway's lease. With no lease running, no sums, or an answer forgotten, nothing that was claimed can be relied on.
local function join(lostExchange)
  local born, last = tonumber(call('HGET', sums, 'born')), highest(gateways)
  expect(last <= now + 2 * lease and (not born or born > 0 and born <= micros), 'a time is in the future')
  if not born or last <= now or lostExchange then
    born = micros
    call('UNLINK', sums, gateways, entriesOf(CONNECTION_TABLE), orderOf(CONNECTION_TABLE))
    call('HSET', sums, 'born', born)
  end
  local ends, joined = tonumber(call('ZSCORE', gateways, id)), nil
  if ends then
    joined = tonumber(call('HGET', own, 'joined'))
    expect(joined, "a gateway's claims are gone")
  else
    call('UNLINK', own)
  end
  if not ends or ends <= now then
    joined = micros
    call('HSET', own, 'joined', joined)
  end
  call('HSET', own, 'serial', ARGV[4])
  call('ZADD', gateways, now + lease, id)
  for _, key in ipairs({sums, gateways, own, entriesOf(CONNECTION_TABLE), orderOf(CONNECTION_TABLE)}) do call('PEXPIRE', key, IDLE) end
  return born, joined
end

local function exchange()
  local ends = tonumber(call('ZSCORE', gateways, id))
  local reached = ends and tonumber(call('HGET', own, 'serial'))
  if reached and reached > serial and ends > now then return redis.error_reply('ERR a later exchange has overtaken this one') end
  local born, joined = join(reached and reached < answered)
  local members = call('ZCARD', gateways)
  sweep(members)
  local reply = {micros, born, joined, call('ZCOUNT', gateways, '(' .. now, '+inf'), applyClaims(own, ARGV[6], members)}
  for tableNumber = 1, TABLES do
    writeAll(tableNumber, ARGV[5 + 2 * tableNumber])
    reply[4 + 2 * tableNumber], reply[5 + 2 * tableNumber] = updates(tableNumber, ARGV[6 + 2 * tableNumber])
  end
  return reply
end

-- Gateways remember all that the ledger holds, so whatever has gone wrong with it, the cure is to start again.
local worked, result = pcall(exchange)
if worked then return result end
redis.pcall('UNLINK', unpack(KEYS))
return redis.error_reply(type(result) == 'table' and result.err or 'ERR ' .. tostring(result))

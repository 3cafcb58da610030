-- One gateway's exchange with its group's ledger. docs/guides/ledger.md has the layout of the keys, which is a stored format.
--
-- KEYS: sums, gateways, this gateway's claims, then each board's notices and their order.
-- ARGV: the gateway's id, the lease in ms, the page size, this exchange's serial number and that of the last one answered,
-- the claims, then each board's posts and how far it has been read.

local sums, gateways, own = KEYS[1], KEYS[2], KEYS[3]
local id, lease, page = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local serial, answered = tonumber(ARGV[4]), tonumber(ARGV[5])

local BOARDS, SEAT_BOARD, SEATS = 4, 1, string.byte('s')
local BOARD_SIZE, MAX_NOTICE, SWEEP = 65536, 512, 500
local IDLE, DAY = 60000, 86400000 -- in ms
local FOUR = '>I4I4I4I4' -- held, wanted, hungry, holders
local NOTHING = struct.pack(FOUR, 0, 0, 0, 0)

local call, pack, read = redis.call, struct.pack, struct.unpack
local time = call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)

local function noticesOf(board) return KEYS[2 + 2 * board] end
local function orderOf(board) return KEYS[3 + 2 * board] end

local function expect(sound, what)
  if not sound then error('its keys were damaged: ' .. what, 0) end
end

local function callIfAny(command, key, args)
  if #args > 0 then return call(command, key, unpack(args)) end
  return args
end

local function highest(key)
  return tonumber(call('ZRANGE', key, -1, -1, 'WITHSCORES')[2]) or 0
end

local function current(notice)
  return notice and #notice >= 8 and #notice <= MAX_NOTICE and read('>d', notice) > now
end

-- post takes a list of {key, life, body}. It makes room by dropping the oldest notices, and a few that have expired.
local function post(board, list)
  if #list == 0 then return end
  local notices, order = noticesOf(board), orderOf(board)
  local place, life, fields, places = highest(order), IDLE, {}, {}
  expect(place < micros + DAY * 1000, 'a notice is from the future')
  place = math.max(place, micros)
  for i, notice in ipairs(list) do
    fields[2 * i - 1], fields[2 * i] = notice[1], pack('>d', now + notice[2]) .. notice[3]
    places[2 * i - 1], places[2 * i] = place + i, notice[1]
    if board ~= SEAT_BOARD then life = math.max(life, notice[2]) end
  end
  callIfAny('HSET', notices, fields)
  callIfAny('ZADD', order, places)

  local excess, oldest, dropped = call('ZCARD', order) - BOARD_SIZE, call('ZRANGE', order, 0, #list), {}
  for i, notice in ipairs(callIfAny('HMGET', notices, oldest)) do
    if i <= excess or not current(notice) then dropped[#dropped + 1] = oldest[i] end
  end
  callIfAny('HDEL', notices, dropped)
  callIfAny('ZREM', order, dropped)
  life = math.max(life, call('PTTL', order))
  call('PEXPIRE', notices, life)
  call('PEXPIRE', order, life)
end

local function postAll(board, posts)
  local list, at = {}, 1
  while at <= #posts do
    local key, life, body
    key, life, body, at = read('>c16dI2c0', posts, at)
    list[#list + 1] = {key, life, body}
  end
  post(board, list)
end

local function news(board, after)
  local found = call('ZRANGE', orderOf(board), '(' .. after, micros + DAY * 1000, 'BYSCORE', 'LIMIT', 0, page, 'WITHSCORES')
  local keys, out = {}, {}
  for i = 1, #found / 2 do keys[i] = found[2 * i - 1] end
  for i, notice in ipairs(callIfAny('HMGET', noticesOf(board), keys)) do
    if #keys[i] == 16 and current(notice) then out[#out + 1] = keys[i] .. pack('>I2', #notice - 8) .. notice:sub(9) end
  end
  return tonumber(found[#found] or after), table.concat(out)
end

-- draw replaces the claims in one gateway's key with those that are packed in claims, keeps the sums, and packs the grants.
local function draw(key, claims, members)
  local tallies, size = {}, 33
  for i = 1, #claims / size do tallies[i] = claims:sub(i * size - 32, i * size - 17) end
  local oldSums, oldClaims = callIfAny('HMGET', sums, tallies), callIfAny('HMGET', key, tallies)
  local newSums, newClaims, grants = {}, {}, {}
  for i, tally in ipairs(tallies) do
    local keep, ask, limit, want, hunger = read('>I4I4I4I4B', claims, i * size - 16)
    local sum, before = newSums[tally] or oldSums[i] or NOTHING, newClaims[tally] or oldClaims[i] or NOTHING
    expect(#sum == 16 and #before == 16, 'a claim is malformed')
    local held, wanted, hungry, holders = read(FOUR, sum)
    local a, b, c, d = read(FOUR, before)
    held, wanted, hungry, holders = held - a, wanted - b, hungry - c, holders - d
    expect(held >= 0 and wanted >= 0 and hungry >= 0 and hungry <= holders and holders < members, 'a sum is wrong')

    local granted, after = 0, NOTHING
    if ask > 0 then
      granted = limit - held
      if granted > ask then granted = ask elseif granted < keep then granted = keep end
      after = pack(FOUR, granted, want, hunger, 1)
    end
    if after ~= before then
      newClaims[tally] = after
      newSums[tally] = pack(FOUR, held + granted, wanted + want, hungry + hunger, holders + (ask > 0 and 1 or 0))
    end
    grants[i] = pack('>I4I4I4I4I4', granted, held, wanted, hungry, holders)
  end

  local seats = {}
  for tally, sum in pairs(newSums) do
    if tally:byte() == SEATS then seats[#seats + 1] = {tally, sum == NOTHING and IDLE or 365 * DAY, sum:sub(1, 4)} end
  end
  for hash, values in pairs({[sums] = newSums, [key] = newClaims}) do
    local kept, gone, n = {}, {}, 0
    for tally, value in pairs(values) do
      if value == NOTHING then gone[#gone + 1] = tally else kept[n + 1], kept[n + 2], n = tally, value, n + 2 end
    end
    callIfAny('HSET', hash, kept)
    callIfAny('HDEL', hash, gone)
  end
  post(SEAT_BOARD, seats)
  return table.concat(grants)
end

-- sweep withdraws some of the claims of a gateway whose lease has run out.
local function sweep(members)
  local dead = call('ZRANGE', gateways, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1)[1]
  if not dead then return end
  local key, withdrawals = own:sub(1, -#id - 1) .. dead, {}
  local tallies = call('HRANDFIELD', key, SWEEP)
  expect(#tallies > 0, "a gateway's claims are gone")
  for _, tally in ipairs(tallies) do
    if #tally == 16 then withdrawals[#withdrawals + 1] = tally .. NOTHING .. '\0' end
  end
  draw(key, table.concat(withdrawals), members)
  if #tallies < SWEEP or #withdrawals == 0 then
    call('UNLINK', key)
    call('ZREM', gateways, dead)
  end
end

-- join renews the gateway's lease. With no lease running, no sums, or an answer forgotten, nothing that was claimed can be relied on.
local function join(forgetful)
  local born, last = tonumber(call('HGET', sums, 'born')), highest(gateways)
  expect(last <= now + 2 * lease and (not born or born > 0 and born <= micros), 'a time is in the future')
  if not born or last <= now or forgetful then
    born = micros
    call('UNLINK', sums, gateways, noticesOf(SEAT_BOARD), orderOf(SEAT_BOARD))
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
  for _, key in ipairs({sums, gateways, own, noticesOf(SEAT_BOARD), orderOf(SEAT_BOARD)}) do call('PEXPIRE', key, IDLE) end
  return born, joined
end

local function exchange()
  local ends = tonumber(call('ZSCORE', gateways, id))
  local reached = ends and tonumber(call('HGET', own, 'serial'))
  if reached and reached > serial and ends > now then return redis.error_reply('ERR a later exchange has overtaken this one') end
  local born, joined = join(reached and reached < answered)
  local members = call('ZCARD', gateways)
  sweep(members)
  local reply = {micros, born, joined, call('ZCOUNT', gateways, '(' .. now, '+inf'), draw(own, ARGV[6], members)}
  for board = 1, BOARDS do
    postAll(board, ARGV[5 + 2 * board])
    reply[4 + 2 * board], reply[5 + 2 * board] = news(board, ARGV[6 + 2 * board])
  end
  return reply
end

-- Gateways remember all that the ledger holds, so whatever has gone wrong with it, the cure is to start again.
local worked, result = pcall(exchange)
if worked then return result end
redis.pcall('UNLINK', unpack(KEYS))
return redis.error_reply(type(result) == 'table' and result.err or 'ERR ' .. tostring(result))

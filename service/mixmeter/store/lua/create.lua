#!lua
-- ARGV: a token, listing, snapshot, n, then pairs of a source and its next row.
if redis.call('EXISTS', HEAD, LOG, SOURCES) > 0 then
  open()
  return 0
end
local token, listing, snapshot, n = unpack(ARGV, 1, 4)
local now = now_ms()
redis.call('UNLINK', KEYS_NOW, KEYS_BEFORE)
for i = 5, #ARGV, 2 do redis.call('HSET', SOURCES, ARGV[i], ARGV[i + 1] .. ' ' .. now) end
redis.call('HSET', HEAD, 'format', FORMAT, 'identity', token, 'token', token, 'listing', listing,
  'snapshot', snapshot, 'n', n, 'entries', 0, 'base', 0, 'log_bytes', 0, 'sources', (#ARGV - 4) / 2)
return 1

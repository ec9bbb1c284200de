#!lua
-- ARGV: a token of the caller's, with which it can renew its hold.
local head = open()
if is_held(head) and head.holder ~= ARGV[1] then return 0 end
redis.call('HSET', HEAD, 'holder', ARGV[1], 'held_at', now_ms())
return 1

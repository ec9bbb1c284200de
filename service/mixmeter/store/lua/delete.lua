#!lua flags=allow-oom
-- Works on a damaged stream too, even if its head is no longer a hash.
refuse_newer(redis.pcall('HGET', HEAD, 'format'))
return redis.call('UNLINK', unpack(KEYS))

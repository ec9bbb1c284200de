#!lua flags=no-writes
-- ARGV: a source.
open()
check_sources()
return row_of(redis.call('HGET', SOURCES, ARGV[1]))

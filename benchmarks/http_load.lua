-- Arguments: path (with %d for the stream's number), streams, body ("" for a GET), "keys" or "".
local requests, sent, keyed, run = {}, 0, false, os.time() .. "-" .. tostring({}):sub(8)

function init(args)
  keyed = args[4] == "keys"
  local headers = { ["Content-Type"] = "application/json", ["Idempotency-Key"] = keyed and "@" or nil }
  for stream = 1, tonumber(args[2]) do
    local path = args[1]:gsub("%%d", stream - 1)
    requests[stream] = args[3] == "" and wrk.format("GET", path) or wrk.format("POST", path, headers, args[3])
  end
end

function request()
  sent = sent + 1
  local text = requests[sent % #requests + 1]
  return keyed and (text:gsub("@", run .. "-" .. sent)) or text
end

function done(summary, latency)
  local e = summary.errors
  print(string.format("%d %d %d %d %d", summary.requests, summary.duration, latency:percentile(50),
    latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout))
end

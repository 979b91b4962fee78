-- Has wrk end with requests a second, the p99 in milliseconds, and how many requests failed.
function done(run, latency)
  local e = run.errors
  print(string.format("summary %f %f %d", run.requests / run.duration * 1e6, latency:percentile(99) / 1000,
    e.connect + e.read + e.write + e.status + e.timeout))
end

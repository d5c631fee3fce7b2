format: 1
applies: [empty_shell, scripts]
inputs: [the URL of a record, its known-good values, Chromium]
checks: [render]
stop: [blocked, rate_limited]
dead_ends:
  - {probe: html, why: the server sends only a shell}
tested:
  on: 2026-12-25
  target: a loopback shop whose pages a script builds with no API

format: 1
applies: [app_state]
inputs: [the URL of a record, its known-good values]
checks: [app_state]
stop: [blocked, rate_limited]
tested:
  on: 2026-12-25
  target: a loopback shop that keeps its prices in cents in a script

format: 1
applies: [json_ld]
inputs: [the URL of a record, a schema]
checks: [json_ld]
stop: [blocked, rate_limited]
dead_ends:
  - {probe: rows, why: a listing's ItemList often has only its first few items}
tested:
  on: 2026-12-25
  target: a loopback shop whose products have JSON-LD in a graph

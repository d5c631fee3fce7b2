format: 1
applies: [valid, rows]
inputs: [the URL of a listing, known-good values from beyond its first page]
checks: [paging, scroll]
stop: [blocked, rate_limited]
dead_ends:
  - {probe: links, why: sorted and filtered views bring the same records again}
tested:
  on: 2026-12-25
  target: two loopback shops, one with next links and one with infinite scroll

format: 1
applies: [consent_wall]
inputs: [the URL of a walled page]
checks: [consent]
stop: [blocked, rate_limited, login_wall]
dead_ends:
  - {probe: render, why: a browser that clicks nothing sees the same wall}
tested:
  on: 2026-12-25
  target: two loopback shops, one with a scripted cookie and one with a form

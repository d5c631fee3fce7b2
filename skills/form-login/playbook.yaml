format: 1
applies: [login_wall]
inputs: [the login's values in the environment]
checks: [login]
stop: [blocked, rate_limited]
dead_ends:
  - {probe: render, why: a browser sees the same form}
tested:
  on: 2026-12-25
  target: a loopback shop with a CSRF token and sessions that expire

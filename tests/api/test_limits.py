from webmend.api.service import RateLimiter


def test_a_request_counts_for_a_minute_and_a_refused_one_not_at_all():
    limiter = RateLimiter(clock=iter([0, 10, 20, 20, 60, 61]).__next__)
    waits = [limiter.wait(name, 2) for name in ("a", "a", "a", "b", "a", "a")]
    assert waits == [0, 0, 40, 0, 0, 9]

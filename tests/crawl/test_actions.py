import time
from datetime import timedelta
from email.utils import format_datetime

import pytest

from tests.support.crawling import (
    CHALLENGE,
    SHELL,
    course,
    fetch,
    in_turn,
    listing,
    product,
    project_for,
    rows,
    shop,
)
from tests.support.projects import write
from tests.support.web import Reply
from webmend.crawl.fetcher import Fetcher
from webmend.crawl.retrieval.results import Fetched
from webmend.crawl.retrieval.state import Action, action_for, retry_after
from webmend.crawl.run import crawl
from webmend.history.tables import Attempt, now
from webmend.project.site import Politeness

TWO_ENGINES = "engines: {http: {}, second: {headers: {X-Engine: second}, cost: 5}}"
CUT = Reply(product(1)[:200], headers={"Content-Length": 5000})


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply("", 404), [("http", "not_found")]),
        (SHELL, [("http", "empty_shell"), ("second", "empty_shell")]),
        (Reply(CHALLENGE, 403), [("http", "blocked"), ("second", "blocked")]),
        (Reply("", 429), [("http", "rate_limited")] * 3),
        (Reply("", 503), [("http", "server_error")] * 3),
        (Reply("", 500), [("http", "server_error")] * 3),
        (CUT, [("http", "truncated")] * 3),
        (Reply("no gzip", headers={"Content-Encoding": "gzip"}), [("http", "truncated")] * 3),
        (Reply("", 401), [("http", "login_wall")]),
    ],
)
def test_each_outcome_has_its_action_and_each_attempt_its_row(tmp_path, serve, reply, expected):
    site = serve({"/p/1": reply})
    project = project_for(tmp_path, site, TWO_ENGINES)
    assert course(fetch(project, f"{site.url}/p/1")) == expected
    recorded = rows(project, Attempt)
    assert [(row.engine, row.outcome) for row in recorded] == expected
    assert [row.final for row in recorded] == [False] * (len(expected) - 1) + [True]
    assert site.paths.count("/p/1") == len(expected)


@pytest.mark.slow
def test_a_silent_server_gets_one_retry_and_a_closed_port_two(tmp_path, serve):
    site = serve({"/p/1": lambda _: time.sleep(1) or ""})
    project = project_for(tmp_path, site, f"timeout: 0.2\n{TWO_ENGINES}")
    assert course(fetch(project, f"{site.url}/p/1")) == [("http", "timeout")] * 2
    site.close()
    refused = fetch(project_for(tmp_path, site, TWO_ENGINES), f"{site.url}/p/1")
    assert course(refused) == [("http", "network_error")] * 3
    assert "0x" not in refused.reason


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_pauses_the_whole_host(tmp_path, serve, status):
    times = []

    def page(_):
        times.append(time.monotonic())
        return Reply("", status, {"Retry-After": 1}) if len(times) == 1 else product(1)

    site = serve({"/": listing("/p/1", "/p/2"), "/p/1": page, "/p/2": page})
    project = project_for(tmp_path, site, politeness="delay: 0.2, concurrency: 1")
    assert crawl(project, "shop").records == 2
    assert times[1] - times[0] >= 1


def test_retry_after_is_read_as_seconds_or_as_a_date():
    date = format_datetime(now() + timedelta(seconds=30), usegmt=True)
    assert 25 < retry_after({"retry-after": date}) <= 30
    assert retry_after({"retry-after": " 12 "}) == 12
    for useless in ("-5", "soon", "", "Mon, 01 Jan 2001 00:00:00 GMT"):
        assert retry_after({"retry-after": useless}) == 0


def test_waits_grow_and_stay_within_the_limit():
    rules, error = Politeness(), Fetched("server_error", "", status=500)
    assert [action_for(error, n, 0, rules).wait for n in range(2)] == [0.5, 1]
    assert action_for(error, 0, 60, rules).step == "stop"
    assert action_for(Fetched("blocked", ""), 0, 0, rules) == Action("escalate", pause=2)
    for_a_day = Fetched("rate_limited", "", headers={"retry-after": "86400"})
    assert action_for(for_a_day, 0, 1, rules) == Action("stop")


@pytest.mark.slow
def test_a_rate_limit_slows_the_crawl_until_every_page_gets_through(tmp_path, serve):
    served = []

    def limited(request):
        if sum(moment > time.monotonic() - 0.5 for moment in served) >= 6:
            return Reply("", 429, {"Retry-After": 0.5})
        served.append(time.monotonic())
        return product(request.path)

    site = serve({"/": shop(30)["/"], "/robots.txt": "", "*": limited})
    project = project_for(tmp_path, site, politeness="delay: 0, concurrency: 16")
    assert crawl(project, "shop").records == 30


def test_a_site_that_only_asks_for_patience_ends_the_crawl(tmp_path, serve):
    site = serve({"/": shop(20)["/"], "*": Reply("", 429, {"Retry-After": 86400})})
    run = crawl(project_for(tmp_path, site, politeness="delay: 0, max_wait: 0.5"), "shop")
    assert run.state == "unreachable" and "rate_limited" in run.reason
    assert len(site.requests) < 15


@pytest.mark.slow
def test_pauses_do_not_add_up_while_pages_take_turns_to_be_refused(tmp_path, serve):
    refusal = Reply("", 429, {"Retry-After": 1})
    site = serve({"/": shop(20)["/"], "/robots.txt": "", "*": refusal})
    project = project_for(tmp_path, site, politeness="delay: 0.1, concurrency: 4, max_wait: 1")
    assert crawl(project, "shop").state == "unreachable"
    assert sum(path.startswith("/p/") for path in site.paths) < 8  # the pages under way


@pytest.mark.slow
def test_a_pause_of_the_whole_max_wait_is_sat_out(tmp_path, serve):
    replies = in_turn(Reply("", 429, {"Retry-After": 20}), product(1))
    site = serve({"/": listing("/p/1"), "/p/1": lambda asked: time.sleep(0.3) or replies(asked)})
    run = crawl(project_for(tmp_path, site, politeness="delay: 0, max_wait: 20"), "shop")
    assert (run.state, run.records) == ("complete", 1)


@pytest.mark.slow
def test_a_hanging_site_ends_the_crawl_before_any_page_has_had_its_retry(tmp_path, serve):
    site = serve({"/": shop(20)["/"], "/robots.txt": "", "*": lambda _: time.sleep(3) or ""})
    politeness = "delay: 0, concurrency: 1, max_wait: 2.1"
    project = project_for(tmp_path, site, "engines: [http]\ntimeout: 2", politeness)
    run = crawl(project, "shop")
    assert run.state == "unreachable" and "timeout" in run.reason
    assert site.paths.count("/p/0") == 1


@pytest.mark.slow
def test_the_retry_after_a_timeout_has_only_the_time_that_is_left(tmp_path, serve):
    site = serve({"/p/1": lambda _: time.sleep(3) or ""})
    project = project_for(tmp_path, site, "timeout: 1.5", "delay: 0, max_wait: 2.4")
    reasons = [attempt.reason for attempt in fetch(project, f"{site.url}/p/1").attempts]
    assert reasons == ["no whole answer within 1.5 s", "no whole answer within 1 s"]


def test_a_fetch_waits_for_no_turn_beyond_its_patience(tmp_path, serve):
    site = serve(shop(2))
    with Fetcher(project_for(tmp_path, site, politeness="delay: 90"), "shop") as fetcher:
        first, second = (fetcher.fetch(f"{site.url}/p/{number}") for number in range(2))
    assert (first.outcome, second.outcome) == ("valid", "rate_limited")
    assert "/p/1" not in site.paths


def test_a_hopeless_family_is_left_for_a_resume_while_the_others_go_on(tmp_path, serve):
    reviews = [f"/r/{number}" for number in range(100)]
    site = serve(shop(3) | dict.fromkeys(reviews, Reply("", 500)))
    site.pages["/"] = listing(*reviews, "/p/0", "/p/1", "/p/2")
    project = project_for(tmp_path, site, politeness="delay: 0, retries: 0")
    text = project.site_path("shop").read_text()
    write(
        tmp_path, {"spiders/shop.yaml": text.replace("  listing", "  r: {match: ^/r/}\n  listing")}
    )

    run = crawl(project, "shop")
    assert (run.state, run.records) == ("unreachable", 3)
    assert run.reason.startswith("gave up on r;") and run.failed < 35

    site.pages |= dict.fromkeys(reviews, listing())
    run = crawl(project, "shop", resume=True)
    assert (run.state, run.pages, run.records) == ("complete", 104, 3)


def test_one_transient_error_costs_one_retry(tmp_path, serve):
    site = serve({"/p/1": in_turn(Reply("", 502), product(1))})
    fetched = fetch(project_for(tmp_path, site, TWO_ENGINES), f"{site.url}/p/1")
    assert course(fetched) == [("http", "server_error"), ("http", "valid")]
    assert fetched.attempts[1].route == "after server_error from http"

"""Repairs that need no browser."""

import json
import time

import pytest

from tests.support.hurdles import LOADING, PRODUCTS, listing, page, plain
from tests.support.models import Down, Say
from tests.support.web import Reply
from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.operate.loop import packet_of, repair, take_candidate
from webmend.review.changes import approve, reject
from webmend.review.drafts import CaseFiles
from webmend.review.rollouts import promote

WALL = page(
    "<h1>Wir verwenden Cookies</h1><button onclick='ok()'>Alle akzeptieren</button>",
    "function ok() { document.cookie = 'consent=ja; path=/'; location.reload() }",
)
API = {"api_match": r"^/p/(\d+)", "api_url": "/api/v2/items/{1}?lang=en"}


@pytest.fixture(autouse=True)
def no_browser(monkeypatch):
    monkeypatch.setattr("webmend.crawl.retrieval.engines.find_browser", lambda _: None)


def has_consented(request):
    return "consent=ja" in request.headers.get("Cookie", "")


def walled(item, request):
    return plain(item, request) if has_consented(request) else WALL


def shell(*_):
    return page(LOADING, "start('token=\"abcdef123456\"')")


def roll_out(course, *cases):
    for case in cases:
        approve(course.project, case.id)
        promote(course.project.family(f"shop/{case.family}"))
    assert course.crawl()
    assert course.records == PRODUCTS


def skill_uses(course):
    events = Ledger(course.project.state).rows(Event, "kind LIKE 'skill_%'")
    return [(event.detail["skill"], event.kind) for event in events]


@pytest.mark.slow
def test_a_skill_is_followed_first_and_its_use_is_recorded(course):
    course.break_with(walled)
    case = course.repair()
    assert course.offered(case).cookies == {"consent": "ja"}
    assert skill_uses(course) == [("consent-wall", "skill_passed")]
    assert "Wir verwenden Cookies" in course.report(case)
    roll_out(course, case)


@pytest.mark.slow
def test_a_wall_round_the_whole_site_is_mended_in_one_round(course):
    course.put_up(walled)
    course.site.pages["/"] = lambda request: listing(request) if has_consented(request) else WALL
    assert not course.crawl()
    case = course.repair()
    assert (case.family, case.other_families) == ("listing", {"product": {"strategy": 1}})
    assert course.repair().id == case.id
    roll_out(course, case)


@pytest.mark.slow
def test_a_skill_that_failed_is_not_followed_again(course):
    course.break_with(lambda *_: WALL)
    assert course.repair().state == "needs_person"
    assert not course.crawl()
    assert course.repair().state == "needs_person"
    assert skill_uses(course) == [("consent-wall", "skill_failed")]


def test_a_skill_that_says_to_stop_is_obeyed(course):
    course.commit(
        {
            "skills/ask-legal/SKILL.md": "---\nname: ask-legal\ndescription: Do not go on.\n---\n",
            "skills/ask-legal/playbook.yaml": """
                applies: [consent_wall, consent_button]
                stop: [consent_wall]
                tested: {on: 2026-01-01, target: a shop}
            """,
        }
    )
    course.break_with(walled)
    case = course.repair()
    assert case.state == "needs_person"
    assert case.reason == "the skill ask-legal says to stop at consent_wall"
    assert not any(map(has_consented, course.site.requests))


@pytest.mark.slow
def test_data_that_a_shell_embeds(course):
    def embedding(item, _):
        state = {"c": item["sku"], "t": item["name"], "p": item["price"], "s": item["availability"]}
        return page(f"{LOADING}<script id='s' type='application/json'>{json.dumps(state)}</script>")

    course.break_with(embedding)
    case = course.repair()
    assert course.offered(case).markers[0].in_ == "//script[@id='s']"
    roll_out(course, case)


@pytest.mark.slow
def test_a_server_that_has_become_slow(course):
    course.use_engines("{http: {timeout: 0.2}}")
    course.break_with(lambda item, request: time.sleep(0.6) or plain(item, request))
    assert course.offered(course.repair()).timeout == 15


@pytest.mark.slow
def test_a_rate_limit_that_no_sample_shows(course):
    def limited(item, request):
        return plain(item, request) if item == PRODUCTS[0] else Reply("Too many requests", 429)

    course.break_with(limited)
    course.put_up(plain)
    case = course.repair()
    assert course.offered(case).delay == 1
    assert "the canary is its real test" in course.report(case)


def test_an_outage_that_has_passed_needs_no_change(course):
    course.break_with(lambda *_: Reply("Internal server error", 500))
    course.put_up(plain)
    case = course.repair()
    assert (case.state, case.branch) == ("resolved", None)
    assert repair(course.project).cases == []


@pytest.mark.slow
def test_a_strategy_that_was_turned_down_is_not_offered_again(course):
    course.break_with(walled)
    reject(course.project, course.repair().id, why="ask the shop first")
    assert not course.crawl()
    assert course.repair().state == "rejected"


@pytest.mark.slow
def test_with_nothing_known_good_a_person_gets_the_strategy_to_judge(course, tmp_path):
    for folder in (".webmend", "fixtures"):
        (course.project.root / folder).rename(tmp_path / folder)
    course.break_with(walled)
    case = course.repair()
    assert case.state == "needs_person"
    suggested = CaseFiles(course.project, case.id).partial_path
    assert take_candidate(course.project, None, suggested).cases[0].state == "in_review"


@pytest.mark.slow
def test_the_model_revises_once_and_selectors_ride_along(course, serve_model):
    model = serve_model(
        Say({"hypothesis": "an API"} | API | {"api_url": "/api/v1/items/{1}"}),
        Say({"hypothesis": "an API for each [product](http://x)"} | API),
    )
    course.break_with(shell)
    case = course.repair()
    assert case.versions == {"strategy": 1, "selectors": 2}, course.report(case)
    first, second, second_opinion = model.prompts
    assert second_opinion.startswith("You repair the selectors")
    assert "Loading…" in first
    assert "abcdef123456" not in first
    assert "not_found" in second
    assert "`[product](http://x)`" in course.report(case)
    roll_out(course, case)


def test_after_one_revision_comes_a_person(course, serve_model):
    disguise = {"hypothesis": "a bot filter", "headers": [{"name": "User-Agent", "value": "Human"}]}
    model = serve_model(Say(disguise), Say({"hypothesis": "slow", "timeout": 5}), Say({}))
    course.break_with(shell)
    assert course.repair().state == "needs_person"
    assert len(model.requests) == 2
    assert "may not set the header User-Agent" in model.prompts[1]
    assert all(request.headers["User-Agent"] != "Human" for request in course.site.requests)


@pytest.mark.slow
def test_a_model_that_is_down_leaves_the_case_open(course, serve_model):
    serve_model(*[Down()] * 9)
    course.break_with(shell)
    assert course.repair().state == "open"


@pytest.mark.slow
def test_a_person_answers_the_packet(course, tmp_path):
    course.break_with(shell)
    case = course.repair()
    packet = packet_of(course.project, case.id)
    assert all(part in packet for part in ("empty_shell", '"engines"', "api_match", "Loading…"))
    (answer := tmp_path / "answer.json").write_text(json.dumps({"hypothesis": "an API"} | API))
    [case] = take_candidate(course.project, case.id, answer).cases
    assert course.offered(case).api.url == API["api_url"]


@pytest.mark.parametrize(
    ("version", "why"),
    [
        ("api: {match: ^/p/, url: '/api/v2/items/0?lang=en'}", "sku"),
        ("api: {match: ^/p/, url: /api/menu}", "sku"),
        ("api: {match: ^/p/(.), url: '{other}/api/{1}'}", "hosts"),
        ("wait: 5", "needs a browser"),
    ],
)
def test_a_hand_written_version_passes_the_same_gate(course, serve, tmp_path, version, why):
    other = serve()
    course.break_with(shell)
    (file := tmp_path / "v1.yaml").write_text(version.replace("{other}", other.url))
    [case] = take_candidate(course.project, None, file).cases
    assert case.state == "needs_person"
    assert why in case.reason
    assert not other.requests


def test_a_wrong_candidate_names_its_line(course, tmp_path):
    course.break_with(shell)
    (file := tmp_path / "v1.yaml").write_text("wait: 1\nengines: [brwser]\n")
    with pytest.raises(UsageError, match="no engine 'brwser'") as error:
        take_candidate(course.project, None, file)
    assert error.value.line == 2
    assert [case.state for case in Cases(course.project.state).all()] == ["open"]

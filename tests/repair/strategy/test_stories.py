"""Whole repairs in a real browser, from the failing crawl to true values."""

import pytest

from tests.support.hurdles import BLOCK, PRODUCTS, behind, from_api, late
from webmend.review.changes import approve
from webmend.review.following import rollouts_of
from webmend.review.rollouts import promote, rollback

WALL = """<div role='dialog'><h2>We value your privacy</h2><p>We use cookies.</p>
<button>Manage settings</button><button id='yes' onclick='go()'>Accept all</button></div>"""


@pytest.fixture(autouse=True)
def browser(course):
    course.use_browser()


def roll_out(course, case):
    approve(course.project, case.id)
    promote(course.project.family("shop/product"))
    assert course.crawl()
    assert course.records == PRODUCTS


@pytest.mark.slow
def test_content_that_needs_a_longer_wait(course):
    course.break_with(late(5000))
    case = course.repair()
    assert "//h1" in course.offered(case).wait_for
    assert case.versions == {"strategy": 1}
    roll_out(course, case)


@pytest.mark.slow
def test_content_behind_a_consent_click(course):
    course.break_with(behind(WALL))
    case = course.repair()
    assert course.offered(case).click == ["//button[@id='yes']"]
    assert "skill consent-wall" in course.report(case)
    roll_out(course, case)


@pytest.mark.slow
def test_data_that_moved_to_an_api(course):
    course.break_with(from_api)
    case = course.repair()
    strategy = course.offered(case)
    assert (strategy.api.url, strategy.engines) == ("/api/v2/items/{1}?lang=en", ["http"])
    assert case.versions == {"strategy": 1, "selectors": 2}
    roll_out(course, case)

    family = course.project.family("shop/product")
    rollback(family)
    assert {kind: r.stable for kind, r in rollouts_of(family).items()} == {
        "selectors": 1,
        "strategy": 0,
    }


def test_a_hard_block_ends_with_a_person_and_no_attempt_at_evasion(course, serve_model):
    model = serve_model()
    course.break_with(lambda *_: BLOCK)
    case = course.repair()
    assert (case.state, case.branch) == ("needs_person", None)
    assert "evades no block" in case.reason
    assert sum(path.startswith("/p/") for path in course.site.paths) == 2  # one for each engine
    assert not model.requests

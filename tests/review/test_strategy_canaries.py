"""A strategy's canary, judged slice against slice on real crawls."""

import pytest

from tests.support.hurdles import LOADING, PRODUCTS, page, plain
from tests.support.web import Reply
from webmend.history.cases import Cases
from webmend.operate.loop import take_candidate
from webmend.review.canaries import advance, canary_stats
from webmend.review.changes import approve
from webmend.review.following import rollouts_of

API = "{engines: http, api: {match: '^/p/(.+)', url: '/api/v2/items/{1}?lang=en'}}"
COOKIE = "cookies: {seen: 'yes'}"


def shell(*_):
    return page(LOADING, "start()")


def needs_a_cookie(item, request):
    return (plain if "seen=yes" in request.headers.get("Cookie", "") else shell)(item, request)


@pytest.fixture
def send_out(course, tmp_path):
    def send(hurdle, version, steps="[1]"):
        course.commit({"repair/policy.yaml": f"canary: {{steps: {steps}, min_pages: 2}}"})
        course.break_with(hurdle)
        (file := tmp_path / "v1.yaml").write_text(version)
        [case] = take_candidate(course.project, None, file).cases
        approve(course.project, case.id)
        return course.project.family("shop/product")

    return send


def actions(course):
    course.crawl()
    return [step.action for step in advance(course.project)]


@pytest.mark.slow
def test_a_strategy_and_its_selectors_widen_and_are_promoted_together(course, send_out):
    family = send_out(shell, API, "[0.5, 1]")
    assert actions(course) == ["widened"]
    assert course.records == PRODUCTS  # The canary had the pages that the stable strategy lost.
    assert actions(course) == ["promoted"]
    assert {k: r.stable for k, r in rollouts_of(family).items()} == {"selectors": 2, "strategy": 1}
    assert [case.state for case in Cases(course.project.state).all()] == ["resolved"]
    assert course.records == PRODUCTS


@pytest.mark.slow
def test_both_go_back_when_the_api_misses_live_pages(course, send_out):
    family = send_out(shell, API)
    for n in (0, 1):
        course.site.pages[f"/api/v2/items/{n}?lang=en"] = Reply("Not found", 404)
    assert actions(course) == ["rolled_back"]
    back = {kind: (r.stable, r.canary, r.rolled_back) for kind, r in rollouts_of(family).items()}
    assert back == {"selectors": (1, None, [2]), "strategy": (0, None, [1])}
    [case] = Cases(course.project.state).all()
    assert (case.state, set(case.turned_down[0].versions)) == ("open", {"strategy"})


def test_valid_pages_whose_records_fail_count_against_it(course, send_out):
    family = send_out(needs_a_cookie, COOKIE)
    course.put_up(lambda item, request: needs_a_cookie(item | {"sku": ""}, request))
    course.site.pages["/p/0"] = Reply("Not found", 404)
    course.crawl()
    strategy = canary_stats(family)["strategy"]
    assert (strategy.pages, strategy.failed) == (5, 5)
    assert [step.action for step in advance(course.project)] == ["rolled_back"]

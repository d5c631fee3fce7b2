import pytest

from webmend.crawl.router import Router, group_of
from webmend.history.routing import FamilyRoute, RoutingPolicy
from webmend.project.policy import RoutingRules

COSTS = {"http": 1.0, "browser": 60.0}
LEARNT = {"product": FamilyRoute(engine="browser", demoted=["http"], reason="")}


def router_with(routes=None):
    return Router(RoutingPolicy(site="shop", version=2, routes=routes or {}), RoutingRules())


def crawl(router, pages, http, browser="valid", family="product"):
    """The first engine of each page, where each engine always gives the same outcome."""
    firsts = []
    for page in range(pages):
        engines = router.order(family, f"/p/{page}", COSTS).engines
        firsts.append(engines[0])
        for engine in engines:
            router.observe(family, engine, outcome := {"http": http, "browser": browser}[engine])
            if outcome == "valid":
                break
    return firsts


def test_a_crawl_stops_trying_an_engine_that_keeps_failing():
    firsts = crawl(router_with(), 200, "empty_shell")
    assert firsts[:4] == ["http", "http", "http", "browser"]
    assert 10 < firsts.count("http") < 20


def test_families_learn_apart():
    router = router_with()
    crawl(router, 10, "blocked")
    assert set(crawl(router, 10, "valid", family="listing")) == {"http"}


@pytest.mark.parametrize("outcome", ["timeout", "server_error", "rate_limited", "not_found"])
def test_a_failure_that_is_not_the_engines_teaches_nothing(outcome):
    assert set(crawl(router_with(), 30, outcome)) == {"http"}


def test_the_cheap_engine_stays_first_while_nothing_works():
    assert set(crawl(router_with(), 30, "blocked", browser="blocked")) == {"http"}


def test_a_policy_is_followed_and_probed():
    router = router_with(LEARNT)
    assert crawl(router, 100, "empty_shell").count("http") == 5
    assert router.order("product", "/p/1", COSTS).reason == "policy v2: http keeps failing"


def test_one_good_probe_brings_the_cheap_engine_back():
    assert set(crawl(router_with(LEARNT), 20, "valid")[1:]) == {"http"}


def test_lone_fetches_probe_too():
    routes = [router_with(LEARNT).order("product", f"/p/{n}", COSTS) for n in range(400)]
    assert 10 <= sum(route.engines[0] == "http" for route in routes) <= 30


def test_a_policy_cannot_name_an_engine_that_the_site_has_dropped():
    assert router_with(LEARNT).order("product", "/p/1", {"http": 1}).engines == ["http"]


@pytest.mark.parametrize(
    ("url", "group"),
    [
        ("https://Shop.example/p/alder-kettle-4417?ref=1", "shop.example/p/*"),
        ("https://shop.example/p/6230/", "shop.example/p/*"),
        ("https://shop.example/2026/03/a-story.html", "shop.example/*/*/*.html"),
        ("https://shop.example/api/v2/products/4417.json", "shop.example/api/v2/*.json"),
        ("https://user:secret@shop.example:8443/", "shop.example:8443/"),
    ],
)
def test_other_urls_are_grouped_by_host_and_shape(url, group):
    assert group_of(url) == group

"""The scout with a scripted model: these prove the wiring and the gate, not a model's skill."""

import pytest

from tests.support import shops
from tests.support.models import Say, Use
from tests.support.scouting import comparable, crawled, report_of, scouted
from webmend.errors import UsageError
from webmend.scout.model import MAX_TURNS

RIGHT = {
    ":rows": "//li[@class='item']",
    "sku": "./code",
    "name": "./h3",
    "price": "./p[@class='price']",
    "availability": "./p[@class='stock']",
}
TYPES = {"sku": "text", "name": "text", "price": "price", "availability": "availability"}


def finish(site, **changes):
    selectors = [{"target": name, "xpath": xpath} for name, xpath in (RIGHT | changes).items()]
    return Use("finish", {"source": "html", "url": f"{site.url}/c/chairs", "selectors": selectors})


@pytest.mark.slow
def test_a_description_is_enough_and_no_secret_is_sent(project, serve, serve_model, monkeypatch):
    monkeypatch.setenv("SHOP_EMAIL", shops.USER)
    monkeypatch.setenv("SHOP_PASSWORD", shops.PASSWORD)
    site = serve(shops.behind_login(shops.rows_shop()))
    fields = [{"name": n, "type": kind, "description": f"Its {n}"} for n, kind in TYPES.items()]
    model = serve_model(
        Say({"fields": fields}),
        Use("probe", {"probe": "html", "url": f"{site.url}/c/chairs"}),
        Use("view", {"source": "html", "url": f"{site.url}/c/chairs"}),
        finish(site),
    )
    case = scouted(project, site, schema=None, description="every product, with price and stock")

    assert "The schema, as a model drafted it" in report_of(project, case)
    assert comparable(crawled(project, case)) == comparable(shops.PRODUCTS)
    assert len(model.requests) == 4
    assert "<h3>Oak Chair" in model.prompts[-1]
    assert not [p for p in model.prompts if shops.USER in p or shops.PASSWORD in p]


def test_what_the_gate_refuses_twice_is_not_offered(project, serve, serve_model):
    site = serve(shops.rows_shop())
    model = serve_model(*[finish(site, price="//footer")] * 3)
    case = scouted(project, site)
    assert (case.state, case.branch) == ("needs_person", None)
    assert len(model.requests) == 2
    assert "Refused: " in model.prompts[-1]


@pytest.mark.slow
def test_the_loop_ends_and_stays_on_the_site(project, serve, serve_model):
    elsewhere = serve()
    model = serve_model(*[Use("probe", {"probe": "fetch", "url": elsewhere.url})] * 20)
    case = scouted(project, serve(shops.rows_shop()))
    assert f"no result after {MAX_TURNS} turns" in case.reason
    assert (len(model.requests), elsewhere.requests) == (MAX_TURNS, [])


def test_the_token_budget_holds(project, serve, serve_model):
    model = serve_model()
    (project.root / "repair/policy.yaml").write_text("model: {budget: {case_tokens: 10}}")
    assert scouted(project, serve(shops.rows_shop())).state == "needs_person"
    assert not model.requests


def test_a_description_needs_a_model(project, serve):
    with pytest.raises(UsageError, match="no model"):
        scouted(project, serve(), schema=None, description="every product")

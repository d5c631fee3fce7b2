"""Every shipped skill is well formed, and holds on a site of its kind."""

import pytest

from tests.support import shops
from tests.support.scouting import needs_browser
from webmend.project import Project
from webmend.project.shipped import EXAMPLE
from webmend.scout.by_hand import run_probe, verify
from webmend.scout.inputs.examples import KnownRecord
from webmend.skills import Library

SHIPPED = Library(Project(EXAMPLE)).all()
SECTIONS = ("Applies", "Inputs", "Checks", "Evidence", "Stop", "Verify", "Dead ends", "Last tested")
FIRST, LATER, LAST = (shops.PRODUCTS[index] for index in (0, 5, -1))
PRODUCT = shops.address(FIRST)
PLAIN = [
    ("json-ld", shops.json_ld_shop, PRODUCT, FIRST),
    ("app-state", shops.app_state_shop, PRODUCT, FIRST),
    ("paging", shops.plain_shop, "/c/chairs", LATER),
    ("consent-wall", lambda: shops.behind_consent(shops.plain_shop()), PRODUCT, FIRST),
    ("form-login", lambda: shops.behind_login(shops.plain_shop()), PRODUCT, FIRST),
]
IN_A_BROWSER = [
    ("own-api", shops.api_shop, PRODUCT, FIRST),
    ("client-rendered", shops.rendered_shop, PRODUCT, FIRST),
    ("paging", shops.scrolling_shop, "/", LAST),
    ("consent-wall", lambda: shops.behind_consent(shops.plain_shop(), False), PRODUCT, FIRST),
]


def known(site, path, product):
    return KnownRecord(site.url + path, {"name": product["name"], "price": product["price"]})


@pytest.mark.parametrize("skill", SHIPPED, ids=lambda skill: skill.name)
def test_its_text_says_all_that_its_playbook_does(skill):
    assert all(f"## {section}\n" in skill.body for section in SECTIONS)
    assert all(f"webmend probe {probe} " in skill.body for probe in skill.playbook.checks)
    assert str(skill.playbook.tested.on) in skill.body
    assert skill.name in {name for name, *_ in PLAIN + IN_A_BROWSER}


@pytest.mark.parametrize(("name", "shop", "path", "product"), PLAIN)
def test_it_holds_on_its_site(project, serve, name, shop, path, product):
    result = verify(project, name, known(serve(shop()), path, product))
    assert result.passed, result.reason


@pytest.mark.slow
@pytest.mark.parametrize(("name", "shop", "path", "product"), IN_A_BROWSER)
def test_it_holds_on_its_site_with_a_browser(project, serve, name, shop, path, product):
    needs_browser()
    result = verify(project, name, known(serve(shop()), path, product))
    assert result.passed, result.reason


def test_it_fails_on_other_values_and_then_needs_attention(project, serve):
    site = serve(shops.json_ld_shop())
    assert not verify(project, "json-ld", known(site, PRODUCT, LATER)).passed
    assert Library(project).attention()["json-ld"].startswith("failing: ")
    assert verify(project, "json-ld", known(site, PRODUCT, FIRST)).passed
    assert "json-ld" not in Library(project).attention()


def test_a_site_of_another_kind_is_not_held_against_it(project, serve):
    result = verify(project, "json-ld", known(serve(shops.plain_shop()), PRODUCT, FIRST))
    assert "does not apply" in result.reason
    assert "json-ld" not in Library(project).attention()


def test_a_probe_shows_no_token(project, serve):
    state = '<script>state = {"user": {"token": "abcdef123456"}, "name": "Stool"}</script>'
    site = serve({"/": shops.page(shops.PROSE * 3, state)})
    [document] = run_probe(project, "app_state", site.url).plain()["documents"]
    assert document["values"] == {"user.token": "REDACTED", "name": "Stool"}

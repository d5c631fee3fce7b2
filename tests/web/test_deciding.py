"""A reviewer's week in Chromium: the fleet, a case, each decision, and the records."""

import csv
import re
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.fleet import NEW, WARES, add_site, shop_pages
from tests.support.web import Reply
from webmend.crawl.run import crawl
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event
from webmend.operate.decisions import decide
from webmend.operate.loop import repair
from webmend.repair.health import judge
from webmend.review.repository import Repository

CASE = "shop-product-1"
slow = pytest.mark.slow


def states(project):
    return {case.site: case.state for case in Cases(project.state).all()}


@slow
def test_keys_decide_one_case_after_another(project, pages, broken, tab):
    for name in ("one", "two", "three"):
        broken(name)
    tab.goto(f"{pages(project)}/")
    tab.get_by_role("link", name="Review 3 cases").click()
    expect(tab.frame_locator("#old-frame").locator("webmend-marks span.was")).to_have_text("price")
    expect(tab.frame_locator("#new-frame").locator("webmend-marks span.now")).to_have_text("price")
    expect(tab.locator(".selectors .removed")).to_have_text("//p[@class='price']")
    expect(tab.locator(".values tr", has_text="/p/2").first).to_contain_text("25.50")

    tab.keyboard.press("a")
    expect(tab.get_by_role("status")).to_contain_text("Merged one-product-1")
    expect(tab.locator("h1")).to_have_text("two-product-1")
    tab.wait_for_load_state()
    tab.keyboard.press("r")
    tab.keyboard.type("it's the price of a part")  # It has the keys for other decisions.
    tab.keyboard.press("Enter")
    expect(tab.locator("h1")).to_have_text("three-product-1")
    tab.wait_for_load_state()
    tab.keyboard.press("r")
    tab.keyboard.press("Escape")
    tab.get_by_label("Reason").fill("a test of theirs")
    tab.keyboard.press("Enter")  # Alone, that decides nothing.
    tab.keyboard.press("d")
    expect(tab.get_by_role("status")).to_contain_text("Dismissed three-product-1")

    assert states(project) == {"one": "approved", "two": "rejected", "three": "resolved"}
    [rejected] = Ledger(project.state).rows(Event, "kind = 'case_rejected' AND site = 'two'")
    assert (rejected.reason, rejected.actor) == (
        "it's the price of a part",
        Repository(project).user(),
    )


@slow
def test_a_change_is_promoted_and_rolled_back(project, pages, broken, tab):
    broken()
    case, track = f"{pages(project)}/cases/{CASE}", project.family("shop/product").selectors
    for button, stable in (("Approve", 1), ("Promote", 2), ("Roll back", 1)):
        tab.goto(case)
        expect(tab.locator(".selectors .added")).to_contain_text("amount")
        tab.get_by_role("button", name=button).click()
        expect(tab.locator("h1")).to_have_text("Fleet")
        assert track.rollout().stable == stable
    expect(tab.get_by_role("row", name="shop")).not_to_contain_text("Healthy")
    tab.goto(case)
    expect(tab.locator(".history")).to_contain_text(
        re.compile(r"Rolled back by.*Promoted by", re.S)
    )


@slow
def test_a_decision_on_a_case_that_has_moved_is_refused(project, pages, broken, tab):
    broken()
    tab.goto(f"{pages(project)}/cases/{CASE}")
    repository, path = Repository(project), "selectors/shop/product/v2.yaml"
    edited = repository.read(f"webmend/{CASE}", path).replace(b"'amount'", b"'nothing'")
    repository.point(
        f"webmend/{CASE}", repository.commit(f"webmend/{CASE}", {path: edited}, "Edit")
    )
    tab.get_by_role("button", name="Approve").click()
    expect(tab.get_by_role("alert")).to_contain_text("has changed since you looked at it")
    expect(tab.locator(".selectors .added")).to_contain_text("'nothing'")
    expect(tab.locator(".check.failed").first).to_be_visible()

    decide(project, CASE, "reject", by="another reviewer", why="wrong")
    tab.get_by_role("button", name="Approve").click()
    expect(tab.get_by_role("alert")).to_contain_text("rejected already, by another reviewer")
    assert states(project) == {"shop": "rejected"}


@slow
def test_the_fleet_shows_forty_sites_worst_first_and_follows_crawls(project, pages, serve, tab):
    site = serve(shop_pages())
    add_site(project, "shop", site.url, "schedule: '0 6 * * *'")
    for number in range(39):
        project.site_path(f"idle{number}").write_bytes(project.site_path("shop").read_bytes())
    judge(project, crawl(project, "shop"))
    tab.goto(f"{pages(project)}/")
    rows = tab.locator("tbody tr")
    expect(rows.last).to_contain_text(re.compile(r"shop\s+Healthy.*in \w", re.S))
    assert rows.count() == 40
    expect(rows.last).to_be_in_viewport(ratio=0.9)

    site.pages |= shop_pages(NEW)
    judge(project, crawl(project, "shop"))
    expect(rows.first).to_contain_text(re.compile(rf"shop\s+Broken\s+price.*{len(WARES)}", re.S))
    expect(rows.first.get_by_role("img")).to_have_accessible_name("1 of the last 2 crawls failed")


@slow
def test_records_are_browsed_and_downloaded(project, pages, broken, tab):
    broken()
    tab.goto(f"{pages(project)}/sites/shop")
    expect(tab.locator("tbody tr")).to_have_count(len(WARES))
    expect(tab.get_by_role("row", name="Kettle")).to_contain_text("11.50")
    tab.get_by_role("link", name="Held back").click()
    tab.get_by_role("searchbox").fill("whisk")
    tab.keyboard.press("Enter")
    expect(tab.locator("tbody tr")).to_have_count(1)
    expect(tab.locator("tbody tr")).to_contain_text("price: required")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="CSV").click()
    held = csv.DictReader(download.value.path().read_text().splitlines())
    assert sorted((row["name"], row["price"]) for row in held) == [(w, "") for w in sorted(WARES)]


@pytest.mark.slow
def test_a_strategy_case_shows_its_attempts(project, pages, serve):
    site = serve(shop_pages())
    add_site(project, "shop", site.url, "engines: [http]")
    judge(project, crawl(project, "shop"))
    site.pages |= {f"/p/{n}": Reply("Forbidden", 403) for n in range(len(WARES))}
    crawl(project, "shop")
    [case] = repair(project).cases
    text = httpx2.get(f"{pages(project)}/cases/{case.id}", trust_env=False, timeout=120).text
    attempts = text.partition("Attempts in the last crawls")[2].partition("</section>")[0]
    assert re.findall(r'class="pill \w+">(\w+)', attempts) == ["blocked", "valid"]
    assert "Point to fix" not in text


@pytest.mark.slow
def test_a_field_that_was_added_on_the_branch_is_shown(project, pages, broken):
    broken()
    repository, folder, branch = Repository(project), "selectors/shop/product", f"webmend/{CASE}"
    schema, version = (repository.read(branch, f"{folder}/{n}.yaml") for n in ("schema", "v2"))
    files = {
        f"{folder}/schema.yaml": schema + b"  about: {type: text, required: false}\n",
        f"{folder}/v2.yaml": re.sub(rb"( +)name:", rb"\1about: //main/p[last()]\n\1name:", version),
    }
    repository.point(branch, repository.commit(branch, files, "Read one more field"))
    text = httpx2.get(f"{pages(project)}/cases/{CASE}", trust_env=False, timeout=120).text
    assert "has edited the branch" in text
    assert "made to last" in text.partition('data-target="about"')[2]


@pytest.mark.slow
def test_a_fix_is_refused_once_a_crawl_has_brought_other_pages(project, pages, broken):
    broken()
    http = httpx2.Client(base_url=f"{pages(project)}/cases/{CASE}", trust_env=False, timeout=120)
    seen = re.search(r'data-seen="(.*?)"', http.get("/fix").text)[1]
    form = {"seen": seen, "selectors": {"name": "h1", "price": ".amount"}, "target": "price"}
    assert http.post("/fix/values", json=form).is_success
    crawl(project, "shop")
    repair(project)
    for path in ("/fix/values", "/fix"):
        assert "has changed since" in http.post(path, json=form).text


def test_a_decision_waits_for_a_repair_that_is_under_way(project, broken, monkeypatch):
    broken()
    monkeypatch.setattr("webmend.operate.decisions.PATIENCE", 0)
    with lock(project.state, f"case-{CASE}"), ThreadPoolExecutor() as other:
        refusal = other.submit(decide, project, CASE, "dismiss", by="reviewer").exception()
    assert "is being worked on" in str(refusal)
    assert states(project) == {"shop": "in_review"}


@pytest.mark.slow
def test_what_does_not_exist_is_named(project, pages):
    http = httpx2.Client(base_url=pages(project), trust_env=False, headers={"Accept": "text/html"})
    for path, said in {"/cases/x": "no case", "/sites/x": "no site", "/new/x": "again"}.items():
        answer = http.get(path)
        assert (answer.status_code, said in answer.text) == (404, True)

"""What the scout refuses, where it stops, and what it leaves behind."""

import gzip
import json

import pytest
import yaml

from tests.support import shops
from tests.support.crawling import everything_stored
from tests.support.projects import read_jsonl, webmend
from tests.support.scouting import comparable, crawled, example, needs_browser, report_of, scouted
from tests.support.web import Reply
from webmend.crawl.run import crawl
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.operate import loop
from webmend.repair.health import alarms_of, judge, latest_run
from webmend.review.repository import Repository
from webmend.scout.inputs.assignment import hand_over
from webmend.scout.run import scout
from webmend.skills import Library

WHOLE = comparable(shops.PRODUCTS)
ROW = [example("/c/chairs")]


def assert_no_change(project, case, *said):
    assert (case.state, case.branch) == ("needs_person", None)
    assert [head.name for head in Repository(project).repo.heads] == ["main"]
    assert all(words in case.reason for words in said), case.reason
    assert "What was tried" in report_of(project, case)


@pytest.mark.slow
def test_the_commands_of_a_first_site(project, serve, tmp_path):
    site = serve(shops.plain_shop())
    properties = {name: {"type": "string"} for name in shops.FIELDS}
    (tmp_path / "s.json").write_text(json.dumps({"properties": properties, "required": ["price"]}))
    shown = {"sku": "WM-700", "name": "Oak Chair", "price": "£119.00", "availability": "In stock"}
    (tmp_path / "e.yaml").write_text(yaml.safe_dump([{"url": "/p/oak-chair", "values": shown}]))
    files = "--schema", tmp_path / "s.json", "--examples", tmp_path / "e.yaml"

    [case] = json.loads(webmend(project, "scout", "shop", site.url, *files, "--json").stdout)[
        "cases"
    ]
    assert not project.site_names()
    webmend(project, "review", "approve", case["id"])
    webmend(project, "crawl", "shop", "-o", tmp_path / "all.jsonl")

    assert comparable(read_jsonl(tmp_path / "all.jsonl")) == WHOLE
    webmend(project, "replay")
    webmend(project, "status")
    webmend(project, "skills", "verify")


def test_markup_is_not_guessed_at_without_an_example(project, serve):
    assert_no_change(project, scouted(project, serve(shops.rows_shop())), "--examples")


def test_an_example_that_the_page_does_not_show(project, serve):
    wrong = example(product=shops.PRODUCTS[0] | {"price": "1.23"})
    assert_no_change(project, scouted(project, serve(shops.plain_shop()), [wrong]), "price '1.23'")


def test_records_that_nothing_leads_to(project, serve):
    pages = {p: page for p, page in shops.sitemap_shop().items() if not p.endswith(".xml")}
    assert_no_change(project, scouted(project, serve(pages), [example()]), "no link and no sitemap")


def test_what_robots_txt_forbids_is_never_asked_for(project, serve):
    robots = Reply("User-agent: *\nDisallow: /p/", headers={"Content-Type": "text/plain"})
    site = serve(shops.plain_shop() | {"/robots.txt": robots})
    assert_no_change(project, scouted(project, site, [example()]))
    assert not [path for path in site.paths if path.startswith("/p/")]


def test_the_page_budget_holds(project, serve):
    site = serve(shops.plain_shop())
    assert_no_change(project, scouted(project, site, [example()], max_pages=3), "--max-pages")
    assert len([path for path in site.paths if path != "/robots.txt"]) <= 3


@pytest.mark.slow
def test_with_no_hops_one_page_is_all(project, serve):
    site = serve(shops.rows_shop())
    case = scouted(project, site, ROW, start="/c/chairs", hops=0)
    assert comparable(crawled(project, case)) == comparable(shops.PRODUCTS[: shops.PER_PAGE])
    assert set(site.paths) == {"/robots.txt", "/c/chairs"}


def test_a_site_that_has_selectors_is_not_overwritten(project, serve):
    (folder := project.root / "selectors/shop/product").mkdir(parents=True)
    (folder / "v1.yaml").write_text("layouts: [{}]")
    with pytest.raises(UsageError, match="has selectors already"):
        scouted(project, serve())


def test_a_login_is_asked_for_by_name(project, serve):
    case = scouted(project, serve(shops.behind_login(shops.rows_shop())), ROW)
    assert_no_change(project, case, "SHOP_EMAIL and SHOP_PASSWORD")


@pytest.mark.slow
def test_a_login_is_renewed_and_its_values_are_written_nowhere(project, serve, monkeypatch, capfd):
    monkeypatch.setenv("SHOP_EMAIL", shops.USER)
    monkeypatch.setenv("SHOP_PASSWORD", shops.PASSWORD)
    case = scouted(project, serve(shops.behind_login(shops.rows_shop(), lifetime=8)), ROW)
    assert comparable(crawled(project, case)) == WHOLE
    assert Ledger(project.state).rows(Event, "reason = 'the login had expired'")

    files = [path for path in project.root.rglob("*") if path.is_file()]
    contents = [
        gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files
    ]
    written = repr(contents) + everything_stored(project) + "".join(capfd.readouterr())
    assert "${SHOP_PASSWORD}" in written
    assert shops.USER not in written
    assert shops.PASSWORD not in written


@pytest.mark.slow
def test_a_second_site_of_a_kind_takes_fewer_probes(project, serve):
    needs_browser()
    few = shops.PRODUCTS[:4]
    first = scouted(project, serve(shops.rendered_shop(few)), [example()], name="first")
    crawled(project, first)
    skill = Library(project).get("render-for-empty-shell-no-calls-sites")
    assert [end.probe for end in skill.playbook.dead_ends] == ["api"]

    second = scouted(project, serve(shops.rendered_shop(few)), [example()], name="second")
    assert "ran 4 probes" in report_of(project, first)
    assert "ran 2 probes" in report_of(project, second)
    assert comparable(crawled(project, second)) == comparable(few)
    assert Library(project).get(skill.name).playbook.tested.site == "second"


@pytest.mark.slow
def test_two_sites_of_a_kind_can_wait_for_review_together(project, serve):
    cases = [scouted(project, serve(shops.rows_shop()), ROW, name=name) for name in "ab"]
    assert [comparable(crawled(project, case)) for case in cases] == [WHOLE, WHOLE]


def test_a_skill_can_say_to_stop(project, serve):
    playbook = project.root / "skills/paging/playbook.yaml"
    playbook.write_text(playbook.read_text().replace("stop: [", "stop: [paging, "))
    assert_no_change(
        project, scouted(project, serve(shops.rows_shop()), ROW), "paging says to stop"
    )


@pytest.mark.slow
def test_a_case_is_handed_over_when_the_site_changes_its_platform(project, serve):
    site = serve(shops.plain_shop())
    crawled(project, scouted(project, site, [example()]))
    # The listing has been repaired before, so its version is one that the records do not have.
    folder = project.root / "selectors/shop/listing"
    (folder / "v2.yaml").write_text((folder / "v1.yaml").read_text())
    (folder / "rollout.yaml").write_text("stable: 2")
    repository = Repository(project).repo
    repository.git.add("selectors")
    repository.index.commit("Repair the listing")
    crawl(project, "shop")

    def rebuilt(page):
        return page.replace('class="', 'class="new-').replace("<h1>", "<h1 id='name'>")

    site.pages = {path: rebuilt(page) for path, page in shops.flat_shop().items()}
    crawl(project, "shop")
    [broken, *_] = loop.find_cases(project, "shop")
    assert broken.family == "listing"

    case = scout(project, hand_over(project, "shop", broken.id, None), print)
    assert case.id == broken.id
    records = crawled(project, case)
    assert comparable(records) == WHOLE
    assert {record["_meta"]["version"] for record in records} == {2}
    assert alarms_of(judge(project, latest_run(project, "shop"))) == []
    assert loop.find_cases(project, "shop") == []


def second_shop():
    """The same platform, with some other products."""
    return {
        path.replace("oak", "teak"): page.replace("oak", "teak").replace("Oak", "Teak")
        for path, page in shops.plain_shop().items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("is_alike", [True, False], ids=["same theme", "other theme"])
def test_an_earlier_sites_selectors_are_tried_first(project, serve, is_alike):
    first = serve(shops.plain_shop())
    case = scouted(project, first, [example()], name="first")
    asked = len(first.requests)
    crawled(project, case)

    pages = second_shop()
    second = serve({p: h if is_alike else h.replace('"sku"', '"code"') for p, h in pages.items()})
    known = example("/p/teak-chair", shops.PRODUCTS[0] | {"name": "Teak Chair"})
    case = scouted(project, second, [known], name="second")
    assert ("first/product" in report_of(project, case)) == is_alike
    assert (len(second.requests) < 0.7 * asked) == is_alike
    assert len(crawled(project, case)) == len(shops.PRODUCTS)

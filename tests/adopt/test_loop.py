"""A project from `scrapy startproject`, from its one setting to managed fields."""

import json
import shutil
from decimal import Decimal

import pytest
from scrapy.http import HtmlResponse

import webmend
from tests.support.projects import webmend as command
from tests.support.spiders import MANAGED, commit_all, crawl, start_project, write_spider
from tests.support.stages import drop_the_pence
from webmend.adopt.adoption import adopt
from webmend.demo.designs import catalogue
from webmend.demo.shop import Shop
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.operate.backfill import backfill
from webmend.operate.loop import repair, resolve_fixed_cases
from webmend.operate.status import status
from webmend.project import Project
from webmend.review.canaries import advance
from webmend.review.changes import approve


@pytest.fixture(scope="module")
def first_crawl(tmp_path_factory):
    with Shop() as shop:
        project = start_project(tmp_path_factory.mktemp("store"), shop.url)
        yield shop, project, crawl(project)[0]


@pytest.fixture
def store(first_crawl, tmp_path):
    """The shop, and a copy of the project as it was after one healthy crawl."""
    shop, project, _ = first_crawl
    shop.design = "classic"
    return shop, Project(shutil.copytree(project.root, tmp_path / "store"))


@pytest.mark.slow
def test_items_are_as_without_the_add_on(store, first_crawl):
    assert crawl(store[1], "-s", 'ADDONS={"webmend.Addon": null}')[0] == first_crawl[2]
    assert len(first_crawl[2]) == 36
    assert len(Ledger(store[1].state).query("SELECT * FROM runs")) == 1


def test_attempts_are_grouped_by_callback(first_crawl):
    sql = "SELECT site, family, outcome, count(*) AS n FROM attempts GROUP BY ALL ORDER BY n"
    assert [tuple(row.values()) for row in Ledger(first_crawl[1].state).query(sql)] == [
        ("shop", "parse_start_url", "valid", 1),
        ("shop", "follow", "valid", 6),
        ("shop", "parse_product", "valid", 36),
    ]


@pytest.mark.slow
def test_no_command_asks_a_watched_spider_for_a_site_file_or_a_repository(store):
    _, project = store
    assert "spiders/" not in command(project, "doctor").stdout
    assert "scrapy crawl shop" in command(project, "crawl", "shop", expect=2).stderr
    refusal = command(project, "rollout", "rollback", "shop/parse_product", expect=2).stderr
    assert "revert its change with git" in refusal
    [callback] = adopt(project, "shop", ["sku"]).callbacks
    approve(project, callback.case.id)
    assert "spiders/" not in command(project, "doctor").stdout


@pytest.mark.slow
def test_a_state_folder_that_cannot_be_written_only_warns(store, first_crawl):
    _, project = store
    shutil.rmtree(project.state)
    project.state.write_text("in the way")
    items, log = crawl(project)
    assert items == first_crawl[2]
    assert log.count("[webmend] WARNING") == 1 and "ERROR" not in log


@pytest.mark.slow
def test_without_git_a_redesign_is_named_and_its_case_has_the_line(store):
    shop, project = store
    shop.design = "new"
    crawl(project)
    [finding] = status(project).findings
    assert finding.site == "shop" and finding.message.startswith("parse_product price:")
    assert f"{shop.url}/p/" in finding.message
    [case] = repair(project).cases
    assert case.state == "needs_person" and "git init" in case.reason
    assert "store/spiders/shop.py:31, write \"strong[data-role='amount']::text\"" in case.reason

    commit_all(project)
    assert [case.state for case in repair(project).cases] == ["in_review"]


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["status"], ["review", "list"]])
def test_a_healthy_crawl_ends_the_case_without_another_repair(store, arguments):
    shop, project = store
    shop.design = "new"
    crawl(project)
    [case] = repair(project).cases
    resolve_fixed_cases(project)
    assert Cases(project.state).get(case.id).state == "needs_person"

    shop.design = "classic"
    crawl(project)
    assert case.id not in command(project, *arguments).stdout
    assert Cases(project.state).get(case.id).state == "resolved"


@pytest.mark.slow
def test_adopt_opens_a_change_and_lists_what_it_cannot_explain(store, monkeypatch):
    shop, project = store
    result = json.loads(command(project, "adopt", "shop", "--json").stdout)
    [case] = result["cases"]
    assert (case["family"], case["state"]) == ("product", "in_review")
    assert result["unexplained"] == ["seen_by", "slug", "url"]
    assert not (project.root / "selectors").exists()

    approve(project, case["id"])
    monkeypatch.chdir(project.root)
    url = f"{shop.url}/p/alder-kettle"
    response = HtmlResponse(url, body=shop.answer(url)[0], encoding="utf-8")
    [record] = webmend.managed(response, "shop/product")
    assert (record["sku"], record["price"], record["stock"]) == ("FW-4100", Decimal(8), "in_stock")


@pytest.mark.parametrize(
    ("arguments", "fix"), [(["shpo"], "did you mean 'shop'"), (["shop", ["prize"]], "'price'")]
)
def test_adopt_suggests_the_right_name(store, arguments, fix):
    with pytest.raises(webmend.UsageError, match=fix):
        adopt(store[1], *arguments)
    assert not (store[1].root / ".git").exists()


@pytest.mark.slow
def test_managed_fields_get_the_whole_loop(store):
    shop, project = store
    [callback] = adopt(project, "shop", ["sku", "price", "stock"]).callbacks
    approve(project, callback.case.id)
    write_spider(project.root, shop.url, MANAGED)
    assert len(crawl(project)[0]) == 36
    assert status(project).findings == []  # the fields that were edited out are not missed

    shop.design = "new"
    assert crawl(project)[0] == []
    [case] = repair(project).cases
    assert (case.family, case.state) == ("product", "in_review")
    approve(project, case.id)
    v2 = project.family("shop/product").selectors.path(2)
    v2.write_text(drop_the_pence(right := v2.read_text()))
    items, log = crawl(project)
    assert items == [] and "the canary of shop/product is passed over" in log
    v2.write_text(right)
    for _ in project.policy().canary.steps:
        items, _ = crawl(project)
        advance(project)
    assert project.family("shop/product").selectors.rollout().stable == 2

    prices = {p.sku: str(p.price) if p.in_stock else None for p in catalogue(later=True)}
    assert {item["sku"]: item["price"] for item in items} == prices
    assert {record["sku"]: record["price"] for record in backfill(project, "shop")} == prices
    crawl(project)
    repair(project)
    assert status(project).findings == []

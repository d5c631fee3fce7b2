import zlib

import pytest

from tests.support.crawling import listing, product, project_for, rows, selectors, shop
from tests.support.projects import read_jsonl, write
from tests.support.web import Reply
from webmend.crawl.run import crawl
from webmend.errors import UsageError
from webmend.history.tables import Attempt, Item
from webmend.operate.status import status
from webmend.repair.health import judge

DATE = "Mon, 01 Jan 2024 00:00:00 GMT"


def tagged(page):
    tag = f'"{zlib.crc32(page.encode())}"'
    return lambda request: (
        Reply("", 304)
        if request.headers["If-None-Match"] == tag
        else Reply(page, 200, {"ETag": tag})
    )


def dated(page):
    return lambda request: (
        Reply("", 304)
        if request.headers["If-Modified-Since"] == DATE
        else Reply(page, 200, {"Last-Modified": DATE})
    )


def refresh(project):
    output = project.root / "out.jsonl"
    run = crawl(project, "shop", refresh=True, output=output)
    assert (run.mode, run.state) == ("refresh", "complete")
    statuses = {a.url[-1]: a.status for a in rows(project, Attempt, f"run = '{run.run}'")}
    return run, statuses, {record["name"][-1]: record["price"] for record in read_jsonl(output)}


@pytest.mark.slow
def test_a_refresh_asks_only_for_known_pages_and_keeps_what_has_not_changed(tmp_path, serve):
    site = serve(shop(5) | {f"/p/{n}": tagged(product(n)) for n in range(3)})
    site.pages["/p/3"] = dated(product(3))
    project = project_for(tmp_path, site)
    judge(project, crawl(project, "shop"))
    site.pages |= {"/p/1": tagged(product(1, "<p class='price'>£9</p>")), "/p/2": Reply("", 404)}

    run, statuses, prices = refresh(project)
    assert statuses == {"0": 304, "1": 200, "2": 404, "3": 304, "4": 200}
    assert prices == {"0": "12.50", "1": "9", "3": "12.50", "4": "12.50"}
    assert run.records == len(rows(project, Item, f"run = '{run.run}'")) == 4
    health = judge(project, run)
    assert health.healthy and not health.baseline

    assert refresh(project)[1:] == (statuses | {"1": 304}, prices)


def test_new_selectors_get_the_whole_page(tmp_path, serve):
    page = product(0, "<p class='price'>£12.50</p><p class='net'>£10.00</p>")
    project = project_for(tmp_path, serve(shop(1) | {"/p/0": tagged(page)}))
    crawl(project, "shop")
    write(tmp_path, {"selectors/shop/product/v2.yaml": selectors("net")})
    assert refresh(project)[1:] == ({"0": 200}, {"0": "10.00"})


@pytest.mark.slow
def test_what_a_healthy_crawl_no_longer_finds_is_not_refreshed(tmp_path, serve):
    site = serve(shop(6))
    project = project_for(tmp_path, site)
    with pytest.raises(UsageError, match="without --refresh"):
        crawl(project, "shop", refresh=True)
    judge(project, crawl(project, "shop"))
    site.pages["/"] = listing(*(f"/p/{n}" for n in range(5)))
    assert judge(project, crawl(project, "shop")).baseline
    assert sorted(refresh(project)[1]) == list("01234")


@pytest.mark.slow
def test_an_unhealthy_refresh_asks_for_a_crawl(tmp_path, serve):
    site = serve(shop(5))
    project = project_for(tmp_path, site)
    crawl(project, "shop")
    site.pages |= {f"/p/{n}": product(n, "<p class='net'>£9</p>") for n in range(5)}
    refresh(project)
    assert [f.fix for f in status(project).findings] == ["webmend crawl shop, then webmend repair"]

    crawl(project, "shop")
    assert [f.fix for f in status(project).findings] == ["webmend repair"]


@pytest.mark.slow
def test_a_healthy_refresh_hides_no_alarm_of_the_last_crawl(tmp_path, serve):
    site = serve(shop(5))
    project = project_for(tmp_path, site)
    crawl(project, "shop")
    site.pages["/"] = site.pages["/"].replace("href", "data-to")
    crawl(project, "shop")
    before = status(project).findings
    assert judge(project, refresh(project)[0]).healthy
    assert before and status(project).findings == before

"""Scrapy's HTTP cache saves requests, and what it serves is no evidence of the site."""

import pytest

from tests.support.crawling import (
    CHALLENGE,
    course,
    fetch,
    in_turn,
    listing,
    product,
    project_for,
    rows,
    selectors,
    shop,
    with_settings,
)
from tests.support.projects import read_jsonl, write
from tests.support.web import Reply
from webmend.crawl.run import crawl
from webmend.history.cases import Cases
from webmend.history.tables import Attempt, Item
from webmend.operate.crawling import crawl_and_judge
from webmend.operate.export import export
from webmend.operate.status import status
from webmend.repair.detect import detect
from webmend.review.canaries import canary_stats

CACHE = "HTTPCACHE_ENABLED = True\n"
TWO_ENGINES = "engines: {http: {}, second: {headers: {X-Engine: second}}}"


def cached_project(tmp_path, site, settings="engines: [http]", more=""):
    return with_settings(project_for(tmp_path, site, settings), CACHE + more)


def pages_asked(site):
    asked = [path for path in site.paths if path != "/robots.txt"]
    site.requests.clear()
    return sorted(asked)


def exported(project):
    records = export(project, "shop").sheet.records
    return sorted((r["name"], str(r["price"]), r["_meta"]["stale"]) for r in records)


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["FilesystemCacheStorage", "DbmCacheStorage"])
def test_a_second_crawl_asks_for_nothing_and_proves_nothing(tmp_path, serve, storage):
    site = serve(shop(2) | {"/p/1": Reply("", 301, {"Location": "/p/1/"}), "/p/1/": product(1)})
    more = f"HTTPCACHE_STORAGE = 'scrapy.extensions.httpcache.{storage}'"
    project, output = cached_project(tmp_path, site, more=more), tmp_path / "out.jsonl"
    first = crawl_and_judge(project, "shop")
    assert (first.run.cached, first.health.baseline, len(pages_asked(site))) == (0, True, 4)

    second = crawl_and_judge(project, "shop", output)
    assert (pages_asked(site), len(read_jsonl(output))) == ([], 2)
    assert (second.run.cached, second.health.healthy, second.health.baseline) == (3, True, False)
    attempts = rows(project, Attempt, f"run = '{second.run.run}'")
    assert {(a.cached, a.trial, a.cost) for a in attempts} == {(True, True, 0)}


@pytest.mark.slow
def test_cached_pages_mark_nothing_as_gone_and_bring_back_no_old_value(tmp_path, serve):
    site = serve(shop(2))
    crawl_and_judge(project := cached_project(tmp_path, site), "shop")
    site.pages |= shop(3) | {"/p/0": product(0, "<p class='price'>£13.00</p>")}
    crawl_and_judge(with_settings(project, ""), "shop")
    current = exported(project)
    assert current[0] == ("Stool 0", "13.00", False) and len(current) == 3

    assert crawl_and_judge(with_settings(project, CACHE), "shop").run.records == 2
    assert exported(project) == current


@pytest.mark.slow
def test_cached_pages_do_not_outweigh_live_ones_that_fail(tmp_path, serve):
    site = serve(shop(12))
    site.pages |= dict.fromkeys(["/p/0", "/p/1"], CHALLENGE)
    project = cached_project(tmp_path, site)
    assert crawl_and_judge(project, "shop").health.healthy
    [alarm] = crawl_and_judge(project, "shop").health.alarms
    assert "gave up on 2 of 2 pages" in alarm["detail"]


@pytest.mark.slow
def test_cached_pages_clear_no_alarm(tmp_path, serve):
    site = serve(shop(6))
    crawl_and_judge(project := cached_project(tmp_path, site), "shop")
    site.pages |= {f"/p/{n}": product(n, price="") for n in range(6)}
    assert not crawl_and_judge(with_settings(project, ""), "shop").health.healthy
    [case] = detect(project, "shop")

    assert crawl_and_judge(with_settings(project, CACHE), "shop").run.records == 6
    detect(project, "shop")
    assert Cases(project.state).get(case.id).state == "open"
    assert [one.health for one in status(project).sites] == ["unhealthy"]


@pytest.mark.slow
def test_only_a_crawls_live_pages_raise_an_alarm(tmp_path, serve):
    site = serve(shop(12) | {f"/p/{n}": product(n, price="") for n in range(12)})
    project = cached_project(tmp_path, site)
    assert crawl_and_judge(project, "shop", max_pages=7).health.alarms
    [alarm] = crawl_and_judge(project, "shop").health.alarms
    assert sorted(alarm["urls"]) == sorted(f"{site.url}/p/{n}" for n in range(6, 12))
    again = crawl_and_judge(project, "shop")
    assert (again.run.quarantined, again.health.alarms) == (12, [])


@pytest.mark.slow
def test_the_cache_does_not_release_what_a_verdict_held_back(tmp_path, serve):
    def priced(factor):
        return {
            f"/p/{n}": product(n, f"<p class='price'>£{(n + 2) * factor}</p>") for n in range(6)
        }

    site, output = serve(shop(6) | priced(1)), tmp_path / "out.jsonl"
    crawl_and_judge(project := project_for(tmp_path, site), "shop")
    site.pages |= priced(100)
    assert crawl_and_judge(with_settings(project, CACHE), "shop").suspect == 6
    again = crawl_and_judge(project, "shop", output)
    assert (again.run.cached, again.suspect, again.written) == (7, 6, False)


def test_cached_pages_say_nothing_of_a_canary(tmp_path, serve):
    crawl(project := cached_project(tmp_path, serve(shop(3))), "shop")
    files = {
        "v2.yaml": selectors("price"),
        "rollout.yaml": "stable: 1\ncanary: {version: 2, share: 1}",
    }
    write(tmp_path / "selectors/shop/product", files)
    crawl(project, "shop")
    assert canary_stats(project.family("shop/product"))["selectors"].pages == 0


def test_a_failure_is_not_stored_so_a_retry_and_the_next_engine_reach_the_site(tmp_path, serve):
    replies = in_turn(Reply("", 500), Reply(CHALLENGE), product(0))
    site = serve(shop(1) | {"/p/0": replies})
    project = cached_project(tmp_path, site, TWO_ENGINES)
    assert [crawl(project, "shop").records for _ in range(2)] == [1, 1]
    tried = [(a.outcome, a.cached) for a in rows(project, Attempt, "family = 'product'")]
    assert tried == [("server_error", False), ("blocked", False), ("valid", False), ("valid", True)]


def test_a_block_page_that_is_in_the_cache_is_replaced_by_the_same_engine(tmp_path, serve):
    site = serve(shop(1))
    crawl(project := cached_project(tmp_path, site, TWO_ENGINES), "shop")
    for body in tmp_path.glob(".scrapy/**/response_body"):
        if "Stool 0" in body.read_text():
            body.write_text(CHALLENGE)
    run = crawl(project, "shop")
    attempts = rows(project, Attempt, f"family = 'product' AND run = '{run.run}'")
    tried = [(a.engine, a.outcome, a.trial) for a in attempts]
    assert tried == [("http", "blocked", True), ("http", "valid", False)]
    assert crawl(project, "shop").cached == 2


def test_a_single_fetch_and_a_refresh_see_the_live_site(tmp_path, serve):
    site = serve(shop(1))
    crawl(project := cached_project(tmp_path, site), "shop")
    site.pages["/p/0"] = Reply(CHALLENGE, 403)
    assert course(fetch(project, f"{site.url}/p/0")) == [("http", "blocked")]
    assert crawl(project, "shop", refresh=True).failed == 1


@pytest.mark.parametrize(("reply", "cached"), [(Reply("", 304), 0), (Reply("", 503), 1)])
def test_an_entry_counts_as_live_only_if_the_site_confirms_it(tmp_path, serve, reply, cached):
    page = Reply(product(0), headers={"ETag": '"a"', "Cache-Control": "max-age=0"})
    site = serve(shop(1) | {"/p/0": in_turn(page, reply)})
    more = "HTTPCACHE_POLICY = 'scrapy.extensions.httpcache.RFC2616Policy'"
    crawl(project := cached_project(tmp_path, site, more=more), "shop")
    run = crawl(project, "shop")
    assert (run.records, run.cached) == (1, cached)
    assert site.requests[-1].headers["If-None-Match"] == '"a"'


def test_the_cache_holds_no_cookie_and_no_secret_header(tmp_path, serve):
    site = serve(shop(1) | {"/": Reply(listing("/p/0"), headers={"Set-Cookie": "s=PLANT-1"})})
    settings = "engines: [http]\nheaders: {X-Api-Key: PLANT-2}\ncookies: {auth: PLANT-3}"
    crawl(cached_project(tmp_path, site, settings), "shop")
    assert str(site.requests[-1].headers).count("PLANT") == 3
    stored = b"".join(p.read_bytes() for p in tmp_path.glob(".scrapy/**/*") if p.is_file())
    assert b"Stool 0" in stored and b"PLANT" not in stored


@pytest.mark.slow
def test_a_refresh_builds_on_live_pages_only(tmp_path, serve):
    def page(request):
        return Reply(product(0), 304 if request.headers["If-None-Match"] else 200, {"ETag": '"a"'})

    crawl_and_judge(project := cached_project(tmp_path, serve(shop(1) | {"/p/0": page})), "shop")
    assert crawl_and_judge(project, "shop").run.cached == 2
    run = crawl(project, "shop", refresh=True)
    assert [a.status for a in rows(project, Attempt, f"run = '{run.run}'")] == [304]
    assert [item.cached for item in rows(project, Item, f"run = '{run.run}'")] == [False]


@pytest.mark.slow
def test_the_site_is_asked_whether_a_shortened_list_goes_on(tmp_path, serve):
    site = serve(shop(4) | {"/": listing("/p/0", "/p/1", "/p/2", "/?page=2")})
    site.pages["/?page=2"] = Reply(listing("/p/3"), headers={"Cache-Control": "max-age=600"})
    more = "HTTPCACHE_POLICY = 'scrapy.extensions.httpcache.RFC2616Policy'"
    crawl_and_judge(project := cached_project(tmp_path, site, more=more), "shop")
    site.pages |= shop(3) | {"/?page=2": Reply("", 404)}
    second = crawl_and_judge(project, "shop")
    assert (second.health.alarms, second.run.cached) == ([], 0)


def test_the_cache_holds_none_of_the_sites_secret_headers(tmp_path, serve):
    headers = {"X-Auth-Token": "PLANT", "X-Shop": "caf\xe9"}
    site = serve(shop(1) | {"/p/0": Reply(product(0), headers=headers)})
    crawl(cached_project(tmp_path, site), "shop")
    stored = b"".join(p.read_bytes() for p in tmp_path.glob(".scrapy/**/*") if p.is_file())
    assert b"caf\xe9" in stored and b"PLANT" not in stored

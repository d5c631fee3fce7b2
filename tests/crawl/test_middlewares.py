"""A project's downloader middlewares and its settings for pace apply, or get a warning."""

import time
from itertools import pairwise

import pytest

from tests.support.crawling import (
    SHELL,
    course,
    fetch,
    in_turn,
    listing,
    product,
    project_for,
    rows,
    scrapy_crawl,
    shop,
    with_settings,
)
from tests.support.projects import require, webmend
from tests.support.web import Reply
from webmend.crawl.fetcher import find_browser
from webmend.crawl.run import crawl
from webmend.history.tables import Attempt, Event, Item


def with_middleware(project, methods):
    head = """
        from scrapy import Request
        from scrapy.exceptions import IgnoreRequest

        DOWNLOADER_MIDDLEWARES = {"HERE.Own": 650}

        class Own:"""
    return with_settings(project, head + methods)


def timed_shop(serve, count, seconds=0.0):
    """Return a shop, and the times at which each product's request began and ended."""
    spans = []

    def page(request):
        began = time.monotonic()
        time.sleep(seconds)
        spans.append((began, time.monotonic()))
        return product(request.path)

    return serve({"/": shop(count)["/"], "/robots.txt": "", "*": page}), spans


def test_a_middleware_sees_each_exchange_once_and_can_add_to_it(tmp_path, serve):
    moved = Reply("", 302, {"Location": "/p/new"})
    site = serve(
        {"/": listing("/p/0"), "/p/0": moved, "/p/new": in_turn(Reply("", 500), product(0))}
    )
    methods = f"""
            def process_request(self, request):
                request.headers["X-Own"] = "yes"
                request.cookies["own"] = 1

            def process_response(self, request, response):
                with open("{tmp_path}/seen", "a") as seen:
                    print(response.status, file=seen)
                return response
    """
    assert crawl(with_middleware(project_for(tmp_path, site), methods), "shop").records == 1
    assert (tmp_path / "seen").read_text().split() == ["404", "200", "302", "500", "302", "200"]
    sent = [(r.headers["X-Own"], r.headers["Cookie"], r.headers["Referer"]) for r in site.requests]
    assert sent == [("yes", "own=1", None)] * 6


def test_a_middlewares_proxy_serves_the_site_but_no_other_url(tmp_path, serve):
    site, other, proxy = serve(), serve(shop(1)), serve({"*": product(7)})
    methods = f"""
            def process_request(self, request):
                request.meta["proxy"] = "{proxy.url}"
    """
    project = with_middleware(project_for(tmp_path, site), methods)
    assert "Stool 7" in fetch(project, f"{site.url}/p/0").page.text
    assert "Stool 0" in fetch(project, f"{other.url}/p/0").page.text
    assert site.requests == []


def test_a_middleware_drops_and_replaces_requests_within_the_sites_hosts(tmp_path, serve):
    site, other = serve(shop(5) | {"/p/1/": product(9)}), serve({"*": product(8)})
    methods = f"""
            def process_request(self, request):
                if request.url.endswith("/p/0"):
                    raise IgnoreRequest("not this one")
                if request.url.endswith("/p/1"):
                    return Request("{site.url}/p/1/")
                if request.url.endswith("/p/2"):
                    return request.replace(url="{other.url}/p/8")
                if request.url.endswith("/p/3"):
                    return request.copy()
    """
    project = with_middleware(project_for(tmp_path, site), methods)
    assert crawl(project, "shop").state == "complete"
    assert sorted(item.record["name"] for item in rows(project, Item)) == ["Stool 4", "Stool 9"]
    dropped, away, endless = (
        e.reason for e in sorted(rows(project, Event), key=lambda e: e.detail["url"])
    )
    assert dropped == "a downloader middleware dropped it: not this one"
    assert "not among the site's hosts" in away and other.requests == []
    assert "keeps replacing" in endless


@pytest.mark.slow
def test_a_middleware_sees_the_browsers_page_and_sets_its_headers(tmp_path, serve):
    require(find_browser(), "install Chromium")
    script = Reply(
        f"document.body.innerHTML = `{product(1)}`", 200, {"Content-Type": "text/javascript"}
    )
    site = serve({"/p/1": SHELL, "/app.js": script})
    methods = """
            def process_request(self, request):
                request.headers["X-Own"] = "yes"

            def process_response(self, request, response):
                return response.replace(body=response.text.replace("Stool", "Chair"))
    """
    fetched = fetch(with_middleware(project_for(tmp_path, site, ""), methods), f"{site.url}/p/1")
    assert course(fetched) == [("http", "empty_shell"), ("browser", "valid")]
    assert "Chair 1" in fetched.page.text
    assert [r.headers["X-Own"] for r in site.requests if r.path == "/p/1"] == ["yes"] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("delay", "source"),
    [
        (0, "DOWNLOAD_DELAY = 0.3"),
        (0.3, "DOWNLOAD_DELAY = 0.01"),
        (0.3, "DOWNLOAD_SLOTS = {'127.0.0.1': {'delay': 0}}"),
        (0, "DOWNLOAD_SLOTS = {'127.0.0.1': {'delay': 0.3}}"),
    ],
)
def test_the_longer_delay_wins(tmp_path, serve, delay, source):
    site, spans = timed_shop(serve, 3)
    project = with_settings(project_for(tmp_path, site, politeness=f"delay: {delay}"), source)
    began = time.monotonic()
    assert crawl(project, "shop").records == 3
    assert spans[-1][0] - spans[0][0] > 0.45 and spans[-1][0] - began >= 0.9


@pytest.mark.slow
def test_autothrottle_slows_the_crawl_of_a_slow_site(tmp_path, serve):
    site, spans = timed_shop(serve, 4, seconds=0.1)
    source = """
        AUTOTHROTTLE_ENABLED = True
        AUTOTHROTTLE_START_DELAY = 0
        AUTOTHROTTLE_TARGET_CONCURRENCY = 0.25
    """
    project = project_for(tmp_path, site, politeness="delay: 0, concurrency: 1")
    crawl(with_settings(project, source), "shop")
    assert min(later[0] - earlier[0] for earlier, later in pairwise(spans)) > 0.3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("concurrency", "source"),
    [(2, ""), (8, "CONCURRENT_REQUESTS_PER_DOMAIN = 2"), (8, "CONCURRENT_REQUESTS = 2")],
)
def test_the_lower_concurrency_wins(tmp_path, serve, concurrency, source):
    site, spans = timed_shop(serve, 8, seconds=0.1)
    project = project_for(tmp_path, site, politeness=f"delay: 0, concurrency: {concurrency}")
    crawl(with_settings(project, source), "shop")
    assert max(sum(began <= moment < ended for began, ended in spans) for moment, _ in spans) == 2


@pytest.mark.slow
def test_a_limit_ends_a_crawl_whose_requests_wait_in_scrapys_slot(tmp_path, serve):
    project = with_settings(project_for(tmp_path, site := serve(shop(3))), "DOWNLOAD_DELAY = 60")
    began = time.monotonic()
    run = crawl(project, "shop", max_seconds=1)
    assert (run.state, site.paths) == ("limit", ["/robots.txt", "/"])
    assert time.monotonic() - began < 30


@pytest.mark.slow
@pytest.mark.parametrize("command", ["webmend", "scrapy"])
def test_a_setting_that_cannot_apply_is_named_with_what_to_use(tmp_path, serve, command):
    source = """
        from webmend.crawl.settings import *

        RETRY_TIMES = 9
        JOBDIR = "job"
        DOWNLOAD_DELAY = 0.01
        LOG_SHORT_NAMES = True
        ROBOTSTXT_OBEY = True
        ADDONS = {"HERE.Addon": 1}

        class Addon:
            def update_settings(self, settings):
                settings["DOWNLOAD_HANDLERS"]["http"] = "absent.Handler"
    """
    site = serve(shop(2) | {"/p/1": Reply("", 500)})
    project = with_settings(project_for(tmp_path, site, politeness="delay: 0.02"), source)
    in_scrapy = command == "scrapy"
    shown = scrapy_crawl(project) if in_scrapy else webmend(project, "crawl", "shop", expect=1)
    warnings = [line.partition("Scrapy's ")[2] for line in shown.stderr.splitlines()]
    advice = {line.split()[0]: line for line in warnings if "not apply to spiders/shop" in line}
    expected = {"RETRY_TIMES", "JOBDIR", "DOWNLOAD_DELAY", "DOWNLOAD_HANDLERS"}
    assert set(advice) == expected | (set() if in_scrapy else {"LOG_SHORT_NAMES"})
    assert "--resume" in advice["JOBDIR"] and "`delay: 0.02` wins" in advice["DOWNLOAD_DELAY"]
    assert site.paths.count("/p/1") == len(rows(project, Attempt, "status = 500")) == 3
    assert site.paths.count("/robots.txt") == 1 and not (tmp_path / "job").exists()


@pytest.mark.parametrize(
    ("headers", "head", "name"),
    [
        ({"Refresh": "0; url=/p/new"}, "", "Stool 1"),
        ({"Refresh": "2;URL='/p/new?a=1&b=2'"}, "", "Stool 2"),
        ({}, '<meta content="1;URL=/p/new" http-equiv="Refresh">', "Stool 1"),
        ({"Refresh": "300; url=/p/new"}, "", "Stool 0"),
        ({"Refresh": "5"}, "", "Stool 0"),
        ({"Refresh": "0; url=/p/0"}, "", "Stool 0"),
        ({"Refresh": "0; url=mailto:a@example.com"}, "", "Stool 0"),
    ],
)
def test_a_prompt_refresh_is_followed_and_its_stub_is_no_record(
    tmp_path, serve, headers, head, name
):
    stub = Reply(product(0).replace("<head>", f"<head>{head}"), headers=headers)
    site = serve(shop(1) | {"/p/0": stub, "/p/new": product(1), "/p/new?a=1&b=2": product(2)})
    crawl(project := project_for(tmp_path, site), "shop")
    assert [item.record["name"] for item in rows(project, Item)] == [name]
    assert site.paths.count("/p/0") == 1

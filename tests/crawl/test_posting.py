"""A retrieval with `FetchOptions.post` is a POST, named by its request's key."""

import socket

import pytest
from scrapy import Request

from tests.support.crawling import (
    SHELL,
    course,
    in_turn,
    product,
    project_for,
    rows,
    with_settings,
)
from tests.support.web import Reply
from webmend.crawl import reactor
from webmend.crawl.fetcher import Fetcher
from webmend.crawl.retrieval.results import FetchOptions
from webmend.crawl.run import crawl
from webmend.history.tables import Event, Item
from webmend.page import PageRequest
from webmend.project.strategy import Strategy


def post(project, request, **options):
    with Fetcher(project, "shop") as fetcher:
        retrieving = fetcher._retriever.retrieve(
            Request(request.url), FetchOptions(post=request, **options)
        )
        return reactor.submit(retrieving).result()


def sent(site):
    return [(r.command, r.path, r.body) for r in site.requests if r.path != "/robots.txt"]


def test_a_post_is_retried_whole_without_conditions_and_is_known_by_its_key(tmp_path, serve):
    site = serve({"/p/find": in_turn(Reply("", 500), product(1))})
    request = PageRequest(f"{site.url}/p/find", json={"town": "Hythe"})
    fetched = post(project_for(tmp_path, site), request, conditions={"If-None-Match": '"a"'})
    assert sent(site) == [("POST", "/p/find", b'{"town": "Hythe"}')] * 2
    headers = site.requests[-1].headers
    assert (headers["Content-Type"], headers["If-None-Match"]) == ("application/json", None)
    assert (fetched.page.url, fetched.page.request) == (request.key, request)
    assert [(a.url, a.request) for a in fetched.attempts] == [(request.key, request.stored())] * 2


@pytest.mark.parametrize(
    ("reply", "method", "body"),
    [
        (Reply("", 302, {"Location": "/p/found"}), "GET", b""),
        (Reply("", 303, {"Location": "/p/found"}), "GET", b""),
        (Reply("", 200, {"Refresh": "0; url=/p/found"}), "GET", b""),
        (Reply("", 307, {"Location": "/p/found"}), "POST", b"q=oak"),
    ],
)
def test_a_redirect_after_a_post_is_followed_as_a_browser_does(
    tmp_path, serve, reply, method, body
):
    site = serve({"/p/find": reply, "/p/found": product(1)})
    request = PageRequest(f"{site.url}/p/find", form={"q": "oak"})
    fetched = post(project_for(tmp_path, site), request)
    assert sent(site)[1:] == [(method, "/p/found", body)]
    assert (fetched.outcome, fetched.page.url) == ("valid", request.key_at(f"{site.url}/p/found"))


@pytest.mark.parametrize(("status", "arrived"), [(303, [("GET", "/p/1", b"")]), (308, [])])
def test_a_body_never_goes_to_another_of_the_sites_hosts(tmp_path, serve, status, arrived):
    other = serve({"/p/1": product(1)})
    site = serve({"/p/find": Reply("", status, {"Location": f"{other.url}/p/1"})})
    project = project_for(tmp_path, site, f"hosts: ['{other.url.removeprefix('http://')}']")
    fetched = post(project, PageRequest(f"{site.url}/p/find", form={"q": "oak"}))
    assert sent(other) == arrived
    assert ("never sent on to another host" in fetched.reason) == (not arrived)


@pytest.mark.parametrize("strategy", [None, Strategy(engines=["browser"]), Strategy(wait_for="h1")])
def test_a_post_never_goes_to_the_browser(tmp_path, serve, strategy):
    site = serve({"/p/find": SHELL})
    request = PageRequest(f"{site.url}/p/find", form={"q": "oak"})
    fetched = post(project_for(tmp_path, site, ""), request, strategy=strategy)
    assert course(fetched) == [("http", "empty_shell")]


def test_a_site_with_only_a_browser_is_told_what_a_post_needs(tmp_path, serve):
    project = project_for(tmp_path, site := serve(), "engines: [browser]")
    fetched = post(project, PageRequest(f"{site.url}/p/find", form={"q": "oak"}))
    assert "needs an engine of kind http" in fetched.reason and site.requests == []
    assert [event.kind for event in rows(project, Event)] == ["url_refused"]


@pytest.mark.slow
def test_the_cache_tells_bodies_apart_also_where_they_end_on_one_url(tmp_path, serve):
    asked = []
    site = serve({"/p/found": lambda _: product(asked[-1].decode()[-1])})
    site.pages["/p/find"] = lambda r: (
        asked.append(r.body) or Reply("", 303, {"Location": "/p/found"})
    )
    project = project_for(tmp_path, site, politeness="delay: 0.1, concurrency: 1")
    request = f"url: {site.url}/p/find, form: {{q: '{{n}}'}}, for_each: {{n: [1, 2]}}"
    starts = f"start_requests: [{{{request}}}]"
    file = project.site_path("shop")
    file.write_text(file.read_text().replace(f"start_urls: [{site.url}/]", starts))
    with_settings(project, "HTTPCACHE_ENABLED = True")
    assert [crawl(project, "shop").cached for _ in range(2)] == [0, 2]
    assert (
        sorted(item.record["name"] for item in rows(project, Item))
        == ["Stool 1"] * 2 + ["Stool 2"] * 2
    )


def test_a_connection_that_closes_unanswered_costs_a_post_no_attempt(tmp_path, serve):
    def page(request):
        if len(sent(site)) == 1:
            request.connection.shutdown(socket.SHUT_RDWR)
        return product(1)

    site = serve({"/p/find": page})
    fetched = post(project_for(tmp_path, site), PageRequest(f"{site.url}/p/find", form={"q": "a"}))
    assert (course(fetched), len(sent(site))) == ([("http", "valid")], 2)

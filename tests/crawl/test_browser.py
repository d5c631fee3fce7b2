import base64
import gzip
import os
import signal
from pathlib import Path

import pytest

from tests.support.crawling import (
    ABOUT,
    SHELL,
    course,
    fetch,
    html,
    listing,
    product,
    project_for,
    rows,
    shop,
)
from tests.support.projects import require, write
from tests.support.web import Reply
from webmend.crawl.fetcher import Fetcher, find_browser
from webmend.crawl.run import crawl
from webmend.history.tables import Attempt
from webmend.project.strategy import Strategy

APP = Reply(
    """fetch('/api' + location.pathname).then(r => r.json())
       .then(data => document.getElementById('root').innerHTML = data.html)""",
    headers={"Content-Type": "text/javascript"},
)
DATA = Reply(
    f"""{{"html": "<h1>Stool</h1><p class='price'>£12.50</p>{ABOUT}"}}""",
    headers={"Content-Type": "application/json"},
)


@pytest.fixture(autouse=True)
def browser():
    require(find_browser(), "install Chromium")


def rendered(*paths):
    return {"/app.js": APP} | dict.fromkeys(paths, SHELL) | {f"/api{p}": DATA for p in paths}


def children(parent="self"):
    lists = Path(f"/proc/{parent}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


@pytest.mark.slow
def test_shells_go_to_the_browser_until_its_budget_is_spent(tmp_path, serve):
    paths = ["/p/1", "/p/2", "/p/3"]
    site = serve(rendered(*paths) | {"/": listing(*paths)})
    project = project_for(tmp_path, site, "engines: {http: {}, browser: {budget: 2}}")
    run = crawl(project, "shop")
    assert (run.records, run.failed) == (2, 1)
    rendering = rows(project, Attempt, "engine = 'browser'")
    assert [(row.outcome, row.cost) for row in rendering] == [("valid", 60)] * 2
    [unrendered] = rows(project, Attempt, "final AND outcome = 'empty_shell'")
    assert "budget of 2" in unrendered.reason


def test_a_crawl_that_needs_no_browser_starts_no_process(tmp_path, serve):
    before, during = set(children()), set()
    site = serve(shop(1) | {"/p/0": lambda _: during.update(children()) or product(0)})
    assert crawl(project_for(tmp_path, site, ""), "shop").records == 1
    assert during <= before


@pytest.mark.slow
def test_a_strategy_clicks_waits_and_scrolls_and_the_pages_calls_are_captured(tmp_path, serve):
    page = html(f"""{ABOUT}<img src="/heavy.png"><div style="height: 3000px"></div>
        <button onclick="setTimeout(() => this.outerHTML = '<b id=late>late</b>', 900)">Yes</button>
        <script>let n = 0
        addEventListener('scroll', () => document.getElementById('late') && n < 2 &&
          fetch('/more?' + ++n).then(r => r.text()).then(text => document.body.insertAdjacentHTML(
            'beforeend', `<p style="height: 2000px">${{text}}</p>`)))</script>""")
    site = serve({"/p/1": page, "/more?1": "batch one", "/more?2": "batch two"})
    strategy = Strategy(click=["#absent-here", "button"], wait_for="#late", scroll=5)
    fetched = fetch(project_for(tmp_path, site, ""), f"{site.url}/p/1", strategy=strategy)
    assert course(fetched) == [("browser", "valid")]
    assert "batch two" in fetched.page.text
    assert [call.body for call in fetched.api_calls] == [b"batch one", b"batch two"]
    assert "/heavy.png" not in site.paths


@pytest.mark.slow
def test_the_sites_headers_and_cookies_reach_its_own_host_and_no_other(tmp_path, serve):
    other = serve({"*": ""})
    elsewhere = other.url.replace("127.0.0.1", "localhost")
    scripts = f'<script src="{elsewhere}/a.js"></script><script src="/b.js"></script>'
    site = serve(rendered("/p/1"))
    site.pages |= {
        "/p/1": Reply(
            SHELL.replace("<body>", "<body>" + scripts), headers={"Set-Cookie": "s=1; Path=/"}
        ),
        "/b.js": Reply("", 302, {"Location": f"{elsewhere}/b.js"}),
        "/p/away": Reply("", 302, {"Location": f"{elsewhere}/page"}),
    }
    project = project_for(tmp_path, site, "headers: {X-Partner: oak}\ncookies: {region: north}")
    with Fetcher(project, "shop") as fetcher:
        assert course(fetcher.fetch(f"{site.url}/p/1"))[-1] == ("browser", "valid")
        away = fetcher.fetch(f"{site.url}/p/away", engine="browser")
    assert "not among the site's hosts" in away.reason
    [call] = [request.headers for request in site.requests if request.path == "/api/p/1"]
    assert (call["X-Partner"], call["User-Agent"][:8]) == ("oak", "webmend/")
    assert sorted(call["Cookie"].split("; ")) == ["region=north", "s=1"]
    assert sorted(other.paths) == ["/a.js", "/b.js"]
    assert not any(r.headers["X-Partner"] or r.headers["Cookie"] for r in other.requests)


@pytest.mark.slow
def test_the_browser_goes_through_the_sites_proxy(tmp_path, serve):
    site, token = serve(), "Basic " + base64.b64encode(b"me:pass word").decode()
    pages = rendered("/p/1")

    def relay(request):
        if request.headers["Proxy-Authorization"] != token:
            return Reply("", 407, {"Proxy-Authenticate": 'Basic realm="proxy"'})
        return pages.get(request.path.removeprefix(site.url), Reply("", 404))

    proxy = serve({"*": relay}).url.replace("://", "://me:pass%20word@")
    fetched = fetch(project_for(tmp_path, site, f"proxy: {proxy}"), f"{site.url}/p/1")
    assert course(fetched) == [("http", "empty_shell"), ("browser", "valid")]
    assert site.requests == []


@pytest.mark.slow
def test_a_canary_strategy_that_fails_gives_way_to_the_stable_one(tmp_path, serve):
    site = serve(rendered("/p/1") | {"/": listing("/p/1")})
    project = project_for(tmp_path, site, "")
    files = {
        "v1.yaml": "wait_for: h1",
        "v2.yaml": "engines: [http]",
        "rollout.yaml": "stable: 1\ncanary: {version: 2, share: 1}",
    }
    write(tmp_path / "spiders/shop/product", files)
    assert crawl(project, "shop").records == 1
    tried = [(a.strategy, a.engine, a.final) for a in rows(project, Attempt, "family = 'product'")]
    assert tried == [(2, "http", True), (1, "browser", True)]


@pytest.mark.slow
def test_the_browser_reports_what_is_no_web_page_as_plain_http_would(tmp_path, serve):
    bomb = gzip.compress(b"<!--" + b"a" * 2**27, 1)
    replies = {
        "/gone": (Reply("", 404), "not_found"),
        "/busy": (Reply("", 429, {"Retry-After": 0}), "rate_limited"),
        "/data": (DATA, "valid"),
        "/file": (Reply("a,b", headers={"Content-Type": "text/csv"}), "valid"),
        "/loop": (Reply("", 302, {"Location": "/loop"}), "unknown"),
        "/bomb": (Reply(bomb, headers={"Content-Encoding": "gzip"}), "unknown"),
    }
    site = serve({path: reply for path, (reply, _) in replies.items()})
    project = project_for(tmp_path, site, "engines: [browser]", "delay: 0, retries: 0")
    with Fetcher(project, "shop") as fetcher:
        found = {path: fetcher.fetch(site.url + path) for path in replies}
    assert [one.outcome for one in found.values()] == [outcome for _, outcome in replies.values()]
    assert found["/data"].page.body == DATA.body.encode()
    assert found["/file"].page.body == b"a,b"
    assert "32 MB" in found["/bomb"].reason


def victim(name, before):
    [driver] = set(children()) - before
    return driver if name == "driver" else children(driver)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("browser", signal.SIGKILL),
        pytest.param("driver", signal.SIGKILL, marks=pytest.mark.slow),
        pytest.param("browser", signal.SIGSTOP, marks=pytest.mark.slow),
    ],
)
def test_a_browser_that_crashes_or_freezes_is_replaced(tmp_path, serve, name, how):
    before, blows = set(children()), [how]

    def page(_):
        if blows:
            os.kill(victim(name, before), blows.pop())
        return product(1)

    site = serve({"/p/1": page})
    project = project_for(tmp_path, site, "engines: {browser: {timeout: 8}}")
    fetched = fetch(project, f"{site.url}/p/1")
    assert [attempt.outcome == "valid" for attempt in fetched.attempts] == [False, True]
    assert set(children()) <= before


@pytest.mark.slow
def test_a_page_that_never_yields_times_out_and_the_next_is_unharmed(tmp_path, serve):
    busy = html(ABOUT + "<script>setTimeout(() => { for (;;); }, 100)</script>")
    site = serve({"/p/1": busy, "/p/2": product(2)})
    project = project_for(tmp_path, site, "engines: {browser: {timeout: 4}}", "retries: 0")
    with Fetcher(project, "shop") as fetcher:
        assert fetcher.fetch(f"{site.url}/p/1").outcome == "timeout"
        assert fetcher.fetch(f"{site.url}/p/2").outcome == "valid"


def test_a_missing_or_broken_browser_says_how_to_get_one(tmp_path, serve, monkeypatch):
    site = serve(rendered("/p/1"))
    for executable in ("no-such-browser", "false"):
        monkeypatch.setenv("WEBMEND_CHROMIUM", executable)
        fetched = fetch(project_for(tmp_path, site, ""), f"{site.url}/p/1")
        assert fetched.outcome != "valid" and "apt install chromium" in fetched.reason


@pytest.mark.slow
def test_a_cookie_that_chromium_rejects_costs_no_other(tmp_path, serve):
    site = serve({"/p/1": product(1)})
    project = project_for(tmp_path, site, f"cookies: {{long: {'x' * 5000}, region: uk}}")
    fetched = fetch(project, f"{site.url}/p/1", engine="browser")
    assert course(fetched) == [("browser", "valid")]
    [request] = [request for request in site.requests if request.path == "/p/1"]
    assert "region=uk" in request.headers["Cookie"]

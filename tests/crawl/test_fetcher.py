import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.crawling import SHELL, course, fetch, product, project_for, rows, shop
from tests.support.projects import require, webmend, write
from tests.support.tls import secure
from tests.support.web import Reply
from webmend.crawl.fetcher import Fetcher, find_browser
from webmend.crawl.guard import Guard
from webmend.crawl.run import crawl
from webmend.errors import UsageError
from webmend.history.tables import Attempt, Run
from webmend.project import Project

OLD_HANDLER = """
    from scrapy.http import Response
    from twisted.internet.defer import succeed

    class Handler:
        def download_request(self, request, spider):
            return succeed(Response(request.url, body=request.meta["page"].encode()))
"""


@pytest.mark.slow
def test_the_command_fetches_any_url_with_or_without_a_project(tmp_path, serve):
    site = serve(shop(1))
    result = json.loads(webmend(tmp_path, "fetch", f"{site.url}/p/0", "--json").stdout)
    assert result["outcome"] == "valid" and "Stool 0" in result["content"]
    assert [(a["engine"], a["outcome"]) for a in result["attempts"]] == [("http", "valid")]
    assert list(tmp_path.iterdir()) == []

    project = project_for(tmp_path, site)
    assert "not_found" in webmend(project, "fetch", f"{site.url}/p/9", expect=1).stderr
    result = json.loads(webmend(project, "fetch", f"{site.url}/p/0", "--record").stdout)
    assert result["records"][0]["price"] == "12.50"
    assert [row.family for row in rows(project, Attempt)] == ["product"] * 2
    assert rows(project, Run) == []


def test_a_wrong_address_or_engine_is_refused_by_name(tmp_path, serve):
    with Fetcher(Project(tmp_path)) as fetcher:
        for address in ("file:///etc/passwd", "example", "http://", "http://a:port/"):
            with pytest.raises(UsageError, match="not a web address"):
                fetcher.fetch(address)
        with pytest.raises(UsageError, match="did you mean 'browser'"):
            fetcher.fetch(serve().url, engine="brower")


def test_one_fetcher_serves_many_threads(tmp_path, serve):
    site = serve(shop(8))
    with Fetcher(Project(tmp_path)) as fetcher, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fetcher.fetch, (f"{site.url}/p/{n}" for n in range(8))))
    assert all(f"Stool {n}" in fetched.page.text for n, fetched in enumerate(results))
    assert site.paths.count("/robots.txt") == 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (lambda _: Reply("x", headers={"Content-Length": 2**30}), "larger than 32 MB"),
        (
            lambda _: Reply(gzip.compress(bytes(2**26), 1), headers={"Content-Encoding": "gzip"}),
            "once it is decompressed",
        ),
        (lambda _: Reply("", 302, {"Location": "/p/1"}), "redirect loop"),
    ],
)
def test_what_is_past_a_limit_is_refused_at_the_first_attempt(tmp_path, serve, reply, reason):
    site = serve({"/p/1": reply})
    fetched = fetch(Project(tmp_path), f"{site.url}/p/1")
    assert course(fetched) == [("http", "unknown")]
    assert reason in fetched.reason


def test_a_strategy_calls_the_api_in_the_pages_place(tmp_path, serve):
    data = Reply('{"name": "Stool", "price": 12.5}', headers={"Content-Type": "application/json"})
    site = serve(shop(1) | {"/p/0": SHELL, "/api/0": data})
    project = project_for(tmp_path, site)
    fields = "{name: {json: name}, price: {json: price}}"
    files = {
        "spiders/shop/product/v1.yaml": r"api: {match: '^/p/(\d+)', url: '/api/{1}'}",
        "selectors/shop/product/v1.yaml": f"layouts: [{{fields: {fields}}}]",
    }
    write(tmp_path, files)
    assert crawl(project, "shop").records == 1
    [attempt] = rows(project, Attempt, "family = 'product'")
    assert (attempt.url, attempt.strategy) == (f"{site.url}/p/0", 1)
    assert "/p/0" not in site.paths


def test_any_scrapy_download_handler_can_be_an_engine(tmp_path, serve):
    site = serve({"/p/1": product(1)})
    engines = f"""engines:
      twisted: {{handler: scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler}}
      own: {{handler: canned.Handler, meta: {{page: "{product(2)}"}}}}"""
    write(tmp_path, {"canned.py": OLD_HANDLER})
    with Fetcher(project_for(tmp_path, site, engines), "shop") as fetcher:
        assert "Stool 1" in fetcher.fetch(f"{site.url}/p/1", engine="twisted").page.text
        assert "Stool 2" in fetcher.fetch(f"{site.url}/p/1", engine="own").page.text


@pytest.fixture
def secure_site(tmp_path, serve):
    return secure(serve(shop(1)), tmp_path)


def test_certificates_are_verified_and_a_bundle_adds_an_authority(tmp_path, secure_site):
    site = secure_site
    assert "certificate" in fetch(project_for(tmp_path, site), site.url).reason
    assert fetch(project_for(tmp_path, site, "ca_bundle: ca.pem"), site.url).outcome == "valid"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "host", "reason"),
    [
        ("ca_bundle: ca.pem", "127.0.0.1", None),
        ("ca_bundle: ca.pem", "localhost", "ERR_CERT_COMMON_NAME_INVALID"),
        ("", "127.0.0.1", "ERR_CERT_AUTHORITY_INVALID"),
    ],
)
def test_the_browser_trusts_a_bundle_and_no_more(tmp_path, secure_site, settings, host, reason):
    require(find_browser(), "install Chromium")
    secure_site.url = secure_site.url.replace("127.0.0.1", host)
    politeness = "delay: 0, retries: 0, obey_robots: false"
    project = project_for(tmp_path, secure_site, settings, politeness)
    fetched = fetch(project, secure_site.url, engine="browser")
    assert reason in fetched.reason if reason else fetched.outcome == "valid"


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("engine", ["http", "browser"])
def test_a_guarded_fetch_connects_only_to_an_address_that_was_checked(
    tmp_path, serve, engine, scheme
):
    require(engine == "http" or find_browser(), "install Chromium")
    site = secure(serve(shop(1)), tmp_path, host="localhost", also_plain=True)
    site.url = f"{scheme}://localhost:{site.server.server_port}"
    politeness = "delay: 0, retries: 0, obey_robots: false"
    project = project_for(tmp_path, site, "ca_bundle: ca.pem", politeness)

    def outcome(*checked):
        class Disagreeing(Guard):
            """This guard gets other addresses for the name than an engine would."""

            def addresses(self, host, port):
                return list(checked)

        with Fetcher(project, "shop", guard=Disagreeing(["localhost"])) as fetcher:
            return fetcher.fetch(f"{site.url}/p/0", engine=engine).outcome

    with socket.socket() as closed:  # It holds the port, and accepts no connection.
        closed.bind(("127.0.0.2", site.server.server_port))
        assert (outcome("127.0.0.2"), site.paths) == ("network_error", [])
        assert outcome("127.0.0.2", "127.0.0.1") == "valid"


def test_a_guarded_fetch_still_goes_through_the_sites_proxy(tmp_path, serve):
    site, proxy = serve(), serve({"*": product(1)})
    project = project_for(tmp_path, site, f"proxy: {proxy.url}")
    with Fetcher(project, "shop", guard=Guard([site.url.removeprefix("http://")])) as fetcher:
        assert (fetcher.fetch(f"{site.url}/p/1").outcome, site.paths) == ("valid", [])


@pytest.mark.parametrize(
    "headers",
    [
        {"content-security-policy": "img-src" + " a.example" * 2000},
        {f"x-{number}": "1" for number in range(200)},
        {"content-disposition": "inline; filename=stühle.html", "set-cookie": "city=Köln"},
    ],
    ids=["long", "many", "latin-1"],
)
def test_headers_that_a_browser_takes_lose_no_page(tmp_path, serve, headers):
    site = serve({"/p/1": Reply(product(1), headers=headers)})
    with Fetcher(project_for(tmp_path, site), "shop") as fetcher:
        for _ in range(2):  # the second request carries the cookie
            fetched = fetcher.fetch(f"{site.url}/p/1")
            assert course(fetched) == [("http", "valid")]
            assert headers.items() <= fetched.headers.items()


@pytest.mark.parametrize(
    "headers",
    [{"x-long": "a" * 2**17}, {f"x-{number}": "1" for number in range(1001)}],
    ids=["too long", "too many"],
)
def test_headers_past_the_limits_are_a_network_error(tmp_path, serve, headers):
    site = serve({"/p/1": Reply(product(1), headers=headers)})
    project = project_for(tmp_path, site, politeness="delay: 0, retries: 0")
    assert course(fetch(project, f"{site.url}/p/1")) == [("http", "network_error")]


def test_a_bundle_does_not_vouch_for_another_name(tmp_path, secure_site):
    secure_site.url = secure_site.url.replace("127.0.0.1", "localhost")
    project = project_for(tmp_path, secure_site, "ca_bundle: ca.pem", "delay: 0, retries: 0")
    assert fetch(project, secure_site.url).outcome == "network_error"
    assert secure_site.requests == []


@pytest.mark.slow
def test_an_https_proxy_is_asked_for_a_tunnel_and_scrapys_warning_shows(
    tmp_path, serve, secure_site
):
    site = serve()
    site.url = site.url.replace("http", "https")
    project = project_for(tmp_path, site, f"proxy: {secure_site.url}", "delay: 0, retries: 0")
    trusting = {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}
    shown = webmend(project, "fetch", site.url, expect=1, env=trusting).stderr
    assert "501" in shown  # This proxy knows no CONNECT.
    assert "not recommended for production" in shown

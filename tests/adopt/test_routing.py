"""The browser of WEBMEND_ROUTING keeps to the spider's own settings."""

import asyncio
import json
import subprocess
import time

import pytest

from tests.support.crawling import ABOUT
from tests.support.projects import read_jsonl, require, write
from tests.support.spiders import scrapy
from tests.support.web import Reply
from webmend.crawl.retrieval.browser import QUIET, Chromium
from webmend.crawl.retrieval.engines import find_browser
from webmend.project.engines import Engine

pytestmark = pytest.mark.slow

SPIDER = """
    import json
    import scrapy

    class Chain(scrapy.Spider):
        name = "chain"
        custom_settings = {
            "ADDONS": {"webmend.Addon": 500},
            "WEBMEND_ROUTING": True,
            "TELNETCONSOLE_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
        }

        async def start(self):
            self.waiting = json.loads(self.requests)
            yield scrapy.Request(**self.waiting.pop(0))

        def parse(self, response):
            yield {"name": response.css("h1::text").get()}
            if self.waiting:
                yield scrapy.Request(**self.waiting.pop(0))
"""
SHELL = '<body><div id="root"></div><script src="/app.js"></script></body>'
APP = f"""
const asked = new URLSearchParams(location.search).get("region");
if (asked) document.cookie = "region=" + asked;
root.innerHTML = `<h1>Kettle ${{document.cookie}}</h1>{ABOUT}`.replace(" </h1>", "</h1>");
"""
SCRIPT = Reply(APP, headers={"Content-Type": "text/javascript"})


@pytest.fixture
def site(serve):
    require(find_browser(), "install Chromium")
    return serve({"*": SHELL, "/app.js": SCRIPT})


@pytest.fixture
def remote(tmp_path, serve):
    """Start a browser that others may connect to. It reaches the web through a proxy of its own."""
    require(find_browser(), "install Chromium")
    proxy = serve({"*": f"<h1>Remote</h1>{ABOUT}"})
    options = [f"--user-data-dir={tmp_path / 'profile'}", "--remote-debugging-port=0"]
    options += [f"--proxy-server={proxy.url}", "--proxy-bypass-list=<-loopback>"]
    command = [find_browser(), "--headless", "--no-sandbox", *QUIET, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        line = next(line for line in browser.stderr if line.startswith("DevTools listening"))
        yield browser, line.split()[-1]
        browser.terminate()


def names(folder, requests, **settings):
    write(folder, {"chain.py": SPIDER})
    given = {k: json.dumps(v) if isinstance(v, dict) else v for k, v in settings.items()}
    options = [part for name, value in given.items() for part in ("-s", f"{name}={value}")]
    requests = json.dumps([one if isinstance(one, dict) else {"url": one} for one in requests])
    scrapy(folder, "runspider", "chain.py", "-a", f"requests={requests}", "-O", "o.jsonl", *options)
    return [item["name"] for item in read_jsonl(folder / "o.jsonl")]


def test_each_cookiejar_is_a_session_of_its_own(tmp_path, site):
    requests = [
        {"url": f"{site.url}/1?region=de", "meta": {"cookiejar": "de"}},
        {"url": f"{site.url}/2", "meta": {"cookiejar": "uk"}, "cookies": {"coin": "gbp"}},
        {"url": f"{site.url}/3", "meta": {"cookiejar": "de"}},
        {"url": f"{site.url}/4", "meta": {"cookiejar": "de", "dont_merge_cookies": True}},
    ]
    german = "Kettle region=de"
    assert names(tmp_path, requests) == [german, "Kettle coin=gbp", german, "Kettle"]


@pytest.mark.parametrize("setting", ["PLAYWRIGHT_LAUNCH_OPTIONS", "PLAYWRIGHT_CONTEXTS"])
def test_the_browser_uses_the_proxy_in_scrapy_playwrights_settings(tmp_path, site, serve, setting):
    proxy = serve({"*": f"<h1>Abroad</h1>{ABOUT}"})
    options = {"proxy": {"server": proxy.url}}
    value = {"default": options} if setting == "PLAYWRIGHT_CONTEXTS" else options
    assert names(tmp_path, [f"{site.url}/1"], **{setting: value}) == ["Abroad"]
    assert site.paths == ["/1"]


def test_autothrottle_paces_the_browser_together_with_plain_requests(tmp_path, site):
    times = []
    site.pages["/1"] = lambda _: times.append(time.monotonic()) or SHELL
    site.pages["/2"] = lambda _: times.append(time.monotonic()) or f"<h1>Plain</h1>{ABOUT}"
    # So low a target holds the delay at its most.
    throttle = {"ENABLED": 1, "START_DELAY": 6, "MAX_DELAY": 6, "TARGET_CONCURRENCY": 1e-9}
    settings = {f"AUTOTHROTTLE_{name}": value for name, value in throttle.items()}
    urls = [f"{site.url}/1", f"{site.url}/2"]
    assert names(tmp_path, urls, RANDOMIZE_DOWNLOAD_DELAY=0, **settings) == ["Kettle", "Plain"]
    assert len(times) == 3
    assert times[1] - times[0] > 5 and times[2] - times[0] > 11


def test_a_cache_only_crawl_leaves_the_site_alone_and_has_the_rendered_pages(tmp_path, site):
    first, second = f"{site.url}/1", f"{site.url}/2"
    cache = {"HTTPCACHE_ENABLED": 1, "HTTPCACHE_DIR": tmp_path / "cache"}
    unrouted = {"url": second, "meta": {"webmend_routing": False}}
    assert names(tmp_path, [first, unrouted], **cache) == ["Kettle", None]
    site.requests.clear()
    assert names(tmp_path, [first, second], HTTPCACHE_IGNORE_MISSING=1, **cache) == ["Kettle", None]
    assert site.paths == []


def test_routing_needs_none_of_scrapys_optional_middlewares(tmp_path, site):
    parts = ("METAREFRESH", "REDIRECT", "RETRY", "COOKIES", "COMPRESSION", "HTTPPROXY")
    assert names(tmp_path, [site.url], **{f"{part}_ENABLED": 0 for part in parts}) == ["Kettle"]


def test_a_remote_browser_renders_the_page_and_outlives_the_crawl(tmp_path, site, remote):
    browser, address = remote
    assert names(tmp_path, [site.url], PLAYWRIGHT_CDP_URL=address) == ["Remote"]
    assert browser.poll() is None


def test_giving_up_a_remote_browser_kills_no_process_here(remote):
    browser, address = remote

    async def give_up_and_connect_again():
        for _ in range(2):
            chromium = Chromium(Engine(kind="browser", settings={"PLAYWRIGHT_CDP_URL": address}))
            await chromium.open(None)
            assert chromium.is_running
            chromium.kill()
            assert not chromium.is_running
            await chromium.close()

    asyncio.run(give_up_and_connect_again())
    assert browser.poll() is None

"""Attempts and routing, under `scrapy runspider` with no project."""

import pytest

from tests.support.projects import read_jsonl, require, write
from tests.support.spiders import scrapy
from tests.support.web import Reply
from webmend.crawl.retrieval.engines import find_browser
from webmend.demo.shop import Shop
from webmend.history.ledger import Ledger
from webmend.history.tables import Attempt

SPIDER = """
    import sys
    import scrapy

    class Lone(scrapy.Spider):
        name = "a/lone spider"
        custom_settings = {
            "ADDONS": {"webmend.Addon": 500},
            "CONCURRENT_REQUESTS": 1,
            "TELNETCONSOLE_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
        }

        async def start(self):
            for url in self.urls.split():
                yield scrapy.Request(url)

        def parse(self, response):
            if api := response.css("#root::attr(data-api)").get():
                yield response.follow(api, self.parse_api)
            else:
                heavy = [name for name in ("anthropic", "dagster") if name in sys.modules]
                yield {"name": response.css("h1::text").get(), "heavy": heavy}

        def parse_api(self, response):
            yield response.json()
"""
PAGE = "<h1>Kettle</h1><p>Made by hand in small runs, and every part can be replaced.</p>"
SHELL = '<body><div id="root" data-api="/api"></div><script src="/app.js"></script></body>'


def run(folder, urls, *settings):
    project = write(folder, {"lone.py": SPIDER})
    options = [part for setting in settings for part in ("-s", setting)]
    scrapy(
        folder, "runspider", "lone.py", "-a", f"urls={' '.join(urls)}", "-O", "o.jsonl", *options
    )
    return read_jsonl(folder / "o.jsonl"), Ledger(project.state)


@pytest.mark.slow
def test_every_download_is_an_attempt_whichever_reactor_runs(serve, tmp_path):
    replies = iter([Reply("Oops", 500), PAGE])
    data = Reply('{"name": "Teapot"}', headers={"Content-Type": "application/json"})
    site = serve({"/flaky?token=hunter22": lambda _: next(replies), "/app": SHELL, "/api": data})
    urls = [site.url + path for path in ("/flaky?token=hunter22", "/gone", "/app")]
    reactor = "TWISTED_REACTOR=twisted.internet.selectreactor.SelectReactor"
    items, ledger = run(tmp_path, urls, reactor, "FORCE_CRAWLER_PROCESS=1")

    assert sorted(items, key=str) == [{"name": "Kettle", "heavy": []}, {"name": "Teapot"}]
    attempts = ledger.rows(Attempt)
    assert {attempt.site for attempt in attempts} == {"a-lone-spider"}
    assert sorted((a.url.removeprefix(site.url), a.outcome, a.final) for a in attempts) == [
        ("/api", "valid", True),
        ("/app", "valid", True),  # a shell, but one that the spider wanted
        ("/flaky?token=REDACTED", "server_error", False),
        ("/flaky?token=REDACTED", "valid", True),
        ("/gone", "not_found", True),
    ]


@pytest.mark.slow
def test_a_shell_is_only_recorded_without_routing(tmp_path):
    with Shop(design="app") as shop:
        items, ledger = run(tmp_path, [f"{shop.url}/p/alder-kettle"])
    assert items == [{"name": None, "heavy": []}]
    assert [(a.engine, a.outcome) for a in ledger.rows(Attempt)] == [("http", "empty_shell")]
    assert ledger.query("SELECT * FROM visits") == []


@pytest.mark.slow
def test_routing_falls_back_to_a_browser_and_then_goes_there_first(tmp_path):
    require(find_browser(), "install Chromium")
    woods = ("Alder", "Birch", "Cedar", "Hazel", "Larch", "Rowan")
    with Shop(design="app") as shop:
        urls = [f"{shop.url}/p/{wood.lower()}-kettle" for wood in woods]
        items, ledger = run(tmp_path, urls, "WEBMEND_ROUTING=1")
    assert sorted(item["name"] for item in items) == [f"{wood} Kettle" for wood in woods]
    attempts = ledger.rows(Attempt)
    plain = [attempt for attempt in attempts if attempt.engine == "http"]
    assert {(attempt.outcome, attempt.final) for attempt in plain} == {("empty_shell", False)}
    assert len(plain) < len(woods) == len(attempts) - len(plain)
    assert "after empty_shell from http" in {attempt.route for attempt in attempts}


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1251", "koi8_r", "utf-16-le"])
def test_managed_reads_the_response_as_the_callback_has_replaced_it(serve, tmp_path, encoding):
    spider = SPIDER.partition("        def parse(")[0].replace("a/lone spider", "lone")
    spider += f"""
        def parse(self, response):
            import webmend
            yield from webmend.managed(response.replace(encoding="{encoding}"), "lone/product")
    """
    files = {
        "selectors/lone/product/schema.yaml": "fields: {name: {type: text}}",
        "selectors/lone/product/v1.yaml": "layouts: [{fields: {name: //h1}}]",
    }
    write(tmp_path, files | {"lone.py": spider})
    site = serve({"/": Reply(PAGE.replace("Kettle", "Чайник").encode(encoding))})
    scrapy(tmp_path, "runspider", "lone.py", "-a", f"urls={site.url}", "-O", "o.jsonl")
    assert read_jsonl(tmp_path / "o.jsonl") == [{"name": "Чайник"}]


def test_a_fetch_by_hand_is_no_crawl(serve, tmp_path):
    site = serve({"/": PAGE})
    addon = 'ADDONS={"webmend.Addon": 500}'
    assert "Kettle" in scrapy(tmp_path, "fetch", site.url, "-s", addon).stdout
    assert not (tmp_path / ".webmend").exists()


@pytest.mark.slow
def test_a_spent_browser_budget_is_one_warning(tmp_path):
    require(find_browser(), "install Chromium")
    write(tmp_path, {"lone.py": SPIDER})
    settings = ["-s", "WEBMEND_ROUTING=1", "-s", "WEBMEND_BROWSER_BUDGET=1"]
    with Shop(design="app") as shop:
        urls = " ".join(f"{shop.url}/p/{wood}-kettle" for wood in ("alder", "birch", "cedar"))
        result = scrapy(tmp_path, "runspider", "lone.py", "-a", f"urls={urls}", *settings)
    assert result.stderr.count("WEBMEND_BROWSER_BUDGET is spent") == 1


@pytest.mark.slow
def test_familiar_pages_are_spared_the_check_and_a_wall_among_them_is_not(serve, tmp_path):
    wall = "<title>Access denied</title><h1>Access denied</h1><p>Complete the CAPTCHA.</p>"
    site = serve({"*": PAGE * 5, "/15": wall})
    _, ledger = run(tmp_path, [f"{site.url}/{number}" for number in range(20)])
    attempts = ledger.rows(Attempt)
    assert [a.url for a in attempts if a.outcome != "valid"] == [f"{site.url}/15"]
    assert sum("pages that passed the check" in a.reason for a in attempts) == 11

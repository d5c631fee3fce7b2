"""A project's pipelines, feeds, spider middlewares and extensions work under both commands."""

import csv
import re
from pathlib import Path

import pytest

from tests.support.crawling import (
    fetch,
    listing,
    product,
    project_for,
    rows,
    scrapy_crawl,
    shop,
    with_settings,
)
from tests.support.projects import read_jsonl, webmend, write
from webmend.crawl.run import crawl
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Item, Output, Run
from webmend.operate.crawling import crawl_and_judge
from webmend.review.scratch import overlaid

MANUAL = (Path(__file__).parents[2] / "docs/scrapy.md").read_text()
SHOUTING = """
    from scrapy.exceptions import DropItem

    ITEM_PIPELINES = {"HERE.Shout": 1}

    class Shout:
        def process_item(self, item):
            if item["name"] == "Stool 1":
                raise DropItem("unwanted")
            return {"name": item["name"].upper()}
"""


def names(path):
    return sorted(record["name"] for record in read_jsonl(path))


def feed_to(path):
    return f"    FEEDS = {{'{path}': {{'format': 'jsonl'}}}}\n"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["webmend", "scrapy"])
def test_the_manuals_pipeline_changes_the_feed_and_the_output(tmp_path, serve, command):
    project = project_for(tmp_path, serve(shop(3) | {"/p/1": product(1, price="")}))
    schema = "fields: {name: {type: text}, price: {type: price, required: false}}"
    files = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", MANUAL, re.S))
    write(tmp_path, files | {"selectors/shop/product/schema.yaml": schema})
    if command == "webmend":
        shown = webmend(project, *re.search(r"^webmend (.*)", MANUAL, re.M)[1].split())
        assert "Records dropped by the pipelines: 1." in shown.stdout
        assert "Scrapy's" not in shown.stderr
    else:
        assert "[webmend] WARNING" not in scrapy_crawl(project, "-o", "shop.jsonl").stderr
    with (tmp_path / "feeds/shop.csv").open() as feed:
        assert sorted(map(tuple, csv.reader(feed)))[:2] == [
            ("Stool 0", "1250"),
            ("Stool 2", "1250"),
        ]
    assert [record["pence"] for record in read_jsonl(tmp_path / "shop.jsonl")] == [1250] * 2
    assert [sorted(item.record) for item in rows(project, Item)] == [["name", "price"]] * 3


@pytest.mark.slow
def test_the_settings_are_found_from_another_folder_without_the_star_import(tmp_path, serve):
    site, elsewhere = serve(shop(3)), tmp_path / "elsewhere"
    settings = SHOUTING + "    HTTPCACHE_ENABLED = True\n"
    project = with_settings(project_for(tmp_path / "project", site), settings)
    elsewhere.mkdir()
    shown = webmend(elsewhere, "crawl", "shop", "--project", project.root, "-o", "-")
    assert sorted(shown.stdout.splitlines()) == ['{"name": "STOOL 0"}', '{"name": "STOOL 2"}']
    assert site.requests[-1].headers["User-Agent"].startswith("webmend/")
    assert list(elsewhere.iterdir()) == []
    assert (project.root / ".scrapy/httpcache/shop").is_dir()


def test_a_feed_gets_no_quarantined_record_no_advert_and_no_repeat(tmp_path, serve):
    def row(name, price="£5.00", kind=""):
        return f"<li class='{kind}'><h2>{name}</h2><p class='price'>{price}</p></li>"

    stools = [row("Oak"), row("Oak"), row("Ash"), row("Elm", ""), row("Fir", kind="sponsored")]
    site = serve({"/": listing("/p/1"), "/p/1": product(1, f"<ul>{''.join(stools)}</ul>")})
    project = with_settings(project_for(tmp_path, site), feed_to(feed := tmp_path / "feed.jsonl"))
    files = {
        "v1.yaml": "layouts: [{rows: //li, fields: {name: ./h2, price: ./p}}]",
        "schema.yaml": "key: [name]\nfields: {name: {type: text}, price: {type: price}}",
    }
    write(tmp_path / "selectors/shop/product", files)
    crawl(project, "shop")
    assert names(feed) == ["Ash", "Oak"]
    assert len(rows(project, Item)) == 5


@pytest.mark.slow
def test_the_file_lacks_what_the_verdict_holds_back_though_the_feed_has_it(tmp_path, serve):
    def priced(factor):
        return {
            f"/p/{n}": product(n, f"<p class='price'>£{(n + 2) * factor}</p>") for n in range(6)
        }

    site, output, feed = serve(shop(6) | priced(1)), tmp_path / "out.jsonl", tmp_path / "feed.jsonl"
    project = with_settings(project_for(tmp_path, site), SHOUTING + feed_to(feed))
    assert crawl_and_judge(project, "shop").health.healthy
    site.pages |= {path: page for path, page in priced(100).items() if path != "/p/0"}
    feed.unlink()
    assert crawl_and_judge(project, "shop", output).suspect == 5
    assert (names(output), len(names(feed))) == (["STOOL 0"], 5)


@pytest.mark.slow
def test_resuming_gives_a_whole_file_and_pipes_each_record_once(tmp_path, serve):
    output, feed = tmp_path / "out.jsonl", tmp_path / "feed.jsonl"
    project = with_settings(project_for(tmp_path, serve(shop(5))), SHOUTING + feed_to(feed))
    crawl_and_judge(project, "shop", output, max_pages=4)
    run = crawl_and_judge(project, "shop", output, resume=True).run
    assert names(output) == names(feed) == ["STOOL 0", "STOOL 2", "STOOL 3", "STOOL 4"]
    assert (run.records, run.dropped) == (5, 1)


@pytest.mark.slow
def test_records_that_a_kill_caught_in_the_pipelines_are_piped_on_resuming(tmp_path, serve):
    project = with_settings(project_for(tmp_path, serve(shop(4))), SHOUTING)
    crawl(project, "shop", max_pages=4)
    for segment in Ledger(project.state).segments.of(Output):
        segment.unlink()
    crawl_and_judge(project, "shop", output := tmp_path / "out.jsonl", resume=True)
    assert names(output) == ["STOOL 0", "STOOL 2", "STOOL 3"]


@pytest.mark.slow
def test_a_pipeline_that_raises_is_shown_counted_and_spares_the_old_file(tmp_path, serve):
    source = SHOUTING.replace('item["name"].upper()', 'item["colour"]')
    project = with_settings(project_for(tmp_path, serve(shop(3))), source)
    (output := tmp_path / "out.jsonl").write_text("former\n")
    shown = webmend(project, "crawl", "shop", "-o", output, expect=1, tracebacks=True)
    assert "KeyError: 'colour'" in shown.stderr
    assert "Errors in pipelines, feeds or other Scrapy components: 2." in shown.stdout
    assert [e.reason for e in rows(project, Event)] == ["KeyError('colour')"]
    assert output.read_text() == "former\n"


@pytest.mark.parametrize(
    ("source", "problem", "runs"),
    [
        ("import no_such_module", "No module named 'no_such_module'", []),
        (
            "ITEM_PIPELINES = {'HERE.Absent': 1}",
            r"\.Absent, in ITEM_PIPELINES, cannot be loaded",
            [],
        ),
        (
            SHOUTING + "        def open_spider(self):\n            1 / 0",
            "ZeroDivision",
            ["failed"],
        ),
    ],
)
def test_what_cannot_start_is_named_before_any_request(tmp_path, serve, source, problem, runs):
    project = with_settings(project_for(tmp_path, site := serve(shop(1))), source)
    with pytest.raises(UsageError, match=problem):
        crawl(project, "shop")
    assert site.requests == []
    assert [run.state for run in rows(project, Run)] == runs


@pytest.mark.parametrize(("path", "kind"), [("scrapy.cfg/feed", "csv"), ("feed", "no-such-format")])
def test_a_feed_that_cannot_be_written_is_an_error_of_the_run(tmp_path, serve, path, kind):
    source = f"FEEDS = {{'{tmp_path / path}': {{'format': '{kind}'}}}}"
    run = crawl(project := with_settings(project_for(tmp_path, serve(shop(1))), source), "shop")
    assert run.errors and run.records == 1
    assert [event.kind for event in rows(project, Event)] == ["pipeline_failed"]


@pytest.mark.slow
def test_a_spider_middleware_drops_a_request_and_changes_the_records(tmp_path, serve):
    source = """
        SPIDER_MIDDLEWARES = {"HERE.Picky": 1}

        class Picky:
            async def process_start(self, start):
                async for request in start:
                    if not request.url.endswith("/p/0"):
                        yield request

            async def process_spider_output(self, response, result):
                async for record in result:
                    yield record | {"title": response.css("title::text").get()}
    """
    project = with_settings(project_for(tmp_path, site := serve(shop(2))), source)
    run = crawl_and_judge(project, "shop", output := tmp_path / "out.jsonl").run
    assert [(r["name"], r["title"]) for r in read_jsonl(output)] == [("Stool 1", "Oak and Ash")]
    assert run.state == "complete" and "/p/0" not in site.paths
    [event] = rows(project, Event)
    assert event.reason == "a spider middleware or an extension dropped it"


@pytest.mark.slow
def test_an_extension_ends_the_crawl_at_a_limit_and_it_can_be_resumed(tmp_path, serve):
    project = project_for(tmp_path, serve(shop(20)), politeness="delay: 0, concurrency: 1")
    first = crawl(with_settings(project, "CLOSESPIDER_ITEMCOUNT = 2"), "shop")
    assert first.state == "limit" and 2 <= first.records < 20
    assert crawl(with_settings(project, ""), "shop", resume=True).records == 20


@pytest.mark.slow
def test_a_files_pipeline_downloads_beside_the_crawl(tmp_path, serve):
    site = serve(shop(1) | {"/manual.pdf": "the manual"})
    source = f"""
        ITEM_PIPELINES = {{"HERE.Link": 1, "scrapy.pipelines.files.FilesPipeline": 2}}
        FILES_STORE = "{tmp_path}/files"

        class Link:
            def process_item(self, item):
                return item | {{"file_urls": ["{site.url}/manual.pdf"]}}
    """
    project = with_settings(project_for(tmp_path, site), source)
    crawl_and_judge(project, "shop", output := tmp_path / "out.jsonl")
    [record] = read_jsonl(output)
    assert (tmp_path / "files" / record["files"][0]["path"]).read_text() == "the manual"


def test_the_add_on_for_python_spiders_leaves_a_site_files_crawl_alone(tmp_path, serve):
    project = with_settings(project_for(tmp_path, serve(shop(2))), "ADDONS = {'webmend.Addon': 5}")
    run = crawl(project, "shop")
    assert (run.records, rows(project, Run)) == (2, [run])


def test_a_trial_crawl_downloads_as_its_project_does_and_delivers_nothing(tmp_path, serve):
    source = SHOUTING + feed_to(feed := tmp_path / "feed.jsonl") + "    USER_AGENT = 'oak'\n"
    project = with_settings(project_for(tmp_path, site := serve(shop(2))), source)
    with overlaid(project, "shop", {}) as copy:
        run = crawl(copy, "shop", trial_for=project)
    assert (run.records, run.dropped, feed.exists()) == (2, 0, False)
    assert site.requests[-1].headers["User-Agent"] == "oak"


@pytest.mark.slow
def test_resuming_a_run_that_scrapy_began_pipes_each_record_once(tmp_path, serve):
    output, feed = tmp_path / "out.jsonl", tmp_path / "feed.jsonl"
    project = project_for(tmp_path, serve(shop(9)), politeness="delay: 0, concurrency: 1")
    with_settings(project, "\n    from webmend.crawl.settings import *" + SHOUTING + feed_to(feed))
    scrapy_crawl(project, "-s", "CLOSESPIDER_ITEMCOUNT=2")
    assert 2 <= len(names(feed)) < 8
    crawl_and_judge(project, "shop", output, resume=True)
    assert names(output) == names(feed) == [f"STOOL {n}" for n in range(9) if n != 1]


@pytest.mark.slow
def test_a_trial_crawl_gives_nothing_to_an_add_ons_pipeline(tmp_path, serve):
    source = """
    ITEM_PIPELINES = {}
    ADDONS = {"HERE.Addon": 1}

    class Addon:
        def update_settings(self, settings):
            settings["ITEM_PIPELINES"][Shout] = 1
    """
    project = with_settings(project_for(tmp_path, serve(shop(2))), SHOUTING + source)
    with overlaid(project, "shop", {}) as copy:
        assert crawl(copy, "shop", trial_for=project).dropped == 0
    assert crawl(project, "shop").dropped == 1


def test_a_single_fetch_needs_no_pipeline_to_be_installed(tmp_path, serve):
    project = project_for(tmp_path, site := serve(shop(1)))
    with_settings(project, "ITEM_PIPELINES = {'no_such_driver.Store': 1}")
    assert fetch(project, f"{site.url}/p/0").outcome == "valid"


@pytest.mark.slow
def test_a_pipeline_may_import_twisteds_reactor(tmp_path, serve):
    source = "\n    from twisted.internet import reactor" + SHOUTING
    project = with_settings(project_for(tmp_path, serve(shop(1))), source)
    assert webmend(project, "crawl", "shop", "-o", "-").stdout == '{"name": "STOOL 0"}\n'


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "method", "status"),
    [
        ("ITEM_PIPELINES", "__init__(self)", 2),
        ("ITEM_PIPELINES", "open_spider(self)", 2),
        ("ITEM_PIPELINES", "process_item(self, item)", 1),
        ("ITEM_PIPELINES", "close_spider(self)", 1),
        ("DOWNLOADER_MIDDLEWARES", "process_request(self, request)", 1),
    ],
)
def test_a_component_that_calls_sys_exit_ends_the_run(tmp_path, serve, setting, method, status):
    source = f"""
        {setting} = {{"HERE.Quitter": 1}}

        class Quitter:
            def {method}:
                raise SystemExit("no database")
    """
    project = with_settings(project_for(tmp_path, serve(shop(2))), source)
    webmend(project, "crawl", "shop", expect=status, tracebacks=True)
    [run] = rows(project, Run)
    assert run.state == "failed" and "no database" in run.reason


def test_an_extension_drops_a_request_as_it_is_scheduled(tmp_path, serve):
    source = """
        from scrapy import signals
        from scrapy.exceptions import IgnoreRequest

        EXTENSIONS = {"HERE.Picky": 1}

        def drop(request):
            if request.url.endswith("/p/0"):
                raise IgnoreRequest

        class Picky:
            @classmethod
            def from_crawler(cls, crawler):
                crawler.signals.connect(drop, signals.request_scheduled)
                return cls()
    """
    run = crawl(project := with_settings(project_for(tmp_path, serve(shop(2))), source), "shop")
    assert (run.state, run.records) == ("complete", 1)
    assert [event.kind for event in rows(project, Event)] == ["url_refused"]


def test_a_component_may_copy_the_settings(tmp_path, serve):
    source = """
        @classmethod
        def from_crawler(cls, crawler):
            crawler.settings.copy_to_dict()
            return cls()
    """
    project = with_settings(project_for(tmp_path, serve(shop(1))), SHOUTING + source)
    assert crawl(project, "shop").records == 1


@pytest.mark.slow
def test_a_spider_middleware_that_loses_their_meta_does_not_empty_the_file(tmp_path, serve):
    source = """
        from copy import deepcopy

        SPIDER_MIDDLEWARES = {"HERE.Copier": 1}

        class Copier:
            async def process_spider_output(self, response, result):
                async for record in result:
                    yield deepcopy(record)
    """
    project = with_settings(project_for(tmp_path, serve(shop(2))), source)
    (output := tmp_path / "out.jsonl").write_text("former\n")
    assert crawl_and_judge(project, "shop", output).run.errors == 1
    assert "`_meta`" in rows(project, Event)[0].reason and output.read_text() == "former\n"


def test_the_log_of_a_spider_middlewares_error_shows_no_token(tmp_path, serve, caplog):
    source = """
        SPIDER_MIDDLEWARES = {"HERE.Broken": 1}

        class Broken:
            async def process_spider_output(self, response, result):
                yield 1 / 0
    """
    project = project_for(tmp_path, site := serve({"*": product(0)}))
    file = project.site_path("shop")
    file.write_text(file.read_text().replace(f"[{site.url}/]", f"['{site.url}/p/0?token=PLANT']"))
    assert crawl(with_settings(project, source), "shop").errors == 1
    assert "/p/0?token=" in caplog.text and "PLANT" not in caplog.text


@pytest.mark.slow
def test_arguments_that_the_site_file_has_no_use_for_go_to_the_spider(tmp_path, serve):
    words = ["-a", "_job=7", "-a", "batch=b", "-o", "%(batch)s%(_job)s.jsonl"]
    scrapy_crawl(project_for(tmp_path, serve(shop(1))), *words)
    assert names(tmp_path / "b7.jsonl") == ["Stool 0"]

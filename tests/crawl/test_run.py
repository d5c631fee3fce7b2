import gzip
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from tests.support.crawling import (
    CHALLENGE,
    everything_stored,
    listing,
    product,
    project_for,
    rows,
    selectors,
    shop,
)
from tests.support.projects import read_jsonl, webmend, write
from tests.support.web import Reply
from webmend.crawl.run import crawl, is_running
from webmend.errors import UsageError
from webmend.history.pages import PageStore
from webmend.history.tables import Attempt, Event, Item, Run, Visit


def names(path):
    return sorted(record["name"] for record in read_jsonl(path))


def stools(count):
    return sorted(f"Stool {number}" for number in range(count))


def test_a_crawl_delivers_good_records_and_quarantines_the_rest_with_their_pages(tmp_path, serve):
    other = serve({"*": product(99)})
    site = serve(shop(3))
    links = ["/p/0", "/p/0#top", "/p/1", "/p/2", "/p/gone", "/p/moved", "/p/away", "/p/private"]
    site.pages |= {
        "/": listing(*links, f"{other.url}/p/9", "mailto:a@example.com"),
        "/robots.txt": "User-agent: webmend\nDisallow: /p/private",
        "/p/2": product(2, price=""),
        "/p/moved": Reply("", 301, {"Location": "/p/moved/"}),
        "/p/moved/": product(3),
        "/p/away": Reply("", 302, {"Location": f"{other.url}/p/9"}),
    }
    project, output = project_for(tmp_path, site), tmp_path / "out.jsonl"

    run = crawl(project, "shop", output=output)

    assert (run.state, run.pages, run.records, run.quarantined) == ("complete", 5, 3, 1)
    assert run.failed == 0
    assert rows(project, Run) == [run]
    assert names(output) == ["Stool 0", "Stool 1", "Stool 3"]
    meta = {"url": f"{site.url}/p/0", "family": "product", "version": 1}
    assert {"name": "Stool 0", "price": "12.50", "_meta": meta} in read_jsonl(output)
    [bad] = rows(project, Visit, "quarantined = 1")
    assert bad.problems[0]["field"] == "price"
    assert "Stool 2" in PageStore(project.state).page_of(bad).text
    assert other.requests == []
    assert "/p/private" not in site.paths
    assert site.paths.count("/p/0") == site.paths.count("/p/gone") == 1
    assert all(request.headers["User-Agent"].startswith("webmend/") for request in site.requests)
    assert [event.reason for event in rows(project, Event)] == ["robots.txt disallows it"]
    [gone] = rows(project, Attempt, "status = 404")
    assert (gone.outcome, gone.engine, gone.body) == ("not_found", "http", "Not found")
    assert gone.engine_version and gone.headers["content-type"].startswith("text/html")


def test_large_pages_are_parsed_aside_and_keep_their_own_values(tmp_path, serve):
    site = serve(shop(12))
    for number in range(12):
        filler = "".join(f"<x-{number}-{n}>oak</x-{number}-{n}>" for n in range(3000))
        site.pages[f"/p/{number}"] = product(number).replace("</main>", f"</main>{filler}")
    crawl(project_for(tmp_path, site), "shop", output=(output := tmp_path / "out.jsonl"))
    found = {record["_meta"]["url"]: record["name"] for record in read_jsonl(output)}
    assert found == {f"{site.url}/p/{number}": f"Stool {number}" for number in range(12)}


@pytest.mark.slow
def test_crawl_delay_spaces_the_requests(tmp_path, serve):
    times = []
    site = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 0.3", "/": listing("/p/1", "/p/2")})
    site.pages["*"] = lambda _: times.append(time.monotonic()) or product(1)
    began = time.monotonic()
    crawl(project_for(tmp_path, site), "shop")
    assert times[0] - began >= 0.6
    assert times[1] - began >= 0.9


def test_sitemaps_and_their_indexes_lead_to_pages_that_nothing_links_to(tmp_path, serve):
    site = serve(shop(2) | {"/": listing()})
    urls = "".join(f"<url><loc>{site.url}/p/{number}</loc></url>" for number in range(2))
    site.pages |= {
        "/map.xml": f"<sitemapindex><sitemap><loc>{site.url}/a.gz</loc></sitemap></sitemapindex>",
        "/a.gz": Reply(gzip.compress(f"<urlset>{urls}</urlset>".encode())),
    }
    project = project_for(tmp_path, site, f"engines: [http]\nsitemaps: [{site.url}/map.xml]")
    assert crawl(project, "shop").records == 2


def test_robots_txt_can_name_the_sitemaps(tmp_path, serve):
    site = serve(shop(1) | {"/": listing(), "/robots.txt": "Sitemap: /map.xml"})
    site.pages["/map.xml"] = f"<urlset><url><loc>{site.url}/p/0</loc></url></urlset>"
    assert crawl(project_for(tmp_path, site, f"sitemaps: {site.url}/robots.txt"), "shop").records


def test_limits_end_a_crawl_and_resuming_finishes_it_without_duplicates(tmp_path, serve):
    site = serve(shop(8))
    site.pages["/"] = listing(*(f"/p/{n}" for n in range(7)), "/p/7?token=hunter2hunter2")
    site.pages["/p/7?token=hunter2hunter2"] = product(7)
    project, output = project_for(tmp_path, site), tmp_path / "out.jsonl"

    first = crawl(project, "shop", output=output, max_pages=4)
    assert (first.state, first.pages, len(read_jsonl(output))) == ("limit", 4, 3)

    last = crawl(project, "shop", output=output, resume=True)
    assert (last.run, last.state, last.pages, last.records) == (first.run, "complete", 9, 8)
    assert names(output) == stools(8)
    assert site.paths.count("/p/0") == 1
    assert "hunter2" not in everything_stored(project) + output.read_text()


@pytest.mark.slow
def test_a_time_limit_cuts_a_hanging_request_short_and_a_site_never_runs_twice(tmp_path, serve):
    release, seen = threading.Event(), {}

    def hang(_):
        seen["running"] = is_running(project, "shop")
        with pytest.raises(UsageError, match="being crawled") as refusal:
            crawl(project, "shop")
        seen["refusal"] = refusal
        release.wait(20)
        return product(0)

    project = project_for(tmp_path, serve(shop(1) | {"/p/0": hang}))
    run = crawl(project, "shop", max_seconds=2)
    release.set()
    assert (run.state, run.pages, run.failed) == ("limit", 1, 0)
    assert seen["running"] and seen["refusal"]
    assert not is_running(project, "shop")


@pytest.mark.slow
def test_a_site_that_blocks_everything_ends_the_crawl_early_and_spares_the_output(tmp_path, serve):
    site = serve({"/": shop(300)["/"], "*": Reply(CHALLENGE, 403), "/robots.txt": ""})
    project, output = project_for(tmp_path, site), tmp_path / "out.jsonl"
    output.write_text("former\n")
    run = crawl(project, "shop", output=output)
    assert run.state == "unreachable" and "blocked" in run.reason
    assert len(site.requests) < 150
    assert output.read_text() == "former\n"


def test_on_its_slice_a_canary_is_compared_and_gives_way_where_it_fails(tmp_path, serve):
    new, both = "<p class='now'>£9.00</p>", "<p class='now'>£9.00</p><p class='price'>£8.00</p>"
    site = serve(shop(3) | {"/p/1": product(1, new), "/p/2": product(2, both)})
    project = project_for(tmp_path, site)
    rollout = "stable: 1\ncanary: {version: 2, share: 1}"
    write(
        tmp_path / "selectors/shop/product", {"v2.yaml": selectors("now"), "rollout.yaml": rollout}
    )

    crawl(project, "shop")

    visits = sorted(rows(project, Visit, "canary = 2"), key=lambda visit: visit.url)
    assert [(v.version, v.stable_passed, v.canary_passed, v.differs) for v in visits] == [
        (1, True, False, ["price"]),
        (2, False, True, ["price"]),
        (2, True, True, ["price"]),
    ]
    assert sorted(item.record["price"] for item in rows(project, Item)) == ["12.50", "9.00", "9.00"]


def test_a_broken_file_is_found_before_any_request_and_before_the_output_is_touched(
    tmp_path, serve
):
    site = serve(shop(1))
    project, output = project_for(tmp_path, site), tmp_path / "out.jsonl"
    output.write_text("former\n")
    write(tmp_path, {"spiders/shop/product/v1.yaml": "timeout: 5\nengines: [htp]"})
    with pytest.raises(UsageError, match=r"v1.yaml:2: .*no engine 'htp'"):
        crawl(project, "shop", output=output)
    assert site.requests == []
    assert output.read_text() == "former\n"


def test_selectors_that_are_missing_or_under_another_name_are_a_mistake(tmp_path, serve):
    project, folder = project_for(tmp_path, serve()), tmp_path / "selectors/shop"
    (folder / "listing").rename(folder / "listings")
    with pytest.raises(UsageError, match=r"(?s)shop.yaml:5: .*did you mean 'listings'"):
        crawl(project, "shop")
    (folder / "product/v1.yaml").unlink()
    with pytest.raises(UsageError, match=r"v1.yaml: shop/product has no selectors"):
        crawl(project, "shop")


@pytest.mark.slow
def test_a_crawl_survives_ctrl_c_and_kill_9_with_every_record_once(tmp_path, serve):
    project = project_for(tmp_path, serve(shop(150)), politeness="delay: 0.05")
    output = tmp_path / "out.jsonl"
    # A background job ignores Ctrl-C, and so would the crawl that it starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    command = [sys.executable, "-m", "webmend", "crawl", "shop", "-o", output, "--resume"]
    for how, state in [(signal.SIGINT, "interrupted"), (signal.SIGKILL, "running")]:
        before = len(rows(project, Item))
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
            while len(rows(project, Item)) == before and process.poll() is None:
                time.sleep(0.2)
            os.kill(process.pid, how)
            assert b"Traceback" not in process.stderr.read()
        assert [run.state for run in rows(project, Run)] == [state]

    assert crawl(project, "shop", output=output, resume=True).records == 150
    assert names(output) == stools(150)
    assert len(rows(project, Item)) == 150


@pytest.mark.slow
def test_the_command_streams_records_and_exits_1_on_an_alarm(tmp_path, serve):
    site = serve(shop(6) | {f"/p/{n}": product(n, price="") for n in range(1, 6)})
    result = webmend(project_for(tmp_path, site), "crawl", "shop", "-o", "-", expect=1)
    assert result.stdout.count("\n") == 1 and '"Stool 0"' in result.stdout
    assert "Alarm: product price" in result.stderr


@pytest.mark.slow
def test_an_alarm_names_its_target_in_plain_words(tmp_path, serve):
    site = serve(shop(6) | {f"/p/{n}": Reply("Forbidden", 403) for n in range(6)})
    result = webmend(project_for(tmp_path, site), "crawl", "shop", "-o", "-", expect=1)
    assert "Alarm: product retrieval: gave up" in result.stderr


@pytest.mark.slow
def test_scrapy_crawl_gives_the_same_records_and_ledger_rows(tmp_path, serve):
    project = project_for(tmp_path, serve(shop(3)))
    command = [sys.executable, "-m", "scrapy", "crawl", "shop", "-o", "out.jsonl"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Traceback" not in result.stderr and "WARNING" not in result.stderr
    assert names(tmp_path / "out.jsonl") == stools(3)
    assert [(run.state, run.records) for run in rows(project, Run)] == [("complete", 3)]
    assert len(rows(project, Attempt)) == 4


@pytest.mark.parametrize(("key", "lines"), [("key: [name]", 2), ("", 3)])
def test_a_record_with_a_key_is_written_once_for_all_its_addresses(serve, tmp_path, key, lines):
    pages = {"/p/1": product(1), "/p/1-again": product(1), "/p/2": product(2)}
    project = project_for(tmp_path, serve({"/": listing(*pages), **pages}))
    schema = project.family("shop/product").schema_path
    schema.write_text(f"{schema.read_text()}\n{key}")
    crawl(project, "shop", output=tmp_path / "out.jsonl")
    assert len(read_jsonl(tmp_path / "out.jsonl")) == lines


def test_paging_that_only_echoes_is_left(serve, tmp_path):
    def onward(request):
        return listing("/p/0", f"/?page={int(request.path.partition('=')[2] or 1) + 1}")

    site = serve({"/p/0": product(0), "/robots.txt": "", "*": onward})
    run = crawl(project_for(tmp_path, site), "shop", max_pages=100)
    assert (run.state, run.records) == ("complete", 1)


def test_a_lists_next_page_is_asked_for_before_its_other_links(tmp_path, serve):
    links = '<a class="item" href="/p/0">A stool</a><a class="next" href="/2">More</a>'
    site = serve({"/": listing().replace("</main>", links), "/2": listing(), "/p/0": product(0)})
    project = project_for(tmp_path, site, politeness="delay: 0, concurrency: 1")
    follow = """{items: "//a[@class='item']/@href", next: "//a[@class='next']/@href"}"""
    write(tmp_path, {"selectors/shop/listing/v1.yaml": f"layouts: [{{follow: {follow}}}]"})
    crawl(project, "shop")
    assert [request.path for request in site.requests][-3:] == ["/", "/2", "/p/0"]

"""Input past a stated limit is refused by the real commands, under caps on memory and CPU time."""

import json
import resource
import subprocess
import sys
import zlib

import pytest

from tests.support.projects import read_jsonl, write
from tests.support.web import Reply

MEMORY, PROCESSOR_SECONDS = 1500 * 2**20, 40
URL = "http://127.0.0.1/p/1"
VERSION = "selectors/shop/product/v1.yaml"
PROSE = f"<p>{'Made by hand from timber that was felled nearby. ' * 9}</p>"
GOOD = f"<h1>Stool</h1>{PROSE}"
BUSY = GOOD + "<div><b>wood</b></div>" * 3000
SLOW = "//h1[count(//*[count(//*[count(//*) > 1]) > 1]) > 1]"
AWKWARD = f"<h1>{'a' * 60}!</h1>"


def capped(root, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))

    command = [sys.executable, "-m", "webmend", *arguments]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, preexec_fn=cap)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def project_with(root, name, rows=None, start=URL):
    layout = {"rows": rows, "fields": {"name": name}}
    site = {
        "start_urls": start,
        "engines": ["http"],
        "politeness": {"delay": 0, "retries": 0},
        "families": {"product": {"match": "^/"}},
    }
    files = {
        "spiders/shop.yaml": json.dumps(site),
        "selectors/shop/product/schema.yaml": "fields: {name: {type: text}}",
        VERSION: json.dumps({"layouts": [layout]}),
    }
    write(root, files)


def extract(root, page):
    write(root, {"page.html": page.encode()})
    return capped(root, "extract", "shop/product", "page.html", "--url", URL, "--json")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "name", "rows", "reason"),
    [
        (lambda: "<p>x</p>" * 5_000_000, "//h1", None, "larger than 32 MB"),
        (lambda: "<div>" * 100_000 + GOOD, "//h1", None, "2048 deep"),
        (lambda: "<li>x</li>" * 10_001, ".", "//li", "10,000 rows"),
        (lambda: AWKWARD, {"xpath": "//h1", "regex": "(a|aa)+$"}, None, "more than 1 s"),
        (lambda: AWKWARD, "//h1[re:test(., '(a|aa)+$')]", None, "timed out"),
        (lambda: BUSY, SLOW, None, "more than 3 s"),
    ],
    ids=["size", "nesting", "rows", "regex", "regex in an XPath", "XPath"],
)
def test_extract_refuses(tmp_path, page, name, rows, reason):
    project_with(tmp_path, name, rows)
    result = extract(tmp_path, page())
    assert result.returncode == 1
    assert reason in json.loads(result.stdout)["problems"][0]["reason"]


def test_a_file_past_a_limit_is_refused_with_its_line(tmp_path):
    project_with(tmp_path, "//h1" + "[(.|..)" * 100 + "]" * 100)
    aliases = "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n},' * 9}]\n" for n in range(30))
    files = {
        "spiders/aliases.yaml": f"l0: &l0 x\n{aliases}",
        "spiders/deep.yaml": "[" * 100 + "]" * 100,
        "spiders/large.yaml": "#" * 2_000_000,
    }
    write(tmp_path, files)
    report = capped(tmp_path, "doctor").stdout
    assert "aliases.yaml:7: more than 100,000 values" in report
    assert "deep.yaml:1: nested deeper than 30" in report
    assert "large.yaml: larger than 1,000,000 bytes" in report
    assert "v1.yaml:1: layouts.0.fields.name: predicates are nested more than 8" in report


@pytest.mark.slow
def test_a_slow_xpath_does_not_hang_a_crawl(tmp_path, serve):
    site = serve({f"/{number}": BUSY for number in range(30)})
    project_with(tmp_path, SLOW, start=[site.url + path for path in site.pages])
    result = capped(tmp_path, "crawl", "shop")
    assert result.returncode == 1
    assert "30 pages, 0 records" in result.stdout
    assert "ran for more than 3 s" in result.stdout


@pytest.mark.slow
def test_a_crawl_goes_on_past_pages_that_are_too_large_or_too_deep(tmp_path, serve):
    packer = zlib.compressobj(1, wbits=31)
    packed = b"".join(packer.compress(bytes(2**20)) for _ in range(200)) + packer.flush()
    pages = {
        "/packed": Reply(packed, 200, {"Content-Encoding": "gzip"}),
        "/large": GOOD + "<p>x</p>" * 5_000_000,
        "/deep": GOOD + "<div>" * 100_000,
        "/good": GOOD,
    }
    site = serve(pages)
    project_with(tmp_path, "//h1", start=[site.url + path for path in pages])
    assert capped(tmp_path, "crawl", "shop", "-o", "out.jsonl").returncode == 1
    assert [r["_meta"]["url"] for r in read_jsonl(tmp_path / "out.jsonl")] == [f"{site.url}/good"]

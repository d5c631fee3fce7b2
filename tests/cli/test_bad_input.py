import shutil

import pytest

from tests.support.projects import webmend, write
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.operate.saved_page import extract_file
from webmend.project import Project
from webmend.project.shipped import EXAMPLE

URL = "http://127.0.0.1/p/1"
PAGE = """<html lang="en-GB"><meta charset="{}"><h1>Café stool</h1>
<span class="sku">0123</span><p class="price">£1,299.50</p><p class="stock">In stock</p>"""


@pytest.fixture
def project(tmp_path):
    shutil.copytree(EXAMPLE / "selectors", tmp_path / "selectors")
    return Project(tmp_path)


def extracted(project, content, url=URL):
    write(project.root, {"page.html": content})
    file = project.root / "page.html"
    return extract_file(project.family("shop/product"), file, url, None, None).records[0].plain()


@pytest.mark.parametrize(
    "saved",
    [
        PAGE.format("utf-8").encode("utf-8-sig"),
        PAGE.format("utf-8").encode("utf-16"),
        PAGE.format("utf-8").replace("\n", "\r\n").encode(),
        PAGE.format("windows-1252").encode("cp1252"),
        PAGE.format("").encode("cp1252"),
    ],
    ids=["bom", "utf-16", "crlf", "declared", "undeclared"],
)
def test_a_page_as_people_save_it(project, saved):
    record = extracted(project, saved)
    assert (record["name"], record["sku"], record["price"]) == ("Café stool", "0123", "1299.50")


def test_an_empty_page_and_a_wrong_address_are_named(project):
    with pytest.raises(UsageError, match=r"page\.html: is empty"):
        extracted(project, "\n")
    with pytest.raises(UsageError, match="not a web address"):
        extracted(project, PAGE, "shop.example/p/1")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def check(site, family, record):\n    record['weight']", "checks.py:2: KeyError"),
        ("def check(record): ...", "define check(site, family, record)"),
        ("def check(site, family, record):\n    yield 'too dear'", "yield pairs"),
    ],
)
def test_a_check_that_fails_as_it_runs(project, code, words):
    with pytest.raises(UsageError) as caught:
        extracted(write(project.root, {"repair/checks.py": code}), PAGE)
    assert words in str(caught.value)


@pytest.mark.parametrize("query", ["", "-- later", ";"])
def test_an_empty_query(tmp_path, query):
    with pytest.raises(UsageError, match="empty"):
        Ledger(tmp_path).ask(query)


def test_a_damaged_ledger_stamp(tmp_path):
    write(tmp_path, {"ledger/format.json": "{"})
    with pytest.raises(UsageError, match=r"format\.json: is damaged"):
        Ledger(tmp_path).ask("FROM runs")


def test_a_machine_without_git(tmp_path):
    result = webmend(tmp_path, "init", "new", expect=2, env={"PATH": str(tmp_path)})
    assert "git is not installed" in result.stderr
    assert not (tmp_path / "new").exists()


def test_a_path_that_cannot_be_written(tmp_path):
    write(tmp_path, {"notes.txt": ""})
    assert "Fix: check the path" in webmend(tmp_path, "init", "notes.txt/new", expect=2).stderr

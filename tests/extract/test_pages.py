"""Sources of every kind, saved files, and limits."""

import codecs
import io
from datetime import UTC, datetime

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from webmend.extract import Extractor
from webmend.extract.xpaths import TimedXPath
from webmend.page import Page, limits
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors

URL = "https://shop.example/a"
NAME = {"name": {"type": "text", "at": "//h1"}}


def pdf(*lines):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, content, file = PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = writer.add_blank_page(600, 800)
    font = names(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F=font))
    shown = " ".join(f"({line}) Tj 0 -20 Td" for line in lines)
    content.set_data(f"BT /F 12 Tf 50 700 Td {shown} ET".encode())
    page.replace_contents(content)
    writer.write(file)
    return Page(URL, file.getvalue(), "application/pdf")


@pytest.mark.parametrize(
    ("markup", "at", "expected"),
    [
        ("<p class='a b'>Ref. K-1</p>", {"css": "p.b", "regex": r"Ref\. (\S+)"}, "K-1"),
        ("<p title='K-1'></p>", {"css": "p::attr(title)"}, "K-1"),
        ("<p class='a b'>K-1</p>", "//p[has-class('b')]", "K-1"),
        ("<p><b>Ref</b> K-1</p>", "//p/text()", "K-1"),
        ("<p>K-1</p>", "substring-after(//p, '-')", "1"),
        ("<p></p><p></p>", "count(//p)", "2"),
        ("<p>Ref:\n K-1</p><p>Next</p>", {"regex": "Ref: (.+)"}, "K-1"),
        ("<script>id = 'K-1'</script>", {"xpath": "//script", "regex": "'(.+)'"}, "K-1"),
        ("""<p data-x='{"a": "K-1"}'>""", {"in": "//@data-x", "json": "a"}, "K-1"),
        ('<script>f([1]); s = {"a": "K-1"};</script>', {"in": "//script", "json": "a"}, "K-1"),
        (r'<script>s=JSON.parse("{\"a\":7}")</script>', {"in": "//script", "json": "a"}, "7"),
        ('<script>{"a": "K-</script>', {"in": "//script", "json": "a"}, None),
        ('<script>{"a": 7}</script>', {"in": "//script", "json": "length(a)"}, None),
        ('<script>{"a": {"b": 7}}</script>', {"in": "//script", "json": "a"}, None),
    ],
)
def test_sources(value, markup, at, expected):
    assert value("text", markup, at=at) == expected


def test_rows_and_links_of_a_json_response(extract):
    body = b'{"items": [{"price": 1.249}, {"price": "2.50"}], "next": "?page=2"}'
    found = extract(
        Page(URL, body, "application/json"),
        {"price": {"type": "price", "at": {"json": "price"}}},
        locale="de-DE",
        rows={"json": "items"},
        follow={"next": {"json": "next"}},
    )
    assert [record.plain()["price"] for record in found.records] == ["1.249", "2.50"]
    assert found.links == {"next": [f"{URL}?page=2"]}


@pytest.mark.parametrize(
    ("body", "year", "layout"), [(b"<main>", 2020, 1), (b"<main>", 2031, 0), (b"<p>", 2020, None)]
)
def test_a_page_uses_the_first_layout_whose_guards_hold(body, year, layout):
    selectors = Selectors.model_validate({"layouts": [{"since": "2030-01-01"}, {"when": "//main"}]})
    found = Extractor(Schema(), selectors)(
        Page(URL, body, fetched_at=datetime(year, 1, 1, tzinfo=UTC))
    )
    assert (found.layout, bool(found.problems)) == (layout, layout is None)


@pytest.mark.parametrize(
    ("mark", "declared", "encoding"),
    [
        (b"", "", "utf-8"),
        (b"", "", "cp1252"),
        (codecs.BOM_UTF8, "<meta charset='iso-8859-1'>", "utf-8"),
        (codecs.BOM_UTF16_LE, "", "utf-16-le"),
        (codecs.BOM_UTF16_BE, "<meta charset='utf-8'>", "utf-16-be"),
        (b"", "<meta charset='iso-8859-15'>", "iso-8859-15"),
        (b"", "<?xml version='1.0' encoding='windows-1252'?>", "cp1252"),
        (b"", "<meta charset='nonsense'>", "utf-8"),
    ],
)
def test_a_saved_page_reads_the_same_in_any_encoding(extract, mark, declared, encoding):
    page = Page(URL, mark + f"{declared}\r\n<h1>Théière\r\n5 €</h1>".encode(encoding))
    for copy in (page, page.scrubbed()):
        assert extract(copy, NAME).records[0].plain() == {"name": "Théière 5 €"}


def test_a_pdf_is_read_by_pattern_and_so_is_its_stored_copy(extract):
    page = pdf("Model: <Alder> & Co", "Price: 1.249,00 EUR", "Issued 03.04.2026")
    fields = {
        "model": {"type": "text", "at": {"regex": "^Model: (.+)"}},
        "price": {"type": "price", "at": {"regex": "Price: (.+)"}},
        "issued": {"type": "datetime", "at": {"regex": "Issued (.+)"}},
    }
    for copy in (page, page.scrubbed()):
        record = extract(copy, fields, locale="de-DE").records[0]
        assert record.plain() == {
            "model": "<Alder> & Co",
            "price": "1249.00",
            "issued": "2026-04-03",
        }


def test_the_lines_of_a_pdf_can_be_rows(extract):
    fields = {"price": {"type": "price", "at": {"regex": r"\S+ EUR"}}}
    found = extract(
        pdf("Prices", "Mug 9.50 EUR", "Pot 24.00 EUR"), fields, rows={"regex": ".+ EUR"}
    )
    assert [record.plain()["price"] for record in found.records] == ["9.50", "24.00"]


@pytest.mark.parametrize(
    ("make", "layout", "reason"),
    [
        (lambda: b"%PDF-1.7 and then nothing", {}, "PDF cannot be read"),
        (lambda: pdf().body, {}, "no text"),
        (lambda: b" " * (limits.MAX_PAGE_BYTES + 1), {}, "larger than 32 MB"),
        (lambda: b"<div>" * (limits.MAX_DEPTH + 9) + b"<h1>A</h1>", {}, "nests"),
        (lambda: b"<br>" * (limits.MAX_ROWS + 1), {"rows": "//br"}, "rows"),
        (lambda: b"<br>" * (limits.MAX_MATCHES + 1), {"rows": "//br"}, "matches"),
        (lambda: b"<p>" + b"a" * 99 + b"!", {"when": {"regex": "^(a|aa)+$"}}, "ran for more"),
        (lambda: b"<p>", {"when": "//p[count('a')]"}, "fails on this page"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_reason(extract, make, layout, reason):
    found = extract(Page(URL, make()), NAME, **layout)
    assert not found.records
    assert reason in found.problems[0].reason


@pytest.mark.parametrize("kind", ["price", "integer", "currency", "availability"])
def test_prose_is_not_searched_for_a_value(extract, kind):
    found = extract("<p>" + "word " * 500 + "£4 in stock", {"v": {"type": kind, "at": "//p"}})
    assert "more than 2,000 characters" in found.problems[0].reason


def test_nesting_within_the_limit_is_read(extract):
    html = "<h1>" + "<span>" * 2000 + "Kettle"
    assert extract(html, NAME).records[0].plain() == {"name": "Kettle"}


def test_a_page_cannot_include_a_file(extract, tmp_path):
    (file := tmp_path / "private").write_text("private")
    page = f'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY e SYSTEM "{file.as_uri()}">]><h1>&e;</h1>'
    found = extract(Page(URL, page.encode(), "text/xml"), NAME)
    assert found.records[0].plain() == {"name": "&e;"}


def test_content_is_in_the_body_where_a_page_leaves_that_tag_out():
    page = Page("http://127.0.0.1/", b"<title>Bowls</title><main><h1>Ash</h1></main><p>Oiled</p>")
    assert [element.tag for element in page.root.body] == ["main", "p"]


@pytest.mark.parametrize("xpath", ["//b[@id]", "//b[@id='x'][1]", "//*[@id='x']/../b[2]", "//b[1]"])
def test_an_xpath_matches_what_it_does_in_lxml(xpath):
    page = Page("http://127.0.0.1/", b"<p><b id=x>1</b><b id=x>2</b></p>" * 2)
    assert TimedXPath(xpath)(page.root, 0) == page.root.xpath(xpath) != []

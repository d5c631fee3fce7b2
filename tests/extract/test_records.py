"""Nested records, the types with settings or markup, clean-ups and merged cells."""

import pytest

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.page import Page
from webmend.project import yamlfile
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors

A = "ambiguous"
SIZES = {"size": {"type": "text"}, "price": {"type": "price", "required": False}}
ROWS = {"rows": "//li", "fields": {"size": "i", "price": "b"}}


def variants(extract, markup, fields=SIZES, **more):
    field = {"type": "record", "many": True, "fields": fields, "at": ROWS} | more
    return extract(f"<h1>Shirt</h1><ul>{markup}</ul>", {"variants": field}).records[0]


def test_a_missing_value_does_not_shift_its_neighbours(extract):
    record = variants(extract, "<li><i>S</i><b>£9</b><li><i>M</i><li><i>L</i><b>£12</b>")
    assert [tuple(one.values()) for one in record.plain()["variants"]] == [
        ("S", "9"),
        ("M", None),
        ("L", "12"),
    ]
    assert not record.problems


def test_a_failing_nested_record_fails_the_whole_one(extract):
    [problem] = variants(extract, "<li><i>S</i><li><b>£9</b><li><b>£12</b>").problems
    assert (problem.field, problem.reason) == ("variants", "size: required, but nothing matched")


def test_a_record_that_is_not_many_needs_one_row(extract):
    one = variants(extract, "<li><i>S</i>", many=False)
    assert one.plain() == {"variants": {"size": "S", "price": None}}
    assert variants(extract, "<li><i>S</i><li><i>M</i>", many=False).values["variants"].ambiguous
    assert variants(extract, "", required=False).plain() == {"variants": None}


@pytest.mark.parametrize(
    ("markup", "at", "expected"),
    [
        ("Yes", "//div", True),
        ("Nein", "//div", False),
        ("Sometimes", "//div", A),
        ("", "//div", None),
        ("<input type=checkbox value=1>", "//input", False),
        ("<input type=checkbox checked>", "//input", True),
        ("<del>£5</del>", "boolean(//del)", True),
        ("£5", "boolean(//del)", False),
        ("£5", "//del", None),
        ('<script>{"a": false}</script>', {"in": "//script", "json": "a"}, False),
        ("Gratis", {"xpath": "//div", "map": {"gratis": "true"}}, True),
    ],
)
def test_booleans(value, markup, at, expected):
    assert value("boolean", markup, at=at) is expected


@pytest.mark.parametrize(
    ("markup", "expected"), [("Full-time", "full_time"), ("a-", "A-"), ("Casual", A), (" ", None)]
)
def test_enums(value, markup, expected):
    assert value("enum", markup, values=["full_time", "A", "A-"]) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("2026-03-10T23:30:00-08:00", "2026-03-10"),
        ("10 March 2026, 10:00-12:00", "2026-03-10"),
        ("March 10, 2026 10am to 2:30 pm", "2026-03-10"),
        ("10-12 March 2026", A),
    ],
)
def test_dates(value, markup, expected):
    assert value("date", markup, "en-GB") == expected


ARTICLE = (
    "<h2 onclick='x()'>Care</h2><p>See <a href='../guide'>the guide</a>, <a href='javascript:x()'>"
    "this</a> or &lt;script&gt;.<script>x()</script><span hidden>draft</span></p><ul><li>Cold</ul>"
)


def test_html_is_sanitised_and_its_links_are_absolute(value):
    assert value("html", ARTICLE) == (
        '<h2>Care</h2><p>See <a href="https://shop.example/guide">the guide</a>, <a>this</a>'
        " or &lt;script&gt;.</p><ul><li>Cold</li></ul>"
    )
    assert value("html", "<p> </p><script>x()</script>") is None
    at = {"in": "//script", "json": "a"}
    assert value("html", '<script>{"a": "<b onclick=x>Hi</b>"}</script>', at=at) == "<b>Hi</b>"


def test_markdown_keeps_text_as_text(value):
    assert value("markdown", ARTICLE) == (
        "## Care\n\nSee [the guide](https://shop.example/guide), this or \\<script\\>.\n\n- Cold"
    )


@pytest.mark.parametrize(
    ("kind", "markup", "cleanups", "expected"),
    [
        ("text", "<b>12 Mill Lane</b><b> </b><b>Leeds</b>", {"join": ", "}, "12 Mill Lane, Leeds"),
        ("price", "<b>£12</b><b>.50</b>", {"join": ""}, "12.50"),
        ("text", "<b>By: Ann, By: Bo</b>", {"split": ",", "strip": "By: ", "join": "+"}, "Ann+Bo"),
        ("text", "<b>One<br>Two</b>", {"split": "\n", "join": "|"}, "One|Two"),
        ("text", "<b>Mill St.*</b>", {"replace": {"St.": "Street", "*": None}}, "Mill Street"),
        ("text", "<b>N/A</b>", {"map": {"n/a": None}}, None),
        ("text", "<b>Other</b>", {"map": {"n/a": None}}, "Other"),
        ("decimal", "<b>viel</b>", {"map": {"viel": "1.250"}}, "1.250"),
    ],
)
def test_cleanups(value, kind, markup, cleanups, expected):
    assert value(kind, markup, "de-DE", at={"xpath": "//b"} | cleanups) == expected


@pytest.mark.parametrize(
    ("kind", "markup", "cleanups", "expected"),
    [
        ("price", "$42<sup>50</sup>", {"map": {"Free": "0"}}, "42.50"),
        ("price", "Ours: $42<sup>50</sup>", {"strip": "Ours:"}, A),
        ("price", "Ours: $42<sup>50</sup>", {"regex": "Ours: (.+)"}, A),
        ("price", "Ours: <b>$42</b>.50", {"strip": "Ours:"}, "42.50"),
        ("integer", "Seats: 12<sup>1</sup>", {"strip": "Seats:"}, A),
        ("url", "<a href='/x'>More</a>", {"map": {"TBC": None}}, "https://shop.example/x"),
        ("date", "<time datetime='2026-03-10'>Tue</time>", {"map": {"TBC": None}}, "2026-03-10"),
    ],
)
def test_a_cleanup_does_not_misread_markup(value, kind, markup, cleanups, expected):
    assert value(kind, markup, at={"css": "#v"} | cleanups) == expected


def test_markup_has_real_images_and_no_unfilled_template(value):
    lazy = "<img src='data:image/gif;base64,R0' data-src='/a.png'><img src='/spacer.gif'>"
    assert value("markdown", lazy) == "![](https://shop.example/a.png)"
    assert value("html", lazy, at="//img[1]") == '<img src="https://shop.example/a.png">'
    assert value("html", "<p>{{ item.body }}</p>") is None


@pytest.mark.parametrize("at", ["(./td)[2]", "td[position() = 2]"])
def test_cells_are_counted_in_several_ways(extract, at):
    table = "<table><tr><td rowspan=2>A<td>x<td>1<tr><td>y<td>2</table>"
    records = extract(table, {"v": {"type": "text", "at": at}}, rows="//tr").records
    assert [record.plain()["v"] for record in records] == ["x", None]


def test_the_pages_url_and_a_constant(value):
    assert value("url", "", at={"page": "url"}) == "https://shop.example/p/kettle"
    assert value("text", "", at={"page": "url", "regex": "/p/(.+)"}) == "kettle"
    assert value("price", "", "de-DE", at={"constant": "1.250"}) == "1.250"


def test_a_merged_cell_gives_no_neighbours_value(extract):
    rows = "<tr><td rowspan=2>North<td>Ash<td>4<tr><td>Elm<td>5<tr><td>South<td colspan=2>Closed"
    fields = {"tree": {"type": "text", "at": "td[2]", "required": False}}
    records = extract(f"<table>{rows}</table>", fields, rows="//tr").records
    assert [(r.plain()["tree"], r.passes) for r in records] == [
        ("Ash", True),
        (None, False),
        ("Closed", True),
    ]


@pytest.mark.parametrize(
    ("field", "selector", "problem", "line"),
    [
        ("{type: record}", "//b", "needs fields:", 2),
        ("{type: enum}", "//b", "needs values:", 2),
        ("{type: text, values: [a]}", "//b", "has no values", 2),
        ("{type: record, fields: {a: {type: text}}}", "//b", "'v' is a record", 3),
        ("{type: text}", "{rows: //li, fields: {a: b}}", "'v' is not a record", 3),
        (
            "{type: record, fields: {a: {type: text}}}",
            "{rows: //li, fields: {b: b}}",
            "no field",
            3,
        ),
        ("{type: record, fields: {a: {type: text}}}", "{fields: {a: b}}", "two keys", 3),
        ("{type: text}", "{constant: a, xpath: //b}", "stands alone", 3),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, field, selector, problem, line):
    (tmp_path / "schema").write_text(f"fields:\n  v: {field}")
    (tmp_path / "v1").write_text(f"layouts:\n  - fields:\n      v: {selector}")
    with pytest.raises(UsageError, match=problem) as caught:
        schema = yamlfile.load(tmp_path / "schema", Schema)
        yamlfile.load(tmp_path / "v1", Selectors, {"fields": schema.fields})
    assert caught.value.line == line


def test_a_version_is_written_as_it_was_read(tmp_path):
    inner = {"size": {"xpath": "i", "map": {"Small": "S", "-": None}, "join": ""}, "price": "b"}
    version = Selectors.model_validate({"layouts": [{"fields": {"v": ROWS | {"fields": inner}}}]})
    (tmp_path / "v1").write_bytes(yamlfile.dump(version))
    assert yamlfile.load(tmp_path / "v1", Selectors) == version
    schema = Schema.model_validate({"fields": {"v": {"type": "record", "fields": SIZES}}})
    [record] = Extractor(schema, version)(Page("http://a.example/", b"<li><i>Small</i>")).records
    assert record.plain() == {"v": {"size": "S", "price": None}}

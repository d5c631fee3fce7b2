"""A `column` selector reads a row's cell by the head above it."""

import pytest

from tests.support.outfitter import reader_of
from tests.support.projects import webmend, write
from webmend.operate.scaffold import init
from webmend.page import Page

TABLES = {
    "plain": "<tr><th>Name<th>Town<tr><td>Ash<td>Hythe<tr><td>Elm<td>Hythe",
    "moved": "<tr><th>TOWN<th>Name<tr><td>Hythe<td>Ash<tr><td>Hythe<td>Elm",
    "rowspan": "<tr><th>Town<th>Name<tr><td rowspan=2>Hythe<td>Ash<tr><td>Elm",
    "colspan": """<tr><th colspan=2>Map<th>Name<th>Town
        <tr><td>1<td>2<td>Ash<td>Hythe<tr><td colspan=2>none<td>Elm<td>Hythe""",
    "grouped heads": """<tr><th rowspan=2>Name<th colspan=2>Place<tr><th>County<th>Town
        <tr><td>Ash<td>Kent<td>Hythe<tr><td>Elm<td>Kent<td>Hythe""",
}


def read(table, town):
    layout = {"rows": "//tr[td]", "fields": {"name": {"column": "Name"}, "town": town}}
    reader = reader_of(layout, {"name": {"type": "text"}, "town": {"type": "text"}})
    page = Page("http://trees.test/", f"<h1>Trees</h1><table>{table}</table>".encode(), "text/html")
    return [tuple(record.plain().values()) for record in reader(page).records]


@pytest.mark.parametrize("table", TABLES)
def test_a_cell_is_found_under_its_head(table):
    assert read(TABLES[table], {"column": "Town"}) == [("Ash", "Hythe"), ("Elm", "Hythe")]


def test_a_path_starts_at_the_cell():
    table = "<tr><th>Name<th>Town<tr><td><b>Ash</b><td>near <b>Hythe</b>"
    assert read(table, {"column": "Town", "css": "b"}) == [("Ash", "Hythe")]


@pytest.mark.parametrize("heads", ["<th>Name<th>City<th>Ward", "<th>Name<th>Town<th>Town"])
def test_a_head_that_is_gone_or_stands_twice_gives_nothing(heads):
    assert read(f"<tr>{heads}<tr><td>Ash<td>Hythe<td>Deal", {"column": "Town"}) == [("Ash", None)]


def test_a_column_without_rows_is_refused(tmp_path):
    project = init(tmp_path / "project")
    files = {
        "spiders/trees.yaml": "{start_urls: ['http://127.0.0.1:9/'], families: {tree: {match: /}}}",
        "selectors/trees/tree/schema.yaml": "fields: {name: {type: text}}",
        "selectors/trees/tree/v1.yaml": "layouts: [{fields: {name: {column: Name}}}]",
    }
    write(project.root, files)
    result = webmend(project, "crawl", "trees", expect=2)
    assert "the column 'Name' is read without a row" in result.stderr

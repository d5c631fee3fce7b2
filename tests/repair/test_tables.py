"""A register changes its design and shares no record with its past, so its columns must tell."""

import json
from dataclasses import replace
from datetime import date, timedelta

import pytest

from tests.support.outfitter import NOW, THEN, reader_of
from tests.support.projects import read_jsonl, webmend, write
from webmend.extract.results import ROWS
from webmend.learn.tasks import Example
from webmend.operate.scaffold import commit_files, init
from webmend.page import Page
from webmend.project.selectors import Selector
from webmend.repair.drift import broken_targets
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.results import RepairEvidence

FIELDS = {
    "number": {"type": "text"},
    "title": {"type": "text"},
    "decided": {"type": "datetime"},
    "file": {"type": "url"},
}
LAYOUT = {
    "rows": "//table[@id='permits']/tbody/tr",
    "fields": {
        "number": "./td[1]",
        "title": "./td[2]/a",
        "decided": "./td[3]",
        "file": "./td[2]/a/@href",
    },
}
WORKS = ("Loft conversion", "New porch", "Garden wall", "Shop front", "Solar panels", "Car port")
STREETS = ("Mill Lane", "High Street", "Quay Road", "Orchard Close", "Station Approach")
BASE = "http://permits.test"


def permit(n, base=BASE):
    return {
        "number": f"24-{1000 + n * 37}",
        "title": f"{WORKS[n % 6]} at {STREETS[n % 5]}",
        "decided": str(date(2024, 1, 3) + timedelta(n // 3 * 7)),
        "file": f"{base}/files/{5000 + n}.pdf",
    }


def table(heads, row, attributes=""):
    head = "".join(f"<th>{one}</th>" for one in heads.split(","))

    def design(permits):
        rows = "".join(
            row.format(**p, stripe=("odd", "even")[n % 2]) for n, p in enumerate(permits)
        )
        return f"<table {attributes}><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"

    return design


def each(row, around="{}"):
    return lambda permits: around.format("".join(row.format(**p) for p in permits))


def by_day(permits):
    days = dict.fromkeys(p["decided"] for p in permits)
    return [(day, [p for p in permits if p["decided"] == day]) for day in days]


def in_groups(group):
    """A group has its `day`, and its `rows` as a table's or its `items` as a list's."""
    rows, items = each(f"<tr><td>{{number}}</td><td>{LINK}</td></tr>"), each(ITEM)
    return lambda permits: "".join(
        group.format(day=day, rows=rows(ones), items=items(ones)) for day, ones in by_day(permits)
    )


def with_spans(permits):
    rows = (
        "<tr>"
        + (f"<td rowspan='{len(group)}'>{day}</td>" if p is group[0] else "")
        + f"<td>{p['number']}</td><td>{LINK.format(**p)}</td></tr>"
        for day, group in by_day(permits)
        for p in group
    )
    return f"<table><tr><th>Decided<th>Permit<th>Works</tr>{''.join(rows)}</table>"


def with_strays(permits):
    row = f"<tr><td>{{number}}</td><td>{LINK}</td><td>{{decided}}</td></tr>"
    top = "<tr><td><b>Permit</b></td><td><b>Works</b></td><td><b>Decided</b></td></tr>"
    return each(row, f"<table>{top}{{}}<tr><td colspan='3'>Updated weekly</td></tr></table>")(
        permits
    )


def in_threads(permits):
    row = f"<div class='entry'><b>{{number}}</b> {LINK} <time>{{decided}}</time></div>"
    rows = [row.format(**p) for p in permits]
    threads = (rows[n : n + 3] for n in range(0, len(rows), 3))
    return "".join(
        "".join(f"<ol><li>{r}" for r in one) + "</li></ol>" * len(one) for one in threads
    )


def under_a_table_of_years(permits):
    years = "".join(f"<td><a href='/{year}/'>{year}</a></td>" for year in range(2010, 2016))
    design = table("Permit,Works,Decided", f"<tr><td>{{number}}<td>{LINK}<td>{{decided}}</tr>")
    months = (design(permits[n : n + 4]) for n in range(0, len(permits), 4))
    return f"<table><tbody><tr>{years}</tr><tr>{years}</tr></tbody></table>{''.join(months)}"


LINK = "<a href='{file}'>{title}</a>"
ITEM = f"<li><b>{{number}}</b> {LINK}</li>"
OLD = table(
    "Permit,Works,Decided",
    f"<tr><td>{{number}}</td><td>{LINK}</td><td>{{decided}}</td></tr>",
    "id='permits'",
)
DESIGNS = {
    "columns that trade places": table(
        "Decided,Works,Permit", f"<tr><td>{{decided}}</td><td>{LINK}</td><td>{{number}}</td></tr>"
    ),
    "stripes and a new first column": table(
        "Ward,Permit,Works,Decided",
        f"<tr class='{{stripe}}'><td>East</td><td>{{number}}</td><td>{LINK}</td>"
        "<td>{decided}</td></tr>",
    ),
    "cards": each(
        f"<div class='card'><time>{{decided}}</time><h3>{LINK}</h3><p>{{number}}</p></div>"
    ),
    "labelled values": each(
        f"<article><h3>{LINK}</h3><p>Permit: {{number}}</p><p>Decided: {{decided}}</p></article>"
    ),
    "records of two siblings": each(
        f"<dt>{LINK}</dt><dd><span>{{number}}</span> <time>{{decided}}</time></dd>", "<dl>{}</dl>"
    ),
    "dates in headings": in_groups("<h3>{day}</h3><ul>{items}</ul>"),
    "dates above subheadings": in_groups("<h2>{day}</h2><h3>Granted</h3><ul>{items}</ul>"),
    "dates in panels": in_groups(
        "<div><div class='top'><b>{day}</b></div><div><ul>{items}</ul></div></div>"
    ),
    "dates in bands": lambda permits: "<table>{}</table>".format(
        in_groups("<tr><td colspan='2'>{day}</td></tr>{rows}")(permits)
    ),
    "records of two rows": each(
        f"<tr><td>{{number}}</td><td>{{decided}}</td></tr><tr><td colspan='2'>{LINK}</td></tr>",
        "<table>{}</table>",
    ),
    "records parted by line breaks": each(f"<b>{{number}}</b> {LINK} <i>{{decided}}</i><br>"),
    "the template's words around values": table(
        "Permit,Works,Decided",
        "<tr><td>No. {number}</td><td><a href='{file}'>{title} (PDF, 12 KB)</a></td>"
        "<td>{decided}</td></tr>",
    ),
    "another date under a vaguer head": table(
        "Permit,Works,Date received,Decided",
        f"<tr><td>{{number}}</td><td>{LINK}</td><td>2023-11-02</td><td>{{decided}}</td></tr>",
    ),
    "dates that span rows": with_spans,
    "replies in threads": in_threads,
    "several tables, under one of years": under_a_table_of_years,
    "a second link": each(
        f"<div><a href='/permit?id={{number}}'>{{number}}</a>{LINK}<time>{{decided}}</time></div>"
    ),
    "a row of heads and a stray row": with_strays,
}


def html(design, permits):
    menu = "".join(f"<li><a href='/{n}'>{n}</a></li>" for n in ("Bins", "Tax", "Parking", "Jobs"))
    return (
        f"<html lang='en-GB'><head><title>Permits</title></head><body><nav><ul>{menu}</ul></nav>"
        f"<main><h1>Permits</h1>{design(permits)}</main></body></html>"
    )


def page(design, numbers, time=NOW):
    body = html(design, [permit(n) for n in numbers]).encode()
    return Page(f"{BASE}/", body, "text/html; charset=utf-8", time)


def repaired(design, numbers=range(30, 42), old=OLD):
    reader, before = reader_of(LAYOUT, FIELDS), page(old, range(12), THEN)
    known_good = [Example(before, [record.plain() for record in reader(before).records])]
    changed = [page(design, numbers)]
    targets = list(broken_targets(reader, known_good, changed))
    result = mend(RepairEvidence(reader, targets, known_good, changed), [BuiltinProposer()])
    return result, replace(reader, selectors=result.candidate or reader.selectors)


def read(reader, design, numbers):
    return [record.plain() for record in reader(page(design, numbers)).records]


@pytest.mark.parametrize("design", DESIGNS)
def test_the_repair_reads_permits_that_it_never_saw(design):
    result, reader = repaired(DESIGNS[design])
    assert result.unrepaired == {}
    assert read(reader, DESIGNS[design], range(60, 77)) == [permit(n) for n in range(60, 77)]


def test_a_list_that_got_shorter_is_repaired():
    _, reader = repaired(DESIGNS["cards"], range(32, 35))
    assert read(reader, DESIGNS["cards"], range(9)) == [permit(n) for n in range(9)]


def test_the_permits_of_one_day_may_all_have_one_date():
    _, reader = repaired(DESIGNS["cards"], range(30, 33))
    assert read(reader, DESIGNS["cards"], range(9)) == [permit(n) for n in range(9)]


def test_a_cell_that_is_another_column_in_a_second_table_is_refused():
    first = table("Permit,Works,Decided", f"<tr><td>{{number}}<td>{LINK}<td>{{decided}}</tr>")
    second = table("Decided,Ref,Works", f"<tr><td>{{decided}}<td>{{number}}<td>{LINK}</tr>")
    result, _ = repaired(lambda permits: first(permits[:7]) + second(permits[7:]))
    assert "reads the column 'Decided'" in result.unrepaired["number"]


def test_titles_that_are_cut_short_for_good_are_refused():
    link = "<a href='{file}'>{title:.17}…</a>"
    result, _ = repaired(
        each(f"<div><time>{{decided}}</time><h3>{link}</h3><p>{{number}}</p></div>")
    )
    assert "cut short" in result.unrepaired["title"]


def test_a_column_is_read_by_its_head_and_so_outlasts_the_next_move():
    result, reader = repaired(DESIGNS["columns that trade places"])
    assert result.fixes["number"].new == Selector(column="Permit")
    moved = DESIGNS["stripes and a new first column"]
    layout = reader.selectors.layouts[0].model_dump(include={"rows", "fields"})
    assert read(reader_of(layout, FIELDS), moved, range(6)) == [permit(n) for n in range(6)]


def test_two_dates_that_nothing_tells_apart_are_left_to_a_person():
    def design(permits):
        row = f"<div><p>{{number}}</p>{LINK}<p>{{other}}</p><p>{{decided}}</p></div>"
        return each(row)([p | {"other": p["decided"].replace("2024", "2023")} for p in permits])

    result, reader = repaired(design)
    assert "ambiguous" in result.unrepaired["decided"]
    assert {record["decided"] for record in read(reader, design, range(6))} <= {None}


def test_a_table_of_something_else_is_not_taken_for_the_register():
    hours = table("Day,Opens,Closes", "<tr><td>Monday</td><td>9 am</td><td>5 pm</td></tr>")
    result, _ = repaired(hours)
    assert result.candidate is None
    assert ROWS in result.unrepaired


def test_a_title_that_is_cut_short_is_read_whole_from_its_attribute():
    link = "<a href='{file}' title='{title}'>{title:.12}…</a>"
    design = each(f"<div><time>{{decided}}</time><h3>{link}</h3><p>{{number}}</p></div>")
    _, reader = repaired(design)
    assert read(reader, design, range(9)) == [permit(n) for n in range(9)]


def test_a_number_is_read_without_its_new_decoration():
    design = each(f"<div><time>{{decided}}</time><h3>{LINK}</h3><p>#{{number}}</p></div>")
    _, reader = repaired(design)
    assert read(reader, design, range(9)) == [permit(n) for n in range(9)]


@pytest.mark.parametrize(
    ("address", "url"),
    [("/files/Mill Lane.pdf", "/files/Mill%20Lane.pdf"), ("\\files\\7.pdf", "/files/7.pdf")],
)
def test_a_link_is_read_as_a_browser_reads_it(address, url):
    body = html(OLD, [permit(1) | {"file": address}]).encode()
    [record] = reader_of(LAYOUT, FIELDS)(Page(f"{BASE}/", body, "text/html")).records
    assert record.plain()["file"] == BASE + url


@pytest.mark.slow
def test_the_commands_never_deliver_a_date_as_a_number(serve, tmp_path):
    """The rows and the first cell still match something, and that is not the number."""

    def show(design, numbers):
        site.pages = {"/": html(design, [permit(n, site.url) for n in numbers])}

    site = serve({})
    files = {
        "spiders/town.yaml": f"""
            start_urls: [{site.url}/]
            politeness: {{delay: 0, backoff: 0}}
            engines: [http]
            families: {{permit: {{match: ^/$}}}}""",
        "selectors/town/permit/schema.yaml": json.dumps({"key": "number", "fields": FIELDS}),
        "selectors/town/permit/v1.yaml": json.dumps({"layouts": [LAYOUT]}),
    }
    project = init(tmp_path / "project")
    commit_files(write(project.root, files), "Add the town", *files)
    show(OLD, range(12))
    webmend(project, "crawl", "town")
    show(DESIGNS["columns that trade places"], range(30, 42))
    webmend(project, "crawl", "town", expect=1)
    [case] = json.loads(webmend(project, "repair", "--json").stdout)["cases"]
    assert permit(41)["number"] in webmend(project, "review", "show", case["id"]).stdout
    webmend(project, "review", "approve", case["id"])
    show(DESIGNS["columns that trade places"], range(60, 70))
    webmend(project, "rollout", "promote", "town/permit")
    webmend(project, "crawl", "town", "-o", "out.jsonl")
    records = [{name: r[name] for name in FIELDS} for r in read_jsonl(project.root / "out.jsonl")]
    assert records == [permit(n, site.url) for n in range(60, 70)]

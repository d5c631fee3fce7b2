"""A source renames an element, a column or a key, and the repair reads records it never saw."""

import json
from dataclasses import replace

import pytest

from tests.support import sources
from tests.support.outfitter import NOW, THEN, reader_of
from tests.support.projects import webmend, write
from tests.support.sources import ATOM, FIELDS, csv, notices, rss, xml
from webmend.learn.tasks import Example
from webmend.operate.scaffold import init
from webmend.page import Page
from webmend.repair.drift import broken_targets
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.results import RepairEvidence

FEED = {
    "rows": "//item",
    "fields": {
        "title": "./title",
        "link": "./link",
        "author": "./dc:creator",
        "published": "./pubDate",
    },
}
TABLE = {"rows": "//tr[td]", "fields": {name: {"column": name} for name in FIELDS}}
KEYS = {name: {"json": name} for name in FIELDS}
LATER = pytest.mark.parametrize("numbers", [range(4, 16), range(30, 42)], ids=["some", "none"])


def repaired(layout, media_type, old, new, numbers):
    def page(write, numbers, time=NOW):
        body = write(notices(numbers)).encode()
        return Page("https://harbour.example/notices", body, media_type, time).scrubbed()

    reader, before = reader_of(layout, FIELDS), page(old, range(12), THEN)
    known_good = [Example(before, [record.plain() for record in reader(before).records])]
    assert known_good[0].records == notices(range(12))
    changed = [page(new, numbers)]
    targets = list(broken_targets(reader, known_good, changed))
    result = mend(RepairEvidence(reader, targets, known_good, changed), [BuiltinProposer()])
    assert (bool(targets), result.unrepaired) == (True, {})
    reader = replace(reader, selectors=result.candidate)
    assert [r.plain() for r in reader(page(new, range(60, 77))).records] == notices(range(60, 77))
    assert [r.plain() for r in reader(before).records] == notices(range(12))
    return result.candidate.layouts[0]


FEEDS = {
    "a date with a prefix": rss(published="dc:date"),
    "an author without one": rss(author="postedBy"),
    "an address under another name": rss(link="perma_link"),
    "other rows": rss(item="h:notice"),
    "Atom": ATOM,
    "attributes": xml(
        '<Notice Title="{title}" Url="{link}" Officer="{author}" Issued="{published}"/>',
        "<Notices>{}</Notices>",
    ),
    "named fields": xml(
        '<doc><f name="author">{author}</f><f name="title">{title}</f><f name="url">{link}</f>'
        '<f name="date">{published}</f></doc>',
        "<result>{}</result>",
    ),
}


@LATER
@pytest.mark.parametrize("change", FEEDS)
def test_a_feed(change, numbers):
    layout = repaired(FEED, "application/xml", rss(), FEEDS[change], numbers)
    assert not any("[1]" in str(one) or "[2]" in str(one) for one in layout.fields.values())


TABLES = {
    "a renamed column": csv(title="Title", link="Link", author="Officer", published="Published"),
    "a renamed address": csv(title="Title", link="URL", author="Author", published="Published"),
    "all new": csv(";", published="issued_on", author="by", link="page", title="subject"),
}


@LATER
@pytest.mark.parametrize("change", TABLES)
def test_a_csv(change, numbers):
    layout = repaired(TABLE, "text/csv", csv(), TABLES[change], numbers)
    assert all(selector.column for selector in layout.fields.values())


def renaming(records, old, new):
    return [{new if key == old else key: value for key, value in r.items()} for r in records]


DATA = {
    "JSONP": (lambda data: f"show({json.dumps(data)});", None, "notices"),
    "a guard": (lambda data: f")]}}'\n{json.dumps(data)}", None, "notices"),
    "Next.js": (sources.nextjs, "//script[contains(., '__next_f')]", "[].notices[]"),
    "Nuxt": (sources.nuxt, "//script[@id='__NUXT_DATA__']", "data.notices"),
    "SvelteKit": (sources.sveltekit, "//script", "data[].data.notices[]"),
    "a literal": (sources.literal, "//script", "notices"),
}


@pytest.mark.parametrize(
    ("rows", "old", "new"),
    [("notices", "author", "officer"), ("notices", "link", "href"), ("bulletins", "", "")],
)
@pytest.mark.parametrize("kind", DATA)
def test_data(kind, rows, old, new):
    write, holder, path = DATA[kind]
    repaired(
        {"rows": {"in": holder, "json": path}, "fields": KEYS},
        "text/html",
        lambda records: write({"notices": records}),
        lambda records: write({rows: renaming(records, old, new)}),
        range(4, 16),
    )


def test_json_lines():
    def lines(records):
        return "\n".join(map(json.dumps, records))

    repaired(
        {"rows": {"json": "[]"}, "fields": KEYS},
        "application/x-ndjson",
        lines,
        lambda records: lines(renaming(records, "title", "subject")),
        range(4, 16),
    )


def test_a_document_with_one_record():
    def pages(item, numbers, time):
        write = xml(item, "<Response><Status>ok</Status>{}</Response>")
        return [Page(r["link"], write([r]).encode(), "text/xml", time) for r in notices(numbers)]

    old = "<N><Title>{title}</Title><Link>{link}</Link><By>{author}</By><On>{published}</On></N>"
    new = old.replace("By>", "h:Officer>").replace("Link>", "Web_Page>")
    fields = {"title": "//Title", "link": "//Link", "author": "//By", "published": "//On"}
    reader = reader_of({"fields": fields}, FIELDS)
    known = [Example(p, [reader(p).records[0].plain()]) for p in pages(old, range(6), THEN)]
    changed = pages(new, range(3, 9), NOW)
    targets = list(broken_targets(reader, known, changed))
    result = mend(RepairEvidence(reader, targets, known, changed), [BuiltinProposer()])
    assert result.unrepaired == {}
    reader = replace(reader, selectors=result.candidate)
    assert [reader(p).records[0].plain() for p in pages(new, [40, 41], NOW)] == notices([40, 41])


@pytest.mark.slow
def test_rows_that_move_within_a_payload_raise_an_alarm_and_an_empty_list_none(serve, tmp_path):
    def show(**props):
        site.pages = {"/": sources.nextjs(props).replace("</div>", "<h1>Notices</h1></div>")}

    site = serve({})
    rows = {"in": "//script[contains(., '__next_f')]", "json": "[].notices[]"}
    config = {"start_urls": f"{site.url}/", "families": {"notice": {"match": "^/"}}}
    files = {
        "spiders/h.yaml": config | {"engines": ["http"], "politeness": {"delay": 0}},
        "selectors/h/notice/schema.yaml": {"key": "link", "fields": FIELDS},
        "selectors/h/notice/v1.yaml": {"layouts": [{"rows": rows, "fields": KEYS}]},
    }
    project = write(init(tmp_path / "p").root, {n: json.dumps(one) for n, one in files.items()})
    show(notices=notices(range(9)), build="a1")
    webmend(project, "crawl", "h")
    show(items=notices(range(9)), build="a1")
    assert "no row was found" in webmend(project, "crawl", "h", expect=1).stdout
    show(notices=[], build="b2", nonce="c3", trace="d4", time="e5")
    webmend(project, "crawl", "h")

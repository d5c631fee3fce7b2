"""What the gate says of a listing's rows and links."""

from dataclasses import replace

import pytest

from tests.support.stools import NOW, THEN, WOODS, Scripted, extractor
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.repair.gate import replay
from webmend.repair.mend import mend
from webmend.repair.results import RepairEvidence

SCHEMA = "{key: [name], fields: {name: {type: text}, price: {type: price}}}"
OLD = {
    "rows": "//li[@class='item']",
    "fields": {"name": ".//a", "price": ".//b"},
    "follow": {"products": "//li[@class='item']/a/@href", "next": "//a[@class='next']/@href"},
}
NEW = {
    ":rows": "//li[@class='tile']",
    "follow:products": "//li[@class='tile']/a/@href",
    "follow:next": "//a[@class='onward']/@href",
}


def listing(number, item="item", onward="next", fetched_at=THEN):
    rows = "".join(
        f'<li class="{item}"><a href="/p/{number}{n}">{wood} stool {number}</a><b>£2{n}.50</b></li>'
        for n, wood in enumerate(WOODS[:5])
    )
    link = f'<a class="{onward}" href="/list?page={number + 1}">Next</a>' if number < 3 else ""
    body = f"""<html><body><nav><a href="/about">About</a><a href="/help">Help</a></nav>
    <main><h1>Stools</h1><ul>{rows}</ul>{link}</main></body></html>"""
    url = f"http://shop.test/list?page={number}"
    return Page(url, body.encode(), "text/html; charset=utf-8", fetched_at)


def broken():
    current = extractor(OLD, schema=SCHEMA)
    read = {page: current(page) for page in map(listing, (1, 2, 3))}
    examples = [Example(p, [r.plain() for r in e.records], e.links) for p, e in read.items()]
    changed = [listing(number, "tile", "onward", NOW) for number in (1, 2, 3)]
    return RepairEvidence(current, list(NEW), examples, changed)


def test_rows_and_links_are_repaired_like_fields():
    repair_result = mend(broken(), [Scripted([NEW])])
    assert repair_result.complete
    assert repair_result.fixes.keys() == NEW.keys()
    repaired = replace(broken().current, selectors=repair_result.candidate)
    assert [len(repaired(page).records) for page in broken().changed] == [5, 5, 5]


@pytest.mark.parametrize(
    ("target", "selector", "why"),
    [
        (":rows", "//li[@class='tile'][1]", "3 rows on the known-good URLs that had 15"),
        (":rows", "//table/tr", "no row"),
        (":rows", "//nav/a | //li", ""),
        ("follow:products", "//li[1]/a/@href", "4 recorded links are on the page"),
        ("follow:products", "//nav/a/@href", "not followed"),
        ("follow:products", "//a/@href", "unlike the recorded"),
        ("follow:next", "//main//a/@href", "known-good pages have at most 1"),
        ("follow:next", "//a[@rel='next']/@href", "no link"),
    ],
)
def test_part_of_a_list_or_another_list_is_refused(target, selector, why):
    repair_result = mend(broken(), [Scripted([NEW | {target: selector}])])
    assert not repair_result.complete
    assert why in "".join(repair_result.unrepaired.values())


def test_a_fixtures_links_are_compared():
    evidence = broken()
    edited = extractor(
        OLD | {"follow": OLD["follow"] | {"next": "//nav/a[1]/@href"}}, schema=SCHEMA
    )
    assert replay(evidence.current, evidence.known_good).passed
    assert replay(edited, evidence.known_good).faults.keys() == {"follow:next"}


def with_optional(field, before, after):
    """Three rows in five have the field. The gate's verdict once their markup has changed."""

    def page(item, marked, fetched_at):
        plain = listing(1, item, fetched_at=fetched_at)
        body = plain.body.decode()
        for n in range(3):
            body = body.replace(f"<b>£2{n}.50</b>", marked.format(n=n))
        return replace(plain, body=body.encode())

    schema = SCHEMA.replace("}}}", f"}}, extra: {{type: {field}, required: false}}}}}}")
    old = {"rows": OLD["rows"], "fields": OLD["fields"] | {"extra": ".//i"}}
    current, known = extractor(old, schema=schema), page("item", before, THEN)
    candidate = extractor(old | {"when": NEW[":rows"], "rows": NEW[":rows"]}, old, schema=schema)
    examples = [Example(known, [record.plain() for record in current(known).records])]
    return replay(candidate, examples, [page("tile", after, NOW)], previous=current)


@pytest.mark.parametrize(("kind", "value"), [("text", "Batch {n}"), ("price", "£7{n}.00")])
def test_an_optional_field_may_not_go_missing_while_the_page_shows_it(kind, value):
    price = "<b>£2{n}.50</b>"
    verdict = with_optional(kind, f"{price}<i>{value}</i>", f"{price}<em>{value}</em>")
    assert "the page still shows it" in verdict.faults["extra"]


@pytest.mark.parametrize("after", ["<b>£2{n}.50</b>", "<b>£3{n}.50</b>"], ids=["gone", "sale over"])
def test_an_optional_field_that_has_left_the_page_passes_with_a_note(after):
    verdict = with_optional("price", "<b>£2{n}.50</b><i>£3{n}.50</i>", after)
    assert verdict.passed
    assert "extra: yields nothing on any changed page" in verdict.warnings[0]


def test_a_last_pages_link_back_is_not_taken_for_the_next_one():
    def with_previous(page):
        back = b'<a class="back" href="/list?page=2">Previous</a></main>'
        return replace(page, body=page.body.replace(b"</main>", back))

    evidence = broken()
    *first, last = evidence.known_good
    evidence = replace(
        evidence,
        known_good=[*first, replace(last, page=with_previous(last.page))],
        changed=[*evidence.changed[:2], with_previous(evidence.changed[2])],
    )
    assert mend(evidence, [Scripted([NEW])]).complete
    repair_result = mend(evidence, [Scripted([NEW | {"follow:next": "//main/a/@href"}])])
    assert "which was not followed" in repair_result.unrepaired["follow:next"]

"""These checks compare a candidate's rows, links and values across several pages."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qs, urlsplit

from webmend.extract.links import LINKS
from webmend.extract.results import FOLLOW, ROWS
from webmend.extract.unread import unread_rows
from webmend.extract.values import read
from webmend.fieldtypes import FieldType
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.embedded import walk
from webmend.page.inexact import ELLIPSIS, is_cut_from, undecorated
from webmend.project.selectors import Selector
from webmend.repair.gate.reading import WARNING, Finding, Reading, matches, shown

EVERY_LINK = Selector(xpath="//a/@href")
KEPT_SHARE = 0.7  # Only this share of a list's items must remain, since lists do change.
SHORTEST_KEY = 4  # A shorter one stands somewhere on any page.
GROWTH = 3  # A link selector that finds this many times more has caught other links.
BY_CHANCE = 0.25  # The same value on every page is accepted if that is likelier than this.


def rows(
    changed: Sequence[Reading], known_good: Sequence[Example], *, new: bool
) -> Iterator[Finding]:
    now = max(len(reading.records) for reading in changed)
    then = max((len(example.records) for example in known_good), default=0)
    refetched = [(len(r.known.records), len(r.records)) for r in changed if r.known]
    had, has = sum(pair[0] for pair in refetched), sum(pair[1] for pair in refetched)
    if not now and (new or had or (then and not refetched)):
        yield Finding(ROWS, "schema", "no row on any changed page")
    elif new and now == 1 and then >= GROWTH and not refetched:
        yield Finding(ROWS, "schema", f"one row a page, where known-good pages have up to {then}")
    elif new and has < KEPT_SHARE * had and (now == 1 or any(map(_may_have_more, changed))):
        yield Finding(ROWS, "regression", f"{has} rows on the known-good URLs that had {had}")
    else:
        for reading in changed:
            yield from _lost_keys(reading)


def _may_have_more(reading: Reading) -> bool:
    """A list may simply be shorter, which a page shows by having no other such rows."""
    rows = [record.row.data for record in reading.extraction.records if record.row]
    if not (reading.layout.rows and reading.layout.rows.json_):
        return bool(unread_rows(reading.extractor, reading.page, reading.extraction))
    if reading.page.json is None or not (rows and isinstance(rows[0], dict)):
        return True
    objects = (value for _, value in walk(reading.page.json) if isinstance(value, dict))
    return sum(2 * len(one.keys() & rows[0].keys()) > len(rows[0]) for one in objects) > len(rows)


def _lost_keys(reading: Reading) -> Iterator[Finding]:
    for name in reading.extractor.schema.key:
        found = reading.output(name)
        recorded = [record.get(name) for record in reading.known.records] if reading.known else []
        telling = (key for key in recorded if key and len(str(key)) >= SHORTEST_KEY)
        present = [key for key in telling if str(key) in reading.page.text]
        lost = [key for key in present if key not in found]
        if found and len(lost) > (1 - KEPT_SHARE) * len(present):
            detail = f"{len(lost)} recorded rows are on the page but not read, as {shown(lost[0])}"
            yield reading.finding(name, "regression", detail)


def links(
    target: str, changed: Sequence[Reading], known_good: Sequence[Example], *, new: bool
) -> Iterator[Finding]:
    name = target.removeprefix(FOLLOW)
    recorded = [example.links[name] for example in known_good if name in example.links]
    nothing = not any(reading.output(target) for reading in changed)
    always = len(changed) > 1 and len(recorded) > 1 and all(recorded)
    if nothing and (new or (always and not all(_takes_any_link(r, name) for r in changed))):
        yield Finding(target, "schema", "finds no link on any changed page")
        return
    for reading in changed:
        yield from _lost_links(target, reading)
        if new and any(recorded):
            yield from _other_links(target, reading, recorded)


def _takes_any_link(reading: Reading, name: str) -> bool:
    """A record's page may have no link left, and then a selector for every link is not at fault."""
    is_a_record = bool(reading.layout.fields) and not reading.layout.rows
    return is_a_record and reading.layout.follow.get(name) == EVERY_LINK


def _lost_links(target: str, reading: Reading) -> Iterator[Finding]:
    recorded = reading.known.links.get(target.removeprefix(FOLLOW), []) if reading.known else []
    if not recorded:
        return
    present = set(recorded) & _every_link(reading.page)
    lost = sorted(present - set(reading.output(target)))
    if len(lost) > (1 - KEPT_SHARE) * len(present):
        detail = f"{len(lost)} recorded links are on the page but not followed, such as {lost[0]}"
        yield reading.finding(target, "regression", detail)


def _other_links(target: str, reading: Reading, recorded: list[list[str]]) -> Iterator[Finding]:
    found = list(dict.fromkeys(reading.output(target)))
    most = max(map(len, recorded))
    shapes = {_shape(url) for urls in recorded for url in urls}
    odd = [url for url in found if _shape(url) not in shapes]
    known = reading.known
    had_none = known and known.links.get(target.removeprefix(FOLLOW)) == []
    if known and had_none and (passed := sorted(_every_link(known.page).intersection(found))):
        # On a list's last page, such a link is the one to the previous page.
        detail = f"follows {passed[0]}, which this page had before and which was not followed"
        yield reading.finding(target, "regression", detail)
    elif most <= 2 and len(found) >= GROWTH * most:
        detail = f"finds {len(found)} links, where known-good pages have at most {most}"
        yield reading.finding(target, "semantics", detail)
    # If the page has none of the old kind left, the site's URLs changed with its design.
    elif len(odd) > (1 - KEPT_SHARE) * len(found) and shapes & _shapes_on(reading.page):
        detail = f"{len(odd)} of {len(found)} links are unlike the recorded ones, as {odd[0]}"
        yield reading.finding(target, "semantics", detail)


def _shapes_on(page: Page) -> set[tuple[int, frozenset[str]]]:
    return set(map(_shape, _every_link(page)))


def _every_link(page: Page) -> set[str]:
    found = read(matches(EVERY_LINK, page), LINKS, page).value
    return set(map(str, found)) if isinstance(found, list) else set()


def _shape(url: str) -> tuple[int, frozenset[str]]:
    parts = urlsplit(url)
    return parts.path.rstrip("/").count("/"), frozenset(parse_qs(parts.query))


def field_values(
    name: str, changed: Sequence[Reading], known_good: Sequence[Example], *, new: bool
) -> Iterator[Finding]:
    recorded = [r[name] for example in known_good for r in example.records if name in r]
    if not any(reading.output(name) for reading in changed):
        yield from _absence(name, changed, recorded, new=new)
        return
    if not changed[0].layout.rows:
        yield from _same_record(name, changed, new=new)
    if new:
        yield from _sameness(name, changed, [value for value in recorded if value is not None])
        yield from _inexact(name, changed, set(_texts(recorded)))


def _inexact(name: str, changed: Sequence[Reading], known: set[str]) -> Iterator[Finding]:
    """Find known values that are now read with decoration, or cut short."""
    if not changed[0].extractor.schema.fields[name].kind.is_text:
        return
    new = [(r, text) for r in changed for text in _texts(r.output(name)) if text not in known]
    for reading, text in new:
        wholes = (one for one in known if ELLIPSIS.search(text) and is_cut_from(text, one))
        if exact := undecorated(text) if undecorated(text) in known else min(wholes, default=""):
            detail = f"read {shown(text)}, where the exact value is {shown(exact)}"
            yield reading.finding(name, "regression", detail)
    cut = [(reading, text) for reading, text in new if ELLIPSIS.search(text)]
    if known and len(cut) > 1 and 5 * len(cut) > len(new) and not any(map(ELLIPSIS.search, known)):
        detail = f"{len(cut)} values are cut short, as {shown(cut[0][1])}, and no known one was"
        yield cut[0][0].finding(name, "semantics", detail)


def _texts(values: Sequence[Any]) -> Iterator[str]:
    return (str(one) for v in values if v for one in (v if isinstance(v, list) else [v]))


def _absence(
    name: str, changed: Sequence[Reading], recorded: list[Any], *, new: bool
) -> Iterator[Finding]:
    field = changed[0].extractor.schema.fields[name]
    records = [record for reading in changed for record in reading.records]
    if records and field.required and not any(map(field.required_in, records)):
        yield Finding(name, WARNING, "rightly absent from every changed page, so not tested there")
    elif new:
        yield Finding(name, "schema", "yields nothing on any changed page")
    elif len(records) > 1 and len(recorded) > 1 and None not in recorded:
        detail = "yields nothing on any changed page, while every known-good record has it"
        yield Finding(name, "schema", detail)
    elif len(dropped := list(_dropped(name, changed))) > 1:
        yield from dropped
    elif any(value is not None for value in recorded):
        yield Finding(name, WARNING, "yields nothing on any changed page, so not tested there")


def _dropped(name: str, changed: Sequence[Reading]) -> Iterator[Finding]:
    """Find recorded values that no field reads now. A was-price may have become the price."""
    kind = changed[0].extractor.schema.fields[name].kind
    for reading in changed:
        for then, now in reading.pairs:
            value = then.get(name)
            if value not in now.values() and _is_shown(value, kind, reading.page):
                detail = f"recorded {shown(value)}, read nothing, though the page still shows it"
                yield reading.finding(name, "regression", detail)


def _sameness(name: str, changed: Sequence[Reading], recorded: list[Any]) -> Iterator[Finding]:
    distinct = {reading.page.url: reading for reading in changed}.values()
    values = [value for reading in distinct for value in reading.output(name)]
    if len(values) < 2 or not recorded or any(value != values[0] for value in values):
        return
    before = [
        str(then[name])
        for reading in distinct
        for then, now in reading.pairs
        if then.get(name) is not None and now[name] is not None
    ]
    commonest = max(Counter(map(str, recorded)).values()) / len(recorded)
    unlikely = commonest ** (len(values) - 1) <= BY_CHANCE
    if len(set(before)) > 1 or (unlikely and len(before) < len(values)):
        alike = changed[0].extractor.schema.fields[name].kind.has_few_values
        alike |= len(set(before)) < 2 and _may_be_one_group(name, changed, recorded)
        detail = f"all {len(values)} records give {shown(values[0])}, where known-good ones differ"
        yield Finding(name, WARNING if alike else "semantics", detail)


def _may_be_one_group(name: str, changed: Sequence[Reading], recorded: list[Any]) -> bool:
    """Tell whether each row says so itself, where neighbours shared values before, as dates do."""
    values = (r.values[name] for reading in changed for r in reading.extraction.records)
    elements = [value.nodes[0].element for value in values if value.value is not None]
    is_grouped = any(a == b for a, b in pairwise(recorded))
    return bool(changed[0].layout.rows) and is_grouped and len(set(elements)) == len(elements)


def _same_record(name: str, changed: Sequence[Reading], *, new: bool) -> Iterator[Finding]:
    """Check that a known-good URL still gives its record, though a value may have changed."""
    schema = changed[0].extractor.schema
    kind = schema.fields[name].kind
    seen = [
        (reading, then[name], now[name])
        for reading in changed
        for then, now in reading.pairs
        if then.get(name) is not None
    ]
    differing = [(reading, then, now) for reading, then, now in seen if not kind.same(then, now)]
    for reading, then, now in differing:
        detail = f"recorded {shown(then)} for this URL, read {shown(now)}"
        if name in schema.key:
            yield reading.finding(name, "regression", f"{detail}: a key must not change")
        elif (
            new
            and len(differing) == len(seen)
            and _is_shown(then, kind, reading.page)
            and kind.is_far(then, now)
        ):
            yield reading.finding(name, "regression", f"{detail}, though the page still shows it")
        else:
            yield reading.finding(name, WARNING, detail)


def _is_shown(stored: object, kind: FieldType, page: Page) -> bool:
    return not isinstance(stored, list | None) and kind.is_shown(stored, page)

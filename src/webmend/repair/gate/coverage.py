"""Rows and links: a candidate must find the whole list, and the right one."""

from collections.abc import Iterator, Sequence
from urllib.parse import parse_qs, urlsplit

from webmend.extract.extractor import LINKS
from webmend.extract.results import FOLLOW, ROWS
from webmend.extract.values import read
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.selectors import Selector
from webmend.repair.gate.reading import Finding, Reading, matches, shown

KEPT_SHARE = 0.7  # of a list's items; lists do change
GROWTH = 3  # a link selector that finds this many times more has caught other links


def rows(
    changed: Sequence[Reading], known_good: Sequence[Example], *, new: bool
) -> Iterator[Finding]:
    now = max(len(reading.records) for reading in changed)
    then = max((len(example.records) for example in known_good), default=0)
    twins = [(len(r.known.records), len(r.records)) for r in changed if r.known]
    had, has = sum(pair[0] for pair in twins), sum(pair[1] for pair in twins)
    if not now and (new or had or (then and not twins)):
        yield Finding(ROWS, "schema", "no row on any changed page")
    elif new and now == 1 and then >= GROWTH and not twins:
        yield Finding(ROWS, "schema", f"one row a page, where known-good pages have up to {then}")
    elif new and has < KEPT_SHARE * had:
        yield Finding(ROWS, "regression", f"{has} rows on the known-good URLs that had {had}")
    else:
        for reading in changed:
            yield from _lost_keys(reading)


def _lost_keys(reading: Reading) -> Iterator[Finding]:
    for name in reading.extractor.schema.key:
        found = reading.output(name)
        recorded = [record.get(name) for record in reading.known.records] if reading.known else []
        standing = [key for key in recorded if key and str(key) in reading.page.text]
        lost = [key for key in standing if key not in found]
        if found and len(lost) > (1 - KEPT_SHARE) * len(standing):
            detail = f"{len(lost)} recorded rows are on the page but not read, as {shown(lost[0])}"
            yield reading.finding(name, "regression", detail)


def links(
    target: str, changed: Sequence[Reading], known_good: Sequence[Example], *, new: bool
) -> Iterator[Finding]:
    name = target.removeprefix(FOLLOW)
    recorded = [example.links[name] for example in known_good if name in example.links]
    nothing = not any(reading.output(target) for reading in changed)
    always = len(changed) > 1 and len(recorded) > 1 and all(recorded)
    if nothing and (new or always):
        yield Finding(target, "schema", "finds no link on any changed page")
        return
    for reading in changed:
        yield from _lost_links(target, reading)
        if new and any(recorded):
            yield from _other_links(target, reading, recorded)


def _lost_links(target: str, reading: Reading) -> Iterator[Finding]:
    recorded = reading.known.links.get(target.removeprefix(FOLLOW), []) if reading.known else []
    if not recorded:
        return
    standing = set(recorded) & _every_link(reading.page)
    lost = sorted(standing - set(reading.output(target)))
    if len(lost) > (1 - KEPT_SHARE) * len(standing):
        detail = f"{len(lost)} recorded links are on the page but not followed, such as {lost[0]}"
        yield reading.finding(target, "regression", detail)


def _other_links(target: str, reading: Reading, recorded: list[list[str]]) -> Iterator[Finding]:
    found = list(dict.fromkeys(reading.output(target)))
    most = max(map(len, recorded))
    shapes = {_shape(url) for urls in recorded for url in urls}
    odd = [url for url in found if _shape(url) not in shapes]
    if most <= 2 and len(found) >= GROWTH * most:
        detail = f"finds {len(found)} links, where known-good pages have at most {most}"
        yield reading.finding(target, "semantics", detail)
    # If the page has none of the old kind left, the site's URLs changed with its design.
    elif len(odd) > (1 - KEPT_SHARE) * len(found) and shapes & _shapes_on(reading.page):
        detail = f"{len(odd)} of {len(found)} links are unlike the recorded ones, as {odd[0]}"
        yield reading.finding(target, "semantics", detail)


def _shapes_on(page: Page) -> set[tuple[int, frozenset[str]]]:
    return set(map(_shape, _every_link(page)))


def _every_link(page: Page) -> set[str]:
    found = read(matches(Selector(xpath="//a/@href"), page), LINKS, page).value
    return set(map(str, found)) if isinstance(found, list) else set()


def _shape(url: str) -> tuple[int, frozenset[str]]:
    parts = urlsplit(url)
    return parts.path.rstrip("/").count("/"), frozenset(parse_qs(parts.query))

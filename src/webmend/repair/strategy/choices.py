"""A chooser of region or language changes the data, so only the known values can answer it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from urllib.parse import urljoin

from babel import Locale

from webmend.learn.links import absolute, links_of
from webmend.learn.similarity import missing
from webmend.page import Page
from webmend.page.controls import Option, is_safe_to_follow, options_on
from webmend.page.words import fold
from webmend.project.site import target_of
from webmend.project.strategy import Strategy
from webmend.repair.reach.known import (
    FormerRecord,
    differing,
    identity_of,
    named_on,
    text_on,
    words,
)
from webmend.repair.strategy.gate import (
    BUILTIN,
    Hypothesis,
    StrategyGate,
    StrategyStopError,
    StrategyTrial,
    cookies_chosen,
)

MOST_OPTIONS, MOST_LINKS, COMPARED = 12, 8, 4


class UnclearChoiceError(StrategyStopError):
    """Only a person can say which choice is wanted."""


def try_choices(gate: StrategyGate, base: Strategy, page: Page) -> Strategy | None:
    """Try what a page without the known records offers, and return the choice that is right.

    Stop the investigation if every choice gives other values, so that nothing picks one by chance.
    """
    options = sorted(options_on(page), key=partial(_is_foreign, gate))[:MOST_OPTIONS]
    opening = (filter(partial(_page_by, gate), _ways_through(gate, base, one)) for one in options)
    ways = chain.from_iterable(islice(each, 1) for each in opening)
    scored: list[tuple[Counter[str], Hypothesis]] = []
    for way in chain(ways, _new_starts(gate, base, page)):
        if any((way.strategy, way.start) == (one.strategy, one.start) for _, one in scored):
            continue
        scored.append((wrong := _wrong_values(gate, way), way))
        if not wrong and gate.attempt(way).passed:
            return way.strategy
    if not scored:
        if any(not option.href for option in options):  # A later guess may still make a choice.
            gate.further_check = partial(changed_values, gate)
        if options:
            gate.rule_out("none of the page's choices and links leads to them")
        return None
    scored.sort(key=lambda pair: pair[0].total())
    (wrong, best), *others = scored
    # Some values may really have changed, but then the other choices must be further off.
    is_clear = all(wrong.total() < other.total() for other, _ in others)
    if not wrong or (is_clear and max(wrong.values()) <= COMPARED // 2):
        gate.attempt(best)
        return best.strategy
    tried = "; ".join(f"{way.label} gives another {max(n, key=n.__getitem__)}" for n, way in scored)
    raise UnclearChoiceError(
        f"a choice stands before the page, and none gives the known values: {tried}"
    )


def changed_values(gate: StrategyGate, trial: StrategyTrial) -> str:
    """Object to a click or a cookie with which most of the known records show other values."""
    way = trial.hypothesis
    wrong = _wrong_values(gate, way) if way.strategy.click or way.strategy.cookies else Counter()
    changed = [name for name, count in wrong.items() if count > COMPARED // 2]
    return f"it makes a choice that gives another {changed[0]}" if changed else ""


def _is_foreign(gate: StrategyGate, option: Option) -> bool:
    """Tell whether an option fails to name the site's locale. This only orders the attempts."""
    if not (name := gate.site.locale):
        return True
    locale = Locale.parse(name.replace("-", "_"))
    names = (locale.territory, locale.territory_name or locale.language_name)
    text = words(f"{option.label} {option.clicks} {option.href}")
    return not any(words(one) in text for one in names if one)


def _ways_through(gate: StrategyGate, base: Strategy, option: Option) -> Iterator[Hypothesis]:
    """Yield the ways to make a choice, the cheapest first."""
    idea = f"the site now asks for a choice first, and {option.label} gives the known values"
    way = Hypothesis(BUILTIN, idea, base, label=option.label)

    def sending(cookies: dict[str, str]) -> Iterator[Hypothesis]:
        if cookies:
            yield replace(way, strategy=base.model_copy(update={"cookies": base.cookies | cookies}))

    yield from sending(option.cookies)
    clicking = gate.in_browser(base, click=option.clicks)
    url = option.href and absolute(gate.url, option.href)
    if option.href and not (url and gate.site.covers(url)):
        return
    [opened] = gate.fetch([url], base) if url else gate.fetch([gate.url], clicking)
    yield from sending(cookies_chosen(gate.look(base), opened))
    if opened.page and _is_the_new_start(gate, opened.page):
        idea = f"the list has moved to {target_of(opened.page.url)}"
        yield replace(way, idea=idea, start=opened.page.url)
    if not url or opened.cookies:
        yield replace(way, strategy=clicking)


def _is_the_new_start(gate: StrategyGate, page: Page) -> bool:
    """Known records also turn up on a list's later pages and its sections, which are no start."""
    expected = gate.expected
    if gate.url not in gate.site.start_urls or page.url in expected.pages:
        return False
    own = {gate.url, *expected.site.links_from(gate.url, expected.family)} - {*expected.pages[1:]}
    first = [
        one
        for name in {expected.family, *expected.onward.values()}
        for url in own
        for one in expected.site[name].records.get(url, ())
    ]
    return 2 * len(named_on(page, first)) >= len(first)


def _new_starts(gate: StrategyGate, base: Strategy, page: Page) -> Iterator[Hypothesis]:
    """Look for a start page's list on the home page, and behind the links of both."""
    if gate.url not in gate.site.start_urls or gate.look(base).outcome not in (
        "valid",
        "not_found",
    ):
        return
    [home] = gate.fetch([urljoin(gate.url, "/")], base)
    pages = [page, *([home.page] if home.page else [])]
    urls = dict.fromkeys(
        [*(one.url for one in pages), *(a.url for p in pages for a in links_of(p))]
    )
    own = [url for url in urls if gate.site.covers(url) and is_safe_to_follow(url)]
    name = fold(gate.url.rstrip("/").rpartition("/")[2])
    own.sort(key=lambda url: name not in fold(url))
    found = [f.valid_page for f in gate.fetch(own[:MOST_LINKS], base) if f.valid_page]
    counts = {
        one.url: len(named_on(one, gate.expected.records))
        for one in found
        if _is_the_new_start(gate, one)
    }
    for url in counts:
        if counts[url] == max(2, *counts.values()):
            idea = f"the list has moved to {target_of(url)}"
            yield Hypothesis(BUILTIN, idea, base, start=url, label=target_of(url))


def _page_by(gate: StrategyGate, way: Hypothesis) -> Page | None:
    [fetched] = gate.fetch([way.start or gate.url], way.strategy)
    page = fetched.valid_page
    return page if page and gate.expected.is_named_on(page) else None


def _wrong_values(gate: StrategyGate, way: Hypothesis) -> Counter[str]:
    """Count for each field the known records that a choice gives another value."""
    wrong: Counter[str] = Counter()
    if not (page := _page_by(gate, way)):
        return wrong
    expected = gate.expected
    own = [
        record for record in named_on(page, expected.records) if record.family == expected.family
    ]
    pairs = [(record, page) for record in own[:COMPARED]]
    links = {} if own else _links_to_records(gate, page)
    for record, fetched in zip(links, gate.fetch([*links.values()], way.strategy), strict=True):
        pairs += [(record, fetched.valid_page)] if fetched.valid_page else []
    for record, shown in pairs:
        # A smaller sample weighs the same, so that one record alone can tell against a choice.
        wrong.update(dict.fromkeys(_differing(gate, record, shown), COMPARED // len(pairs)))
    return wrong


def _links_to_records(gate: StrategyGate, page: Page) -> dict[FormerRecord, str]:
    records = gate.expected.records
    found: dict[FormerRecord, str] = {}
    for link in links_of(page):
        text = words(link.text)
        named = (one for one in records if one.url == link.url or one.is_named_in(text))
        if len(found) < COMPARED and gate.site.covers(link.url) and (record := next(named, None)):
            found[record] = link.url
    return found


def _differing(gate: StrategyGate, record: FormerRecord, page: Page) -> list[str]:
    """Name the fields whose known values the page lacks, by its text if no selector reads it."""
    extractor = gate.expected.site[record.family].current
    for read in (
        one.plain() for one in (extractor(page).records if extractor else ()) if one.passes
    ):
        if extractor and identity_of(extractor.schema, read) == record.identity:
            return differing(extractor.schema, record.values, read)
    return [name for name, value in record.values.items() if missing([value], text_on(page))]

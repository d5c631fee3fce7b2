"""A click on a value becomes an example, from which the learner of new sites goes on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import Any

from lxml.html import HtmlElement

from webmend.errors import UsageError
from webmend.extract.select import select
from webmend.fieldtypes import Context, NoValue
from webmend.fieldtypes.values import plain
from webmend.learn.induction.matches import matches_of, parts_of
from webmend.learn.induction.options import options_for
from webmend.learn.induction.rating import RatedSelector, Rater
from webmend.learn.links import place_of
from webmend.learn.pointing.clicks import OFFERED, Click, PointingTask
from webmend.learn.profile import Profile
from webmend.learn.reader import ScopeReader
from webmend.learn.targets import SearchScope, page_scope, row_scopes, scopes_of
from webmend.page import Node
from webmend.page.elements import lineage
from webmend.page.numbering import elements_of, last_key, number_of, values_of
from webmend.project.selectors import Selector

OTHERS, READINGS = 24, 4  # These are cost limits.


def field_selectors(task: PointingTask, clicks: Sequence[Click]) -> list[Selector]:
    others = scopes_of(task.pages, [task.rows] * len(task.pages), [])
    others = others[:: 1 + len(others) // OTHERS]
    # Clicks in one record are several items of a list, or else the last corrects the others.
    by_record: dict[object, list[Click]] = {}
    for click in clicks:
        row = _scopes(task, click)[0].row
        by_record.setdefault((click.page, row and number_of(click.page, row)), []).append(click)
    groups = [own if task.target.field.many else own[-1:] for own in by_record.values()][::-1]
    found: dict[str, Selector] = {}
    for known in islice(product(*(_readings(task, own) for own in groups)), READINGS):
        for one in _ranked(task, [own[-1] for own in groups], known, others):
            found.setdefault(f"{one.known[0].value} {one.answer}", one.selector)
        if found:
            break
    best = list(found.values())[:OFFERED]
    return [Selector.model_validate(one.model_dump(by_alias=True)) for one in best]


def _ranked(
    task: PointingTask,
    clicks: Sequence[Click],
    known: Sequence[SearchScope],
    others: Sequence[SearchScope],
) -> list[RatedSelector]:
    target, click = task.target, clicks[0]
    profile, readers = Profile(target, task.schema), [ScopeReader(target, one) for one in known]
    given = known[0].recorded[target.name]
    matches = [] if click.is_data else matches_of(target, click.page, given, _among(click, task))
    # What stands around a click counts only if the value is not in the element itself.
    around = set() if click.is_data else set(click.element.iterancestors())
    matches = [match for match in matches if match.element not in around] or matches
    rows = select(task.rows, click.page) if task.rows else []
    blocks = {row.element for row in rows if row.element is not None}
    groups = (
        [
            option
            for option in group
            if all(map(_reaches, clicks, readers, [option[1]] * len(known)))
        ]
        if click.is_data
        else group
        for group in options_for(readers[0], profile, matches, blocks)
    )
    ranked = Rater(profile, readers, [ScopeReader(target, one) for one in others]).ranked(groups)
    # A page may show the same value twice, and only the place that was clicked counts.
    return [r for r in ranked if all(map(_reaches, clicks, readers, [r.selector] * len(known)))]


def _reaches(click: Click, reader: ScopeReader, selector: Selector) -> bool:
    if click.is_data:
        return last_key(click.path) in (selector.json_ or "")
    return not selector.json_ and any(n.element in click.near for n in reader.matches(selector))


def _among(click: Click, task: PointingTask) -> list[HtmlElement]:
    """A list is found by its first item, which need not be the one that was clicked."""
    if not task.target.field.many:
        return click.near
    return [*click.near, *(e for one in _alike([click], None)[:50] for e in one.near)]


def _scopes(task: PointingTask, click: Click) -> list[SearchScope]:
    """Return the record that was clicked in or, for a value beside the rows, those around it."""
    if not task.rows:
        return [page_scope(click.page, task.examples)]
    scopes = row_scopes(click.page, task.rows, task.examples)
    scopes += [SearchScope(click.page, row) for row in select(task.rows, click.page)[len(scopes) :]]
    if not scopes:
        raise UsageError("The rows' selector matches nothing on this page", "point at a row first")
    if inside := [scope for scope in scopes if scope.row and click.is_in(scope.row)]:
        return inside[-1:]
    before = sum((number_of(s.page, s.row) or 0) < click.number for s in scopes if s.row)
    return scopes[max(before - 1, 0) : before + 1]


def _readings(task: PointingTask, clicks: Sequence[Click]) -> list[SearchScope]:
    """List what these clicks in one record may mean, the likeliest first."""
    readings = [
        replace(scope, recorded={**scope.recorded, task.target.name: value})
        for scope in _scopes(task, clicks[-1])
        for value in _values(ScopeReader(task.target, scope), clicks)
        if value is not None
    ]
    if not readings:
        why = ScopeReader(task.target, SearchScope(clicks[-1].page)).value([clicks[-1].node]).reason
        fix = "click another part, or select just the value's text"
        raise UsageError(f"That is no {task.target.field.type}: {why}", fix)
    return readings


def _values(reader: ScopeReader, clicks: Sequence[Click]) -> Iterator[Any]:
    target, click = reader.target, clicks[-1]
    if click.text:
        with suppress(NoValue):
            value = plain(target.kind.read_example(click.text, Context(click.page, target.locale)))
            yield [value] if target.field.many else value
        return
    # The value that was recorded says which part of a longer text is meant, and in which unit.
    recorded = reader.scope.recorded.get(target.name)
    if recorded and (click.is_data or matches_of(target, click.page, recorded, click.near)):
        yield recorded
    chosen = _alike(clicks, reader.scope.row) if target.field.many else [click]
    yield plain(reader.value([one.node for one in chosen]).value)
    if not click.is_data:
        parts = (
            reader.value([node]).value for _, node, _ in parts_of(target, click.page, click.near)
        )
        yield plain(next((value for value in parts if value is not None), None))


def _alike(clicks: Sequence[Click], row: Node | None) -> list[Click]:
    """Return all the items of the list that these clicks are in."""
    click, page = clicks[-1], clicks[-1].page
    if click.is_data:
        keys = [step for step in click.path if isinstance(step, str)]
        found = (
            Click(page, number)
            for number, (path, value) in enumerate(values_of(page))
            if not isinstance(value, dict | list)
            and [s for s in path if isinstance(s, str)] == keys
        )
    else:
        places, tags = {place_of(c.element) for c in clicks}, {c.element.tag for c in clicks}
        found = (
            Click(page, number)
            for number, element in enumerate(elements_of(page))
            if element.tag in tags and place_of(element) in places
        )
    items = [one for one in found if not row or one.is_in(row)] or [click]
    if click.is_data or len(clicks) < 2:
        return items
    # Two clicks mark the list's extent, where others on the page are built like it.
    block = next((e for e in lineage(click.element) if all(c.is_in(Node(e)) for c in clicks)), None)
    return [one for one in items if block is None or one.is_in(Node(block))]

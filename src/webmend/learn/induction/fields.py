"""This module chooses a selector for each field, once it is known what a page's rows are."""

import re
from collections.abc import Callable, Collection, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any

from lxml.html import HtmlElement

from webmend.learn.columns import columns_of
from webmend.learn.induction.matches import ValueMatch, closest
from webmend.learn.induction.options import Option, options_for
from webmend.learn.induction.rating import RatedSelector, Rater
from webmend.learn.json_shapes import value_paths
from webmend.learn.profile import Profile
from webmend.learn.reader import ScopeReader
from webmend.learn.targets import SearchScope, Target
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Selector

Finder = Callable[[str, Page, Any], list[ValueMatch]]

BLANK = re.compile(r"[-–—]{1,3}")
TAKEN = 2.0  # A selector loses this much if it reads another field's node.
CLOSE, TIED = 0.6, 0.05  # A rival this near is worth a note, and one this near leaves it open.
WELL_NAMED = 0.75  # A field that no example shows is taken only by so good a name.


@dataclass
class FieldChoices:
    chosen: dict[str, RatedSelector] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # why a known field has no sure selector
    notes: dict[str, str] = field(default_factory=dict)  # what a reviewer should check

    @property
    def selectors(self) -> dict[str, Selector]:
        return {name: _finished(one) for name, one in self.chosen.items()}


def _finished(rated: RatedSelector) -> Selector:
    """Validate the selector, and let it read as nothing the dash of a record with no value."""
    texts = (one.value for one in rated.others if isinstance(one.value, str))
    blanks = dict.fromkeys(sorted(text for text in set(texts) if BLANK.fullmatch(text)))
    selector = rated.selector.model_copy(update={"map": blanks or None})
    return Selector.model_validate(selector.model_dump(by_alias=True))


def choose_fields(
    schema: Schema,
    locale: str | None,
    known: Sequence[SearchScope],
    others: Sequence[SearchScope],
    find: Finder,
    rows: Set[HtmlElement] = frozenset(),
) -> FieldChoices:
    choices, rankings = FieldChoices(), {}
    for name in (name for name, own in schema.fields.items() if not own.fields):
        target = Target.of(name, schema, locale)
        shown = next((scope for scope in known if scope.recorded.get(name) is not None), None)
        rankings[name] = _ranking(Profile(target, schema, []), shown, known, others, find, rows)
        if shown and not rankings[name]:
            choices.faults[name] = _why_not(target, known, find)
    # The best named go first, so that of two fields with one value each gets its own node.
    for name in sorted(filter(rankings.get, rankings), key=lambda n: -rankings[n][0].named):
        best, *rivals = _unclaimed_first(rankings[name], choices.chosen.values())
        choices.chosen[name] = best
        crowded = (scope for scope, one in zip(others, best.others, strict=False) if one.is_crowded)
        if scope := next(crowded, None):
            # Several keys are several records, of which all but one would be lost.
            said = choices.faults if name in schema.key else choices.notes
            said[name] = f"has several values on {scope.page.url}, and only the first is read"
        for rival in (rival for rival in rivals if best.score - rival.score < CLOSE):
            if (at := best.conflict_with(rival)) is not None:
                both = (f"{r.selector} gives {r.others[at].value!r:.60}" for r in (best, rival))
                said = choices.faults if best.score - rival.score < TIED else choices.notes
                url = [*others, *known][at].page.url
                said[name] = f"the example fits two selectors, and on {url} {' but '.join(both)}"
                break
    choices.chosen = {n: choices.chosen[n] for n in schema.fields if n in choices.chosen}
    return choices


def _why_not(target: Target, known: Sequence[SearchScope], find: Finder) -> str:
    """Name the example that is to blame, if one is."""
    values = [(s, given) for s in known if (given := s.recorded.get(target.name)) is not None]
    for scope, given in values:
        if scope.is_data or not find(target.name, scope.page, given):
            why = "no key holds it" if scope.is_data else closest(target, scope.page, given)
            return f"{given!r:.60} was not found on {scope.page.url}: {why}"
    return f"{values[0][1]!r:.60} is on its page, but no selector reads just that in every example"


def _ranking(
    profile: Profile,
    shown: SearchScope | None,
    known: Sequence[SearchScope],
    others: Sequence[SearchScope],
    find: Finder,
    rows: Set[HtmlElement],
) -> list[RatedSelector]:
    target, name = profile.target, profile.target.name
    silent = [scope for scope in known if name not in scope.recorded]
    readers = [ScopeReader(target, scope) for scope in known if name in scope.recorded]
    rater = Rater(profile, readers, [ScopeReader(target, scope) for scope in (*others, *silent)])
    if not shown:
        ranked = rater.ranked([option] for option in _any_column([*known, *others], rows))
        return [one for one in ranked if one.named >= WELL_NAMED and one.score > one.named]
    matches = [] if shown.is_data else find(name, shown.page, shown.recorded[name])
    return rater.ranked(options_for(ScopeReader(target, shown), profile, matches, set(rows)))


def _any_column(scopes: Sequence[SearchScope], members: Set[HtmlElement]) -> list[Option]:
    page = scopes[0].page
    rows = [scope.row for scope in scopes if scope.row and scope.page is page]
    if scopes[0].is_data:
        paths = value_paths([scope.row.data if scope.row else scope.page.json for scope in scopes])
        return [(len(way.keys), Selector.model_construct(json_=way.path)) for way in paths]
    columns = columns_of(page, rows, set(members)) if rows else []
    return [(column.cost, column.selector) for column in columns if not column.is_outside]


def _unclaimed_first(
    ranking: list[RatedSelector], taken: Collection[RatedSelector]
) -> list[RatedSelector]:
    def is_taken(one: RatedSelector) -> bool:
        pairs = (pair for other in taken for pair in zip(one.known[:1], other.known, strict=False))
        is_shared = any(a.nodes and (a.nodes, a.value) == (b.nodes, b.value) for a, b in pairs)
        return is_shared or any(one.selector == other.selector for other in taken)

    rescored = (replace(one, score=one.score - TAKEN * is_taken(one)) for one in ranking)
    return sorted(rescored, key=lambda one: -one.score)

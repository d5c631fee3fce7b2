"""This module rates the selectors that fit an example, by what they give for other records."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from statistics import fmean
from typing import Any
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from webmend.extract.select import select
from webmend.fieldtypes.values import plain
from webmend.learn.induction.matches import fits
from webmend.learn.induction.options import Option
from webmend.learn.locations import LONGEST_LIST, CandidateLocation
from webmend.learn.names import affinity, currentness, words
from webmend.learn.profile import Profile
from webmend.learn.reader import ScopeReader
from webmend.page import Node
from webmend.page.elements import lineage
from webmend.page.inexact import ELLIPSIS
from webmend.page.labels import stated_label
from webmend.page.limits import Unreadable
from webmend.page.text import text_of, tidy
from webmend.page.words import stems
from webmend.page.xml import is_in_xml
from webmend.project.selectors import Selector

# These are cost limits: on the selectors for one place, and on a field's matches in one record.
KEPT, FIRST_LOOK, PER_ANSWER, FINALISTS, MOST_MATCHES = 40, 4, 6, 40, 6
POOLED = 0.85
# A score is a sum with these weights. An optional field gains less from being found everywhere.
REQUIRED, OPTIONAL, NAMED, PRECISE, CONSTANT, DOUBTED, COST = 6, 2.5, 2.5, 0.5, -1.5, -1.5, -0.35
# A value in another record counts 1, less these.
CROWDED, CUT_SHORT, DOUBTFUL, UNREADABLE, PLACEHOLDER, LACKING = 0.8, 2.5, 1.0, 0.5, 5, 0.3
TRAITS = {"label": 2.0, "folder": 1.5, "tag": 1.0, "alone": 1.5, "class": 0.3}
USUAL = 0.4  # A trait is the template's if this share of the values agree on it.


@dataclass(frozen=True)
class Outcome:
    """This is what a selector gives in one page or row."""

    value: Any = None
    nodes: tuple[Node, ...] = ()
    flaws: float = 0
    doubts: frozenset[Hashable] = frozenset()
    traits: tuple[dict[str, Hashable], ...] = ()
    is_crowded: bool = False  # The field takes one value, and the matches differ.


@dataclass(frozen=True)
class RatedSelector:
    selector: Selector
    score: float
    named: float
    known: list[Outcome]
    others: list[Outcome]

    @cached_property
    def answer(self) -> str:
        return str([_comparable(one.value) for one in self.others])

    def conflict_with(self, rival: "RatedSelector") -> int | None:
        """Return the first other record to which both give a value, and an unrelated one."""
        pairs = enumerate(zip(self.others, rival.others, strict=True))
        texts = ((n, _comparable(a.value), _comparable(b.value)) for n, (a, b) in pairs)
        return next((n for n, a, b in texts if "none" not in (a, b) and _differ(a, b)), None)


def _comparable(value: Any) -> str:
    return str(sorted(map(str, value)) if isinstance(value, list) else value).lower()


def _differ(a: str, b: str) -> bool:
    return a.strip("[]…. ") not in b and b.strip("[]…. ") not in a and a[:13] != b[:13]


class Rater:
    def __init__(
        self, profile: Profile, known: Sequence[ScopeReader], others: Sequence[ScopeReader]
    ) -> None:
        self.profile, self.field = profile, profile.target.field
        self.known, self.others = known, others
        self._outcomes: dict[Hashable, Outcome] = {}

    def ranked(self, groups: Iterable[list[Option]]) -> list[RatedSelector]:
        """Return the selectors that give the known values, the best first."""
        costs: dict[Selector, float] = {}
        for group in groups:
            for cost, selector in islice((one for one in group if self._fits(one[1])), KEPT):
                costs[selector] = min(cost, costs.get(selector, cost))
        # A first look at a few records leaves the best few selectors for each answer.
        few = self.others[:: 1 + len(self.others) // FIRST_LOOK]
        seen: Counter[str] = Counter()
        finalists = []
        for one in self._best_first(costs, few):
            seen[kind := f"{one.answer} {[other.flaws for other in one.others]}"] += 1
            finalists.append((seen[kind], one.selector))
        finalists.sort(key=lambda pair: pair[0] // PER_ANSWER)
        return self._best_first({s: costs[s] for _, s in finalists[:FINALISTS]}, self.others)

    def _best_first(
        self, costs: Mapping[Selector, float], others: Sequence[ScopeReader]
    ) -> list[RatedSelector]:
        rated = [self._rated(selector, cost, others) for selector, cost in costs.items()]
        # A name at one place vouches for every other place that always has the same value.
        for index, one in enumerate(rated):
            vouched = max(other.named for other in rated if other.answer == one.answer)
            named = one.named + POOLED * (vouched - one.named) * (len(others) > 2)
            rated[index] = replace(one, named=named, score=one.score + NAMED * named)
        return sorted(rated, key=lambda one: (-round(one.score, 3), str(one.selector)))

    def _fits(self, selector: Selector) -> bool:
        known = ((reader, reader.scope.recorded[reader.target.name]) for reader in self.known)
        return all(fits(self.field, given, self._outcome(r, selector).value) for r, given in known)

    def _outcome(self, reader: ScopeReader, selector: Selector) -> Outcome:
        page, row = reader.scope.page, reader.scope.row
        with suppress(Unreadable):
            if selector.json_:  # Nodes with data cannot be hashed, and have no traits.
                found = reader.value(nodes := select(selector, page, row), selector)
                is_crowded = not self.field.many and len(nodes) > 1
                return Outcome(plain(found.value), flaws=CROWDED * is_crowded)
            nodes = select(Selector.model_construct(**_source(selector)), page, row)
            if len(nodes) <= (LONGEST_LIST if self.field.many or selector.join else MOST_MATCHES):
                key = reader, tuple(nodes), selector.regex, selector.split, selector.join
                if key not in self._outcomes:
                    self._outcomes[key] = self._read(reader, selector)
                return self._outcomes[key]
        return Outcome(flaws=UNREADABLE)

    def _read(self, reader: ScopeReader, selector: Selector) -> Outcome:
        found = reader.value(nodes := reader.matches(selector))
        if found.value is None:
            return Outcome(flaws=UNREADABLE * found.ambiguous)
        texts = set(filter(None, map(text_of, nodes[:MOST_MATCHES])))
        is_crowded = len(texts) > 1 and not self.field.many
        flaws = CROWDED * is_crowded
        flaws += CUT_SHORT * (self.field.kind.is_text and any(map(ELLIPSIS.search, texts)))
        doubts = frozenset(reader.doubts(CandidateLocation(found.nodes)))
        # No linked style sheet is loaded, so a class may be the only sign of a hidden copy.
        classes = (
            node.element.get("class", "") for node in found.nodes if node.element is not None
        )
        doubts |= {("provenance", name) for name in classes if "hidden" in name}
        is_joined = selector.join is not None
        traits = tuple(
            _traits(node, reader.row, is_joined=is_joined) for node in found.nodes[:MOST_MATCHES]
        )
        return Outcome(plain(found.value), found.nodes, flaws, doubts, traits, is_crowded)

    def _rated(
        self, selector: Selector, cost: float, readers: Sequence[ScopeReader]
    ) -> RatedSelector:
        known = [self._outcome(reader, selector) for reader in self.known]
        others = [self._outcome(reader, selector) for reader in readers]
        filled = [one for one in (*known, *others) if one.value is not None]
        first = filled[0] if filled else Outcome()
        score = (
            (REQUIRED if self.field.required else OPTIONAL) * self._holding(known, others)
            + PRECISE * self._precision(first)
            + CONSTANT * (len(filled) > 3 and len({str(one.value) for one in filled}) == 1)
            + DOUBTED * bool(first.doubts)
            + COST * cost
            - first.flaws
        )
        return RatedSelector(selector, score, self._named(selector, first), known, others)

    def _holding(self, known: list[Outcome], others: list[Outcome]) -> float:
        """Return about 1 if every other record gets one value, from a place like the example's."""
        ours = [traits for one in known for traits in one.traits]
        every = [*ours, *(traits for one in others for traits in one.traits)]
        usual = [
            name
            for name in TRAITS
            if ours and max(Counter(t[name] for t in every).values()) >= USUAL * len(every)
        ]
        placeholder = None if self.field.required else _placeholder(known, others)
        excused = frozenset().union(*(one.doubts for one in known))

        def worth(one: Outcome) -> float:
            if one.value is None:
                return -one.flaws - LACKING * (self.field.required is True)
            odd = (n for n in usual if not {t[n] for t in one.traits} <= {t[n] for t in ours})
            more = min(len(one.value) - 1, 4) / 10 if isinstance(one.value, list) else 0
            flaws = one.flaws + DOUBTFUL * bool(one.doubts - excused)
            flaws += PLACEHOLDER * bool(one.value == placeholder)
            return 1 + more - flaws - sum(TRAITS[name] for name in odd)

        return fmean(map(worth, others)) if others else 0

    def _precision(self, outcome: Outcome) -> float:
        """A date with its time is better than the day alone."""
        return len(re.findall(r"T\d\d:|[+-]\d\d:\d\d$", str(outcome.value))) * (
            self.field.kind.needs_country
        )

    def _named(self, selector: Selector, outcome: Outcome) -> float:
        """Rate how well the markup, a label or a key names the field, from -1 to 1."""
        target, wanted = self.profile.target, self.profile.wanted
        keys = re.findall(r"[\w:]+", selector.json_ or "")
        names = dict(self._names(outcome)) | dict.fromkeys(stems(" ".join(keys)), 0.8)
        names |= dict.fromkeys(stems(re.sub(r"\\\w", " ", selector.regex or "")), 0.7)
        keys = keys or [str(traits["label"]) for traits in outcome.traits[:1] if traits["label"]]
        keys = keys or (["title"] if self._is_headline(outcome) else [])
        best = max((wanted.get(word, 0) * weight for word, weight in names.items()), default=0)
        worst = max((names.get(word, 0) for word in self.profile.unwanted), default=0)
        is_former = currentness(self.field, keys) < 0 <= currentness(self.field, [target.name])
        exact = affinity(target.name, self.field, keys) if keys else 0
        return max(best - 0.3 * worst, exact) - is_former

    def _names(self, outcome: Outcome) -> Iterator[tuple[str, float]]:
        for node, traits in zip(outcome.nodes[:1], outcome.traits, strict=False):
            for reader in (*self.known, *self.others):
                if node.element is not None and node.element in reader.outline.spans:
                    yield from reader.outline.markup[node.element].names.items()
                    break
            else:  # It stands in the page's head.
                own = dict(node.element.items() if node.element is not None else ())
                yield from ((w, 1) for w in stems(f"{own.get('property')} {own.get('name')}"))
            said = (
                f"{traits['label']} {traits['folder']} {(node.attribute or '').partition('-')[2]}"
            )
            yield from ((word, 1) for word in stems(said))

    def _is_headline(self, outcome: Outcome) -> bool:
        elements = (node.element for node in outcome.nodes if node.element is not None)
        return any(not self._headlines.isdisjoint(lineage(element)) for element in elements)

    @cached_property
    def _headlines(self) -> set[object]:
        return {reader.outline.headline for reader in self.known if reader.row is None}


def _placeholder(known: list[Outcome], others: list[Outcome]) -> Any:
    """Return a text such as "No summary", known as the only value with classes of its own."""
    values: dict[object, list[str]] = defaultdict(list)
    for one in (one for one in (*known, *others) if one.nodes and isinstance(one.value, str)):
        element = one.nodes[0].element
        values[None if element is None else element.get("class")].append(one.value)
    usual, *odd = [*values.values()] or [[]]
    is_alone = len(odd) == 1 and len(odd[0]) > 1 and len(set(odd[0])) == 1
    return odd[0][0] if is_alone and len(set(usual)) > 2 and odd[0][0] not in usual else None


def _traits(node: Node, row: HtmlElement | None, *, is_joined: bool) -> dict[str, Hashable]:
    """Describe a node by what one line of a template gives to all its values."""
    if (element := node.element) is None:
        return dict.fromkeys(TRAITS, "")
    link = next((one.get("href", "") for one in islice(lineage(element), 3) if one.tag == "a"), "")
    address = urlsplit(link.replace("[", ""))
    path = address.path.replace(text_of(node), "_")  # A file's own folders are part of its value.
    folder = " ".join([*path.strip("/").split("/")[-2:-1], address.query.partition("=")[0]])
    siblings = (*element.itersiblings("*"), *element.itersiblings("*", preceding=True))
    is_a_part = element.tag == "p" and not is_joined
    label = stated_label(node, inline=False)
    is_its_own = row is None or _is_a_label_in(row, label)
    return {
        "label": " ".join(words(label)) if is_its_own else "",  # "Tags:" may be "Tag:" for one.
        "folder": re.sub(r"\d+", "", folder).strip(),
        "tag": str(element.tag),
        # A lone paragraph stands for a whole text only while it is alone.
        "alone": (not siblings, element.xpath("name(following-sibling::*[1])") == "p") * is_a_part,
        "class": re.sub(r"\d+", "", "".join(element.get("class", "").split()[:1])),
    }


def _is_a_label_in(row: HtmlElement, label: str) -> bool:
    """Neither the heading above a group of rows nor the end of the row before labels a value."""
    if row.tag != "tr":
        return is_in_xml(row) or label in _letters(row)
    before = list(islice(row.itersiblings("tr", preceding=True), 2))  # The first may be the head.
    return len(before) < 2 or not _letters(before[0]).endswith(label)


def _letters(row: HtmlElement) -> str:
    return tidy(row.text_content()).casefold()


def _source(selector: Selector) -> dict[str, Any]:
    return {"xpath": selector.xpath, "column": selector.column, "page": selector.page}

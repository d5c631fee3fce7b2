"""This module writes selectors for the likeliest locations, and tries each in every scope."""

import heapq
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from operator import itemgetter
from statistics import fmean
from typing import NamedTuple

from lxml.html import HtmlElement

from webmend.extract.select import select
from webmend.fieldtypes.values import Value
from webmend.learn.locations import CandidateLocation
from webmend.learn.profile import Profile
from webmend.learn.scorer import CandidateScorer
from webmend.learn.similarity import words_of
from webmend.learn.targets import SearchScope
from webmend.learn.xpaths import TOO_FRAGILE, StepNamer, XPathWriter
from webmend.page.limits import Unreadable
from webmend.page.outline import Outline
from webmend.project.selectors import MAX_LENGTH, Selector

# These are cost limits on the locations kept, the scopes searched and the selectors tried.
FINALISTS, SHORTLIST_PER_FINALIST, MAX_SEARCHES, MAX_SELECTORS, MAX_UNION_PARTS = 8, 5, 6, 6, 6
FRONT_RUNNERS = 3  # With a single scope, the locations after these get only one selector each.
OUT_OF_REACH = 6.0  # A location this far behind the best can neither win nor cast doubt.
# These add to a selector's cost. A wrapper costs more because other content may be put in it.
DATA_COST, DATA_KEY_COST, WRAPPER_COST, UNION_COST, CROWDED_COST = 2, 0.3, 0.3, 2.0, 1.5
FITS_OLD_PAGES_BONUS = 0.4
SCORE_PER_COST = 0.15
EMPTY_SCOPE_WEIGHT = 0.3
LEAST_UNION_SCORE = 1
LEAST_CONSTANT_RECORDS = 4  # Fewer records than this may share a value by chance.
CONSTANT = "gives every record the same value"


def selectors_for(
    location: CandidateLocation, scorer: CandidateScorer
) -> Iterator[tuple[float, Selector]]:
    """Yield each selector for the location with its cost."""
    if location.datum:
        several = len(location.datum.nodes) > len(location.nodes)
        cost = DATA_COST + DATA_KEY_COST * len(location.datum.keys)
        yield cost, location.datum.selector(first=several)
        return
    attribute, ending = location.nodes[0].attribute, _ending(location)
    namer = _namer(location, scorer)
    writer = XPathWriter(location.elements, scorer.outline, namer, scorer.row, attribute)
    surcharge = WRAPPER_COST * (not ending and is_wrapper(location.elements[0], scorer.outline))
    for cost, xpath in writer.xpaths():
        if len(xpath) < MAX_LENGTH / 2:
            yield cost + surcharge, Selector(xpath=xpath + ending, regex=location.regex)
    # An absolute path is never proposed, but it lets the location block a worse answer.
    tree = scorer.outline.root.getroottree()
    path = " | ".join(tree.getpath(element) + ending for element in location.elements)
    if scorer.row is None and len(path) < MAX_LENGTH and ":" not in path:
        yield 2 * TOO_FRAGILE, Selector(xpath=path, regex=location.regex)


def _ending(location: CandidateLocation) -> str:
    first = location.nodes[0]
    if first.attribute:
        return f"/@{first.attribute}"
    return "/text()" if first.text is not None and not location.regex else ""


def _namer(location: CandidateLocation, scorer: CandidateScorer) -> StepNamer:
    record = scorer.scope.recorded
    values = [scorer.outline.headline_text, *map(record.get, scorer.profile.schema.fields)]
    if not scorer.target.kind.is_address:
        values += [scorer.outline.text_of(node) for node in location.nodes[:3]]
    words = (words_of(value) for value in values if isinstance(value, str))
    return StepNamer(frozenset(scorer.profile.wanted), tuple(filter(None, words)))


def is_wrapper(element: HtmlElement, outline: Outline) -> bool:
    return any(outline.span(child) == outline.span(element) for child in element.iterchildren("*"))


class Hit(NamedTuple):
    """A hit is what a selector gives in one scope."""

    location: CandidateLocation | None = None
    value: Value | None = None
    key: tuple[str, ...] = ()  # It is empty when there is no value.
    score: float = 0
    fault: str = ""
    is_crowded: bool = False  # The selector has other matches, which a crawl must skip.
    place: Hashable = None  # It is equal for an element and its tight wrappers.


@dataclass(frozen=True)
class Candidate:
    selector: Selector
    cost: float
    hits: list[Hit]

    @property
    def score(self) -> float:
        """Average the hits' scores. A scope with no value counts as zero, with less weight."""
        weights = [1 if hit.key else EMPTY_SCOPE_WEIGHT for hit in self.hits]
        return fmean([hit.score for hit in self.hits], weights)

    @property
    def merit(self) -> float:
        return fmean(hit.score for hit in self.hits) - SCORE_PER_COST * self.cost

    @property
    def fault(self) -> str:
        return next((hit.fault for hit in self.hits if hit.fault), "")

    @property
    def is_data(self) -> bool:
        return any(hit.location and hit.location.datum for hit in self.hits)

    @property
    def answer(self) -> tuple[tuple[str, ...], ...]:
        return tuple(hit.key for hit in self.hits)

    def faulted(self, reason: str) -> "Candidate":
        return replace(self, hits=[self.hits[0]._replace(fault=reason), *self.hits[1:]])

    def is_part_of(self, other: "Candidate") -> bool:
        return all(a in ((), b) for a, b in zip(self.answer, other.answer, strict=True))

    def lead_over(self, rival: "Candidate") -> float:
        """Return the lead in the scopes where the two differ, or overall if that is greater."""
        pairs = list(zip(self.hits, rival.hits, strict=True))
        disputed = [a.score - b.score for a, b in pairs if a.key != b.key]
        return max(fmean(disputed), fmean(a.score - b.score for a, b in pairs))


class Ranking:
    def __init__(
        self,
        profile: Profile,
        scopes: Sequence[SearchScope],
        finalists: int = FINALISTS,
        *,
        certain: bool = False,
    ) -> None:
        self.profile, self.finalists = profile, finalists
        self.scorers = [CandidateScorer(profile, scope, certain=certain) for scope in scopes]
        self._found: dict[str, Candidate] = {}
        self._best: dict[Hashable, float] = {}

    def candidates(self, refused: Collection[Selector] = ()) -> list[Candidate]:
        """Search scopes until the best selector does well in all, and return the ranking."""
        waiting = list(range(len(self.scorers)))
        for search in range(min(MAX_SEARCHES, len(waiting))):
            leader = next((c for c in self._ranked(refused) if not c.fault), None)
            scores = [hit.score for hit in leader.hits] if leader else [0] * len(self.scorers)
            index = min(waiting, key=scores.__getitem__)
            if search > 1 and scores[index] > max(scores) / 2:
                break
            waiting.remove(index)
            self._search(self.scorers[index])
        self._unite(self._ranked(refused))
        return self._ranked(refused)

    def unreadable(self, successor: Candidate) -> str:
        """Return why the old selector's match cannot be read, if a successor looks elsewhere."""
        old = {str(seen.selector): seen.selector for seen in self.profile.occurrences}
        for scorer, hit in zip(self.scorers, successor.hits, strict=True):
            for nodes in (scorer.matches(selector) for selector in old.values() if selector):
                element = nodes[0].element if len(nodes) == 1 else None
                if element is None or scorer.outline.build(element) not in self.profile.builds:
                    continue
                is_inside = hit.location and set(hit.location.elements) <= set(element.iter())
                if (value := scorer.value(nodes)).ambiguous and not is_inside:
                    return value.reason
        return ""

    def _ranked(self, refused: Collection[Selector]) -> list[Candidate]:
        # If the selector that broke is refused, so is any other way to the same values.
        old = (seen.selector for seen in self.profile.occurrences if seen.selector in refused)
        wrong = {self._found[str(one)].answer for one in old if str(one) in self._found}
        allowed = (
            self._pooled(candidate)
            for candidate in self._found.values()
            if candidate.selector not in refused and candidate.answer not in wrong
        )
        return sorted(allowed, key=lambda candidate: -candidate.merit)

    def _pooled(self, candidate: Candidate) -> Candidate:
        """Give an element and its wrappers one score, so that the cheapest selector wins."""
        hits = [hit._replace(score=self._best.get(hit.place, hit.score)) for hit in candidate.hits]
        return replace(candidate, hits=hits)

    def _search(self, scorer: CandidateScorer) -> None:
        scored = ((scorer.score(location), location) for location in scorer.locations())
        best = heapq.nlargest(SHORTLIST_PER_FINALIST * self.finalists, scored, key=itemgetter(0))
        valid = (pair for pair in best if not scorer.fault(pair[1]))
        finalists = list(islice(valid, self.finalists))
        for rank, (score, location) in enumerate(finalists):
            if score < finalists[0][0] - OUT_OF_REACH and self.finalists == FINALISTS:
                break
            limit = MAX_SELECTORS if rank < FRONT_RUNNERS or len(self.scorers) > 1 else 1
            for cost, selector in islice(selectors_for(location, scorer), limit):
                self.consider(selector, cost, location)

    def consider(
        self, selector: Selector, cost: float, origin: CandidateLocation | None = None
    ) -> Candidate:
        if str(selector) not in self._found:
            hits = [self._hit(scorer, selector, origin) for scorer in self.scorers]
            cost += CROWDED_COST * any(hit.is_crowded for hit in hits)
            cost -= FITS_OLD_PAGES_BONUS * self._fits_old_pages(selector)
            if self._is_constant(hits):
                hits[0] = hits[0]._replace(fault=CONSTANT)
            self._found[str(selector)] = Candidate(selector, cost, hits)
        return self._found[str(selector)]

    def _hit(
        self, scorer: CandidateScorer, selector: Selector, origin: CandidateLocation | None
    ) -> Hit:
        try:
            found = select(selector, scorer.scope.page, scorer.scope.row)
        except Unreadable as error:
            return Hit(fault=f"cannot be run: {error}")
        nodes = scorer.without_faults(found)
        value, location = scorer.value(nodes, selector), scorer.location(selector, nodes)
        if value.value is None or location is None:
            return Hit(fault=f"cannot be read: {value.reason}" if value.ambiguous else "")
        if location.datum and origin and origin.datum:
            location = replace(location, datum=replace(origin.datum, nodes=location.datum.nodes))
        items = value.value if isinstance(value.value, list) else [value.value]
        key = tuple(sorted(scorer.target.kind.normalize(item).key for item in items))
        score, place = scorer.score(location), None
        if not location.datum and not location.nodes[0].attribute:
            place = (scorer, key, *map(scorer.outline.span, location.elements))
            self._best[place] = max(score, self._best.get(place, score))
        is_crowded = not scorer.target.field.many and len(found) > 1
        return Hit(location, value, key, score, scorer.fault(location, value), is_crowded, place)

    def _is_constant(self, hits: Sequence[Hit]) -> bool:
        """Tell whether all records get one value, although each known-good one had its own."""
        keys = [hit.key for hit in hits if hit.key]
        records = {(scorer.scope.page.url, scorer.row) for scorer in self.scorers}
        is_many = min(len(keys), len(records)) >= LEAST_CONSTANT_RECORDS
        return is_many and len(set(keys)) == 1 and self.profile.varies

    def _fits_old_pages(self, selector: Selector) -> bool:
        return bool(self.profile.locations) and all(
            reader.value(reader.matches(selector), selector).value
            == reader.value(location.nodes).value
            for reader, location in self.profile.locations
        )

    def _unite(self, ranked: list[Candidate]) -> None:
        """Add unions of two selectors, for page variants that keep the target elsewhere."""
        partial: dict[tuple[bool, ...], Candidate] = {}
        for candidate in ranked:
            # A crawl skips a match with a fault, such as a price that is struck out.
            found = tuple(bool(hit.key) and not hit.fault for hit in candidate.hits)
            is_fit = candidate.score > LEAST_UNION_SCORE and candidate.cost < TOO_FRAGILE
            if candidate.selector.xpath and is_fit and any(found) and not all(found):
                partial.setdefault(found, candidate)
        for (here, a), (there, b) in combinations(list(partial.items())[:MAX_UNION_PARTS], 2):
            overlap = any(x and y for x, y in zip(here, there, strict=True))
            xpath, regex = f"{a.selector.xpath} | {b.selector.xpath}", a.selector.regex
            if not overlap and regex == b.selector.regex and len(xpath) < MAX_LENGTH / 3:
                self.consider(Selector(xpath=xpath, regex=regex), max(a.cost, b.cost) + UNION_COST)

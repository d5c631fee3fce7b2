"""Selectors from pages and their values alone."""

from collections.abc import Iterator, Sequence

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.extract.select import select
from webmend.learn import notes
from webmend.learn.choice import Choice, choose
from webmend.learn.profile import KnownOccurrence, Profile
from webmend.learn.ranking import Candidate, Ranking
from webmend.learn.reader import ScopeReader
from webmend.learn.repair import scopes_of
from webmend.learn.rows import repeated
from webmend.learn.similarity import missing
from webmend.learn.targets import Target
from webmend.learn.tasks import Example, Proposal
from webmend.learn.xpaths import TOO_FRAGILE
from webmend.page import Node
from webmend.page.headline import headline_of, headline_text
from webmend.page.outline import outline_of
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selector, Selectors


def learn(
    schema: Schema, examples: list[Example], locale: str | None = None, rows: Selector | None = None
) -> Proposal:
    """A field for which no example has a value is looked for by its name and description.

    Rows are looked for when a page has several records, unless the caller knows them.
    """
    listing = rows is None and any(len(example.records) > 1 for example in examples)
    links = dict.fromkeys(FOLLOW + name for example in examples for name in example.links)
    proposal = Proposal()
    for name in (*([ROWS] if listing else []), *schema.fields, *links):
        target = Target.of(name, schema, locale)
        within = proposal.selectors.get(ROWS, rows) if target.is_field else None
        if listing and target.is_field and within is None:
            choice = Choice(None, "its rows were not found")
        else:
            choice = _explain(target, schema, examples, within)
        proposal.notes[name] = choice.note
        if choice.winner:
            proposal.selectors[name] = choice.winner.selector
    return proposal


def _explain(
    target: Target, schema: Schema, examples: Sequence[Example], rows: Selector | None
) -> Choice:
    relevant = [e for e in examples if e.records or not target.is_field] or examples
    scopes = scopes_of([e.page for e in relevant], [rows] * len(relevant), relevant)
    scopes.sort(key=lambda scope: not scope.recorded.get(target.name))
    profile = Profile(
        target, schema, [KnownOccurrence(ScopeReader(target, s), None) for s in scopes]
    )
    ranking = Ranking(profile, scopes, certain=True)
    candidates = ranking.candidates()
    if not any(scorer.recorded for scorer in ranking.scorers):
        return choose(ranking, candidates)
    faithful = [c for c in candidates if c.cost <= TOO_FRAGILE and _gives_back(ranking, c)]
    if not faithful:
        return Choice(None, notes.unexplained(candidates))
    best = min(faithful, key=lambda candidate: bool(candidate.fault))
    return Choice(best, notes.moved(ranking, best))


def _gives_back(ranking: Ranking, candidate: Candidate) -> bool:
    """Rows and links may be more than an example lists; a field must be just what it says."""
    for scorer, hit in zip(ranking.scorers, candidate.hits, strict=True):
        if scorer.target.name not in scorer.scope.recorded:
            continue
        expected = sorted(normalized.key for normalized in scorer.recorded)
        if scorer.target.name == ROWS:
            holds = not expected or (len(hit.key) >= len(expected) and hit.score > 0)
        elif scorer.target.is_field or not expected:
            holds = list(hit.key) == expected
        else:
            holds = set(expected) <= set(hit.key)
        if not holds:
            return False
    return True


ROW_SETS = 3


def learn_layout(schema: Schema, examples: Sequence[Example], locale: str | None) -> Layout:
    """A set of rows is believed if the selectors for the known ones read others too."""

    def records_read(layout: Layout) -> int:
        extractor = Extractor(schema, Selectors(layouts=[layout]), locale)
        records = (record for example in examples for record in extractor(example.page).records)
        return len({str(record.plain()) for record in records if not record.problems})

    in_rows = [_layout(schema, examples, locale, rows) for rows in _row_sets(examples)]
    best = max(in_rows, key=records_read, default=None)
    if best and records_read(best) > 1:
        return best
    whole = _layout(schema, examples, locale, None)
    # Counting down to the example's row would give one record of each listing, and look right.
    counts = any((selector.xpath or "").startswith("(") for selector in whole.fields.values())
    return best if best and counts else whole


def _layout(
    schema: Schema, examples: Sequence[Example], locale: str | None, rows: Selector | None
) -> Layout:
    found = learn(schema, list(examples), locale, rows).selectors
    fields = {name: found[name] for name in schema.fields if name in found}
    return Layout(rows=rows or found.get(ROWS), fields=fields)


def _row_sets(examples: Sequence[Example]) -> Iterator[Selector]:
    """Those in which each known record has a row of its own, the smallest rows first."""
    if all(map(_is_about_its_record, examples)):
        return
    sets = {rows.selector: rows for e in examples[:3] for rows in repeated(e.page)}
    fitting = (rows for rows in sets.values() if all(_holds(rows.selector, e) for e in examples))
    by_size = sorted(fitting, key=lambda rows: (-len(rows.nodes), len(_text(rows.nodes[0]))))
    yield from (rows.selector for rows in by_size[:ROW_SETS])


def _is_about_its_record(example: Example) -> bool:
    """Tell whether the page is headed by one of its one record's values, as no listing is."""
    headline, values = headline_of(example.page), example.records[0].values()
    if headline is None or len(outline_of(example.page).similar_elements(headline)) > 1:
        return False
    return len(example.records) == 1 and headline_text(example.page) in values


def _holds(rows: Selector, example: Example) -> bool:
    texts = [_text(node) for node in select(rows, example.page)[:500]]
    return all(any(not missing(r.values(), text) for text in texts) for r in example.records)


def _text(node: Node) -> str:
    if node.data is not None or node.element is None:
        return str(node.data)
    return " ".join(node.element.xpath(".//text() | .//@*"))

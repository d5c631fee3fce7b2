"""This module learns selectors from pages and their values alone."""

from collections.abc import Iterator, Sequence

from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.extract.select import select
from webmend.learn import notes
from webmend.learn.choice import Choice, choose
from webmend.learn.locations import LONGEST_LIST
from webmend.learn.nesting import nested_examples, relative
from webmend.learn.profile import KnownOccurrence, Profile
from webmend.learn.ranking import Candidate, Ranking
from webmend.learn.reader import ScopeReader
from webmend.learn.rows import repeated
from webmend.learn.similarity import missing, row_text
from webmend.learn.targets import Target, scopes_of
from webmend.learn.tasks import Example, Proposal
from webmend.learn.xpaths import TOO_FRAGILE
from webmend.page.headline import headline_of, headline_text
from webmend.page.outline import outline_of
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selector, Selectors

MAX_ROW_SETS, MAX_ROW_PAGES = 3, 3  # These are cost limits.


def learn(
    schema: Schema, examples: list[Example], locale: str | None = None, rows: Selector | None = None
) -> Proposal:
    """Find a selector for each field and link, and for the rows if a page has several records.

    A field for which no example has a value is looked for by its name and description.
    """
    listing = rows is None and any(len(example.records) > 1 for example in examples)
    links = dict.fromkeys(FOLLOW + name for example in examples for name in example.links)
    proposal = Proposal()
    for name in (*([ROWS] if listing else []), *schema.fields, *links):
        target = Target.of(name, schema, locale)
        within = proposal.selectors.get(ROWS, rows) if target.is_field else None
        if listing and target.is_field and within is None:
            choice = Choice(None, notes.NO_ROWS)
        elif target.field.fields:
            proposal.selectors.update(_learn_nested(target, examples, within))
            continue
        else:
            choice = _learn_target(target, schema, examples, within)
        proposal.notes[name] = choice.note
        if choice.winner:
            proposal.selectors[name] = choice.winner.selector
    return proposal


def _learn_nested(
    target: Target, examples: Sequence[Example], outer: Selector | None
) -> dict[str, Selector]:
    """Learn a nested field as a listing."""
    schema = Schema(fields=target.field.fields or {})
    inner = [one for one in nested_examples(examples, target.name) if one.records]
    pages = [one.page for one in inner]
    for rows in (None, *_row_sets(inner)) if inner else ():
        layout = _layout(schema, inner, target.locale, rows)
        own = layout.rows and relative(layout.rows, outer, pages)
        if own and layout.fields and (outer or _gives(target, schema, layout, inner)):
            return {target.name: Selector(rows=own, fields=layout.fields)}
    return {}


def _gives(target: Target, schema: Schema, layout: Layout, examples: Sequence[Example]) -> bool:
    extractor = Extractor(schema, Selectors(layouts=[layout]), target.locale)
    read = ([record.plain() for record in extractor(one.page).records] for one in examples)
    return all(map(target.kind.same, read, (one.records for one in examples)))


def _learn_target(
    target: Target, schema: Schema, examples: Sequence[Example], rows: Selector | None
) -> Choice:
    relevant = [e for e in examples if e.records or not target.is_field] or examples
    scopes = scopes_of([e.page for e in relevant], [rows] * len(relevant), relevant)
    scopes.sort(key=lambda scope: not scope.recorded.get(target.name))
    occurrences = [KnownOccurrence(ScopeReader(target, scope), None) for scope in scopes]
    ranking = Ranking(Profile(target, schema, occurrences), scopes, certain=True)
    candidates = ranking.candidates()
    if not any(scorer.recorded for scorer in ranking.scorers):
        return choose(ranking, candidates)
    matching = [c for c in candidates if c.cost <= TOO_FRAGILE and _reproduces(ranking, c)]
    if not matching:
        return Choice(None, notes.not_reproduced(candidates))
    best = min(matching, key=lambda candidate: bool(candidate.fault))
    return Choice(best, notes.moved(ranking, best))


def _reproduces(ranking: Ranking, candidate: Candidate) -> bool:
    """Tell whether it gives the examples' values. Only rows and links may give more."""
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


def learn_layout(schema: Schema, examples: Sequence[Example], locale: str | None) -> Layout:
    """Learn a layout, with rows if the selectors for the known rows read other rows too."""

    def records_read(layout: Layout) -> int:
        extractor = Extractor(schema, Selectors(layouts=[layout]), locale)
        records = (record for example in examples for record in extractor(example.page).records)
        return len({str(record.plain()) for record in records if not record.problems})

    in_rows = [_layout(schema, examples, locale, rows) for rows in _row_sets(examples)]
    best = max(in_rows, key=records_read, default=None)
    if best and records_read(best) > 1:
        return best
    whole = _layout(schema, examples, locale, None)
    # A positional selector would read one record of each listing, and still seem to work.
    counts = any((selector.xpath or "").startswith("(") for selector in whole.fields.values())
    return best if best and counts else whole


def _layout(
    schema: Schema, examples: Sequence[Example], locale: str | None, rows: Selector | None
) -> Layout:
    found = learn(schema, list(examples), locale, rows).selectors
    fields = {name: found[name] for name in schema.fields if name in found}
    return Layout(rows=rows or found.get(ROWS), fields=fields)


def _row_sets(examples: Sequence[Example]) -> Iterator[Selector]:
    """Yield row selectors that cover every known record, those with the most rows first."""
    if all(map(_is_about_its_record, examples)):
        return
    sets = {rows.selector: rows for e in examples[:MAX_ROW_PAGES] for rows in repeated(e.page)}
    fitting = (rows for rows in sets.values() if all(_holds(rows.selector, e) for e in examples))
    by_size = sorted(fitting, key=lambda rows: (-len(rows.nodes), len(row_text(rows.nodes[0]))))
    yield from (rows.selector for rows in by_size[:MAX_ROW_SETS])


def _is_about_its_record(example: Example) -> bool:
    """Tell whether the page's headline is a value of its only record, which rules out a listing."""
    headline, values = headline_of(example.page), example.records[0].values()
    if headline is None or len(outline_of(example.page).similar_elements(headline)) > 1:
        return False
    return len(example.records) == 1 and headline_text(example.page) in values


def _holds(rows: Selector, example: Example) -> bool:
    texts = [row_text(node) for node in select(rows, example.page)[:LONGEST_LIST]]
    return all(any(not missing(r.values(), text) for text in texts) for r in example.records)

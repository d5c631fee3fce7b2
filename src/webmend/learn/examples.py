"""This module learns selectors from pages and their values alone."""

from collections.abc import Sequence

from webmend.extract.results import FOLLOW, ROWS
from webmend.learn import notes
from webmend.learn.choice import Choice, choose
from webmend.learn.induction.layouts import learn_nested
from webmend.learn.profile import KnownOccurrence, Profile
from webmend.learn.ranking import Candidate, Ranking
from webmend.learn.reader import ScopeReader
from webmend.learn.targets import Target, scopes_of
from webmend.learn.tasks import Example, Proposal
from webmend.learn.xpaths import TOO_FRAGILE
from webmend.project.schema import Schema
from webmend.project.selectors import Selector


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
            nested = learn_nested(target, examples, within)
            proposal.selectors.update({name: nested} if nested else {})
            continue
        else:
            choice = _learn_target(target, schema, examples, within)
        proposal.notes[name] = choice.note
        if choice.winner:
            proposal.selectors[name] = choice.winner.selector
    return proposal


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

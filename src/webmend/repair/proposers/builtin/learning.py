"""Selectors from pages and their values alone."""

from collections.abc import Sequence

from webmend.extract.results import FOLLOW, ROWS
from webmend.project.schema import Schema
from webmend.project.selectors import Selector
from webmend.repair.proposers.builtin import notes
from webmend.repair.proposers.builtin.candidates import Candidate
from webmend.repair.proposers.builtin.choice import Choice, choose
from webmend.repair.proposers.builtin.evidence.profile import Profile, Sighting
from webmend.repair.proposers.builtin.evidence.reader import Reader
from webmend.repair.proposers.builtin.evidence.targets import Target
from webmend.repair.proposers.builtin.proposer import scenes_of
from webmend.repair.proposers.builtin.ranking import Ranking
from webmend.repair.proposers.builtin.writing.writer import TOO_FRAGILE
from webmend.repair.proposers.interface import Example, Proposal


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
    scenes = scenes_of([e.page for e in relevant], [rows] * len(relevant), relevant)
    scenes.sort(key=lambda scene: not scene.recorded.get(target.name))
    profile = Profile(target, schema, [Sighting(Reader(target, s), None) for s in scenes])
    ranking = Ranking(profile, scenes, certain=True)
    candidates = ranking.candidates()
    if not any(judge.recorded for judge in ranking.judges):
        return choose(ranking, candidates)
    faithful = [c for c in candidates if c.cost <= TOO_FRAGILE and _gives_back(ranking, c)]
    if not faithful:
        return Choice(None, notes.unexplained(candidates))
    best = min(faithful, key=lambda candidate: bool(candidate.fault))
    return Choice(best, notes.moved(ranking, best))


def _gives_back(ranking: Ranking, candidate: Candidate) -> bool:
    """Rows and links may be more than an example lists; a field must be just what it says."""
    for judge, hit in zip(ranking.judges, candidate.hits, strict=True):
        if judge.target.name not in judge.scene.recorded:
            continue
        expected = sorted(gist.key for gist in judge.recorded)
        if judge.target.name == ROWS:
            holds = not expected or (len(hit.key) >= len(expected) and hit.score > 0)
        elif judge.target.is_field or not expected:
            holds = list(hit.key) == expected
        else:
            holds = set(expected) <= set(hit.key)
        if not holds:
            return False
    return True

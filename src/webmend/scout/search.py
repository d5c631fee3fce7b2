"""Trying sources in turn: first those that a skill names, and the cheapest first."""

from collections.abc import Callable
from functools import partial

from webmend.scout.approach import Approach, pursue
from webmend.scout.fields import proving
from webmend.scout.investigation import DeadEndError, Investigation, StopError
from webmend.scout.paths.explorer import Explorer
from webmend.scout.source import CHEAPEST_FIRST, Source
from webmend.skills.playbook import ProbeName


def search(inquiry: Investigation, explorer: Explorer, signals: set[str]) -> Approach | None:
    order = _order(inquiry, signals)
    if not inquiry.examples:
        return _first(inquiry, explorer, order, partial(proving.from_names, explorer=explorer))
    approach = _first(inquiry, explorer, order, proving.from_examples)
    if approach or any(step.name == "survey" for step in inquiry.notebook.steps):
        return approach
    return _first(inquiry, explorer, order, partial(proving.from_moved_examples, explorer=explorer))


def _order(inquiry: Investigation, signals: set[str]) -> list[ProbeName]:
    """A skill's dead end comes last, and so is still tried if the skill proves wrong."""
    named, postponed = set(), set()
    for skill in inquiry.library.retrieve(signals, inquiry.assignment.description):
        playbook = skill.playbook
        if stop := playbook.stops_at(signals):
            raise StopError(
                f"the skill {skill.name} says to stop at {stop}",
                f"a person, who reads skills/{skill.name}/SKILL.md",
            )
        named |= set(playbook.checks)
        postponed |= {end.probe for end in playbook.dead_ends if playbook.tested.site} - set(
            playbook.checks
        )
        for probe in CHEAPEST_FIRST.keys() & set(playbook.checks):
            inquiry.notebook.followed.setdefault(probe, skill)
    return sorted(CHEAPEST_FIRST, key=lambda probe: (probe in postponed, probe not in named))


def _first(
    inquiry: Investigation,
    explorer: Explorer,
    order: list[ProbeName],
    prove: Callable[[Investigation, ProbeName], Source],
) -> Approach | None:
    for probe in order:
        try:
            source = prove(inquiry, probe)
            inquiry.notebook.note(probe, f"gives {', '.join(source.layout.fields)}")
            return pursue(inquiry, explorer, source)
        except DeadEndError as dead_end:
            inquiry.notebook.note(probe, str(dead_end), passed=False)
    return None

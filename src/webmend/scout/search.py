"""Trying sources in turn: first those that a skill names, and the cheapest first."""

from collections.abc import Callable
from functools import partial

from webmend.scout.approach import Approach, pursue
from webmend.scout.fields import proving
from webmend.scout.investigation import DeadEndError, Investigation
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
    """A skill's dead end is put off, and so is still tried if the skill proves wrong."""
    playbooks = [s.playbook for s in inquiry.consult(signals, inquiry.assignment.description)]
    named = {probe for playbook in playbooks for probe in playbook.checks}
    postponed = {
        end.probe
        for playbook in playbooks
        for end in playbook.dead_ends
        if end.probe not in playbook.checks
    }
    first = named - postponed
    return sorted(
        CHEAPEST_FIRST, key=lambda p: (p not in first, p in proving.IN_BROWSER, p in postponed)
    )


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

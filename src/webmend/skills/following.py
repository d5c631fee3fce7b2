"""Following a skill: its checks in order, its stop conditions, and its known-good values."""

from collections.abc import Sequence
from dataclasses import replace

from webmend.skills.features.values import missing
from webmend.skills.probes import PROBES, Finding
from webmend.skills.signals import signals_of
from webmend.skills.skill import Skill
from webmend.skills.visitor import Visitor


def follow(skill: Skill, visitor: Visitor, url: str, known: Sequence[object] = ()) -> Finding:
    """The first check that finds what it looks for, with the `known` values in it. Or why none."""
    playbook, signals = skill.playbook, signals_of(visitor.get(url))
    if not playbook.applies_to(signals):
        return Finding(
            False, f"it does not apply to a page that shows {', '.join(sorted(signals))}"
        )
    reasons = []
    for probe in playbook.checks:
        if stop := playbook.stops_at(signals):
            return Finding(False, "; ".join([*reasons, f"it stops at {stop}"]))
        finding = verified(PROBES[probe](visitor, url), known)
        if finding.found:
            return finding
        reasons.append(f"{probe}: {finding.summary}")
        signals = {finding.outcome} if finding.outcome else signals
    return Finding(False, "; ".join(reasons))


def verified(finding: Finding, known: Sequence[object]) -> Finding:
    """A finding that holds data stands only if the known-good values are in it."""
    if finding.found and finding.text is not None and (absent := missing(known, finding.text)):
        return replace(
            finding, found=False, summary=f"{finding.summary}, without {absent[0]!r:.80}"
        )
    return finding

"""This module reads a page's signals, and follows a skill's checks and stop conditions on it."""

from collections.abc import Sequence

from webmend.learn.similarity import missing
from webmend.skills.playbook import signals_of
from webmend.skills.probes import PROBES, ProbeResult
from webmend.skills.probes.calls import data_calls
from webmend.skills.skill import Skill
from webmend.skills.visitor import Visitor


def observe(visitor: Visitor, url: str) -> set[str]:
    """Return a page's signals. A shell that carries no data is also opened in a browser."""
    signals = signals_of(visitor.get(url))
    if "empty_shell" in signals and signals.isdisjoint({"json_ld", "app_state"}):
        signals.add("calls" if data_calls(visitor.get(url, visitor.in_browser())) else "no_calls")
    return signals


def follow(skill: Skill, visitor: Visitor, url: str, known: Sequence[object] = ()) -> ProbeResult:
    """Return the first of the skill's checks that finds the `known` values, or why none did."""
    playbook, signals = skill.playbook, observe(visitor, url)
    if not playbook.applies_to(signals):
        shown = ", ".join(sorted(signals))
        return ProbeResult(False, f"it does not apply to a page that shows {shown}")
    reasons: list[str] = []
    for probe in playbook.checks:
        if stop := playbook.stops_at(signals):
            return ProbeResult(False, "; ".join([*reasons, f"it stops at {stop}"]), outcome=stop)
        result = PROBES[probe](visitor, url)
        absent = missing(known, result.text) if result.found and result.text is not None else []
        if result.found and not absent:
            return result
        lack = f", without {absent[0]!r:.80}" if absent else ""
        reasons.append(f"{probe}: {result.summary}{lack}")
        signals = {result.outcome} if result.outcome else signals
    return ProbeResult(False, "; ".join(reasons), outcome=playbook.stops_at(signals))

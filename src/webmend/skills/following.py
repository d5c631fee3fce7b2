"""Following a skill: its checks in order, its stop conditions, and its known-good values."""

from collections.abc import Sequence
from dataclasses import replace

from webmend.learn.similarity import missing
from webmend.skills.probes import PROBES, ProbeResult
from webmend.skills.probes.calls import data_calls
from webmend.skills.signals import signals_of
from webmend.skills.skill import Skill
from webmend.skills.visitor import Visitor


def observe(visitor: Visitor, url: str) -> set[str]:
    """The signals of a page. Only a browser can say more about a shell that carries no data."""
    signals = signals_of(visitor.get(url))
    if "empty_shell" in signals and signals.isdisjoint({"json_ld", "app_state"}):
        signals.add("calls" if data_calls(visitor.get(url, visitor.in_browser())) else "no_calls")
    return signals


def follow(skill: Skill, visitor: Visitor, url: str, known: Sequence[object] = ()) -> ProbeResult:
    """The first check that finds what it looks for, with the `known` values in it. Or why none."""
    playbook, signals = skill.playbook, observe(visitor, url)
    if not playbook.applies_to(signals):
        return ProbeResult(
            False, f"it does not apply to a page that shows {', '.join(sorted(signals))}"
        )
    reasons: list[str] = []
    for probe in playbook.checks:
        if stop := playbook.stops_at(signals):
            return ProbeResult(False, "; ".join([*reasons, f"it stops at {stop}"]), outcome=stop)
        finding = _verified(PROBES[probe](visitor, url), known)
        if finding.found:
            return finding
        reasons.append(f"{probe}: {finding.summary}")
        signals = {finding.outcome} if finding.outcome else signals
    return ProbeResult(False, "; ".join(reasons), outcome=playbook.stops_at(signals))


def _verified(finding: ProbeResult, known: Sequence[object]) -> ProbeResult:
    """A finding that holds data stands only if the known-good values are in it."""
    if finding.found and finding.text is not None and (absent := missing(known, finding.text)):
        return replace(
            finding, found=False, summary=f"{finding.summary}, without {absent[0]!r:.80}"
        )
    return finding

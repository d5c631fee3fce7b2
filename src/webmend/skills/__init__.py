"""Skills: reviewed playbooks, and the probes with which plain code confirms and follows them.

    library = Library(project)
    signals = signals_of(fetched)                    # what a response shows, with no new request
    for skill in library.retrieve(signals, "why it failed", case_id=case.id):
        if skill.playbook.stops_at(signals):         # it applies, and says to go no further
            break
        finding = follow(skill, Visitor(fetcher), url, known_values)
        ...                                          # finding.strategy is what it suggests
        library.record(skill, passed=..., reason=finding.summary, site=site, case_id=case.id)

A skill that failed in a case is not retrieved for that case again.
"""

from webmend.skills.following import follow, observe
from webmend.skills.library import Library, attention
from webmend.skills.playbook import Playbook
from webmend.skills.probes import ProbeResult
from webmend.skills.signals import signals_of
from webmend.skills.skill import Skill
from webmend.skills.visitor import BudgetError, FetchBudget, Visitor

__all__ = [
    "BudgetError",
    "FetchBudget",
    "Library",
    "Playbook",
    "ProbeResult",
    "Skill",
    "Visitor",
    "attention",
    "follow",
    "observe",
    "signals_of",
]

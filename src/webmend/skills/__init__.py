"""Skills are reviewed playbooks. Plain code confirms and follows them with probes.

    library = Library(project)
    signals = signals_of(fetched)                    # what a response shows, with no new request
    for skill in library.retrieve(signals, "why it failed", case_id=case.id):
        if skill.playbook.stops_at(signals):         # it applies, and says to go no further
            break
        result = follow(skill, Visitor(fetcher), url, known_values)
        ...                                          # result.strategy is what it suggests
        library.record(skill, passed=..., reason=result.summary, site=site, case_id=case.id)

A skill that failed in a case is not retrieved for that case again.
"""

from webmend.skills.following import follow, observe
from webmend.skills.library import Library
from webmend.skills.playbook import Playbook, signals_of
from webmend.skills.probes import ProbeResult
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
    "follow",
    "observe",
    "signals_of",
]

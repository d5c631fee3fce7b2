"""Record a refused candidate in its case's history, so that nobody tries the same one again."""

from contextlib import suppress
from typing import Any

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.project import Family, Project, yamlfile
from webmend.project.selectors import Selectors
from webmend.repair.gate.reading import selectors_of
from webmend.repair.proposers.answer import SelectorAnswer, to_proposal
from webmend.repair.submission import Submission
from webmend.secrets import scrub_text

LONGEST = 300


def log_refusal(project: Project, case: Case, candidate: Submission, why: str) -> None:
    offered = _new_selectors(Family(project, case.site, case.family), candidate)
    listed = "; ".join(f"{target.lstrip(':')}: {new}" for target, new in offered.items())
    # A strategy, or an answer that only picks from a shortlist, is quoted as it was written.
    listed = listed or " ".join(candidate.path.read_text("utf-8", "replace").split())[:LONGEST]
    Cases(project.state).log(
        case,
        "candidate_refused",
        scrub_text(f"{listed} was refused: {why}"),
        actor=candidate.by or candidate.author,
        detail={"selectors": offered, "author": candidate.author, "why": why},
    )


def _new_selectors(family: Family, candidate: Submission) -> dict[str, str]:
    """Return the candidate's selectors that the stable version does not have, by target."""
    with suppress(UsageError):
        if "answers" in yamlfile.load(candidate.path, dict[str, Any]):
            answer = to_proposal(yamlfile.load(candidate.path, SelectorAnswer), {})
            return {target: str(selector) for target, selector in answer.selectors.items()}
        given = _pairs(yamlfile.load(candidate.path, Selectors))
        stable = _pairs(family.selectors.load(family.selectors.rollout().stable))
        return dict(pair for pair in given if pair not in stable)
    return {}


def _pairs(version: Selectors) -> list[tuple[str, str]]:
    return [(t, str(s)) for layout in version.layouts for t, s in selectors_of(layout).items()]

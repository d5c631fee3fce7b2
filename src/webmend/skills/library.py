"""The library finds the project's skills that fit a page, and records how each has fared."""

import re
from collections.abc import Set
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, now
from webmend.project import Project
from webmend.project.base import suggest
from webmend.project.shipped import EXAMPLE
from webmend.secrets import scrub_text
from webmend.skills.skill import TEXT, Skill

STALE = timedelta(days=365)
FAILING = 3  # sites in a row, since a failure on one site says little about a skill
PASSED, FAILED = "skill_passed", "skill_failed"


@dataclass(frozen=True)
class Library:
    project: Project

    def folders(self) -> list[Path]:
        return sorted(path.parent for path in self.project.root.glob(f"skills/*/{TEXT}"))

    def all(self) -> list[Skill]:
        return [Skill.read(folder) for folder in self.folders()]

    def get(self, name: str) -> Skill:
        known = {folder.name: folder for folder in self.folders()}
        if name not in known:
            raise UsageError(f"there is no skill '{name}'", suggest(name, known))
        return Skill.read(known[name])

    def search(self, text: str = "", signals: Set[str] = frozenset()) -> list[tuple[Skill, float]]:
        """Rank the skills. Each signal that one asks for counts as much as the best text match."""
        skills = self.all()
        scored = [
            (skill, relevance + (len(skill.playbook.applies) if fits else 0), fits)
            for skill, relevance in zip(skills, _relevance(skills, text), strict=True)
            for fits in [bool(signals) and skill.playbook.applies_to(signals)]
        ]
        found = [(skill, score) for skill, score, fits in scored if score > 0 or fits]
        return sorted(found, key=lambda pair: -pair[1])

    def retrieve(
        self, signals: Set[str], text: str = "", *, case_id: str | None = None
    ) -> list[Skill]:
        """Return the skills that apply, best first, without any that failed in this case."""
        failed = {
            e.detail["skill"] for e in self._uses() if (e.kind, e.case_id) == (FAILED, case_id)
        }
        return [
            skill
            for skill, _ in self.search(text, signals)
            if skill.playbook.applies_to(signals) and not (case_id and skill.name in failed)
        ]

    def record(
        self,
        skill: Skill,
        *,
        passed: bool,
        reason: str,
        site: str | None = None,
        case_id: str | None = None,
    ) -> None:
        """Note how following a skill ended. With no site, it was a test of the skill itself."""
        kind, detail = PASSED if passed else FAILED, {"skill": skill.name}
        use = Event(kind=kind, reason=scrub_text(reason), site=site, case_id=case_id, detail=detail)
        Ledger(self.project.state).add(use)

    def attention(self) -> dict[str, str]:
        """Return the reason why each unreadable, failing or stale skill needs a person."""
        found, uses = {}, self._uses()
        for folder in self.folders():
            try:
                own = [use for use in uses if use.detail["skill"] == folder.name]
                found[folder.name] = _complaint(Skill.read(folder), own)
            except UsageError as error:
                found[folder.name] = error.located
        return {name: why for name, why in found.items() if why}

    def _uses(self) -> list[Event]:
        return Ledger(self.project.state).rows(Event, "kind IN (?, ?)", PASSED, FAILED)


def _complaint(skill: Skill, uses: list[Event]) -> str:
    passes = [use.time for use in uses if use.kind == PASSED]
    failures = [use for use in uses if not passes or use.time > passes[-1]]
    sites = {use.site for use in failures}
    if None in sites or len(sites) >= FAILING:
        return f"failing: {failures[-1].reason}"
    if _is_as_shipped(skill):  # webmend's own tests keep it working, whatever its date says.
        return ""
    worked = max([skill.playbook.tested.on, *(time.date() for time in passes)])
    return f"stale: last tested on {worked}" if now().date() - worked > STALE else ""


def _is_as_shipped(skill: Skill) -> bool:
    folder = EXAMPLE / "skills" / skill.name
    return folder.is_dir() and Skill.read(folder).playbook == skill.playbook


def _relevance(skills: list[Skill], text: str) -> list[float]:
    """Score by BM25, with the best scaled to 1. The L variant gives nothing for an absent word."""
    if not (skills and _words(text)):
        return [0.0] * len(skills)
    from rank_bm25 import BM25L  # This imports NumPy, which `status` does not need.

    texts = [_words(f"{one.name} {one.front.description} " * 3 + one.body) for one in skills]
    scores = BM25L(texts).get_scores(_words(text))
    return [float(score / (max(scores) or 1)) for score in scores]


def _words(text: str) -> list[str]:
    return [word.removesuffix("s")[:6] for word in re.findall(r"[^\W_]{2,}", text.casefold())]

"""Find the rollouts and approvals that hold on this machine, and that the forge's base lacks."""

from dataclasses import dataclass
from typing import Literal

from webmend.history.cases import Cases
from webmend.project.rollout import Rollout
from webmend.review.drafts import CaseFiles, report_path
from webmend.review.merging import ROLLOUT, parse_rollout, rollout_at, unshared
from webmend.review.repository import Files, Repository
from webmend.review.scratch import family_of

HeldStep = Literal["rolled_back", "promoted", "approved"]
STEPS: dict[HeldStep, str] = {
    "rolled_back": "rollback",
    "promoted": "promotion",
    "approved": "change",
}


@dataclass(frozen=True)
class HeldChange:
    family: str
    step: HeldStep  # the most urgent one that it holds
    files: Files

    @property
    def branch(self) -> str:
        return rollout_branch(self.family)

    def __str__(self) -> str:
        return f"the {STEPS[self.step]} of {self.family}"


def rollout_branch(family: str) -> str:
    return f"webmend/rollout/{family}"


def held_changes(repository: Repository) -> list[HeldChange]:
    """Return one change for each family. A wider share alone is not worth a pull request."""
    files, theirs = unshared(repository), repository.remote_tip(repository.base)
    cases = (c for c in Cases(repository.project.state).all() if report_path(c.id) in files)
    steps: set[tuple[str, HeldStep | None]] = {(f"{c.site}/{c.family}", "approved") for c in cases}
    for path in filter(ROLLOUT.fullmatch, files):
        step = _step(parse_rollout(files[path]), rollout_at(repository, theirs, path))
        steps.add((family_of(path), step))
    return [
        HeldChange(family, step, files_of(repository, family, files))
        for family in sorted({family for family, _ in steps})
        for step in [step for step in STEPS if (family, step) in steps][:1]
    ]


def files_of(repository: Repository, family: str, files: Files) -> Files:
    """Pick a family's own files, and those that its approved changes wrote elsewhere."""
    project, written = repository.project, set()
    for case in Cases(project.state).all():
        if f"{case.site}/{case.family}" == family and report_path(case.id) in files:
            draft = CaseFiles(project, case.id).draft()
            written |= {report_path(case.id), *(draft.files if draft else ())}
    return {p: content for p, content in files.items() if family_of(p) == family or p in written}


def _step(here: Rollout | None, there: Rollout | None) -> HeldStep | None:
    if here and set(here.rolled_back) - set(there.rolled_back if there else ()):
        return "rolled_back"
    if not (here and there):
        return "approved"
    if here.stable != there.stable:
        return "promoted"
    return None if here.in_use() == there.in_use() else "approved"

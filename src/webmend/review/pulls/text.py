"""Write the titles and bodies of pull requests."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from webmend.errors import UsageError
from webmend.history.cases import Case
from webmend.project import Family, yamlfile
from webmend.project.rollout import Rollout
from webmend.project.selectors import Selectors
from webmend.repair.gate.reading import selectors_of
from webmend.review.drafts import Draft, report_path
from webmend.review.following import TRACKS
from webmend.review.forges import MAX_BODY, MAX_TITLE
from webmend.review.markdown import block, code, diff_lines, document, prose
from webmend.review.merging import ROLLOUT, rollout_at
from webmend.review.pulls.heads import PullHead
from webmend.review.pulls.held import HeldChange
from webmend.review.repository import Files, Repository
from webmend.secrets import scrub_text

SHOWN = 12  # failures, or files
TITLES = {
    "rolled_back": "Urgent: roll back {}",
    "promoted": "Promote the canary of {}",
    "approved": "Share an approved change to {}",
}
OPENINGS = {
    "rolled_back": "**This is urgent.** Until it is merged, other machines may go on using a "
    "version that was withdrawn.",
    "promoted": "The canary has been promoted. Until this is merged, other machines use it on its "
    "share of the pages only.",
    "approved": "This change was approved outside the forge. Other machines get it once this is "
    "merged.",
}


def describe(repository: Repository, case: Case, draft: Draft, head: PullHead) -> tuple[str, str]:
    """Describe a case's pull request. The draft's report is shown only while it is still true."""
    family = Family(repository.project, case.site, case.family)
    rollouts = _rollouts(repository, family, head.commit, head.files)
    edited = [p for p, data in draft.files.items() if repository.read(head.commit, p) != data]
    others = sorted(head.files.keys() - {*draft.files, report_path(case.id)})
    report = [
        _version_diffs(repository, family, head.commit, rollouts),
        f"**Merging** {_effect(rollouts)} **Closing** rejects case {code(case.id)}, with your "
        "last comment as the reason. You can push edits first, and each one is replayed.",
        _verdict(case, head, edited) if edited or head.failures else draft.report.strip(),
        _listed("Edited since the draft:", [code(path) for path in edited]),
        _listed("It also changes:", [code(path) for path in others]),
        f"This text describes commit {code(head.commit[:10])}.",
    ]
    return _title(draft.title), fit(scrub_text(document(*report)), report_path(case.id))


def describe_held(repository: Repository, held: HeldChange, reason: str) -> tuple[str, str]:
    theirs = repository.remote_tip(repository.base) or repository.base
    paths = filter(ROLLOUT.fullmatch, held.files)
    diffs = (_changed_lines(repository.read(theirs, path), held.files[path]) for path in paths)
    change = ""
    if held.step == "approved":
        family = Family(repository.project, *held.family.split("/"))
        rollouts = _rollouts(repository, family, repository.base, held.files)
        change = _version_diffs(repository, family, repository.base, rollouts)
    body = document(
        change,
        OPENINGS[held.step],
        f"The reason: {prose(reason)}" if reason else "",
        *(block("\n".join(lines), "diff") for lines in diffs),
        "It already holds on the machine that decided it, which may not push to "
        f"{code(repository.base)}. Closing this does not undo it there.",
        _listed("It changes:", [code(path) for path in sorted(held.files)]),
    )
    return _title(TITLES[held.step].format(held.family)), fit(scrub_text(body), "its files")


def fit(body: str, whole: str) -> str:
    if len(body.encode()) <= MAX_BODY:
        return body
    # The notice goes first and the cut falls between lines, so that scraped text stays in its code.
    start = document(f"This is cut short. All of it is in {code(whole)}.", body).encode()[:MAX_BODY]
    return start.rpartition(b"\n")[0].decode()


def _title(text: str) -> str:
    return " ".join(scrub_text(text).split())[:MAX_TITLE]


def _effect(rollouts: dict[str, Rollout]) -> str:
    if not (canary := next((r.canary for r in rollouts.values() if r.canary), None)):
        return "puts this change into use at once, with no canary."
    return (
        f"starts a canary: v{canary.version} reads {canary.share:.0%} of the pages, and is "
        "promoted or rolled back by how it does there."
    )


def _verdict(case: Case, head: PullHead, edited: list[str]) -> str:
    subject = "The edited change" if edited else "This change"
    draft = f"The evidence for the draft, as it was first made, is in {code(report_path(case.id))}."
    if not head.failures:
        return f"**{subject} passes the gate** on every fixture. {draft}"
    opening = f"**{subject} fails the gate. Do not merge it.**"
    return f"{_listed(opening, [prose(failure) for failure in head.failures])}\n\n{draft}"


def _listed(opening: str, items: list[str]) -> str:
    more = [f"and {len(items) - SHOWN} more"] if len(items) > SHOWN else []
    lines = "\n".join(f"- {item}" for item in [*items[:SHOWN], *more])
    return f"{opening}\n\n{lines}" if items else ""


def _rollouts(
    repository: Repository, family: Family, commit: str, files: Files
) -> dict[str, Rollout]:
    """Return the family's rollouts that are among these files, by track."""
    paths = {k: family.project.relative(family.track(k).rollout_path) for k in TRACKS}
    return {
        kind: rollout
        for kind, path in paths.items()
        if path in files and (rollout := rollout_at(repository, commit, path))
    }


def _version_diffs(
    repository: Repository, family: Family, commit: str, rollouts: dict[str, Rollout]
) -> str:
    """Show what the rollouts' new versions change, as one Markdown block."""
    diff = [line for k, r in rollouts.items() for line in _diff(repository, family, commit, k, r)]
    return block("\n".join(diff), "diff") if diff else ""


def _diff(
    repository: Repository, family: Family, commit: str, kind: str, rollout: Rollout
) -> list[str]:
    """Compare the version that a rollout brings in with the one that it would replace."""
    versions = [0, *rollout.previous, *rollout.in_use()][-2:]
    paths = (family.project.relative(family.track(kind).path(version)) for version in versions)
    old, new = [None, *(repository.read(commit, path) for path in paths)][-2:]
    if kind == "selectors":
        with suppress(UsageError):
            return list(dict.fromkeys(_changed_selectors(_selectors(old), _selectors(new))))
    return _changed_lines(old, new)


def _selectors(content: bytes | None) -> list[tuple[str, str]]:
    layouts = yamlfile.parse(content, Selectors, Path()).layouts if content else []
    pairs = (pair for layout in layouts for pair in selectors_of(layout).items())
    return [(target.lstrip(":"), " ".join(str(selector).split())) for target, selector in pairs]


def _changed_selectors(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> Iterator[str]:
    for target, selector in (pair for pair in new if pair not in old):
        yield from [f"- {name}: {earlier}" for name, earlier in old if name == target][:1]
        yield f"+ {target}: {selector}"


def _changed_lines(old: bytes | None, new: bytes | None) -> list[str]:
    return diff_lines(*((side or b"").decode(errors="replace").splitlines() for side in (old, new)))

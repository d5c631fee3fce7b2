"""This module replays a patch for the other callbacks that use the literals which it changes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from webmend.history.baselines import baseline_of
from webmend.history.tables import Run
from webmend.project import Family, Project
from webmend.repair.health import alarms_of, judge, latest_run
from webmend.repair.run_data import FamilyRunData
from webmend.repair.spiders.evidence import (
    CallbackEvidence,
    gather_calls,
    kept_calls,
    varied_visits,
)
from webmend.repair.spiders.gate import PatchedCallback
from webmend.repair.spiders.mend import CallbackRepair, judge_edits
from webmend.repair.spiders.running import outcomes_of
from webmend.repair.watched.output import watched_families, watched_spiders

PROBED_PAGES = 6


@dataclass(frozen=True)
class SharingCallback:
    family: Family
    faults: list[str]
    mended: CallbackRepair | None = None  # if it had the same break


def sharing_callbacks(own: Family, repair: CallbackRepair) -> list[SharingCallback]:
    """Find the callbacks that run an edited literal. The patch has to mend each, or spare it."""
    root = own.project.root
    others = [pair for pair in _reaching(own.project, set(repair.files)) if pair[0] != own]
    found = {family: _evidence(family, run) for family, run in others}
    before = outcomes_of(root, [c for one in found.values() for c in one.calls])
    using = {
        family: replace(one, replayed=before)
        for family, one in found.items()
        if any(before[call].literals & repair.edits.keys() for call in one.calls)
    }
    after = outcomes_of(root, [c for one in using.values() for c in one.calls], repair.files)
    return [_judged(f, PatchedCallback(one, after, []), repair) for f, one in using.items()]


def _evidence(family: Family, run: Run) -> CallbackEvidence:
    raised = alarms_of(judge(family.project, run))
    latest = FamilyRunData(family, run.run)
    if alarms := [a for a in raised if (a.kind, a.family) == ("selectors", family.name)]:
        good = baseline_of(family, run.started, run.run)
        return gather_calls(latest, FamilyRunData(family, good.run) if good else None, alarms)
    calls = kept_calls(latest, varied_visits(latest)[:PROBED_PAGES])
    return CallbackEvidence(family.project.root, calls, [])


def _judged(family: Family, patched: PatchedCallback, repair: CallbackRepair) -> SharingCallback:
    evidence = patched.evidence
    if all(map(patched.is_unchanged, evidence.changed)):  # Any break of its own is another one.
        differing = [call for call in evidence.known_good if not patched.is_unchanged(call)]
        return SharingCallback(family, [f"{c.page.url}: its output changes" for c in differing])
    if not evidence.reproduced:
        return SharingCallback(family, ["its output changes, and it has no known-good page"])
    judged = judge_edits(evidence, repair.edits)
    faults = [why for part in judged.parts for why in part.unrepaired.values()]
    return SharingCallback(family, faults + [one.detail for one in judged.findings], judged)


def _reaching(project: Project, paths: set[str]) -> Iterator[tuple[Family, Run]]:
    """Yield the callbacks whose code may include these files, which spares replaying a fleet."""
    runs = (latest_run(project, site) for site in sorted(watched_spiders(project)))
    known = [run for run in runs if run and run.spider]
    is_imported = any(_is_imported(project, Path(path), known) for path in paths)
    for run in known:
        if is_imported or run.spider["file"] in paths:
            yield from ((family, run) for family in watched_families(project, run))


def _is_imported(project: Project, path: Path, runs: list[Run]) -> bool:
    """Tell whether a file may be used by others: it has no spider, or its package imports it."""
    if path.as_posix() not in {run.spider["file"] for run in runs}:
        return True
    statement = re.compile(rb"^\s*(?:from|import)\b.*\b%b\b" % re.escape(path.stem).encode(), re.M)
    top = project.root / path.parts[0]
    files = top.rglob("*.py") if top.is_dir() else project.root.glob("*.py")
    return any(statement.search(file.read_bytes()) for file in files if file.is_file())

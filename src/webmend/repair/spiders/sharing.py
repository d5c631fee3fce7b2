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
from webmend.repair.spiders.evidence import gather_calls, kept_calls, varied_visits
from webmend.repair.spiders.mend import CallbackRepair, judge_edits
from webmend.repair.spiders.running import run_calls
from webmend.repair.watched.output import watched_families, watched_spiders

PROBED_PAGES = 6


@dataclass(frozen=True)
class SharingCallback:
    family: Family
    is_broken: bool  # If so, the patch has to mend it, and otherwise to leave it as it is.
    repair: CallbackRepair

    @property
    def faults(self) -> list[str]:
        patched = self.repair.patched
        if self.is_broken or not patched:
            reasons = [why for part in self.repair.parts for why in part.unrepaired.values()]
            return reasons + [finding.detail for finding in self.repair.findings]
        return [f"{call.page.url}: it would yield something else" for call in patched.differing()]


def sharing_callbacks(own: Family, repair: CallbackRepair) -> list[SharingCallback]:
    """Find the callbacks that ran one of the edited literals in a known-good call."""
    project, probes = own.project, []
    for family, run in _reaching(project, set(repair.files)):
        alarms = [a for a in alarms_of(judge(project, run)) if a.family == family.name]
        alarms = [alarm for alarm in alarms if alarm.kind == "selectors"]
        good = baseline_of(family, run.started, run.run) if alarms else run
        if family != own and good:
            data = FamilyRunData(family, good.run)
            calls = kept_calls(data, varied_visits(data)[:PROBED_PAGES])
            probes.append((FamilyRunData(family, run.run), data, alarms, calls))
    calls = [call for *_, some in probes for call in some]
    outcomes = dict(zip(calls, run_calls(project.root, calls), strict=True))
    found = []
    for latest, data, alarms, some in probes:
        if any(outcomes[call].literals & repair.edits.keys() for call in some):
            evidence = gather_calls(latest, data, alarms)
            evidence = evidence if alarms else replace(evidence, changed=[])
            judged = judge_edits(evidence, repair.edits)
            found.append(SharingCallback(latest.family, bool(alarms), judged))
    return found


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

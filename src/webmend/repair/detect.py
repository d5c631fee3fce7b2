"""This module turns alarms into cases, one for each family and kind, however often it runs."""

from collections import defaultdict
from collections.abc import Iterator

from webmend.extract import Extractor
from webmend.history.baselines import LISTS_SOMETHING
from webmend.history.breaks import first_failure
from webmend.history.cases import Alarm, Case, Cases, Kind
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Run
from webmend.project import Family, Project
from webmend.repair.health import alarms_of, judge, latest_run
from webmend.repair.run_data import FamilyRunData

USED = {
    "selectors": "SELECT 1 FROM visits WHERE run = ? AND family = ? AND version >= ? LIMIT 1",
    "strategy": "SELECT 1 FROM attempts WHERE run = ? AND family = ? AND strategy >= ? LIMIT 1",
}


def detect(project: Project, site: str) -> list[Case]:
    """Bring a site's cases up to date with its latest crawl, and return those that it touched."""
    run = latest_run(project, site)
    if run is None:
        return []
    raised = alarms_after(project, run)
    causes: dict[tuple[Kind, str], list[Alarm]] = defaultdict(list)
    for alarm in raised:
        if still_applies(Family(project, site, alarm.family), alarm):
            causes[alarm.kind, alarm.family].append(alarm)

    cases = Cases(project.state)
    # A case that ended with no change, as when an outage has passed, has answered its runs.
    ended = (c for c in cases.all() if c.state == "resolved" and not c.versions)
    answered = {(case.kind, case.family) for case in ended if run.run in case.runs}
    answered |= {key for c in cases.all() for key in causes if _has_mended(project, c, run, *key)}
    touched = [_note(cases, run, alarms) for key, alarms in causes.items() if key not in answered]
    return touched + close_healed(project, run, raised, [c for c in cases.live() if c.site == site])


def _has_mended(project: Project, case: Case, run: Run, kind: Kind, family: str) -> bool:
    """Tell whether alarms are symptoms of a cause that a case's change mends, or since has."""
    is_own = (case.kind, case.family) == (kind, family)
    if f"{run.site}/{family}" in case.callbacks and kind == case.kind:  # They share a literal.
        is_since = case.state in ("approved", "resolved") and case.updated > run.started
        return not (is_own and case.site == run.site) and (case.state == "in_review" or is_since)
    if case.site != run.site or not (case.versions and (is_own or case.mends(kind, family))):
        return False
    # Where the alarm's own track has a new version, the alarm stops applying by itself.
    if case.state != "resolved" or (is_own and kind in case.versions):
        return not is_own
    ledger, used = Ledger(project.state), (run.run, case.family)
    is_earlier = not any(
        ledger.query(USED[track], *used, version) for track, version in case.versions.items()
    )
    return is_earlier and case.updated > run.started


def alarms_after(project: Project, run: Run) -> list[Alarm]:
    """Return the run's alarms, and one for each field in the schemas that has no selector."""
    return [*alarms_of(judge(project, run)), *_unselected(project, run)]


def close_healed(project: Project, run: Run, raised: list[Alarm], cases: list[Case]) -> list[Case]:
    """Close and return the cases whose fault no longer shows in the site's latest crawl."""
    alarmed = {(alarm.kind, alarm.family) for alarm in raised}
    quiet = [case for case in cases if (case.kind, case.family) not in alarmed]
    return [closed for case in quiet for closed in _close_if_healed(project, case, run)]


def _unselected(project: Project, run: Run) -> Iterator[Alarm]:
    """Yield an alarm for each field that was added to a schema, even an optional one."""
    for family in project.families():
        if family.site != run.site or not family.selectors.versions():
            continue
        current, run_data = Extractor.of(family), FamilyRunData(family, run.run)
        selected = {name for layout in current.selectors.layouts for name in layout.fields}
        for name in current.schema.fields:
            if name not in selected and run_data.kept:
                urls = (visit.url for visit in run_data.kept)
                alarm = run_data.alarm(name, "no_selector", "is new in the schema", urls)
                yield alarm.model_copy(update={"version": family.selectors.rollout().stable})


def still_applies(family: Family, alarm: Alarm) -> bool:
    """Tell whether the alarm is about the version that is still stable."""
    return alarm.version == family.track(alarm.kind).rollout().stable


def _note(cases: Cases, run: Run, alarms: list[Alarm]) -> Case:
    kind, family = alarms[0].kind, alarms[0].family
    reason = "; ".join(map(str, alarms))
    since = first_failure(Ledger(cases.state), run, alarms[0])
    facts = {"alarms": alarms, "runs": [run.run], "broken_since": since}
    case = cases.open(kind, run.site, family, reason, **facts)
    if case.is_a_saving and case.state != "approved":  # A break comes before a saving.
        case = cases.move(case, "open", reason, is_a_saving=False, tried="", versions={})
    runs = list(dict.fromkeys([*case.runs, run.run]))
    # An approved change keeps its original alarms, because its canary is judged by them.
    alarms = case.alarms if case.state == "approved" else alarms
    return cases.update(case, runs=runs, alarms=alarms, broken_since=case.broken_since or since)


def _is_dropped(project: Project, case: Case) -> bool:
    """Tell whether the site's file no longer has the case's family, as after a new scouting."""
    is_ours = case.site in project.site_names()
    has_files = is_ours and Family(project, case.site, case.family).selectors.versions()
    return bool(has_files) and case.family not in project.site(case.site).families


def _close_if_healed(project: Project, case: Case, run: Run) -> list[Case]:
    """Close a case if the site has changed back, or a person has repaired the files by hand."""
    has_a_canary = case.state == "approved" and not case.callbacks
    if not case.alarms or has_a_canary or run.run in case.runs:
        return []
    sql = "SELECT 1 FROM visits WHERE run = ? AND family = ? LIMIT 1"
    if run.arguments:  # Pages that list nothing show nothing of a fault.
        sql = f"SELECT 1 FROM visits WHERE run = ? AND family = ? AND {LISTS_SOMETHING} LIMIT 1"
    if not run.is_whole or run.is_empty_window:
        return []
    if not (_is_dropped(project, case) or Ledger(project.state).query(sql, run.run, case.family)):
        return []
    # A crawl from before a rollback was healthy thanks to the version that was taken back.
    reopened = "kind = 'case_reopened' AND case_id = ? AND time > ?"
    if Ledger(project.state).rows(Event, reopened, case.id, run.started):
        return []
    return [Cases(project.state).move(case, "resolved", f"run {run.run} was healthy again")]

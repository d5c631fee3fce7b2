"""This module runs the gate offline on a project's current files, for CI and for hand edits."""

from collections.abc import Iterator
from dataclasses import dataclass

from webmend.history.cases import Cases
from webmend.page import Page
from webmend.project import Family, Project
from webmend.project.datasets import dataset_paths, load_dataset
from webmend.repair.evidence import gather
from webmend.repair.fixture_replay import replay_version
from webmend.repair.known_good import fixtures_for
from webmend.repair.results import Verdict
from webmend.repair.spiders.fixtures import callback_fixtures, replay_fixtures
from webmend.repair.watched.output import families_of


@dataclass(frozen=True)
class ReplayedVersion:
    family: str
    version: int  # 0 for a Python callback
    fixtures: int
    changed: int
    verdict: Verdict


def replay_project(project: Project, site: str | None = None) -> list[ReplayedVersion]:
    """Replay each live version, and load every file so that a crawl does not meet a wrong one."""
    callbacks = callback_fixtures(project, site)
    families = [f for f in project.families() if site in (None, f.site)]
    if site and not callbacks:
        families = families_of(project, site)
    project.policy()
    for name in () if site else dataset_paths(project):
        load_dataset(project, name)
    for name in project.site_names():
        if site in (None, name):
            for rule in project.site(name).families:
                strategies = Family(project, name, rule).strategies
                for version in strategies.live_versions():
                    strategies.load(version)
    results = [result for family in families for result in _replay_family(family)]
    verdicts = replay_fixtures(project.root, callbacks)
    return results + [
        ReplayedVersion(str(f), 0, len(callbacks[f]), 0, verdicts[f]) for f in callbacks
    ]


def _replay_family(family: Family) -> Iterator[ReplayedVersion]:
    family.require_selectors()
    for version in family.selectors.live_versions():
        fixtures, changed = fixtures_for(family, version), _changed_pages(family, version)
        verdict = replay_version(family, version, changed)
        yield ReplayedVersion(str(family), version, len(fixtures), len(changed), verdict)


def _changed_pages(family: Family, version: int) -> list[Page]:
    """Return the changed pages of a live case that this newer version should repair."""
    for case in Cases(family.project.state).live():
        is_this = (case.kind, case.site, case.family) == ("selectors", family.site, family.name)
        # With another strategy, a crawl no longer gets the pages that the failing one kept.
        if (
            is_this
            and "strategy" not in case.versions
            and case.alarms
            and case.alarms[0].version < version
        ):
            return gather(family.project, case).changed
    return []

"""This module runs the gate offline on a project's current files, for CI and for hand edits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from webmend.extract import Extractor
from webmend.history.cases import Cases
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project import Family, Project
from webmend.project.datasets import dataset_paths, load_dataset
from webmend.repair.evidence import gather
from webmend.repair.gate import replay
from webmend.repair.known_good import fixtures_for
from webmend.repair.results import Verdict


@dataclass(frozen=True)
class Replayed:
    family: str
    version: int
    fixtures: int
    changed: int
    verdict: Verdict


def replay_project(project: Project, site: str | None = None) -> list[Replayed]:
    """Replay each live version, and load every file so that a crawl does not meet a wrong one."""
    families = project.families(site)
    project.policy()
    for name in () if site else dataset_paths(project):
        load_dataset(project, name)
    for name in project.site_names():
        if site in (None, name):
            for rule in project.site(name).families:
                strategies = Family(project, name, rule).strategies
                for version in strategies.live_versions():
                    strategies.load(version)
    return [result for family in families for result in _replay_family(family)]


def _replay_family(family: Family) -> Iterator[Replayed]:
    family.require_selectors()
    track = family.selectors
    withdrawn = track.rollout().rolled_back
    for version in track.live_versions():
        earlier = [v for v in track.versions() if v < version and v not in withdrawn]
        # An earlier version may name a field that the schema has since lost.
        previous = Extractor(family.schema(), track.load(earlier[-1])) if earlier else None
        examples = _examples(family, version)
        changed = _changed_pages(family, version)
        verdict = replay(Extractor.of(family, version), examples, changed, previous=previous)
        yield Replayed(str(family), version, len(examples), len(changed), verdict)


def _examples(family: Family, version: int) -> list[Example]:
    """Return a version's fixtures, marking those that are its own output until it is stable."""
    on_trial = version != family.selectors.rollout().stable
    return [
        replace(Example.of(fixture), is_own=on_trial and fixture.recorded.version == version)
        if fixture.recorded.origin == "proposed"
        else Example.of(fixture)
        for fixture in fixtures_for(family, version)
    ]


def _changed_pages(family: Family, version: int) -> list[Page]:
    """Return the changed pages of a live case that this newer version should repair."""
    for case in Cases(family.project.state).live():
        is_this = (case.kind, case.site, case.family) == ("selectors", family.site, family.name)
        if is_this and case.alarms and case.alarms[0].version < version:
            return gather(family.project, case).changed
    return []

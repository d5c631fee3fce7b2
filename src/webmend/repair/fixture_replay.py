"""This module runs the gate on one version's files, so it needs no ledger and no network."""

from collections.abc import Sequence
from dataclasses import replace

from webmend.extract import Extractor
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project import Family
from webmend.repair.gate import replay
from webmend.repair.known_good import fixtures_for
from webmend.repair.results import Verdict


def replay_version(family: Family, version: int, changed: Sequence[Page] = ()) -> Verdict:
    """Judge a version on its fixtures, and strictly wherever it differs from the one before."""
    track = family.selectors
    withdrawn = track.rollout().rolled_back
    earlier = [v for v in track.versions() if v < version and v not in withdrawn]
    # An earlier version may name a field that the schema has since lost.
    previous = Extractor(family.schema(), track.load(earlier[-1])) if earlier else None
    examples = _examples(family, version)
    return replay(Extractor.of(family, version), examples, changed, previous=previous)


def failures_of(family: Family, version: int) -> list[str]:
    failures = [
        f"{family} v{version}, {check.target}, {check.name}: {check.detail}"
        for check in replay_version(family, version).failures
    ]
    if not failures and _is_untried(family, version):
        return [
            f"{family} v{version}: no fixture is read by a layout that it changes; restore its "
            "fixtures, or give the version to `webmend repair --candidate`, which records new ones"
        ]
    return failures


def _is_untried(family: Family, version: int) -> bool:
    """Tell whether a case's canary has lost its fixtures, without which any edit would pass."""
    track, rollout = family.selectors, family.selectors.rollout()
    if not (rollout.canary and rollout.canary.case and rollout.canary.version == version):
        return False
    extractor = Extractor.of(family, version)
    stable = track.load(rollout.stable).layouts if rollout.stable else []
    changed = {i for i, layout in enumerate(extractor.selectors.layouts) if layout not in stable}
    used = (extractor(example.page).layout for example in _examples(family, version))
    return bool(changed) and changed.isdisjoint(used)


def _examples(family: Family, version: int) -> list[Example]:
    """Return a version's fixtures, marking those that are its own output until it is stable."""
    on_trial = version != family.selectors.rollout().stable
    return [
        replace(Example.of(fixture), is_own=on_trial and fixture.recorded.version == version)
        if fixture.recorded.origin == "proposed"
        else Example.of(fixture)
        for fixture in fixtures_for(family, version)
    ]

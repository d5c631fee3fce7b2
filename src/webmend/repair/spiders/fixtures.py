"""This module keeps a callback's calls as fixtures, and tests a spider's code on them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from webmend.extract.results import CALLBACK, FOLLOW, ROWS
from webmend.history.tables import now
from webmend.project import Family, Project
from webmend.project.fixtures import Fixture, Origin, Recorded
from webmend.repair.gate.reading import shown
from webmend.repair.results import Check, Verdict
from webmend.repair.spiders.running import KeptCall, run_calls
from webmend.repair.spiders.trace import CallOutcome


def fixture_of_call(
    call: KeptCall, records: list[dict[str, Any]], links: dict[str, list[str]], origin: Origin
) -> Fixture:
    page = call.page
    recorded = Recorded(
        url=page.url,
        fetched_at=page.fetched_at or now(),
        content_type=page.content_type,
        origin=origin,
        records=records,
        links=links,
        call=call.inputs,
    )
    return Fixture.new(recorded, page.body)


def callback_fixtures(project: Project, site: str | None = None) -> dict[Family, list[Fixture]]:
    """Return the fixtures of Python callbacks, of one spider or of all."""
    folders = sorted(project.root.glob("fixtures/*/*/"))
    families = (Family(project, folder.parent.name, folder.name) for folder in folders)
    watched = (f for f in families if site in (None, f.site) and f.is_watched)
    found = {family: [f for f in family.fixtures() if f.recorded.call] for family in watched}
    return {family: fixtures for family, fixtures in found.items() if fixtures}


def replay_fixtures(
    root: Path,
    fixtures: Mapping[Family, Sequence[Fixture]],
    files: Mapping[str, bytes] | None = None,
) -> dict[Family, Verdict]:
    calls = [KeptCall.of(fixture) for own in fixtures.values() for fixture in own]
    outcomes = iter(run_calls(root, calls, files))
    return {
        family: Verdict([check for one in own for check in regressions(one, next(outcomes))])
        for family, own in fixtures.items()
    }


def regressions(fixture: Fixture, outcome: CallOutcome) -> list[Check]:
    where = f"{fixture.recorded.url}: {{}} (fixture {fixture.id})"
    differences = dict(reversed(list(_differences(fixture.recorded, outcome))))
    return [
        Check(target, "regression", False, where.replace("{}", detail))
        for target, detail in reversed(differences.items())
    ]


def _differences(then: Recorded, outcome: CallOutcome) -> Iterator[tuple[str, str]]:
    """A field or a kind of request that has been added since is no regression."""
    if outcome.error:
        yield CALLBACK, outcome.error
        return
    for name, urls in then.links.items():
        if different := sorted(set(urls) ^ set(outcome.links.get(name, []))):
            verb = "no longer" if different[0] in urls else "now also"
            yield FOLLOW + name, f"{verb} requests {different[0]}"
    if len(then.records) != len(outcome.records):
        yield ROWS, f"recorded {len(then.records)} items, yields {len(outcome.records)}"
        return
    for recorded, record in zip(then.records, outcome.records, strict=True):
        for name, value in recorded.items():
            if value != record.get(name):
                yield name, f"recorded {shown(value)}, yields {shown(record.get(name))}"

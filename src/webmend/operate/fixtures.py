"""Add and retire known-good fixtures."""

from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Run
from webmend.project import Family, Project
from webmend.project.base import suggest
from webmend.project.files import write_atomically
from webmend.project.fixtures import RETIRED, VALUES, Fixture
from webmend.repair.health import judge
from webmend.repair.known_good import observed
from webmend.repair.run_data import FamilyRunData
from webmend.repair.spiders.evidence import CallbackEvidence, kept_calls, varied_visits
from webmend.repair.spiders.fixtures import fixture_of_call
from webmend.repair.watched.output import callbacks_of, families_of


def add_fixtures(project: Project, site: str, limit: int) -> dict[str, list[str]]:
    """Write a varied sample of the last healthy crawl. Returns the new ids, by family."""
    families = [*families_of(project, site), *callbacks_of(project, site)]
    where = "site = ? AND mode = 'crawl' AND state != 'running'"
    runs = reversed(Ledger(project.state).rows(Run, where, site))
    run = next((run for run in runs if judge(project, run).healthy), None)
    if run is None:
        command = "webmend" if project.site_path(site).exists() else "scrapy"
        fix = f"run `{command} crawl {site}`, and fix what it reports"
        raise UsageError(f"{site} has no healthy crawl to take fixtures from", fix)
    return {str(family): _add(FamilyRunData(family, run.run), limit) for family in families}


def _add(run_data: FamilyRunData, limit: int) -> list[str]:
    family = run_data.family
    known = [(f.recorded.url, f.recorded.version, f.recorded.records) for f in family.fixtures()]
    added = []
    for fixture in (_observed_calls if family.is_watched else observed)(run_data, limit):
        facts = fixture.recorded
        is_there = (family.fixture_folder / fixture.id / VALUES).exists()  # It may be retired.
        if not is_there and (facts.url, facts.version, facts.records) not in known:
            for path, content in family.fixture_files(fixture).items():
                write_atomically(family.project.root / path, content)
            added.append(fixture.id)
    return added


def _observed_calls(run_data: FamilyRunData, limit: int) -> list[Fixture]:
    """Take a Python callback's pages, with as much of its output as a replay gives again."""
    calls = kept_calls(run_data, varied_visits(run_data)[:limit])
    evidence = CallbackEvidence(run_data.family.project.root, calls, [])
    return [
        fixture_of_call(call, evidence.lasting(one.records), one.links, "observed")
        for call in evidence.reproduced
        for one in [evidence.outcomes[call]]
    ]


def retire_fixture(family: Family, fixture_id: str, reason: str) -> None:
    """Mark a fixture as wrong. It stays on disk with the reason, but is no longer used."""
    known = [folder.name for folder in family.fixture_folder.glob("*/")]
    if fixture_id not in known:
        raise UsageError(f"{family} has no fixture '{fixture_id}'", suggest(fixture_id, known))
    write_atomically(family.fixture_folder / fixture_id / RETIRED, f"{reason}\n".encode())

from datetime import UTC, datetime

import git
import pytest

from tests.support.gitea import running_gitea
from tests.support.projects import write
from tests.support.teams import Team
from webmend.history.cases import Alarm
from webmend.operate.scaffold import commit_files
from webmend.project import Family
from webmend.project.fixtures import Fixture, Recorded
from webmend.project.selectors import Selectors
from webmend.review.changes import offer
from webmend.review.drafts import Draft, canary_files, next_version

FAMILIES = ("product", "offer", "bundle", "voucher")


@pytest.fixture(scope="session")
def server():
    with running_gitea() as server:
        yield server


@pytest.fixture
def gitea(server, tmp_path, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", server.token)
    monkeypatch.setenv("HOME", str(tmp_path))
    # A helper that keeps whatever git is told, as many machines have.
    write(tmp_path, {".gitconfig": "[credential]\nhelper = store\n"})
    return server


@pytest.fixture
def new_team(gitea, tmp_path):
    """Makes a team that has not pushed yet."""
    return lambda **options: SmallTeam(gitea, tmp_path / "crawls", **options)


@pytest.fixture
def team(new_team):
    return new_team().set_up()


@pytest.fixture
def opened(team):
    team.propose()
    team.sync()
    return team


@pytest.fixture
def shop_team(gitea, staged):
    """The demo shop after its redesign, with the repair's pull request open."""
    shop = staged("in_review")
    team = Team(gitea, shop.project).set_up()
    team.shop = shop.shop
    team.sync()
    return team


class SmallTeam(Team):
    """Its families have one field each, and its repairs are made up, so that it needs no crawl."""

    def __init__(self, gitea, root, **options):
        self.project = write(root, {".gitignore": ".webmend/\n", "README.md": "Our crawls\n"})
        git.Repo.init(root, initial_branch="main")
        for name in FAMILIES:
            schema = "fields: {name: {type: text, description: The name}}"
            write(root, {f"selectors/shop/{name}/schema.yaml": schema})
            write(root, {f"selectors/shop/{name}/v1.yaml": "layouts: [{fields: {name: //h1}}]"})
            write(root, self._fixture(name, "<h1>Blue kettle</h1>", "Blue kettle", 1))
        commit_files(self.project, "Start", ".")
        super().__init__(gitea, self.project, **options)

    def propose(self, name="product", xpath="//h1 | //h2", report="The name has moved."):
        alarm = Alarm(family=name, target="name", rule="required", detail="missing", version=1)
        case = self.cases.open("selectors", "shop", name, "the name is missing", alarms=[alarm])
        selectors = Selectors.model_validate({"layouts": [{"fields": {"name": xpath}}]})
        version = next_version(self.family(name), "selectors")
        files = canary_files(self.family(name), case, selectors)
        files |= self._fixture(name, f"<h2>Toaster {version}</h2>", f"Toaster {version}", version)
        title, versions = f"Repair shop/{name}", {"selectors": version}
        draft = Draft(title=title, report=report, files=files, versions=versions)
        case = offer(self.project, case, draft)
        assert case.state == "in_review", case.reason
        return case

    def _fixture(self, name, markup, value, version):
        recorded = Recorded(
            url=f"http://127.0.0.1/{name}/{version}",
            fetched_at=datetime(2026, 1, version, tzinfo=UTC),
            content_type="text/html",
            origin="reviewed",
            version=version,
            records=[{"name": value}],
        )
        fixture = Fixture.new(recorded, f"<html><body>{markup}</body></html>".encode())
        return Family(self.project, "shop", name).fixture_files(fixture)

import base64
from datetime import UTC, datetime

import git
import pytest

from tests.support.gitea import running_gitea
from tests.support.projects import write
from webmend.history.cases import Alarm, Cases
from webmend.operate.scaffold import commit_files
from webmend.project import Family
from webmend.project.fixtures import Fixture, Recorded
from webmend.project.selectors import Selectors
from webmend.review.changes import offer
from webmend.review.drafts import Draft, canary_files
from webmend.review.repository import Repository

FAMILIES = ("product", "offer", "bundle", "voucher")


@pytest.fixture(scope="session")
def gitea():
    with running_gitea() as server:
        yield server


@pytest.fixture
def team(gitea, tmp_path, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", gitea.token)
    monkeypatch.setenv("HOME", str(tmp_path))
    # A helper that keeps whatever git is told, as many machines have.
    write(tmp_path, {".gitconfig": "[credential]\nhelper = store\n"})
    return Team(gitea, tmp_path / "crawls")


class Team:
    """A project whose remote is on Gitea, and what its reviewer can do there."""

    def __init__(self, gitea, root):
        self.gitea, self.name = gitea, gitea.new_repository()
        self.project = write(root, {".gitignore": ".webmend/\n"})
        self.cases = Cases(self.project.state)
        self.repo = git.Repo.init(root, initial_branch="main")
        self.repo.create_remote("origin", f"{gitea.url}/{self.name}.git")
        self.configure()
        for name in FAMILIES:
            schema = "fields: {name: {type: text, description: The name}}"
            write(root, {f"selectors/shop/{name}/schema.yaml": schema})
            write(root, {f"selectors/shop/{name}/v1.yaml": "layouts: [{fields: {name: //h1}}]"})
            write(root, self._fixture(name, "<h1>Blue kettle</h1>", "Blue kettle", 1))
        commit_files(self.project, "Start", ".")

    def configure(self, **settings):
        forge = {"kind": "gitea", "url": self.gitea.url, "repository": self.name} | settings
        write(self.project.root, {"repair/policy.yaml": f"forge: {forge}"})

    def propose(self, name="product", xpath="//h1 | //h2", report="The name has moved."):
        alarm = Alarm(family=name, target="name", rule="required", detail="missing", version=1)
        case = self.cases.open("selectors", "shop", name, "the name is missing", alarms=[alarm])
        selectors = Selectors.model_validate({"layouts": [{"fields": {"name": xpath}}]})
        files = canary_files(Family(self.project, "shop", name), case, selectors)
        files |= self._fixture(name, "<h2>Red toaster</h2>", "Red toaster", 2)
        draft = Draft(
            title=f"Repair shop/{name}", report=report, files=files, versions={"selectors": 2}
        )
        case = offer(self.project, case, draft)
        assert case.state == "in_review", case.reason
        return case

    def case(self, name="product"):
        return self.cases.get(f"shop-{name}-1")

    def rollout(self, name="product"):
        return Family(self.project, "shop", name).selectors.rollout()

    def commit(self, files):
        commit_files(write(self.project.root, files), "Edit by hand", *files)

    def call(self, method, path, **body):
        return self.gitea.call(method, f"/repos/{self.name}{path}", **body)

    def pull(self, number=1):
        return self.call("GET", f"/pulls/{number}")

    def pull_count(self):
        response = self.gitea.client.get(f"/repos/{self.name}/pulls?state=all")
        return int(response.headers["x-total-count"])

    def merge(self, number=1, style="merge"):
        self.gitea.merge(self.name, number, style)

    def read(self, branch, path):
        return self.gitea.client.get(f"/repos/{self.name}/raw/{path}?ref={branch}").text

    def edit(self, branch, path, text):
        """As in the forge's own editor."""
        found = self.gitea.client.get(f"/repos/{self.name}/contents/{path}?ref={branch}")
        method, sha = ("PUT", {"sha": found.json()["sha"]}) if found.is_success else ("POST", {})
        content = base64.b64encode(text.encode()).decode()
        self.call(method, f"/contents/{path}", branch=branch, content=content, **sha)

    def branches(self):
        Repository(self.project).run("fetch", "--prune", "origin")
        return sorted(ref.remote_head for ref in self.repo.remote().refs)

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

"""What `doctor` and a round say to a new user on a real Gitea, and that their fixes work."""

import re
import shlex

import pytest

from tests.support.projects import webmend, write
from webmend.demo.shop import Shop
from webmend.operate.doctor import examine

pytestmark = pytest.mark.slow


def diagnoses(team, level):
    return [found for found in examine(team.project)["forge"] if found.level == level]


def follow(team, fix):
    for command in re.findall(r"`git (.*?)`", fix):
        team.git(*shlex.split(command))


def test_an_empty_repository_is_given_main_first(new_team):
    team = new_team()
    team.propose()
    team.sync()
    assert (team.call("GET", "")["default_branch"], team.pull_count()) == ("main", 1)


def test_a_protected_empty_repository_gets_no_branch_until_it_has_main(new_team):
    team = new_team()
    team.protect()
    team.propose()
    [fault] = diagnoses(team, "fault")
    assert fault.message == "origin has no branch main"
    assert team.warnings() == f"warning: {fault.message}. Fix: {fault.fix}"
    assert team.branches() == []

    team.call("DELETE", "/branch_protections/main")
    follow(team, fault.fix)
    team.protect()
    team.sync()
    assert (diagnoses(team, "fault"), team.pull_count()) == ([], 1)


def test_a_repository_made_with_a_readme_gets_no_pull_request_until_they_share_history(new_team):
    team = new_team(auto_init=True, readme="Default")
    team.protect()
    team.propose()
    [fault] = diagnoses(team, "fault")
    assert "no history in common" in fault.message and fault.fix in team.warnings()
    assert team.branches() == ["main"]

    follow(team, fault.fix)
    assert "origin/main lacks" in diagnoses(team, "note")[0].message
    team.gitea.open_pull(team.name, "setup")
    team.merge(1, "squash")
    team.sync()
    assert (diagnoses(team, "fault"), len(team.files(2))) == ([], 5)


def test_doctor_checks_the_token_and_the_protection(team, monkeypatch):
    [note] = diagnoses(team, "note")
    assert "require the status check webmend/replay" in note.fix
    team.protect(enable_status_check=True, status_check_contexts=["webmend/*"])
    assert diagnoses(team, "note") == diagnoses(team, "fault") == []

    for scopes, lack in [
        ("read:repository,write:issue", "cannot be pushed"),
        ("write:repository,read:issue", "may not comment"),
    ]:
        monkeypatch.setenv("GITEA_TOKEN", team.gitea.token_with(scopes))
        [fault] = diagnoses(team, "fault")
        assert lack in fault.message and "write:repository and write:issue" in fault.fix
    assert team.branches() == ["main"]


def test_a_scouted_site_gets_its_pull_request_at_once(team, tmp_path):
    files = {
        "schema.yaml": "fields: {name: {type: text, description: The product's name}}",
        "examples.yaml": "[{url: /p/alder-kettle, values: {name: Alder Kettle}}]",
    }
    write(tmp_path, files)
    given = "--schema", tmp_path / "schema.yaml", "--examples", tmp_path / "examples.yaml"
    with Shop() as shop:
        said = webmend(team.project, "scout", "kettles", f"http://127.0.0.1:{shop.port}/", *given)
    assert team.pull()["html_url"] in said.stdout

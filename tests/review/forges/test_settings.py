import subprocess

import pytest

from tests.support.projects import write
from webmend.errors import UsageError
from webmend.project.forge import ForgeSettings


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("kind: gitea, repository: a/b", "no default address"),
        ("kind: github, repository: a/b/c", "OWNER/NAME"),
        ("kind: github, repository: a/..", "OWNER/NAME"),
        ("kind: gitea, repository: a/b, url: 'https://me:hunter22@example.com'", "address"),
        ("kind: github, repository: a/b, token_env: ghp_hunter22", "variable's name"),
        ("kind: github, repository: a/b, token: hunter22", "token_env"),
    ],
)
def test_a_wrong_setting_is_named_and_a_secret_in_it_is_not(tmp_path, settings, problem):
    project = write(tmp_path, {"repair/policy.yaml": f"forge: {{{settings}}}"})
    with pytest.raises(UsageError, match=problem) as caught:
        project.policy()
    assert "hunter22" not in str(caught.value)


@pytest.mark.parametrize(("port", "is_offered"), [(3000, True), (3001, False)])
def test_git_offers_the_token_to_the_forge_alone(tmp_path, monkeypatch, port, is_offered):
    monkeypatch.setenv("MY_TOKEN", "hunter22")
    settings = ForgeSettings(
        kind="forgejo", repository="a/b", url="http://127.0.0.1:3000/", token_env="MY_TOKEN"
    )
    for name, value in settings.git_environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")
    monkeypatch.setenv("GIT_ASKPASS", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    asked = f"url=http://127.0.0.1:{port}/a/b.git\n"
    answer = subprocess.run(
        ["git", "credential", "fill"], input=asked, capture_output=True, text=True, cwd=tmp_path
    )
    assert ("password=hunter22" in answer.stdout) == is_offered

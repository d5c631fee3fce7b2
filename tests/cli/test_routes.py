import json

import pytest
from typer.testing import CliRunner

from tests.support.attempts import needs_the_browser
from tests.support.projects import webmend, write
from webmend.cli.routes import app


@pytest.fixture
def project(tmp_path):
    site = "start_urls: [https://shop.example/]\nfamilies: {product: {match: ^/p/}}"
    return write(tmp_path, {"spiders/shop.yaml": site})


def routes(project, *arguments):
    result = CliRunner().invoke(app, ["routes", *arguments, "--project", str(project.root)])
    assert result.exit_code == 0, result.exception
    return result.stdout


def test_a_new_project_has_no_policy(project):
    assert json.loads(routes(project, "--json")) == {"policies": []}


def test_a_policy_is_explained(project):
    needs_the_browser(project)
    shown = " ".join(routes(project).split())
    assert "product http last 0 of 10 0% 0% to 28%" in shown
    assert "product: browser before http (browser costs 60 for each valid page" in shown


def test_a_policy_is_rolled_back_and_released(project):
    needs_the_browser(project)
    routes(project, "update")
    assert "rolled back to v0" in routes(project, "rollback")
    routes(project, "release", "shop")
    versions = json.loads(routes(project, "history", "--json"))["policies"]
    assert [version["held"] for version in versions] == [[], ["product"], [], []]


def test_a_misspelt_site_gets_its_fix(project):
    assert "shop" in webmend(project, "routes", "--site", "shpo", expect=2).stderr

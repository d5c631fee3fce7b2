from dataclasses import replace

import pytest

from tests.support.models import LoopbackModel
from tests.support.web import LoopbackSite
from webmend.repair.health import verdict

pytest_plugins = ["tests.support.stages", "tests.support.hurdles", "tests.support.board"]


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """A developer's keys must never lead a test to a hosted service."""
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("OPENAI_API_KEY", "GITHUB_TOKEN", "SERPAPI_API_KEY", "WEBMEND_STATE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True, scope="session")
def no_waiting_for_the_disk():
    """Tests write very many small files, and none of them cuts the power."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", lambda _: None)
        yield


@pytest.fixture
def serve():
    """Starts loopback sites, and stops them after the test."""
    sites = []

    def start(pages=None):
        sites.append(LoopbackSite(pages))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def serve_model(monkeypatch):
    """Starts loopback models with scripted replies. The SDK's variables lead to the first."""
    models = []

    def start(*replies):
        models.append(LoopbackModel(*replies))
        for name, value in models[0].environment.items():
            monkeypatch.setenv(name, value)
        return models[-1]

    yield start
    for model in models:
        model.close()


@pytest.fixture(autouse=True, scope="session")
def same_bytes_raise_no_alarm():
    """Whenever any test's site is healthy, judge it again with that crawl as its baseline."""
    settle_pages = verdict._settle_pages

    def judge_again(project, run, families, alarms, held):
        if not alarms and run.is_whole and run.mode == "crawl":
            again = [replace(family, baseline=run) for family in families]
            assert verdict._alarms(project, run, again) == []
        settle_pages(project, run, families, alarms, held)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(verdict, "_settle_pages", judge_again)
        yield

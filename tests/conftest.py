import pytest

from tests.support.web import LoopbackSite


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """A developer's keys must never lead a test to a hosted service."""
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("OPENAI_API_KEY", "GITHUB_TOKEN", "WEBMEND_STATE"):
        monkeypatch.delenv(name, raising=False)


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

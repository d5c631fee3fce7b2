import pytest

from tests.support import shops
from tests.support.projects import write
from tests.support.searches import searxng
from webmend.discover.run import DiscoveryOptions, discover
from webmend.operate.scaffold import init


@pytest.fixture
def project(tmp_path):
    return write(init(tmp_path / "crawls").root, {"schema.yaml": shops.SCHEMA})


@pytest.fixture
def results(project, serve):
    """Sets the project's search service, and what it finds."""

    def set_up(*urls, kind="searxng", pages=searxng):
        service = serve(pages(list(urls)))
        policy = f"search: {{kind: {kind}, url: '{service.url}'}}"
        write(project.root, {"repair/policy.yaml": policy})
        return service

    return set_up


@pytest.fixture
def discovered(project, results):
    def run(*urls, **options):
        results(*urls)
        options = {"allowed": ["127.0.0.1"], "delay": 0} | options
        given = DiscoveryOptions("oak chairs", project.root / "schema.yaml", **options)
        return discover(project, given, print)

    return run

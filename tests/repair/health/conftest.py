import pytest

from tests.support.parcels import Depot


@pytest.fixture
def depot(serve, tmp_path):
    """Builds a project for some pages, and crawls them once as its baseline."""

    def build(pages, layout, **options):
        built = Depot.of(tmp_path / "project", serve(pages), layout, **options)
        assert built.crawl() == set() and built.result.health.baseline
        built.before = built.written()
        return built

    return build

import pytest

from webmend.operate.scaffold import init


@pytest.fixture
def project(tmp_path):
    return init(tmp_path / "project")

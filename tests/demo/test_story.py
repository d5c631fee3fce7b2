import subprocess
import sys
from pathlib import Path

import git
import pytest

from tests.support.projects import read_jsonl, webmend
from webmend.demo.designs import catalogue

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def test_the_demo_ends_with_the_true_prices_and_a_project_to_explore(tmp_path):
    told = webmend(tmp_path, "demo").stdout
    project = tmp_path / "webmend-demo"
    prices = {r["sku"]: r["price"] for r in read_jsonl(project / ".webmend/after.jsonl")}
    assert prices == {p.sku: str(p.price) if p.in_stock else None for p in catalogue(later=True)}
    assert told.index("needs_person") < told.index("in_review") < told.index("promoted")
    assert not git.Repo(project).is_dirty(untracked_files=True)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_package(tmp_path, source):
    package = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run([UV, "build", "--quiet", "--wheel", "-o", tmp_path, ROOT], check=True)
        [package] = tmp_path.glob("*.whl")
    target = tmp_path / "installed"
    install = [UV, "pip", "install", "--quiet", "--python", sys.executable, "--no-deps"]
    subprocess.run([*install, "--target", target, package], check=True)
    # Without a browser, and with this copy in front of the checkout.
    env = {"PYTHONPATH": str(target), "WEBMEND_CHROMIUM": "none"}
    assert (target / "webmend/_example/spiders/shop.yaml").exists()
    assert "needs a browser" in webmend(tmp_path, "demo", env=env).stdout
    webmend(tmp_path, "init", "crawls", env=env)
    assert list(tmp_path.glob("crawls/skills/*/SKILL.md"))

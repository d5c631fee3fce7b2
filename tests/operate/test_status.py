import os
from datetime import timedelta

import git
import pytest

from tests.support.projects import write
from webmend.history.ledger import Ledger
from webmend.history.tables import Run, now
from webmend.operate.status import status


def kinds(shop):
    return [finding.kind for finding in status(shop.project).findings]


def test_a_healthy_fleet_needs_nothing(staged):
    fleet = status(staged("healthy").project)
    assert [(site.site, site.health, site.records) for site in fleet.sites] == [
        ("shop", "healthy", 36)
    ]
    assert fleet.findings == []


def test_a_break_names_its_field_and_example_pages(staged):
    shop = staged("broken")
    [finding] = status(shop.project).findings
    assert "product price" in finding.message and f"{shop.shop.url}/p/" in finding.message


def test_a_change_that_waits_is_a_finding(staged):
    assert "in_review" in kinds(staged("in_review"))


def test_one_bad_site_file_hides_no_other_site(staged):
    shop = staged("healthy")
    shop.project.site_path("bad").write_text("start_url: x\n")
    assert kinds(shop) == ["bad_file"]
    assert [site.health for site in status(shop.project).sites] == ["unknown", "healthy"]


@pytest.mark.parametrize(
    ("path", "site"),
    [
        ("repair/policy.yaml", None),
        ("repair/checks.py", None),
        ("selectors/shop/product/v2.yaml", "shop"),
        ("spiders/shop/product/v1.yaml", "shop"),
    ],
)
def test_each_file_that_would_stop_a_crawl_is_named_once(staged, path, site):
    project = staged("healthy").project
    if "v2" in path:
        canary = "{stable: 1, canary: {version: 2, share: 0.25}}"
        write(project.root, {"selectors/shop/product/rollout.yaml": canary})
    write(project.root, {path: "x: ["})
    [finding] = status(project).findings
    assert (finding.site, finding.kind) == (site, "bad_file") and path in finding.message


def test_the_advice_to_push_works_though_the_base_tracks_no_branch(staged, tmp_path):
    shop = staged("approved")
    shop.git.remote("add", "origin", git.Repo.init(tmp_path / "remote.git", bare=True).git_dir)
    [finding] = [f for f in status(shop.project).findings if f.kind == "unpushed"]
    shop.git.execute(finding.fix.split())
    assert "unpushed" not in kinds(shop)


def test_a_crawl_that_died_is_noticed(staged):
    shop = staged("healthy")
    Ledger(shop.project.state).add(Run(run="dead", site="shop", started=now()))
    assert kinds(shop) == ["stalled"]


def test_a_crawl_that_never_ran_is_noticed(staged):
    shop = staged("healthy")
    path = shop.project.site_path("other")
    path.write_text(shop.project.site_path("shop").read_text() + "schedule: {cron: '0 * * * *'}")
    assert kinds(shop) == []
    os.utime(path, ((now() - timedelta(days=1)).timestamp(),) * 2)
    assert kinds(shop) == ["never_ran"]

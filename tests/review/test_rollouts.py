import git
import pytest

from tests.support.projects import read_jsonl
from tests.support.stages import TRUE_PRICES, redesign_again
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.operate.backfill import backfill
from webmend.operate.fixtures import add_fixtures
from webmend.operate.loop import repair
from webmend.operate.status import status
from webmend.project import Project
from webmend.repair.replay import replay_project
from webmend.review.canaries import advance
from webmend.review.changes import approve
from webmend.review.rollouts import promote, rollback


def actions(shop):
    return [step.action for step in advance(shop.project)]


@pytest.mark.slow
def test_a_canary_reads_only_its_slice_and_the_rest_opens_no_new_case(staged, tmp_path):
    shop = staged("approved")
    shop.crawl(output=tmp_path / "out.jsonl")
    canary = shop.family.selectors.rollout().canary
    metas = [record["_meta"] for record in read_jsonl(tmp_path / "out.jsonl")]
    assert {meta["version"] for meta in metas if canary.takes(meta["url"])} == {2}
    assert 2 not in {meta["version"] for meta in metas if not canary.takes(meta["url"])}
    assert [case.state for case in repair(shop.project).cases] == ["approved"]


@pytest.mark.slow
def test_a_good_canary_waits_for_evidence_then_widens_and_is_promoted(staged, tmp_path):
    shop = staged("approved")
    assert actions(shop) == ["waiting"]
    shop.crawl()
    assert actions(shop) == ["widened"]
    assert actions(shop) == ["waiting"]
    assert shop.crawl(output=tmp_path / "out.jsonl").healthy
    assert actions(shop) == ["promoted"]
    assert {r["sku"]: r["price"] for r in read_jsonl(tmp_path / "out.jsonl")} == TRUE_PRICES
    assert shop.case.state == "resolved"
    assert status(shop.project).findings == []


@pytest.mark.slow
def test_a_canary_that_fails_on_live_pages_is_rolled_back_by_itself(staged, monkeypatch):
    shop = staged("approved")
    assert all(result.verdict.passed for result in replay_project(shop.project))
    redesign_again(monkeypatch)
    shop.crawl()
    assert actions(shop) == ["rolled_back"]
    assert (shop.family.selectors.rollout().canary, shop.case.state) == (None, "open")
    [case] = repair(shop.project).cases
    assert (case.state, case.versions) == ("in_review", {"selectors": 3})


@pytest.mark.slow
def test_only_a_step_taken_by_hand_is_credited_to_a_person(staged):
    shop = staged("approved")
    [waiting] = advance(shop.project)
    assert waiting.reason.startswith("no page has fallen in the canary's slice")
    shop.crawl()
    assert actions(shop) == ["widened"]
    promote(shop.family)
    steps = Ledger(shop.project.state).rows(Event, "kind IN ('widened', 'promoted')")
    assert {step.kind: bool(step.actor) for step in steps} == {"widened": False, "promoted": True}


@pytest.mark.slow
def test_a_fresh_clone_never_revives_a_rolled_back_version(staged, tmp_path):
    shop = staged("approved")
    promote(shop.family)
    rollback(shop.family)
    git.Repo.clone_from(shop.root, tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    assert clone.family("shop/product").selectors.rollout().stable == 1
    assert all(result.verdict.passed for result in replay_project(clone))
    assert shop.case.state == "open"
    with pytest.raises(UsageError, match="no earlier stable version"):
        rollback(shop.family)


@pytest.mark.slow
def test_a_rollback_needs_no_remote_and_status_complains_until_it_is_pushed(staged, tmp_path):
    shop, remote = staged("approved"), tmp_path / "remote.git"
    git.Repo.init(remote, bare=True)
    shop.git.remote("add", "origin", remote)
    shop.git.push("-u", "origin", "main")
    remote.rename(tmp_path / "away")
    assert "not pushed" in rollback(shop.family).warning
    assert "unpushed" in [finding.kind for finding in status(shop.project).findings]
    (tmp_path / "away").rename(remote)
    shop.git.push()
    assert "unpushed" not in [finding.kind for finding in status(shop.project).findings]


@pytest.mark.slow
def test_backfill_leaves_no_hole_and_recovers_each_record_once(staged, monkeypatch):
    shop = staged("approved")
    assert backfill(shop.project, "shop") == []
    promote(shop.family)
    monkeypatch.setattr(shop.shop, "answer", lambda _: pytest.fail("a backfill is offline"))
    recovered = {record["sku"]: record["price"] for record in backfill(shop.project, "shop")}
    assert recovered.items() <= TRUE_PRICES.items()
    assert {sku for sku, price in TRUE_PRICES.items() if price} <= recovered.keys()
    assert backfill(shop.project, "shop") == []


@pytest.mark.slow
def test_the_crawl_of_a_withdrawn_version_neither_ends_its_case_nor_gives_fixtures(staged):
    shop = staged("approved")
    promote(shop.family)
    assert shop.crawl().healthy
    rollback(shop.family)
    assert [case.state for case in repair(shop.project).cases] == ["needs_person"]
    assert add_fixtures(shop.project, "shop", 8)["shop/product"] == []


def test_an_outage_is_no_evidence_for_a_selector_canary(staged):
    shop = staged("approved")
    site = shop.project.site_path("shop").read_text()
    shop.commit("spiders/shop.yaml", site.replace(f":{shop.shop.port}/", f":{shop.shop.port}/gone"))
    assert not shop.crawl().healthy
    assert actions(shop) == ["waiting"]


@pytest.mark.slow
def test_a_tree_that_is_behind_the_base_never_overwrites_a_version(staged):
    shop = staged("in_review")
    shop.git.switch("-c", "older")
    approve(shop.project, shop.case.id)
    promote(shop.family)
    [case] = repair(shop.project).cases
    assert (case.state, case.branch) == ("needs_person", None)
    assert "main has a selectors/shop/product/v2.yaml already" in case.reason


def test_a_git_that_fails_is_an_error_to_read_and_changes_nothing(staged):
    shop = staged("approved")
    shop.git.config("user.name", "<")
    with pytest.raises(UsageError, match="git: fatal"):
        promote(shop.family)
    assert (shop.family.selectors.rollout().stable, shop.case.state) == (1, "approved")

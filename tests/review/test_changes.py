from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.stages import CASE
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.operate.loop import repair
from webmend.operate.scaffold import commit_files
from webmend.review.changes import GateError, approve, dismiss, reject
from webmend.review.summary import summarize_case

V2 = "selectors/shop/product/v2.yaml"


def test_a_change_holds_a_version_fixtures_a_canary_and_a_report(staged):
    shop = staged("in_review")
    paths = shop.git.diff("--name-only", f"main...{shop.case.branch}").split()
    assert {V2, "selectors/shop/product/rollout.yaml", f"repair/reports/{CASE}.md"} < set(paths)
    assert any(path.startswith("fixtures/shop/product/") for path in paths)
    assert shop.family.selectors.versions() == [1]


def test_the_report_shows_what_a_reviewer_needs(staged):
    shown = summarize_case(staged("in_review").project, CASE).markdown()
    for part in ("What broke", "What moved", "- //p[@class='price']", "provenance", "held back"):
        assert part in shown
    assert '<strong data-role="amount">' in shown


@pytest.mark.slow
@pytest.mark.parametrize("checkout", [("-b", "mine"), ("--detach",)])
def test_repair_leaves_a_dirty_tree_and_its_head_alone(staged, checkout):
    shop = staged("broken")
    shop.git.checkout(*checkout)
    (shop.root / "README.md").write_text("staged")
    shop.git.add("README.md")
    (shop.root / "notes.txt").write_text("untracked")
    before = shop.git.status("--porcelain=v2", "--branch")
    assert repair(shop.project).cases[0].state == "in_review"
    assert shop.git.status("--porcelain=v2", "--branch") == before
    assert "README.md" not in shop.git.diff("--name-only", f"main...{shop.case.branch}")


@pytest.mark.slow
def test_repairs_at_once_and_again_make_one_change(staged):
    shop = staged("broken")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(repair, [shop.project] * 2))
    tip = shop.git.rev_parse(shop.case.branch)
    shop.crawl()
    assert [case.id for case in repair(shop.project).cases] == [CASE]
    assert shop.git.branch("--list", "webmend/*", "--format=%(objectname)") == tip


def test_approval_merges_over_a_moved_base_and_records_who_and_why(staged):
    shop = staged("in_review")
    shop.commit("README.md", "moved on")
    approve(shop.project, CASE, by="reviewer", why="values match")
    rollout = shop.family.selectors.rollout()
    assert (rollout.stable, rollout.canary.version) == (1, 2)
    assert not shop.git.status("--porcelain")
    [event] = Ledger(shop.project.state).rows(Event, "kind = 'case_approved'")
    assert (event.actor, event.reason) == ("reviewer", "values match")


def test_approval_changes_nothing_where_local_edits_overlap(staged):
    shop = staged("in_review")
    (shop.root / "selectors/shop/product/rollout.yaml").write_text("stable: 1\n")
    head = shop.git.rev_parse("HEAD")
    with pytest.raises(UsageError, match=r"rollout\.yaml"):
        approve(shop.project, CASE)
    assert (shop.git.rev_parse("HEAD"), shop.case.state) == (head, "in_review")
    assert (shop.root / "selectors/shop/product/rollout.yaml").read_text() == "stable: 1\n"


def test_a_reviewers_edit_goes_through_the_gate_too(staged):
    shop = staged("in_review")
    shop.git.checkout(shop.case.branch)
    shop.commit(V2, (shop.root / V2).read_text().replace("//h1", "//h2"))
    shop.git.checkout("main")
    with pytest.raises(GateError, match="name"):
        approve(shop.project, CASE)
    assert shop.family.selectors.versions() == [1]


@pytest.mark.slow
def test_a_rejected_candidate_is_not_offered_again(staged):
    shop = staged("in_review")
    reject(shop.project, CASE, why="not that node")
    shop.crawl()
    assert [case.state for case in repair(shop.project).cases] == ["rejected"]
    assert not shop.git.branch("--list", "webmend/*")


def test_a_dismissed_alarm_makes_its_crawl_the_baseline(staged):
    shop = staged("in_review")
    dismiss(shop.project, CASE, why="meant to be")
    assert repair(shop.project).cases == []


@pytest.mark.slow
def test_a_case_ends_by_itself_when_the_site_goes_back(staged):
    shop = staged("in_review")
    shop.shop.design = "classic"
    assert shop.crawl().healthy
    assert [case.state for case in repair(shop.project).cases] == ["resolved"]
    assert not shop.git.branch("--list", "webmend/*")


@pytest.mark.slow
def test_a_project_may_be_a_folder_inside_a_repository(staged, tmp_path):
    shop = staged("broken")
    (shop.root / ".git").rename(tmp_path / ".git")
    commit_files(shop.project, "Move the project into a folder", ".")
    repair(shop.project)
    approve(shop.project, CASE)
    assert shop.family.selectors.versions() == [1, 2]


@pytest.mark.slow
def test_a_rejected_candidate_does_not_come_back_with_its_design(staged):
    shop = staged("in_review")
    reject(shop.project, CASE)
    for design, state in (("classic", "resolved"), ("new", "needs_person")):
        shop.shop.design = design
        shop.crawl()
        assert [case.state for case in repair(shop.project).cases] == [state]


def test_untracked_files_that_a_change_adds_as_they_are_do_not_stop_its_approval(staged):
    shop = staged("in_review")
    shop.git.restore("--source", shop.case.branch, "fixtures")
    (rollout := shop.family.selectors.rollout_path).write_text("stable: 1\n")
    before = shop.git.status("--short")
    with pytest.raises(UsageError, match=r"rollout\.yaml"):
        approve(shop.project, CASE)
    assert shop.git.status("--short") == before
    rollout.unlink()
    assert approve(shop.project, CASE).state == "approved"
    assert not shop.git.status("--short")


def test_git_needs_no_identity_wherever_its_configuration_is_kept(staged, monkeypatch, tmp_path):
    shop = staged("in_review")
    (tmp_path / ".gitconfig").write_text("[user]\nname = unused\nemail = unused@localhost\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "ci")
    approve(shop.project, CASE)
    assert shop.git.log("-1", "--format=%an %ae") == "ci webmend@localhost"

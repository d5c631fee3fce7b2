"""Against a real Gitea."""

import re
import shutil

import pytest

from tests.support.projects import write
from tests.support.web import Reply
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.project import Family
from webmend.review.changes import approve, reject
from webmend.review.pulls import WARNING, check, sync
from webmend.review.repository import GitError, Repository
from webmend.review.rollouts import promote

BRANCH = "webmend/shop-product-1"
V2 = "selectors/shop/product/v2.yaml"
GOOD_EDIT = "layouts: [{fields: {name: '//h2 | //h1'}}]\n"
BAD_EDIT = "layouts: [{fields: {name: //h2}}]\n"


def calm_sync(team):
    notes = sync(team.project)
    assert not [note for note in notes if note.startswith(WARNING)]
    return notes


def warnings(team):
    return "\n".join(note for note in sync(team.project) if note.startswith(WARNING))


def actor(team, kind):
    return [event.actor for event in Ledger(team.project.state).rows(Event, "kind = ?", kind)]


@pytest.fixture
def opened(team):
    team.propose()
    calm_sync(team)
    return team


def test_without_a_forge_there_is_nothing_to_do(tmp_path):
    assert sync(write(tmp_path, {"repair/policy.yaml": "proposers: [builtin]"})) == []
    assert not (tmp_path / ".webmend").exists()


def test_a_case_has_one_pull_request_that_follows_its_drafts_and_no_token_is_kept(opened, tmp_path):
    pull = opened.pull()
    assert (pull["title"], pull["head"]["ref"]) == ("Repair shop/product", BRANCH)
    assert "The name has moved." in pull["body"]
    assert opened.case().pull_request == pull["html_url"]
    assert sync(opened.project) == []

    opened.propose(xpath="//body/h1 | //body/h2", report="A second try.")
    calm_sync(opened)
    assert "A second try." in opened.pull()["body"]
    assert "//body/h2" in opened.read(BRANCH, V2)

    (opened.cases.folder("shop-product-1") / "pull.json").write_text("{")
    calm_sync(opened)
    assert opened.pull_count() == 1
    assert opened.branches() == ["main", BRANCH]

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if opened.gitea.token.encode() in path.read_bytes()]
    assert opened.gitea.token not in repr(Ledger(opened.project.state).rows(Event))


@pytest.mark.parametrize(
    "style", ["squash", *(pytest.param(s, marks=pytest.mark.slow) for s in ("merge", "rebase"))]
)
def test_a_merge_approves_with_the_reviewers_edits(opened, style):
    opened.edit(BRANCH, V2, GOOD_EDIT)
    opened.merge(style=style)
    calm_sync(opened)
    assert opened.case().state == "approved"
    assert actor(opened, "case_approved") == ["reviewer"]
    assert opened.rollout().canary.version == 2
    assert (opened.project.root / V2).read_text() == GOOD_EDIT
    assert opened.branches() == [head.name for head in opened.repo.heads] == ["main"]
    assert sync(opened.project) == []


@pytest.mark.slow
@pytest.mark.parametrize("edit", [BAD_EDIT, "layouts: ["])
def test_a_merged_canary_that_fails_the_gate_is_rolled_back(opened, edit):
    opened.edit(BRANCH, V2, edit)
    opened.merge(style="squash")
    assert "fails the gate" in calm_sync(opened)[-1]
    rollout = opened.rollout()
    assert (rollout.stable, rollout.canary, rollout.rolled_back) == (1, None, [2])
    assert opened.case().state == "open"
    assert "rolled_back" in opened.read("main", "selectors/shop/product/rollout.yaml")


@pytest.mark.slow
def test_a_failing_merge_that_no_rollback_undoes_waits_to_be_corrected(opened):
    opened.edit(BRANCH, V2, BAD_EDIT)
    opened.edit(BRANCH, "selectors/shop/product/rollout.yaml", "stable: 2\n")
    opened.merge()
    assert "fails the gate" in warnings(opened)
    assert not (opened.project.root / V2).exists()
    assert "fails the gate" in opened.case().reason

    opened.edit("main", V2, GOOD_EDIT)
    calm_sync(opened)
    assert (opened.case().state, opened.rollout().stable) == ("resolved", 2)
    assert opened.pull_count() == 1


@pytest.mark.slow
def test_the_gate_runs_on_a_merge_that_was_pulled_by_hand(opened):
    opened.edit(BRANCH, V2, BAD_EDIT)
    opened.merge(style="squash")
    opened.branches()
    opened.repo.git.merge("origin/main")
    calm_sync(opened)
    assert opened.rollout().rolled_back == [2]


def test_closing_rejects_and_the_next_draft_has_a_pull_request_of_its_own(opened, monkeypatch):
    monkeypatch.setattr("webmend.review.forges.Gitea.page_size", {"limit": 1})
    opened.call("POST", "/issues/1/comments", body="Not this way")
    opened.call("PATCH", "/pulls/1", state="closed")
    calm_sync(opened)
    assert (opened.case().state, len(opened.case().turned_down)) == ("rejected", 1)
    assert actor(opened, "case_rejected") == ["reviewer"]

    opened.propose(xpath="//body/h1 | //body/h2")
    calm_sync(opened)
    assert opened.case().pull_request == opened.pull(2)["html_url"]


@pytest.mark.slow
@pytest.mark.parametrize("decide", [approve, reject])
def test_a_local_decision_closes_the_pull_request(opened, decide):
    case = decide(opened.project, "shop-product-1", why="ask @reviewer")
    calm_sync(opened)
    assert opened.pull()["state"] == "closed"
    [comment] = opened.call("GET", "/issues/1/comments")
    assert comment["body"] == f"The case is {case.state} in webmend: ask `@reviewer`"
    assert opened.case().state == case.state
    assert ("layouts" in opened.read("main", V2)) == (decide is approve)
    assert sync(opened.project) == []


@pytest.mark.slow
def test_a_merge_overrules_a_rejection_that_the_forge_had_not_heard_of(opened):
    reject(opened.project, "shop-product-1")
    opened.merge()
    calm_sync(opened)
    assert (opened.case().state, opened.case().versions) == ("approved", {"selectors": 2})


@pytest.mark.slow
def test_the_cap_holds_across_pages_and_the_oldest_case_goes_next(team):
    team.configure(max_open=3)
    for name in ("product", "offer", "bundle", "voucher"):
        team.propose(name)
    calm_sync(team)
    assert calm_sync(team) == ["shop-voucher-1: waits, as no more than 3 may be open"]
    assert team.pull_count() == 3

    team.merge(2, "squash")
    calm_sync(team)
    assert team.pull(4)["title"] == "Repair shop/voucher"
    assert [team.case(name).state for name in ("product", "offer")] == ["in_review", "approved"]


@pytest.mark.slow
def test_a_reviewers_edits_reach_the_local_branch_and_outlive_a_new_draft(opened):
    opened.edit(BRANCH, V2, GOOD_EDIT)
    calm_sync(opened)
    assert opened.repo.git.show(f"{BRANCH}:{V2}") == GOOD_EDIT.strip()

    opened.propose(xpath="//body/h1 | //body/h2")
    calm_sync(opened)
    [aside] = [branch for branch in opened.branches() if "-edits-" in branch]
    assert opened.read(aside, V2) == GOOD_EDIT
    assert "//body/h2" in opened.read(BRANCH, V2)


@pytest.mark.slow
def test_a_base_that_moved_on_both_sides_keeps_both(opened):
    opened.edit("main", "theirs.md", "theirs")
    opened.commit({"ours.md": "ours"})
    opened.merge(style="squash")
    calm_sync(opened)
    assert opened.case().state == "approved"
    assert (opened.project.root / "theirs.md").exists()
    assert opened.read("main", "ours.md") == "ours"


@pytest.mark.slow
def test_the_advice_for_a_base_in_conflict_works_as_given(opened):
    opened.edit("main", "notes.txt", "theirs\n")
    opened.commit({"notes.txt": "ours\n"})
    arguments = re.search(r"`git (pull.*)`", warnings(opened))[1].split()
    login = opened.project.policy().forge.git_environment()
    with pytest.raises(GitError):
        Repository(opened.project).run(*arguments, **login)
    assert "<<<<<<<" in (opened.project.root / "notes.txt").read_text()


@pytest.mark.slow
def test_a_change_that_the_base_has_overtaken_is_drafted_anew_in_its_pull_request(opened):
    opened.edit("main", "selectors/shop/product/rollout.yaml", "stable: 1\n")
    calm_sync(opened)
    calm_sync(opened)
    assert (opened.case().state, opened.pull()["state"]) == ("open", "open")

    opened.propose()
    calm_sync(opened)
    opened.merge()
    calm_sync(opened)
    assert (opened.case().state, opened.pull_count()) == ("approved", 1)


@pytest.mark.slow
def test_a_merge_waits_for_local_edits_that_are_in_its_way(opened):
    opened.merge()
    write(opened.project.root, {V2: "mine"})
    assert "commit or stash" in warnings(opened)
    assert (opened.project.root / V2).read_text() == "mine"
    assert (opened.case().state, opened.pull_count()) == ("in_review", 1)

    (opened.project.root / V2).unlink()
    calm_sync(opened)
    assert opened.case().state == "approved"


@pytest.mark.slow
def test_rejected_pushes_are_made_again_later(opened):
    opened.merge()
    calm_sync(opened)
    for rule in ("main", "webmend/shop-offer-*"):
        opened.call("POST", "/branch_protections", rule_name=rule)
    assert "not pushed" in promote(Family(opened.project, "shop", "product")).warning
    opened.propose("offer")
    opened.propose("bundle")
    assert warnings(opened).count("protected branch") == 2
    assert opened.case("bundle").pull_request and not opened.case("offer").pull_request

    for rule in ("main", "webmend%2Fshop-offer-*"):
        opened.call("DELETE", f"/branch_protections/{rule}")
    calm_sync(opened)
    assert opened.case("offer").pull_request
    assert "stable: 2" in opened.read("main", "selectors/shop/product/rollout.yaml")


@pytest.mark.slow
def test_a_forge_out_of_reach_is_a_warning_and_loses_nothing(team, serve, monkeypatch):
    case = team.propose()
    team.repo.remote().set_url(str(git_folder := team.project.root.parent / "bare"))
    team.repo.clone(git_folder, bare=True)
    team.configure(url=serve({"*": Reply("Bad gateway", 502)}).url)
    assert "502" in warnings(team)

    shutil.rmtree(git_folder)
    team.configure()
    assert "git:" in warnings(team)

    team.repo.remote().set_url(f"{team.gitea.url}/{team.name}.git")
    monkeypatch.setenv("GITEA_TOKEN", "0123456789abcdef")
    assert "Authentication failed" in check(team.project)
    assert "0123456789abcdef" not in (problem := warnings(team)) and problem
    monkeypatch.delenv("GITEA_TOKEN")
    assert "set GITEA_TOKEN" in warnings(team)
    assert team.case() == case

    monkeypatch.setenv("GITEA_TOKEN", team.gitea.token)
    assert check(team.project) == ""
    calm_sync(team)
    assert team.pull()["state"] == "open"


@pytest.mark.slow
def test_a_squash_that_holds_a_rollout_which_could_not_be_pushed_is_no_conflict(team):
    team.propose("offer")
    calm_sync(team)
    team.call("POST", "/branch_protections", rule_name="main")
    team.commit({"selectors/shop/product/rollout.yaml": "stable: 1\n"})
    team.propose()
    assert "protected branch" in warnings(team)
    team.merge(2, "squash")
    sync(team.project)
    assert (team.case().state, team.rollout().canary.version) == ("approved", 2)

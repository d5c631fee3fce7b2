"""Against a real Gitea, with main protected."""

import re
import shutil

import git
import pytest

from tests.support.projects import webmend, write
from tests.support.web import Reply
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.review.changes import approve, reject
from webmend.review.pulls import sync

BRANCH = "webmend/shop-product-1"
V2 = "selectors/shop/product/v2.yaml"
GOOD_EDIT = "layouts: [{fields: {name: '//h2 | //h1'}}]\n"
BAD_EDIT = "layouts: [{fields: {name: //h2}}]\n"


def actor(team, kind):
    return [event.actor for event in Ledger(team.project.state).rows(Event, "kind = ?", kind)]


def test_without_a_forge_there_is_nothing_to_do(tmp_path):
    assert sync(write(tmp_path, {"repair/policy.yaml": "proposers: [builtin]"})) == []
    assert not (tmp_path / ".webmend").exists()


@pytest.mark.slow
def test_a_case_has_one_pull_request_that_follows_its_drafts_and_no_token_is_kept(opened, tmp_path):
    pull = opened.pull()
    assert (pull["title"], pull["head"]["ref"]) == ("Repair shop/product", BRANCH)
    assert "The name has moved." in pull["body"]
    assert opened.case().pull_request == pull["html_url"]
    assert sync(opened.project) == []

    opened.propose(xpath="//body/h1 | //body/h2", report="A second try.")
    opened.sync()
    assert "A second try." in opened.pull()["body"]
    assert "//body/h2" in opened.read(BRANCH, V2)

    (opened.cases.folder("shop-product-1") / "pull.json").write_text("{")
    opened.sync()
    assert opened.pull_count() == 1
    assert opened.branches() == ["main", BRANCH]

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if opened.gitea.token.encode() in path.read_bytes()]
    assert opened.gitea.token not in repr(Ledger(opened.project.state).rows(Event))


@pytest.mark.slow
@pytest.mark.parametrize(
    "style", ["squash", *(pytest.param(s, marks=pytest.mark.slow) for s in ("merge", "rebase"))]
)
def test_a_merge_approves_with_the_reviewers_edits(opened, style):
    opened.edit(BRANCH, V2, GOOD_EDIT)
    opened.merge(style=style)
    opened.sync()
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
    assert "rolled back, as what was merged fails the gate" in "\n".join(opened.sync())
    rollout = opened.rollout()
    assert (rollout.stable, rollout.canary, rollout.rolled_back) == (1, None, [2])
    assert (opened.case().state, opened.case().turned_down) == ("open", [])
    assert opened.pull(2)["title"] == "Urgent: roll back shop/product"
    assert opened.status(2) == "success"


@pytest.mark.slow
def test_a_failing_merge_that_no_rollback_undoes_waits_to_be_corrected(opened):
    opened.edit(BRANCH, V2, BAD_EDIT)
    opened.edit(BRANCH, "selectors/shop/product/rollout.yaml", "stable: 2\n")
    opened.merge()
    assert "fails the gate" in opened.warnings()
    assert not (opened.project.root / V2).exists()
    assert "fails the gate" in opened.case().reason

    opened.change_main(V2, GOOD_EDIT)
    opened.sync()
    assert (opened.case().state, opened.rollout().stable) == ("resolved", 2)
    assert opened.open_pulls() == []


@pytest.mark.slow
def test_the_gate_runs_on_a_merge_that_was_pulled_by_hand(opened):
    opened.edit(BRANCH, V2, BAD_EDIT)
    opened.merge(style="squash")
    opened.git("pull")
    opened.sync()
    assert opened.rollout().rolled_back == [2]


@pytest.mark.slow
def test_closing_rejects_and_the_next_draft_has_a_pull_request_of_its_own(opened, monkeypatch):
    monkeypatch.setattr("webmend.review.forges.Gitea.page_size", {"limit": 1})
    opened.call("POST", "/issues/1/comments", body="Not this way")
    opened.call("PATCH", "/pulls/1", state="closed")
    opened.sync()
    assert (opened.case().state, len(opened.case().turned_down)) == ("rejected", 1)
    assert actor(opened, "case_rejected") == ["reviewer"]
    assert opened.case().reason == f"closed in {opened.pull()['html_url']}: Not this way"

    opened.propose(xpath="//body/h1 | //body/h2")
    opened.sync()
    assert opened.case().pull_request == opened.pull(2)["html_url"]


@pytest.mark.slow
@pytest.mark.parametrize("decide", [approve, reject])
def test_a_local_decision_closes_the_pull_request(opened, decide):
    case = decide(opened.project, "shop-product-1", why="ask @reviewer")
    opened.sync()
    assert opened.pull()["state"] == "closed"
    [comment] = opened.call("GET", "/issues/1/comments")
    assert comment["body"] == f"The case is {case.state} in webmend: ask `@reviewer`"
    assert opened.case().state == case.state
    assert sync(opened.project) == []
    assert [V2 in opened.files(pull["number"]) for pull in opened.open_pulls()] == (
        [True] if decide is approve else []
    )


@pytest.mark.slow
def test_a_merge_overrules_a_rejection_that_the_forge_had_not_heard_of(opened):
    reject(opened.project, "shop-product-1")
    opened.merge()
    opened.sync()
    assert (opened.case().state, opened.case().versions) == ("approved", {"selectors": 2})


@pytest.mark.slow
def test_the_cap_holds_across_pages_and_the_oldest_case_goes_next(team):
    team.configure(max_open=3)
    for name in ("product", "offer", "bundle", "voucher"):
        team.propose(name)
    team.sync()
    assert team.sync() == ["shop-voucher-1: waits, as no more than 3 may be open"]
    assert team.pull_count() == 3

    team.merge(2, "squash")
    team.sync()
    assert team.pull(4)["title"] == "Repair shop/voucher"
    assert [team.case(name).state for name in ("product", "offer")] == ["in_review", "approved"]


@pytest.mark.slow
def test_a_reviewers_edits_reach_the_local_branch_and_outlive_a_new_draft(opened):
    opened.edit(BRANCH, V2, GOOD_EDIT)
    opened.sync()
    assert opened.repo.git.show(f"{BRANCH}:{V2}") == GOOD_EDIT.strip()

    opened.propose(xpath="//body/h1 | //body/h2")
    opened.sync()
    [aside] = [branch for branch in opened.branches() if "-edits-" in branch]
    assert opened.read(aside, V2) == GOOD_EDIT
    assert "//body/h2" in opened.read(BRANCH, V2)


@pytest.mark.slow
def test_a_base_that_moved_on_both_sides_keeps_both(opened):
    opened.change_main("theirs.md", "theirs")
    opened.commit({"ours.md": "ours"})
    opened.merge(style="squash")
    opened.sync()
    assert opened.case().state == "approved"
    assert (opened.project.root / "theirs.md").exists()
    assert opened.repo.git.show("main:ours.md") == "ours"


@pytest.mark.slow
def test_the_advice_for_a_base_in_conflict_works_as_given(opened):
    opened.change_main("notes.txt", "theirs\n")
    opened.commit({"notes.txt": "ours\n"})
    arguments = re.search(r"`git (pull.*)`", opened.warnings())[1].split()
    with pytest.raises(git.GitCommandError):
        opened.git(*arguments)
    assert "<<<<<<<" in (opened.project.root / "notes.txt").read_text()


@pytest.mark.slow
def test_a_change_that_the_base_has_overtaken_is_drafted_anew_in_its_pull_request(opened):
    opened.change_main("selectors/shop/product/rollout.yaml", "stable: 1\n")
    opened.sync()
    opened.sync()
    assert (opened.case().state, opened.pull()["state"]) == ("open", "open")

    opened.propose()
    opened.sync()
    opened.merge()
    opened.sync()
    assert (opened.case().state, opened.open_pulls()) == ("approved", [])


@pytest.mark.slow
def test_a_merge_waits_for_local_edits_that_are_in_its_way(opened):
    opened.merge()
    write(opened.project.root, {V2: "mine"})
    assert "commit or stash" in opened.warnings()
    assert (opened.project.root / V2).read_text() == "mine"
    assert (opened.case().state, opened.pull_count()) == ("in_review", 1)

    (opened.project.root / V2).unlink()
    opened.sync()
    assert opened.case().state == "approved"


@pytest.mark.slow
def test_a_refused_push_is_told_once_in_plain_words_and_made_again_later(team):
    team.call("POST", "/branch_protections", rule_name="webmend/shop-offer-*")
    team.propose("offer")
    team.propose("bundle")
    said = webmend(team.project, "rollout", "advance").stderr
    assert [line for line in said.splitlines() if "warning" in line] == [
        "warning: the remote refused the push: "
        "Not allowed to push to protected branch webmend/shop-offer-1"
    ]
    assert team.case("bundle").pull_request and not team.case("offer").pull_request

    team.call("DELETE", "/branch_protections/webmend%2Fshop-offer-*")
    team.sync()
    assert team.case("offer").pull_request


@pytest.mark.slow
def test_a_forge_out_of_reach_is_a_warning_and_loses_nothing(team, serve, monkeypatch):
    case = team.propose()
    team.repo.remote().set_url(str(git_folder := team.project.root.parent / "bare"))
    team.repo.clone(git_folder, bare=True)
    team.configure(url=serve({"*": Reply("Bad gateway", 502)}).url)
    assert "502" in team.warnings()

    shutil.rmtree(git_folder)
    team.configure()
    assert "git:" in team.warnings()

    team.repo.remote().set_url(f"{team.gitea.url}/{team.name}.git")
    monkeypatch.setenv("GITEA_TOKEN", "0123456789abcdef")
    assert "git could not log in to http" in team.warnings()
    assert "0123456789abcdef" not in (problem := team.warnings()) and problem
    monkeypatch.delenv("GITEA_TOKEN")
    assert "set GITEA_TOKEN" in team.warnings()
    assert team.case() == case

    monkeypatch.setenv("GITEA_TOKEN", team.gitea.token)
    team.sync()
    assert team.pull()["state"] == "open"

"""Rollouts, statuses and the website's buttons, on a real Gitea whose main takes no push."""

import httpx2
import pytest

from tests.support.gitea import eventually
from tests.support.projects import webmend, write
from webmend.operate.status import status
from webmend.review.pulls import sync
from webmend.review.rollouts import promote, rollback, widen

pytestmark = pytest.mark.slow
BRANCH = "webmend/shop-product-1"
V2, ROLLOUT = "selectors/shop/product/v2.yaml", "selectors/shop/product/rollout.yaml"
GOOD_EDIT = "layouts: [{fields: {name: '//h2 | //h1'}}]\n"
BAD_EDIT = "layouts: [{fields: {name: //h2}}]\n"


def advice(team):
    return [found.fix for found in status(team.project).findings if found.kind == "unpushed"]


@pytest.fixture
def merged(opened):
    opened.merge(style="squash")
    opened.sync()
    return opened


def test_a_promotion_has_its_own_pull_request_and_no_other_change_carries_it(merged):
    widen(merged.family(), 1, "it does well")
    assert (merged.sync(), advice(merged)) == ([], [])
    promote(merged.family(), "all 36 pages passed")
    merged.commit({"notes.md": "not for anyone yet"})
    merged.propose("offer")
    merged.sync()
    promotion = merged.pull(2)
    assert (promotion["title"], merged.files(2)) == (
        "Promote the canary of shop/product",
        [ROLLOUT],
    )
    assert advice(merged) == [f"merge {promotion['html_url']}"]
    assert [path for path in merged.files(3) if "offer" not in path] == []
    assert merged.comments(1) == [
        "v2 was promoted: all 36 pages passed. Merge #2 for every machine to follow."
    ]

    merged.merge(3, "squash")
    merged.merge(2, "squash")
    merged.sync()
    assert (merged.rollout().stable, merged.case("offer").state) == (2, "approved")
    assert (advice(merged), merged.branches(), merged.sync()) == ([], ["main"], [])


def test_a_rollback_is_urgent_and_holds_while_the_promotion_before_it_is_merged(merged):
    promote(merged.family())
    merged.sync()
    merged.merge(2, "squash")
    rollback(merged.family(), "prices are off")
    merged.sync()
    assert (merged.rollout().stable, merged.rollout().rolled_back) == (1, [2])
    assert merged.pull(3)["title"] == "Urgent: roll back shop/product"
    assert "prices are off" in merged.pull(3)["body"]
    assert merged.comments(1)[-1].startswith("v2 was rolled back: prices are off.")

    merged.close(3)
    merged.sync()
    assert (merged.pull_count(), merged.rollout().stable) == (3, 1)
    assert advice(merged) == [f"reopen and merge {merged.pull(3)['html_url']}"]
    merged.reopen(3)
    merged.merge(3, "rebase")
    merged.sync()
    assert advice(merged) == []
    assert merged.repo.git.rev_parse("main") == merged.tip("main")


def test_a_repair_carries_its_own_familys_rollback_and_says_so(merged):
    rollback(merged.family())
    merged.propose(xpath="//body/h1 | //body/h2")
    merged.sync()
    [retired] = [path for path in merged.files(3) if path.endswith("retired.txt")]
    assert f"It also changes:\n\n- `{retired}`" in merged.pull(3)["body"]
    merged.merge(3, "squash")
    merged.sync()
    assert (merged.rollout().canary.version, merged.rollout().rolled_back) == (3, [2])
    assert (merged.open_pulls(), advice(merged)) == ([], [])


def test_a_base_that_takes_pushes_needs_no_pull_request_for_a_promotion(merged):
    merged.protect(enable_push=True)
    promote(merged.family())
    merged.sync()
    assert "stable: 2" in merged.read("main", ROLLOUT)
    assert merged.pull_count() == 1


def test_an_approval_that_died_after_its_merge_stands_and_reaches_the_forge(opened):
    opened.repo.git.merge("--ff-only", BRANCH)
    said = webmend(opened.project, "review", "reject", "shop-product-1", expect=2).stderr
    assert "approved already" in said
    opened.sync()
    [pull] = opened.open_pulls()
    assert pull["title"] == "Share an approved change to shop/product"
    assert pull["body"].startswith("```diff\n- name: //h1\n+ name: //h1 | //h2\n```")
    opened.merge(pull["number"], "squash")
    opened.sync()
    assert (opened.case().state, advice(opened)) == ("approved", [])


def test_a_revert_on_the_forge_reopens_the_case(merged):
    merged.change_main(ROLLOUT, "stable: 1\n")
    widen(merged.family(), 1, "it does well")
    merged.sync()
    assert (merged.rollout().canary, merged.case().state) == (None, "open")


def test_the_text_and_a_required_status_follow_every_push(opened):
    opened.protect(enable_status_check=True, status_check_contexts=["webmend/replay"])
    body = opened.pull()["body"]
    assert body.startswith("```diff\n- name: //h1\n+ name: //h1 | //h2\n```")
    assert "starts a canary: v2 reads 25% of the pages" in body
    assert opened.status() == "success"

    opened.edit(BRANCH, V2, BAD_EDIT)
    opened.sync()
    body = opened.pull()["body"]
    assert "+ name: //h2\n" in body and "fails the gate" in body
    assert "The name has moved." not in body
    assert opened.status() == "failure"
    assert "status checks" in opened.refusal()

    opened.edit(BRANCH, V2, GOOD_EDIT)
    opened.sync()
    assert "The edited change passes the gate" in opened.pull()["body"]
    opened.merge()


def test_a_persons_own_pull_request_gets_a_status_and_its_code_is_not_run(team, tmp_path):
    sign = tmp_path / "it-ran"
    team.propose_by_hand("repair/checks.py", f"open({str(sign)!r}, 'w')\n")
    team.edit("by-hand-0", "selectors/shop/offer/v1.yaml", BAD_EDIT)
    team.propose_by_hand("README.md", "More words\n")
    team.sync()
    assert (team.status(1), team.status(2)) == ("failure", "success")
    assert (team.pull(1)["body"], sign.exists()) == ("", False)


@pytest.mark.parametrize("style", ["merge", "rebase"])
def test_update_branch_and_a_required_approval(opened, style):
    opened.change_main("README.md", "More words\n")
    opened.protect(
        required_approvals=1, dismiss_stale_approvals=True, block_on_outdated_branch=True
    )
    opened.call("POST", f"/pulls/1/update?style={style}")
    updated = opened.tip(BRANCH)
    opened.sync()
    assert (opened.tip(BRANCH), opened.status()) == (updated, "success")
    assert "The name has moved." in opened.pull()["body"]
    assert "approvals" in opened.refusal()

    opened.call("POST", "/pulls/1/reviews", event="APPROVED")
    assert opened.sync() == []
    opened.merge(style="rebase-merge")
    opened.sync()
    assert (opened.case().state, opened.rollout().canary.version) == ("approved", 2)


def test_reopening_takes_a_rejection_back(opened):
    opened.close()
    opened.sync()
    opened.reopen()
    opened.sync()
    assert (opened.case().state, opened.case().turned_down) == ("in_review", [])
    assert opened.pull_count() == 1


def test_an_outage_at_any_request_of_a_round_is_made_good_by_the_next(opened, monkeypatch):
    opened.edit(BRANCH, V2, BAD_EDIT)
    opened.merge(style="squash")
    opened.propose("offer")
    send, asked = httpx2.Client.send, set()

    def failing_the_first_time(client, request, **options):
        if client is not opened.gitea.client and (request.method, request.url) not in asked:
            asked.add((request.method, request.url))
            raise httpx2.ConnectError("the forge is down")
        return send(client, request, **options)

    monkeypatch.setattr(httpx2.Client, "send", failing_the_first_time)
    eventually(lambda: sync(opened.project) == [])
    assert len(asked) > 5
    assert [(pull["title"], opened.status(pull["number"])) for pull in opened.open_pulls()] == [
        ("Urgent: roll back shop/product", "success"),
        ("Repair shop/offer", "success"),
    ]
    assert (opened.case().state, len(opened.comments(1))) == ("open", 1)


def test_an_edit_that_is_not_committed_rolls_nothing_back(merged):
    write(merged.project.root, {V2: BAD_EDIT})
    merged.sync()
    assert (merged.rollout().canary.version, merged.pull_count()) == (2, 1)


def test_a_local_approval_keeps_the_edits_that_were_pushed_to_the_forge(opened):
    opened.edit(BRANCH, V2, BAD_EDIT)
    said = webmend(opened.project, "review", "approve", "shop-product-1", expect=1).stderr
    assert "took the edits" in said and "fails its replay" in said
    opened.edit(BRANCH, V2, GOOD_EDIT)
    webmend(opened.project, "review", "approve", "shop-product-1")
    assert (opened.project.root / V2).read_text() == GOOD_EDIT


@pytest.fixture
def second_canary(merged):
    """v2 is stable, and v3 has been merged on the forge since the last round."""
    promote(merged.family())
    merged.propose(xpath="//body/h1 | //body/h2")
    merged.sync()
    merged.merge(3, "squash")
    return merged


def test_a_rollback_withdraws_what_was_merged_since_the_last_round(second_canary):
    webmend(second_canary.project, "rollout", "rollback", "shop/product")
    rollout = second_canary.rollout()
    assert (rollout.stable, rollout.canary, rollout.rolled_back) == (2, None, [3])


def test_a_rollback_that_the_forge_has_already_is_not_made_twice(second_canary, tmp_path):
    team, clone = second_canary, second_canary.clone(tmp_path / "clone")
    team.change_main(ROLLOUT, "stable: 2\nprevious: [1]\nrolled_back: [3]\n")
    said = webmend(clone, "rollout", "rollback", "shop/product", expect=2).stderr
    assert "rolled back on the forge already" in said
    assert clone.family("shop/product").selectors.rollout().stable == 2


def test_a_merge_into_another_branch_decides_nothing(opened):
    opened.call("POST", "/branches", new_branch_name="staging", old_ref_name="main")
    opened.call("PATCH", "/pulls/1", base="staging")
    opened.merge(style="squash")
    opened.sync()
    [pull] = opened.open_pulls()
    assert (pull["base"]["ref"], opened.case().pull_request) == ("main", pull["html_url"])

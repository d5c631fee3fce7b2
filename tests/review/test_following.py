"""Cases follow git, and only a person's word bans a selector."""

import git
import pytest

from tests.support.stages import CASE, V2, drop_the_pence
from webmend.errors import UsageError
from webmend.operate.crawling import crawl_and_judge
from webmend.operate.loop import repair, take_candidate
from webmend.project import Project
from webmend.project.rollout import Rollout
from webmend.review.canaries import advance
from webmend.review.changes import reject
from webmend.review.rollouts import rollback


def test_a_change_that_git_has_merged_cannot_be_rejected(staged):
    shop = staged("in_review")
    shop.git.merge("--ff-only", shop.case.branch)  # as `approve` leaves it if it is killed here
    with pytest.raises(UsageError, match="approved already"):
        reject(shop.project, CASE)
    assert (shop.case.state, shop.case.turned_down) == ("approved", [])


def test_a_rejected_change_that_is_merged_after_all_is_approved(staged):
    shop = staged("in_review")
    tip = shop.git.rev_parse(shop.case.branch)
    reject(shop.project, CASE)
    shop.git.merge("--ff-only", tip)
    assert [(c.state, c.turned_down) for c in repair(shop.project).cases] == [("approved", [])]


@pytest.mark.slow
def test_a_clone_drafts_nothing_while_another_machines_canary_is_out(staged, tmp_path):
    git.Repo.clone_from(staged("approved").root, tmp_path / "clone")
    crawl_and_judge(clone := Project(tmp_path / "clone"), "shop")
    assert [case.state for case in repair(clone).cases] == ["approved"]


@pytest.mark.slow
@pytest.mark.parametrize("by_hand", [True, False])
def test_taking_back_a_wrong_edit_does_not_ban_the_selector_that_it_replaced(
    staged, tmp_path, by_hand
):
    shop = staged("approved")
    (right := tmp_path / "right.yaml").write_text((shop.root / V2).read_text())
    shop.commit(V2, drop_the_pence(right.read_text()))
    step = rollback(shop.family) if by_hand else advance(shop.project)[0]
    assert (step.action, shop.case.turned_down) == ("rolled_back", [])
    [case] = (take_candidate(shop.project, CASE, right) if by_hand else repair(shop.project)).cases
    assert (case.state, case.versions) == ("in_review", {"selectors": 3})


def canary(version, share=0.25):
    return {"stable": 1, "canary": {"version": version, "share": share}}


PROMOTED, WITHDRAWN = {"stable": 2, "previous": [1]}, {"stable": 1, "rolled_back": [2]}


@pytest.mark.parametrize(
    ("one", "other", "joined"),
    [
        (canary(2), canary(2, 1), canary(2, 1)),
        (canary(2), PROMOTED, PROMOTED),
        (canary(2, 1), WITHDRAWN, WITHDRAWN),
        (PROMOTED, WITHDRAWN, WITHDRAWN),
        (WITHDRAWN, PROMOTED, WITHDRAWN),
        (canary(3) | PROMOTED, WITHDRAWN, canary(3) | WITHDRAWN),
        (canary(3) | PROMOTED, canary(2), canary(3) | PROMOTED),
        ({"stable": 1}, PROMOTED, {"stable": 1}),
    ],
)
def test_two_copies_of_a_rollout_join_so_that_no_rollback_is_lost(one, other, joined):
    assert Rollout(**one).following(Rollout(**other)) == Rollout(**joined)

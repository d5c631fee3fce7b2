import json

import pytest

from tests.support.projects import webmend
from tests.support.stages import CASE, V2
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.history.timeline import timeline
from webmend.operate.decisions import decide, possible_decisions, revision
from webmend.operate.loop import take_candidate
from webmend.review.summary import summarize_case


def possible(shop):
    return possible_decisions(shop.project, shop.case)


def history(shop):
    events = timeline(Ledger(shop.project.state), CASE, 99)
    return [(event["kind"], event["actor"], event["reason"]) for event in events]


def test_a_change_is_approved_promoted_and_taken_back_by_named_people(staged):
    shop = staged("in_review")
    diff, seen = summarize_case(shop.project, CASE).diff, []
    for decision, offered, said in (
        ("approve", ["approve", "reject", "dismiss"], "Its canary is out"),
        ("promote", ["promote", "rollback"], "Promoted v2 of shop/product."),
        ("rollback", ["rollback"], "Rolled back v2 of shop/product."),
    ):
        assert possible(shop) == offered
        assert V2 in diff and summarize_case(shop.project, CASE).diff == diff
        seen.append(revision(shop.project, shop.case))
        who = {"by": f"{decision}r", "why": "it's so", "seen": seen[-1]}
        assert said in decide(shop.project, CASE, decision, **who)
        before = history(shop)
        with pytest.raises(UsageError, match=rf"already, by {decision}r on 2.* nothing was rec"):
            decide(shop.project, CASE, decision, by="another", seen=seen[-1])
        assert history(shop) == before
    assert len(set(seen)) == 3
    assert (shop.family.selectors.rollout().stable, possible(shop)) == (1, ["dismiss"])
    assert {
        ("case_approved", "approver", "it's so"),
        ("promoted", "promoter", "it's so"),
        ("rolled_back", "rollbackr", "it's so"),
    } < set(history(shop))


def test_a_branch_that_has_moved_or_fails_the_gate_is_refused(staged):
    shop = staged("in_review")
    seen = revision(shop.project, shop.case)
    shop.git.checkout(shop.case.branch)
    shop.commit(V2, (shop.root / V2).read_text().replace("//h1", "//h2"))
    shop.git.checkout("main")
    with pytest.raises(UsageError, match="has changed since you looked at it"):
        decide(shop.project, CASE, "reject", by="me", seen=seen)
    with pytest.raises(UsageError, match=r"fails its replay: .*name"):
        decide(shop.project, CASE, "approve", by="me")
    with pytest.raises(UsageError, match="no change out that can be promoted"):
        decide(shop.project, CASE, "promote", by="me")
    assert shop.case.state == "in_review"

    decide(shop.project, CASE, "reject", by="me")
    assert "//h2" in summarize_case(shop.project, CASE).diff
    with pytest.raises(UsageError, match="rejected already, by me"):
        decide(shop.project, CASE, "approve", by="you")
    decide(shop.project, CASE, "dismiss", by="you")
    with pytest.raises(UsageError, match="dismissed already, by you"):
        decide(shop.project, CASE, "reject", by="me")
    assert possible(shop) == []


@pytest.mark.slow
def test_a_command_that_repeats_an_approval_says_that_it_recorded_nothing(staged):
    result = webmend(staged("approved").project, "review", "approve", CASE, "--json")
    assert "nothing was recorded" in result.stderr
    assert json.loads(result.stdout)["cases"][0]["state"] == "approved"


@pytest.mark.parametrize("form", ["answer", "version"])
def test_a_refused_candidate_is_in_the_history(staged, tmp_path, form):
    shop, path = staged("in_review"), tmp_path / "candidate.yaml"
    version = shop.family.selectors.path(1).read_text().replace("//p[@class='price']", "//h1")
    answer = "answers: [{target: price, xpath: //h1}]"
    path.write_text(answer if form == "answer" else version)
    with pytest.raises(UsageError, match="fails the gate"):
        take_candidate(shop.project, CASE, path, by="me")
    [event] = Ledger(shop.project.state).rows(Event, "kind = 'candidate_refused'")
    assert event.detail["selectors"] == {"price": "//h1"}
    assert event.reason.startswith("price: //h1 was refused: could not repair price")
    assert ("candidate_refused", "me", event.reason) in history(shop)

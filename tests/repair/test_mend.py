"""Proposers in turn, one revision each, and the gate's last word."""

import pytest

from tests.support.stools import (
    AMOUNT,
    SOLD_OUT,
    Scripted,
    evidence,
    extractor,
    layout,
    proposal,
    records,
    redesigned,
    truth,
)
from webmend.learn.tasks import RefusedSelector
from webmend.project.selectors import Selector
from webmend.repair.mend import handover, judge, mend
from webmend.repair.proposers.interface import UnavailableError

RIGHT, WAS_PRICE, FEE = {"price": AMOUNT}, {"price": "//s"}, {"price": "//span[@class='extra']"}
SKU = {"sku": "//span[@class='ref']"}


def two_breaks():
    return evidence(redesigned(sku="ref"), ["price", "sku"])


def test_a_refused_answer_gets_one_revision_with_the_failed_checks():
    proposer = Scripted([WAS_PRICE, RIGHT])
    repair_result = mend(evidence(), [proposer])
    assert repair_result.complete
    [refusal] = proposer.tasks[1].refusals
    assert (refusal.selector.xpath, refusal.reason.split(":")[0]) == ("//s", "schema")
    assert repair_result.refusals == [refusal]


def test_there_is_no_second_revision():
    proposer = Scripted([WAS_PRICE, FEE, RIGHT])
    repair_result = mend(evidence(), [proposer])
    assert (repair_result.candidate, len(proposer.tasks), len(repair_result.refusals)) == (
        None,
        2,
        2,
    )


def test_the_next_proposer_gets_only_what_is_still_broken():
    first, second = Scripted([SKU], "first"), Scripted([RIGHT], "second")
    repair_result = mend(two_breaks(), [first, second])
    assert [task.targets for task in second.tasks] == [["price"]]
    assert {t: fix.proposer for t, fix in repair_result.fixes.items()} == {
        "sku": "first",
        "price": "second",
    }
    assert repair_result.complete


def test_a_partial_candidate_keeps_what_passed_and_nothing_that_failed():
    repair_result = mend(two_breaks(), [Scripted([SKU | WAS_PRICE])])
    assert not repair_result.complete
    assert (list(repair_result.fixes), list(repair_result.unrepaired)) == (["sku"], ["price"])
    assert records(repair_result.candidate, redesigned([0], sku="ref")) == [
        truth(0) | {"price": None}
    ]


@pytest.mark.slow
def test_a_break_that_detection_missed_is_found_and_asked_about():
    proposer = Scripted([RIGHT | SKU])
    assert mend(evidence(redesigned(sku="ref")), [proposer]).complete
    assert proposer.tasks[0].targets == ["price", "sku"]


def test_an_answer_for_a_field_that_was_not_asked_about_is_dropped():
    repair_result = mend(evidence(), [Scripted([RIGHT | {"name": "//main//h1"}])])
    assert list(repair_result.fixes) == ["price"]


@pytest.mark.parametrize(("pages", "held_back"), [(1, 0), (2, 0), (3, 1), (6, 2)])
def test_a_third_of_the_changed_pages_is_held_back(pages, held_back):
    proposer = Scripted([RIGHT])
    assert mend(evidence(redesigned(range(pages))), [proposer]).held_back == held_back
    assert len(proposer.tasks[0].changed) == pages - held_back


def test_the_only_sold_out_page_is_not_held_back():
    proposer = Scripted([RIGHT])
    mend(evidence(redesigned([0, 1, SOLD_OUT])), [proposer])
    assert any("Sold out" in page.text for page in proposer.tasks[0].changed)


def test_a_selector_that_fits_only_the_shown_pages_fails_on_the_others():
    proposer = Scripted([{"price": f"{AMOUNT}[starts-with(., '£2')]"}, RIGHT])
    repair_result = mend(evidence(redesigned([0, 1, 4])), [proposer])
    assert [len(task.changed) for task in proposer.tasks] == [2, 3]
    assert (repair_result.complete, repair_result.held_back) == (True, 0)


def test_a_selector_that_a_reviewer_rejected_is_not_taken_again():
    rejected = RefusedSelector("price", Selector(xpath=AMOUNT), "that is the trade price")
    repair_result = mend(evidence(refusals=[rejected]), [Scripted([RIGHT, RIGHT])])
    assert "that is the trade price" in repair_result.unrepaired["price"]


def test_an_outage_postpones_only_what_is_left():
    class Unreachable:
        name = "far"

        def propose(self, task):
            raise UnavailableError("no route")

    assert mend(evidence(), [Unreachable()]).postponed == "no route (proposer: far)"
    rescued = mend(evidence(), [Unreachable(), Scripted([RIGHT])])
    assert (rescued.complete, rescued.postponed) == (True, "")


@pytest.mark.parametrize(("second", "agreed"), [("//main//p/span", True), ("//em", False)])
def test_a_second_opinion_that_passes_with_other_values_makes_it_ambiguous(second, agreed):
    offer = '<p class="price">£{price}</p><p>Batch <em>B-{cents}</em></p>'
    pages = redesigned([5, 6, 7], sku="ref", offer=offer)
    checker = Scripted([{"sku": second}], "doubter", second_opinion=True)
    repair_result = mend(evidence(pages, ["sku"]), [Scripted([SKU]), checker])
    assert repair_result.complete is agreed
    assert agreed or "ambiguous" in repair_result.unrepaired["sku"]


def test_without_changed_pages_nobody_is_asked():
    proposer = Scripted([RIGHT])
    assert "crawl again" in mend(evidence([]), [proposer]).unrepaired["price"]
    assert not proposer.tasks


def test_the_handover_is_what_the_next_proposer_would_get():
    second = Scripted([])
    mend(facts := two_breaks(), [Scripted([SKU]), second])
    assert handover(facts, [Scripted([SKU])]) == second.tasks[0]


def test_a_persons_answer_completes_what_proposers_found():
    assert judge(two_breaks(), proposal(RIGHT), [Scripted([SKU])]).complete


def test_a_persons_wrong_answer_is_not_covered_up_by_a_proposers_right_one():
    repair_result = judge(evidence(), proposal(WAS_PRICE), [Scripted([RIGHT])])
    assert (repair_result.complete, list(repair_result.unrepaired)) == (False, ["price"])


@pytest.mark.parametrize(
    ("layouts", "complete"),
    [
        ([layout("//div[@class='buy-box']", **RIGHT), layout()], True),
        ([layout("//div[@class='buy-box']", **FEE), layout()], False),
        ([layout("//div[@class='buy-box']", **RIGHT)], False),
        ([layout(**RIGHT)], False),
        ([layout()], False),
    ],
)
def test_a_version_written_by_hand_goes_through_the_same_gate(layouts, complete):
    assert judge(evidence(), extractor(*layouts).selectors).complete is complete


def test_the_report_says_when_a_second_opinion_could_not_be_had():
    class Down:
        name, second_opinion = "down", True

        def propose(self, task):
            raise UnavailableError("the budget is spent")

    result = mend(evidence(), [Scripted([{"price": AMOUNT}]), Down()])
    assert result.complete
    assert any("no second opinion: the budget is spent" in w for w in result.verdict.warnings)

from concurrent.futures import ThreadPoolExecutor

import pytest

from webmend.errors import UsageError
from webmend.history.cases import Alarm, Cases
from webmend.history.ledger import Ledger
from webmend.history.timeline import timeline


@pytest.fixture
def cases(tmp_path):
    return Cases(tmp_path)


def test_a_family_has_one_live_case_of_a_kind(cases):
    with ThreadPoolExecutor(4) as pool:
        opened = pool.map(lambda _: cases.open("selectors", "shop", "product", "broke"), range(4))
    assert {case.id for case in opened} == {"shop-product-1"}
    assert cases.open("strategy", "shop", "product", "blocked").id == "shop-product-2"


def test_a_break_after_a_resolved_one_is_a_new_case(cases):
    cases.move(cases.open("selectors", "shop", "product", "broke"), "resolved", "mended")
    assert cases.open("selectors", "shop", "product", "again").id == "shop-product-2"


def test_only_a_change_of_state_is_an_event(cases):
    case = cases.open("selectors", "shop", "product", "broke")
    for reason in ("ambiguous", "still ambiguous"):
        cases.move(case, "needs_person", reason)
    events = timeline(Ledger(cases.state), case.id, 10)
    assert [(e["kind"], e["reason"]) for e in events] == [
        ("case_opened", "broke"),
        ("case_needs_person", "ambiguous"),
    ]


def test_an_id_is_no_path(cases):
    cases.open("selectors", "shop", "product", "broke")
    with pytest.raises(UsageError, match="there is no case"):
        cases.get("../cases/shop-product-1")


def test_a_case_is_labelled_by_what_opened_it_and_keeps_its_kind(cases):
    alarm = Alarm(family="product", target="price", rule="missing", detail="is gone")
    cases.open("skill", "shop", "product", "scouting")
    cases.open("skill", "skills", "json-ld", "recorded by the person")
    cases.open("selectors", "spider", "product", "adopts parse_product")
    cases.open("selectors", "shop", "product", "broke", alarms=[alarm])
    assert [(one["kind"], one["label"]) for one in (case.summary() for case in cases.all())] == [
        ("skill", "new site"),
        ("skill", "skill"),
        ("selectors", "adoption"),
        ("selectors", "selectors"),
    ]

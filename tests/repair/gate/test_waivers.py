"""A person may waive one check on one field."""

import pytest
import yaml

from tests.support.stools import (
    AMOUNT,
    Scripted,
    evidence,
    extractor,
    known_good,
    layout,
    redesigned,
    truth,
)
from webmend.errors import UsageError
from webmend.project import yamlfile
from webmend.project.selectors import Selectors
from webmend.repair.gate import replay
from webmend.repair.mend import judge, mend
from webmend.review.selector_report import selector_changes

GUARD = "//div[@class='buy-box']"
STRUCK = '<s class="amount">£{price}</s>'
HIDDEN = '<b hidden class="amount">£{price}</b>'
FEE = '<p>Deposit: <b class="amount">£{price}</b></p>'


def waiver(check, field="price", reason="It is the price."):
    return {"field": field, "check": check, "reason": reason}


def version(*waivers):
    return extractor(layout(GUARD, price=AMOUNT) | {"waivers": list(waivers)}, layout())


def failed(candidate, offer):
    verdict = replay(candidate, known_good(), redesigned(offer=offer), previous=extractor())
    return {(check.target, check.name) for check in verdict.failures}


@pytest.mark.parametrize(
    ("offer", "check", "other"),
    [
        (STRUCK, "semantics", "provenance"),
        (FEE, "semantics", "provenance"),
        (HIDDEN, "provenance", "semantics"),
    ],
)
def test_a_waiver_lifts_one_check_on_one_field(offer, check, other):
    for beside_the_point in (waiver(other), waiver(check, "name")):
        assert ("price", check) in failed(version(beside_the_point), offer)
    assert not failed(version(waiver(check)), offer)
    [record] = version(waiver(check))(redesigned(offer=offer)[0]).records
    assert (record.plain(), record.problems) == (truth(0), [])


def test_the_other_check_and_the_schema_still_hold():
    both = '<s hidden class="amount">£{price}</s>'
    assert ("price", "semantics") in failed(version(waiver("provenance")), both)
    waived = version(waiver("provenance"), waiver("semantics"))
    assert ("price", "schema") in failed(waived, '<b class="amount">Ask us</b>')


def test_a_refusal_says_how_to_waive_and_the_review_shows_the_waiver():
    facts = evidence(redesigned(offer=FEE))
    refused = mend(facts, [Scripted([{"price": AMOUNT}])])
    assert "{field: price, check: semantics, reason: WHY}" in selector_changes(facts, refused)
    result = judge(facts, version(*yaml.safe_load(refused.waiver)["waivers"]).selectors)
    assert result.complete
    report = selector_changes(facts, result)
    assert "| `price` | semantics | **new** | WHY |" in report
    assert "| `price` | semantics | **waived** |" in report


def test_a_proposed_selector_does_not_inherit_a_waiver():
    waivers = [waiver("semantics"), waiver("provenance", "name")]
    current = extractor(layout(price=AMOUNT) | {"waivers": waivers})

    def repair(offer):
        changed = redesigned(offer=offer.replace("amount", "sum"))
        facts = evidence(changed, current=current, examples=known_good(offer=FEE))
        return mend(facts, [Scripted([{"price": "//b[@class='sum']"}])])

    assert "is a fee" in repair(FEE).unrepaired["price"]
    new, old = repair('<b class="amount">£{price}</b>').candidate.layouts
    assert [w.field for w in new.waivers] == ["name"]
    assert [w.field for w in old.waivers] == ["price", "name"]


@pytest.mark.parametrize(
    ("waivers", "problem"),
    [
        ([waiver("schema")], "the schema check cannot be waived"),
        ([waiver("regression")], "'regression' is no check that can be waived"),
        ([waiver(["semantics", "provenance"])], "is no check that can be waived"),
        ([waiver("semantics", reason=" ")], "needs a reason"),
        ([{"field": "price", "check": "semantics"}], "needs a reason"),
        ([waiver("semantics", "prise")], "no field 'prise'"),
        ([waiver("semantics")] * 2, "waived twice"),
        (["price"], "three keys"),
    ],
)
def test_a_bad_waiver_is_explained(tmp_path, waivers, problem):
    path = tmp_path / "v2.yaml"
    path.write_text(yaml.safe_dump({"layouts": [{"fields": {"price": "//b"}, "waivers": waivers}]}))
    with pytest.raises(UsageError, match=problem):
        yamlfile.load(path, Selectors)

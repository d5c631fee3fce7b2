"""Whatever a shop's redesign does, a repair is right or absent."""

from dataclasses import dataclass, replace
from functools import cache
from random import Random

import pytest

from tests.support.redesigns import Design, catalogue, on_sale
from tests.support.stools import NOW, THEN, Scripted, extractor
from webmend.learn.tasks import Example
from webmend.repair.drift import broken_targets
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.results import RepairEvidence

SEEDS = range(15)
MORE_SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(15, 60)]
UNREPAIRED = (23, 29)  # The built-in proposer does not repair the price of these shops.


@dataclass
class Shop:
    evidence: RepairEvidence
    truths: dict  # every page of both designs, most of which a repair never sees
    design: Design

    def misreadings(self, repair_result):
        """Values that a crawl would deliver wrongly, and any that a complete repair loses."""
        read = replace(self.evidence.current, selectors=repair_result.candidate)
        return [
            (page.url, name, value)
            for page, truth in self.truths.items()
            for name, value in read(page).records[0].plain().items()
            if value != truth[name]
            and (repair_result.complete or (value and name in repair_result.fixes))
        ]


def shop(seed):
    random = Random(seed)
    old, before = Design.plain(random), catalogue(random)
    new, after = old.redesigned(random), on_sale(random, before)
    old_pages = {old.page(product, before, THEN): product.record for product in before}
    new_pages = {new.page(product, after, NOW): product.record for product in after}
    current = extractor({"fields": old.selectors})
    examples = [Example(page, [record]) for page, record in old_pages.items()][:4]
    changed = list(new_pages)[1:8]
    targets = list(broken_targets(current, examples, changed))
    return Shop(RepairEvidence(current, targets, examples, changed), old_pages | new_pages, new)


@cache
def repaired(seed):
    broken = shop(seed)
    return broken, mend(broken.evidence, [BuiltinProposer()])


@pytest.mark.parametrize("seed", [*SEEDS, *MORE_SEEDS])
def test_a_repair_is_right_or_absent(seed):
    broken, repair_result = repaired(seed)
    assert "price" in {*repair_result.fixes, *repair_result.unrepaired}
    assert repair_result.candidate is None or broken.misreadings(repair_result) == []


def test_most_redesigns_are_repaired():
    left = [seed for seed in SEEDS if not repaired(seed)[1].complete]
    assert len(left) <= len(SEEDS) // 5, left


@pytest.mark.parametrize("seed", [*SEEDS[:5], *MORE_SEEDS[:15]])
def test_the_gate_passes_the_right_price_and_no_wrong_one_whoever_proposes_it(seed):
    broken, repair_result = repaired(seed)
    if right := repair_result.fixes.get("price"):
        again = mend(
            broken.evidence, [Scripted([{t: f.new for t, f in repair_result.fixes.items()}])]
        )
        assert again.fixes["price"].new == right.new
    else:
        assert seed in UNREPAIRED
    amounts = "//body//*[text()[contains(., '£')]]"
    guesses = [f"({amounts})[{place}]" for place in (1, 2, 3, 4, "last() - 1")]
    for guess in (*guesses, f"//*[@class='{broken.design.decoy_class}']"):
        repair_result = mend(broken.evidence, [Scripted([{"price": guess}])])
        assert repair_result.candidate is None or broken.misreadings(repair_result) == [], guess

"""Whatever a shop's redesign does, a repair is right or absent."""

from dataclasses import dataclass, replace
from functools import cache
from random import Random

import pytest

from tests.support.redesigns import Design, catalogue, on_sale
from tests.support.stools import NOW, THEN, Scripted, extractor
from webmend.repair.drift import broken_targets
from webmend.repair.mend import mend
from webmend.repair.mending import Evidence
from webmend.repair.proposers.builtin import BuiltinProposer
from webmend.repair.proposers.interface import Example

SEEDS = range(15)
MORE_SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(15, 60)]


@dataclass
class Shop:
    evidence: Evidence
    truths: dict  # every page of both designs, most of which a repair never sees
    design: Design

    def misreadings(self, mending):
        """Values that a crawl would deliver wrongly, and any that a complete repair loses."""
        read = replace(self.evidence.current, selectors=mending.candidate)
        return [
            (page.url, name, value)
            for page, truth in self.truths.items()
            for name, value in read(page).records[0].plain().items()
            if value != truth[name] and (mending.complete or (value and name in mending.fixes))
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
    return Shop(Evidence(current, targets, examples, changed), old_pages | new_pages, new)


@cache
def repaired(seed):
    broken = shop(seed)
    return broken, mend(broken.evidence, [BuiltinProposer()])


@pytest.mark.parametrize("seed", [*SEEDS, *MORE_SEEDS])
def test_a_repair_is_right_or_absent(seed):
    broken, mending = repaired(seed)
    assert "price" in {*mending.fixes, *mending.unrepaired}
    assert mending.candidate is None or broken.misreadings(mending) == []


def test_most_redesigns_are_repaired():
    left = [seed for seed in SEEDS if not repaired(seed)[1].complete]
    assert len(left) <= len(SEEDS) // 5, left


@pytest.mark.parametrize("seed", [*SEEDS[:5], *MORE_SEEDS[:15]])
def test_the_gate_passes_no_wrong_price_whoever_proposes_it(seed):
    broken = shop(seed)
    amounts = "//body//*[text()[contains(., '£')]]"
    guesses = [f"({amounts})[{place}]" for place in (1, 2, 3, 4, "last() - 1")]
    for guess in (*guesses, f"//*[@class='{broken.design.decoy_class}']"):
        mending = mend(broken.evidence, [Scripted([{"price": guess}])])
        assert mending.candidate is None or broken.misreadings(mending) == [], guess

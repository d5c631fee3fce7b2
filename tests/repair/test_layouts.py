"""Where a repair puts its selectors."""

from dataclasses import replace

from tests.support.stools import (
    AMOUNT,
    CAROUSEL,
    NOW,
    SOLD_OUT,
    Scripted,
    evidence,
    extractor,
    known_good,
    layout,
    page,
    records,
    redesigned,
    truth,
)
from webmend.repair.mend import mend


def mended(facts, **selectors):
    repair_result = mend(facts, [Scripted([selectors])])
    assert repair_result.complete, repair_result.unrepaired
    return repair_result.candidate


def test_a_selector_that_fits_old_and_new_pages_goes_in_place():
    both = "//h1/following-sibling::p[contains(@class, 'price')]"
    pages = redesigned(offer='<p class="price large">£{price}</p>')
    [only] = mended(evidence(pages), price=both).layouts
    assert (only.when, only.fields["price"].xpath) == (None, both)


def test_otherwise_a_guarded_layout_goes_in_front_of_the_old_one():
    candidate = mended(evidence(), price=AMOUNT)
    assert candidate.layouts[0].when
    assert candidate.layouts[1:] == extractor().selectors.layouts
    pages = [*redesigned(range(9)), *map(page, range(9))]
    assert records(candidate, pages) == [*map(truth, range(9))] * 2


def test_the_guard_matches_a_sold_out_page_that_it_never_saw():
    candidate = mended(evidence(redesigned([0, 1, 3])), price=AMOUNT)
    [unseen] = redesigned([SOLD_OUT])
    assert extractor(*candidate.layouts).layout_index(unseen) == 0
    assert records(candidate, [unseen]) == [truth(SOLD_OUT)]


def test_the_guard_names_no_record_and_no_state():
    pages = redesigned([0], block="in-stock oak-stool st-410 zone")
    assert "zone" in str(mended(evidence(pages), price=AMOUNT).layouts[0].when)


def test_a_time_guards_pages_that_structure_cannot_tell_apart():
    old, new = "<p><b>£{price}</b> <b>2 legs</b></p>", "<p><b>2 legs</b> <b>£{price}</b></p>"
    changed = [page(number, NOW, offer=new) for number in range(4)]
    current = extractor(layout(price="//main//p/b[1]"))
    facts = evidence(changed, current=current, examples=known_good(offer=old))
    candidate = mended(facts, price="//main//p/b[2]")
    assert (candidate.layouts[0].when, candidate.layouts[0].since) == (None, NOW)
    assert records(candidate, [page(7, offer=old), page(7, NOW, offer=new)]) == [truth(7)] * 2


def test_without_structure_or_time_to_go_by_the_old_pages_are_not_given_up():
    old, new = "<p><b>£{price}</b> <b>2 legs</b></p>", "<p><b>2 legs</b> <b>£{price}</b></p>"
    changed = [page(number, None, offer=new) for number in range(4)]
    current = extractor(layout(price="//main//p/b[1]"))
    facts = evidence(changed, current=current, examples=known_good(offer=old))
    repair_result = mend(facts, [Scripted([{"price": "//main//p/b[2]"}])])
    assert repair_result.candidate is None
    assert "regression" in repair_result.unrepaired["price"]


def test_both_halves_of_an_ab_test_are_read():
    pages = [*redesigned([0, 2, 4, 6]), *(page(number, NOW) for number in (1, 3, 5))]
    candidate = mended(evidence(pages), price=AMOUNT)
    assert records(candidate, pages) == [*map(truth, (0, 2, 4, 6, 1, 3, 5))]


def test_a_scope_that_is_gone_is_replaced():
    current = extractor(layout(scope="//div[@class='product']"))
    candidate = mended(evidence(current=current), price=AMOUNT)
    assert "buy-box" in str(candidate.layouts[0].scope)
    assert records(candidate, redesigned([7])) == [truth(7)]


def test_a_wrong_value_does_not_take_the_scope_away():
    current = extractor(layout(scope="//div[@class='product']"))
    pages = redesigned(block="product", after='<div><b class="sum">£5.00</b></div>')
    repair_result = mend(
        evidence(pages, current=current), [Scripted([{"price": "//b[@class='sum']"}])]
    )
    assert "provenance" in repair_result.unrepaired["price"]


def test_pages_that_only_lost_their_guard_need_no_proposer():
    current = extractor(layout(when="//div[@class='product']"))
    pages = [page(number, NOW, block="item") for number in range(4)]
    candidate = mended(evidence(pages, [":layout"], current))
    assert records(candidate, pages) == [*map(truth, range(4))]


def test_a_second_redesign_keeps_both_earlier_layouts():
    first = mended(evidence(), price=AMOUNT)
    examples = [*known_good(), *(replace(e, page=redesigned([0])[0]) for e in known_good([0]))]
    pages = redesigned(offer='<em class="cost">£{price}</em>', after=CAROUSEL + '<hr class="end">')
    facts = evidence(pages, current=extractor(*first.layouts), examples=examples)
    candidate = mended(facts, price="//em")
    assert records(candidate, [page(5), *redesigned([5]), pages[5]]) == [truth(5)] * 3

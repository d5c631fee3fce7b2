"""What the gate says of a product page's selectors."""

from dataclasses import replace

import pytest

from tests.support import stools
from tests.support.stools import AMOUNT, extractor, known_good, layout, redesigned
from webmend.repair.gate import replay, speed

GUARD = "//div[@class='buy-box']"


def verdict_on(pages=None, examples=None, check=None, when=GUARD, **fields):
    """Of a new layout for the redesigned pages, in front of the old one."""
    candidate = extractor(layout(when, **{"price": AMOUNT} | fields), layout(), check=check)
    examples = known_good() if examples is None else examples
    return replay(candidate, examples, pages or redesigned(), previous=extractor())


def failed(verdict):
    return {(check.target, check.name) for check in verdict.failures}


def test_the_right_candidate_passes_four_checks_on_each_field():
    verdict = verdict_on()
    assert verdict.passed
    names = [check.name for check in verdict.checks if check.target == "price"]
    assert names == ["schema", "semantics", "provenance", "regression"]


@pytest.mark.parametrize(
    ("target", "selector", "check"),
    [
        ("price", "//*[@class='gone']", "schema"),
        ("price", "//p[@class='stock']", "schema"),
        ("price", "//s", "semantics"),
        ("price", "//span[@class='extra']", "semantics"),
        ("price", "(//li/p[@class='price'])[1]", "provenance"),
        ("price", "//span[@class='basket']", "schema"),
        ("price", "//b[@class='gift']", "provenance"),
        ("availability", "//h1", "schema"),
        ("name", "//title", "semantics"),
        ("name", "//span[@class='sku']", "regression"),
        ("sku", "//h1", "regression"),
    ],
)
def test_a_wrong_node_fails_the_check_that_names_its_fault(target, selector, check):
    assert (target, check) in failed(verdict_on(**{target: selector}))


@pytest.mark.parametrize(
    "offer",
    [
        '<p>Was <i class="decoy">£{was}</i></p>',
        '<p>RRP: <i class="decoy">£{was}</i></p>',
        '<p>You save <i class="decoy">£{was}</i></p>',
        '<p>or <i class="decoy">£{was}</i> a month</p>',
        '<p hidden><i class="decoy">£{was}</i></p>',
        '<p><i class="decoy">{was}</i> cm high</p>',
    ],
)
def test_an_amount_that_is_not_the_price_fails(offer):
    pages = redesigned(offer='<b class="amount">£{price}</b>' + offer)
    assert verdict_on(pages, price="//i[@class='decoy']").faults.keys() == {"price"}
    assert verdict_on(pages).passed


@pytest.mark.parametrize(
    ("target", "selector"),
    [
        ("price", "'£20.50'"),
        ("price", "concat('£', '20.50')"),
        ("price", "concat('£', count(//p), '.50')"),
        ("price", "translate(//b[@class='amount'], '5', '9')"),
        ("price", "//b[.='£20.50']"),
        ("price", {"xpath": AMOUNT, "regex": r"(£20\.50)"}),
        ("price", "//div[p/span='ST-410']//b"),
        ("name", "//*[text()='Oak stool']"),
        ("availability", "string('In stock')"),
        ("availability", {"in": "//title", "json": "'In stock'"}),
    ],
)
def test_a_selector_may_not_hold_or_make_up_the_value(target, selector):
    verdict = verdict_on(redesigned([0]), **{target: selector})
    assert (target, "provenance") in failed(verdict)


def test_a_selector_may_tidy_the_text_of_a_node():
    assert verdict_on(price=f"normalize-space({AMOUNT})", name="string(//h1)").passed


def test_tidying_a_was_price_does_not_hide_where_it_stands():
    assert ("price", "semantics") in failed(verdict_on(price="normalize-space(//s)"))


@pytest.mark.parametrize("when", [f"{GUARD}[h1='Oak stool']", f"{GUARD}[contains(., 'ST-410')]"])
def test_a_guard_may_not_test_a_records_value(when):
    assert failed(verdict_on(redesigned([0]), when=when)) == {(":layout", "provenance")}


def test_a_candidate_must_still_read_the_fixtures():
    in_place = extractor(layout(price=AMOUNT))
    verdict = replay(in_place, known_good(), redesigned(), previous=extractor())
    assert ("price", "regression") in failed(verdict)
    assert "recorded '20.50', read nothing (fixture fixture-0)" in verdict.faults["price"]


def test_a_fixture_has_no_say_on_a_field_that_it_did_not_record():
    schema = stools.SCHEMA + "  care: {type: text}"
    assert replay(extractor(schema=schema), known_good()).passed


def test_a_fixture_that_recorded_no_price_refuses_one():
    fallback = extractor(layout(price="(//p[@class='price'] | //b[@class='amount'])[1]"))
    [sold_out] = known_good([stools.SOLD_OUT])
    offered = replace(sold_out, page=stools.page(0))
    assert "recorded nothing, read '20.50'" in replay(fallback, [offered]).faults["price"]


def test_the_projects_own_check_has_its_say():
    def check(record):
        if record["price"] and record["price"] > 30:
            yield "price", "no stool costs that much"

    verdict = verdict_on(check=check)
    assert failed(verdict) == {("price", "semantics")}
    assert "no stool costs that much" in verdict.faults["price"]


def test_a_value_outside_the_scope_fails():
    verdict = verdict_on(scope="//div[@class='offer']")
    assert ("sku", "provenance") in failed(verdict)


def test_a_price_that_really_changed_passes_and_is_shown():
    verdict = verdict_on(redesigned(offer='<b class="amount">£1{price}</b>'))
    assert verdict.passed
    assert "recorded '20.50' for this URL, read '120.50'" in verdict.warnings[0]


def test_the_recorded_price_is_no_excuse_for_reading_a_was_price():
    sale = '<p>Was <i class="old">£{price}</i></p><b class="amount">£1{price}</b>'
    assert not verdict_on(redesigned(offer=sale), price="//i").passed


def test_a_small_amount_beside_the_recorded_price_is_not_the_price():
    pages = redesigned(offer='<b class="amount">£{price}</b><p><i>£0.{cents:.2}</i></p>')
    assert "the page still shows it" in verdict_on(pages, price="//i").faults["price"]


@pytest.mark.parametrize(("scale", "passes"), [(0.01, True), (0.02, False), (0.1, False)])
def test_a_scale_only_turns_cents_into_the_price(scale, passes):
    pages = redesigned(offer='<b data-price="{cents}">£{price}</b>')
    assert verdict_on(pages, price={"xpath": "//@data-price", "scale": scale}).passed is passes


@pytest.mark.parametrize(("stated", "passes"), [("price", True), ("was", False)])
def test_embedded_data_gives_way_to_the_visible_price(stated, passes):
    data = f'<script id="state" type="application/json">{{{{"p": "{{{stated}}}"}}}}</script>'
    pages = redesigned(offer='<b class="amount">£{price}</b>' + data)
    assert verdict_on(pages, price={"in": "//script", "json": "p"}).passed is passes


def test_another_amount_may_not_stand_in_on_a_sold_out_page():
    pages = redesigned(
        offer='<div><b class="amount">£{price}</b></div>',
        after='<div>Your initials carved on it: <b class="amount">£15.00</b></div>',
    )
    assert "initials" in verdict_on(pages, price=f"({AMOUNT})[1]").faults["price"]
    assert verdict_on(pages, price=f"{GUARD}{AMOUNT}").passed


@pytest.mark.parametrize("source", [{}, {"xpath": GUARD}])
def test_a_regex_does_not_hide_where_its_match_stands(source):
    pages = redesigned(offer="<p>Was <i>£{was}</i></p><p><b>£{price}</b></p>")
    assert "price" in verdict_on(pages, price=source | {"regex": r"£\d+\.50"}).faults
    assert verdict_on(sku={"xpath": GUARD, "regex": r"Article (\S+)"}).passed


def test_sold_out_pages_alone_cannot_test_a_price_and_the_verdict_says_so():
    verdict = verdict_on(redesigned([stools.SOLD_OUT]))
    assert verdict.passed
    assert "not tested" in verdict.warnings[0]


def test_a_verdict_without_known_good_pages_says_so():
    assert "regression was not tested" in verdict_on(examples=[]).warnings[-1]


@pytest.mark.parametrize(("price", "passes"), [(AMOUNT, True), ("//span[@class='extra']", False)])
def test_a_candidates_own_output_is_no_evidence_for_it(price, passes):
    candidate = extractor(layout(GUARD, price=price), layout())
    pages = redesigned([0, 1], offer=stools.REDESIGN["offer"].replace("4.95", "{was}"))
    own = [
        stools.Example(page, [record.plain() for record in candidate(page).records], is_own=True)
        for page in pages
    ]
    assert replay(candidate, [*known_good(), *own], previous=extractor()).passed is passes


@pytest.mark.parametrize(
    "selector",
    [
        "//*[count(//*[count(//*[count(//*) > 1]) > 1]) > 1]",
        "//i[count(following-sibling::i[count(following-sibling::i) > 0]) > 0]",
    ],
)
def test_a_slow_selector_is_stopped(selector, monkeypatch):
    monkeypatch.setattr(speed, "SECONDS", 0.2)
    verdict = verdict_on(redesigned([0], after="<i>x</i>" * 2000), price=selector)
    assert "was stopped" in verdict.faults["price"]


def test_a_selector_that_only_looks_slow_passes():
    assert verdict_on(price="//h1/following::b[ancestor::div[@class='offer']][1]").passed


def test_a_finding_under_an_unknown_name_fails_the_candidate(monkeypatch):
    def misspelt(reading):
        yield reading.finding("price", "semantic", "is wrong")

    monkeypatch.setattr("webmend.repair.gate.verdict.problems", misspelt)
    assert failed(verdict_on()) == {("price", "semantic")}

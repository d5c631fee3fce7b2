"""These checks find wrong prices that show only beside other pages or other amounts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice

from webmend.fieldtypes.checks import Sample, doubts
from webmend.fieldtypes.price.checks import PriceNode
from webmend.fieldtypes.price.rivals import MAX_AMOUNTS
from webmend.fieldtypes.values import Value
from webmend.page import Node
from webmend.page.money import SIGN
from webmend.page.text import text_of

LEAP = 3  # No sale or rise moves a price by this factor.
LABEL = 80  # A label and its amount have at most this many characters.
WITH_DIGITS = "//body//*[text()[translate(., '0123456789', '') != .]]"


def objection(sample: Sample, new: Sequence[Sample], old: Sequence[Sample]) -> str:
    """Say why a price that a new selector read is not believed, or return an empty string."""
    price = PriceNode.of(sample.subject)
    if not price.is_visible:
        return _differs_from_the_visible(sample, price)
    is_known = sample.is_recorded or price.is_stated or _has_currency(sample)
    if not is_known and all(_has_currency(s) for s in old if s.subject.is_visible):
        return "has no currency beside it"
    return _is_another_amount(sample, new) if all(s.is_expected for s in old) else ""


def is_near(one: Decimal, other: Decimal) -> bool:
    return one <= other * LEAP and other <= one * LEAP


def _differs_from_the_visible(sample: Sample, price: PriceNode) -> str:
    """Embedded data and attributes are often stale, so what a visitor reads wins."""
    if price.wanted or sample.in_rows:
        return ""
    visible = [one for one in _visible(price) if is_near(one, Decimal(str(sample.value)))]
    if not visible or sample.value in visible:
        return ""
    return f"is not for visitors to see, and the price that they do see is '{visible[0]}'"


def _visible(price: PriceNode) -> Iterator[Decimal]:
    """Yield the page's amounts that have a currency, and no doubt against them."""
    for element in price.page.root.xpath(WITH_DIGITS)[:MAX_AMOUNTS]:
        rival = replace(price, node=Node(element))
        if rival.is_visible and rival.amount and rival.amount.sign and rival.value:
            found = Value(rival.value, (rival.node,))
            if not doubts(found, price.field, price.page, locale=price.locale):
                yield rival.value


def _is_another_amount(sample: Sample, new: Sequence[Sample]) -> str:
    """Where the price is missing, a loose selector takes an amount that it passes by elsewhere."""
    if sample.is_expected or sample.in_rows:  # A row's words are its record's own, and no label.
        return ""
    label, others = _words(_wording(sample)), [other for other in new if other.is_expected]
    if not label or any(label in _words(_wording(other)) for other in others):
        return ""
    if any(label in _words(text_of(Node(other.subject.page.root))) for other in others):
        return f"is from '{_wording(sample)}', which on other pages is not the price"
    return ""


def _wording(sample: Sample) -> str:
    """Return the text of the widest small block around a price."""
    element = sample.subject.node.element
    blocks = () if element is None else (element, *islice(element.iterancestors(), 2))
    texts = [text_of(Node(block)) for block in blocks]
    return max(texts[:1] + [text for text in texts if len(text) <= LABEL], key=len, default="")


def _has_currency(sample: Sample) -> bool:
    return bool(re.search(SIGN, _wording(sample)))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]{2,}", text))

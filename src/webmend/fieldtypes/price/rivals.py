"""These checks doubt an amount when another on its page has a better claim to be the price.

They go by where the amounts stand and how they are marked up, so they need no language.
"""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lxml.html import HtmlElement

from webmend.fieldtypes.decimal import machine_number
from webmend.fieldtypes.price.checks import DEEPEST_CUT, SIZE, Neighbours, PriceNode, is_plain
from webmend.fieldtypes.price.reading import value_of
from webmend.fieldtypes.price.roles import tax_basis
from webmend.fieldtypes.values import NoValue
from webmend.page import Node, Page
from webmend.page.cards import Place
from webmend.page.elements import lineage
from webmend.page.headline import around_headline
from webmend.page.money import amounts_in, is_money, is_named_price
from webmend.page.text import runs_of, text_of
from webmend.page.visibility import is_hidden

MAX_AMOUNTS = 200  # No more amounts than this are looked at on one page.
SENTENCE = 5  # A price's label has fewer words than this.
INLINE = frozenset({"span", "b", "strong", "i", "em", "a", "u", "small", "font", "bdi"})


class Shown(NamedTuple):
    """This is an amount that is visible, has no label against it, and is in no card."""

    value: Decimal
    sign: str | None
    element: HtmlElement
    nearness: int  # the number of blocks that it shares with the page's title
    is_marked: bool  # The page's microdata calls it the price.


_shown: WeakKeyDictionary[Page, list[Shown]] = WeakKeyDictionary()


def rival_doubts(subject: PriceNode) -> Iterator[str]:
    place, amount, value = subject.place, subject.amount, subject.value
    if subject.row or subject.wanted or not subject.is_visible or subject.is_stated:
        return
    if place is None or amount is None or value is None:
        return
    if subject.page not in _shown:
        _shown[subject.page] = list(_shown_prices(subject))
    shown = _shown[subject.page]
    element = place.element if amount.element is None else amount.element
    copies = [Shown(value, amount.sign, element, _nearness(element, subject.page), False)]
    copies += [one for one in shown if one.value == value]
    nearest = max(copy.nearness for copy in copies)
    beside = {other.element for other in Neighbours(subject).others}
    for rival in shown:
        if rival.value == value or not rival.value or rival.nearness < nearest:
            continue
        if rival.element in beside and _may_be_reduced(copies[0], rival):
            continue
        if reason := _better_claim(rival, copies, subject, is_beside=rival.element in beside):
            yield reason
            return
    if _comes_later(subject, copies, [one for one in shown if one.nearness >= nearest]):
        yield "comes after another price"


def _comes_later(subject: PriceNode, copies: list[Shown], near: list[Shown]) -> bool:
    """A page gives its price first, after a former price or a small fee at most."""
    own, values = copies[0], [one.value for one in near]
    if own.value not in values or any(copy.is_marked for copy in copies):
        return False
    if tax_basis(subject.field.meaning):  # The price on the other basis may well come first.
        return False
    is_named = any(_is_named_price(copy.element) for copy in copies)

    def looks_like_a_price(element: HtmlElement) -> bool:
        return _is_named_price(element) or (not is_named and _stands_alone(element))

    earlier = near[: values.index(own.value)]
    first = next((one for one in earlier if one.value and looks_like_a_price(one.element)), None)
    if first is None:
        return False
    next_to_it = first.element.xpath(f". | .. | .//* | following::*[position() <= {SIZE}]")
    is_close = any(copy.element in next_to_it for copy in copies)
    is_a_fee = is_named and own.sign == first.sign and first.value < own.value * DEEPEST_CUT
    return not (is_close and (is_a_fee or _may_be_reduced(own, first)))


def _may_be_reduced(own: Shown, rival: Shown) -> bool:
    """Tell whether the rival could be the price before a sale, which stale markup still names."""
    return own.sign in (rival.sign, None) and rival.value * DEEPEST_CUT <= own.value < rival.value


def _better_claim(rival: Shown, copies: list[Shown], subject: PriceNode, *, is_beside: bool) -> str:
    """Say why the rival, which is no further from the title, is more likely to be the price."""
    is_marked = any(copy.is_marked for copy in copies)
    if not subject.value:
        return "is zero, and the page shows another price"
    if rival.value in subject.stated or (rival.is_marked and not is_marked):
        return "is not the price that the page both shows and states in its structured data"
    if is_beside:
        return ""
    is_nearer = all(rival.nearness > copy.nearness for copy in copies)
    is_named = is_marked or any(_is_named_price(copy.element) for copy in copies)
    if _is_named_price(rival.element):
        if is_nearer:
            return "is further from the title than another price"
        return "" if is_named else "is not marked up as a price, and another amount is"
    if is_named or not _stands_alone(rival.element):
        return ""
    if is_nearer:
        return "is further from the title than another price"
    in_prose = all(_is_in_a_sentence(copy.element) for copy in copies)
    return "is part of a sentence, and another amount stands alone" if in_prose else ""


def _shown_prices(subject: PriceNode) -> Iterator[Shown]:
    page = subject.page
    # A figure without a currency is a price too, if the page states that very price.
    stated = {f"{price:.2f}" for price in subject.stated}
    figures = amounts_in(runs_of(page.root, is_hidden))
    amounts = (a for a in figures if a.sign or a.digits.replace(",", ".") in stated)
    for amount in islice(amounts, MAX_AMOUNTS):
        if (element := amount.element) is not None and is_plain(amount):
            place = Place(element, page, None)
            if not place.landmark() and not place.in_a_row_of_cards():
                with suppress(NoValue):
                    value = value_of(amount, subject.context)
                    is_marked = _is_marked(element, value)
                    yield Shown(value, amount.sign, element, _nearness(element, page), is_marked)


def _is_marked(element: HtmlElement, value: Decimal) -> bool:
    """Tell whether the microdata of the item around the element gives this value as its price."""
    for block in lineage(element):
        if block.get("itemprop") == "price" and is_money(text_of(Node(block))):
            return True
        if block.get("itemscope") is not None:
            given = block.xpath(".//*[@itemprop='price']/@content")
            return value in [machine_number(Node(None, text, data=text)) for text in given]
    return False


def _nearness(element: HtmlElement, page: Page) -> int:
    return len(around_headline(page).intersection(lineage(element)))


def _is_named_price(element: HtmlElement) -> bool:
    return any(map(is_named_price, islice(lineage(element), 2)))


def _line(element: HtmlElement) -> str:
    """Return the text of the block that the element is set in."""
    return text_of(Node(next((e for e in lineage(element) if e.tag not in INLINE), element)))


def _stands_alone(element: HtmlElement) -> bool:
    return is_money(_line(element))


def _is_in_a_sentence(element: HtmlElement) -> bool:
    return sum(word.isalpha() for word in _line(element).split()) >= SENTENCE

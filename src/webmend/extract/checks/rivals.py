"""Whether another price on the page has the better claim to be the product's own."""

from contextlib import suppress
from decimal import Decimal
from itertools import islice
from weakref import WeakKeyDictionary

from lxml.html import HtmlElement

from webmend.extract.checks.neighbours import Neighbours, is_plain
from webmend.extract.checks.places import Place, around_title
from webmend.extract.checks.subject import Subject
from webmend.extract.markup import lineage, names_of, styles_of
from webmend.extract.page import Page
from webmend.extract.values.amounts import amounts_in
from webmend.extract.values.context import NoValue
from webmend.extract.values.price import value_of
from webmend.extract.values.text import runs_of

MOST = 200  # amounts that are looked at on one page
_prices: WeakKeyDictionary[Page, list[tuple[Decimal, HtmlElement]]] = WeakKeyDictionary()


def better_claim(subject: Subject) -> str | None:
    if subject.row or not subject.place or subject.is_vouched_for:
        return None
    page, own = subject.page, subject.value
    if page not in _prices:
        _prices[page] = _own_prices(subject)
    # A stated price right beside this one may well be stale: the price before a sale.
    beside = {amount.element for amount in Neighbours(subject).others}
    rivals = [(value, at) for value, at in _prices[page] if value != own and at not in beside]
    copies = [subject.place.element, *(at for value, at in _prices[page] if value == own)]
    nearest = max(_nearness(copy, page) for copy in copies)
    for value, element in rivals:
        if value in subject.testimony and _nearness(element, page) >= nearest:
            return "is not the price that the page both shows and states in its structured data"
        if _is_named_price(element) and _nearness(element, page) > nearest:
            return "is further from the title than another price"
    return None


def _own_prices(subject: Subject) -> list[tuple[Decimal, HtmlElement]]:
    """Those that are visible, plain, and in no card."""
    root, prices = subject.page.root, []
    amounts = (a for a in amounts_in(runs_of(root, styles_of(root).hides)) if a.sign)
    for amount in islice(amounts, MOST):
        if amount.element is not None and is_plain(amount):
            place = Place(amount.element, subject.page, None)
            if not place.frame() and not place.in_a_row_of_cards():
                with suppress(NoValue):
                    prices.append((value_of(amount, subject.context), amount.element))
    return prices


def _nearness(element: HtmlElement, page: Page) -> int:
    """How many blocks it shares with the page's title."""
    return len(around_title(page).intersection(lineage(element)))


def _is_named_price(element: HtmlElement) -> bool:
    return any("price" in names_of(block) for block in islice(lineage(element), 2))

"""A price read again with the little that stands around it: its label, and other amounts."""

from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import islice, takewhile

from lxml.html import HtmlElement

from webmend.extract.checks.subject import Subject
from webmend.extract.markup import has_at_most, lineage, names_of, styles_of
from webmend.extract.values.amounts import Amount, amounts_in
from webmend.extract.values.context import NoValue
from webmend.extract.values.price import value_of
from webmend.extract.values.roles import Role, role_of, roles_named, tax_basis
from webmend.extract.values.text import runs_of

LEVELS, SIZE = 4, 24  # how far up the neighbourhood reaches, and its most elements
DEEPEST_CUT = Decimal("0.3")  # of a former price; what is lower still is more likely a fee


class Neighbours:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.own: Amount | None = None
        self.others: list[Amount] = []
        for amount in self._amounts():
            if subject.amount and _is_same(amount, subject.amount):
                self.own = amount
            elif amount.sign:
                self.others.append(amount)

    @cached_property
    def label(self) -> Role | None:
        return role_of(self.own) if self.own else None

    @cached_property
    def plain(self) -> list[Amount]:
        """The other amounts that could be the price to pay."""
        return [amount for amount in self.others if is_plain(amount)]

    def undercut(self) -> bool:
        if not self.own:
            return False
        context = self.subject.context
        with suppress(NoValue):
            price = value_of(self.own, context)
            rivals = (a for a in self.plain if a.sign == self.own.sign)
            rivals = (a for a in rivals if _cell(a) is _cell(self.own))
            return any(price * DEEPEST_CUT <= value_of(a, context) < price for a in rivals)
        return False

    def _amounts(self) -> list[Amount]:
        blocks = _neighbourhood(self.subject)
        if not blocks:
            return []
        hides = styles_of(blocks[0]).hides

        def is_no_label(element: HtmlElement) -> bool:
            return hides(element) or (element.tag in ("a", "button") and element not in blocks)

        return amounts_in(runs_of(blocks[-1], is_no_label))


def may_have_company(subject: Subject) -> bool:
    """A quick look, which spares most prices their second reading."""
    blocks, sign = _neighbourhood(subject), subject.amount.sign if subject.amount else None
    return bool(blocks) and (not sign or blocks[-1].text_content().count(sign) != 1)


def _neighbourhood(subject: Subject) -> list[HtmlElement]:
    place = subject.place
    if not place or not subject.is_text:
        return []
    # Past the block that holds the title or the row stand other things.
    reach = islice(lineage(place.element), min(LEVELS, len(place.blocks) + 1))
    return list(takewhile(lambda block: has_at_most(block, SIZE), reach))


def _cell(amount: Amount) -> HtmlElement | None:
    """Amounts in different columns of a table are different things."""
    around = () if amount.element is None else lineage(amount.element)
    return next((element for element in around if element.tag == "td"), None)


def _is_same(one: Amount, other: Amount) -> bool:
    return one.element is other.element and one.digits == other.digits


def is_plain(amount: Amount) -> bool:
    around = [] if amount.element is None else list(islice(lineage(amount.element), 3))
    if role_of(amount) not in (None, Role.LOWEST) or any(map(_sets_apart, around)):
        return False
    return "net" not in (tax_basis(amount.before), tax_basis(amount.after))


def _sets_apart(element: HtmlElement) -> bool:
    return styles_of(element).strikes(element) or bool(roles_named(names_of(element)))

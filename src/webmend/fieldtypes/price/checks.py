"""These checks tell the price to pay from former prices, fees and other amounts near it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import islice, takewhile

from lxml.html import HtmlElement

from webmend.fieldtypes.checks import Subject
from webmend.fieldtypes.price.reading import amount_of, value_of
from webmend.fieldtypes.price.roles import Role, role_of, roles_named, tax_basis
from webmend.fieldtypes.values import NoValue, Typed
from webmend.page import Node
from webmend.page.elements import HEADINGS, has_at_most, lineage, names_of
from webmend.page.headline import headline_text
from webmend.page.money import Amount, amounts_in, has_money, is_named_price
from webmend.page.text import runs_of, text_of, tidy
from webmend.page.visibility import is_hidden, is_struck, styles_of

# Their labels cannot be mistaken for a button or a heading that happens to stand before a price.
SURE = (Role.FORMER, Role.UNIT, Role.INSTALMENT)
# For cloth by the metre, a subscription or a thing in many sizes, such an amount is the price.
RATES = (Role.UNIT, Role.INSTALMENT, Role.LOWEST)
NAMED_LEVELS, NAMED_SIZE = 6, 80
LEVELS, SIZE = 4, 24  # how far up the neighbourhood reaches, and its most elements
DEEPEST_CUT = Decimal("0.3")  # An amount below this share of a price is more likely a fee.
NAME_END = 40  # So many characters of a long name are in reach of an amount.


class PriceNode(Subject):
    """This is a node under examination, together with the amount that it holds."""

    @classmethod
    def of(cls, s: Subject) -> "PriceNode":
        return cls(s.node, s.field, s.page, s.row, s.scope, s.locale)

    @property
    def wanted(self) -> frozenset[Role]:
        """Return what the field asks for, if that is not the price to pay."""
        return roles_named(self.field.meaning)

    @cached_property
    def amount(self) -> Amount | None:
        with suppress(NoValue):
            return amount_of(self.node, self.context)
        return None

    @cached_property
    def value(self) -> Decimal | None:
        with suppress(NoValue):
            return value_of(self.amount, self.context) if self.amount else None
        return None

    @cached_property
    def stated(self) -> list[Typed]:
        return self.field.kind.stated(self.context)

    @property
    def is_stated(self) -> bool:
        """Tell whether the page's structured data states this very price."""
        return self.value is not None and self.value in self.stated

    def role_of(self, amount: Amount) -> Role | None:
        """Read an amount's label. The product's name is none, even if it is "Willow Basket"."""
        if not (role := role_of(amount)):
            return None
        for name in filter(None, self._names(role)):
            before, after = amount.before.rstrip(" :-–—"), amount.after.lstrip()
            if before.endswith(name[-NAME_END:]):
                return role_of(replace(amount, before=""))
            if after.startswith(name[:NAME_END]):
                return role_of(replace(amount, after=""))
        return role

    def _names(self, role: Role) -> list[str]:
        """Return the texts that may be the product's name."""
        if self.row is None or (row := self.row.element) is None:
            return [headline_text(self.page)]
        names = [text_of(Node(heading)) for heading in row.iter(*HEADINGS)]
        names = [name for name in names if not has_money(name)]
        # No row is about a fee alone, so the words that open it or fill another cell name it.
        if role == Role.FEE and sum(bool(a.sign) for a in amounts_in(runs_of(row, is_hidden))) == 1:
            names += islice(filter(None, map(tidy, row.itertext())), 1)
            names += [text_of(Node(cell)) for cell in row.iterchildren("td", "th")]
        return names


def price_doubts(subject: PriceNode) -> Iterator[str]:
    element, wanted = subject.node.element, subject.wanted
    if not subject.amount or element is None or not subject.is_visible:
        return
    for block in _named_blocks(element):
        for role in roles_named(names_of(block)) - wanted - {Role.LOWEST}:
            yield f"is marked up as {role.value}"
    neighbours = Neighbours(subject)
    if (label := neighbours.label) and label != Role.LOWEST and not _may_be(label, subject):
        yield f"is {label.value}"
    if not wanted and (neighbours.undercut() or Neighbours(subject, wide=True).undercut()):
        yield "stands beside a lower price, and may be a former price"


def price_faults(subject: PriceNode) -> Iterator[str]:
    wanted = subject.wanted
    if not subject.amount:
        return
    if (role := subject.role_of(subject.amount)) and not _may_be(role, subject):
        yield f"is {role.value}"
    if _may_have_neighbours(subject):
        neighbours = Neighbours(subject)
        if (label := neighbours.label) in SURE and label not in wanted and neighbours.plain:
            yield f"is {label.value}"


def _named_blocks(element: HtmlElement) -> Iterator[HtmlElement]:
    """Yield the small blocks around an amount, and only two beyond one that is named a price."""
    spare = NAMED_LEVELS
    for block in takewhile(lambda block: has_at_most(block, NAMED_SIZE), lineage(element)):
        yield block
        # A "cost" is as often a fee, which only a block further out may say.
        is_a_price = is_named_price(block) and "cost" not in names_of(block)
        spare = min(spare, 3) - 1 if is_a_price else spare - 1
        if not spare:
            return


def _may_be(role: Role, subject: PriceNode) -> bool:
    return role in subject.wanted or (role in RATES and subject.is_stated)


class Neighbours:
    def __init__(self, subject: PriceNode, *, wide: bool = False) -> None:
        self.subject = subject
        self.blocks = _wide_neighbourhood(subject) if wide else _neighbourhood(subject)
        self.own: Amount | None = None
        self.others: list[Amount] = []
        for amount in self._amounts():
            if subject.amount and _is_same(amount, subject.amount):
                self.own = amount
            elif amount.sign:
                self.others.append(amount)

    @cached_property
    def label(self) -> Role | None:
        return self.subject.role_of(self.own) if self.own else None

    @cached_property
    def plain(self) -> list[Amount]:
        """Return the other amounts that could be the price to pay."""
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
        blocks = self.blocks
        if not blocks:
            return []
        hides = styles_of(blocks[0]).hides

        def is_no_label(element: HtmlElement) -> bool:
            return hides(element) or (element.tag in ("a", "button") and element not in blocks)

        return amounts_in(runs_of(blocks[-1], is_no_label))


def _may_have_neighbours(subject: PriceNode) -> bool:
    """Check cheaply for other amounts nearby, which spares most prices a second reading."""
    blocks, sign = _neighbourhood(subject), subject.amount.sign if subject.amount else None
    return bool(blocks) and (not sign or blocks[-1].text_content().count(sign) != 1)


def _neighbourhood(subject: PriceNode) -> list[HtmlElement]:
    place = subject.place
    if not place or not subject.is_visible:
        return []
    # Amounts beyond the block that holds the title or the row belong to other things.
    reach = islice(lineage(place.element), min(LEVELS, len(place.blocks) + 1))
    return list(takewhile(lambda block: has_at_most(block, SIZE), reach))


def _wide_neighbourhood(subject: PriceNode) -> list[HtmlElement]:
    """Reach through any number of wrappers, to the first small block with another amount."""
    place = subject.place
    blocks: list[HtmlElement] = []
    for block in place.blocks if place and subject.is_visible else ():
        if not has_at_most(block, SIZE):
            break
        blocks.append(block)
        if sum(bool(amount.sign) for amount in amounts_in(runs_of(block, is_hidden))) > 1:
            break
    return blocks


def _cell(amount: Amount) -> HtmlElement | None:
    """Return the amount's table cell, since amounts in different columns are not comparable."""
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
    return is_struck(element) or bool(roles_named(names_of(element)))

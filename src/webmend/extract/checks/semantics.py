"""Whether a value is what its field means: the price to pay, say, and not a was-price or a fee."""

from collections.abc import Iterator
from itertools import takewhile

from lxml.html import HtmlElement

from webmend.extract.checks.neighbours import Neighbours, may_have_company
from webmend.extract.checks.rivals import better_claim
from webmend.extract.checks.subject import Subject
from webmend.extract.markup import has_at_most, lineage, names_of, styles_of
from webmend.extract.values.roles import Role, role_of, roles_named

# Their labels cannot be mistaken for a button or a heading that happens to stand before a price.
SURE = (Role.FORMER, Role.UNIT, Role.INSTALMENT)
# For cloth by the metre, a subscription or a thing in many sizes, such an amount is the price.
RATES = (Role.UNIT, Role.INSTALMENT, Role.LOWEST)
NAMED_LEVELS, NAMED_SIZE = 6, 80


def fault(subject: Subject) -> str | None:
    return next(_faults(subject), None)


def doubts(subject: Subject) -> Iterator[str]:
    yield from _faults(subject)
    element, wanted = subject.node.element, subject.wanted
    if not subject.amount or element is None or not subject.is_text:
        return
    for block in _naming(element):
        for role in roles_named(names_of(block)) - wanted - {Role.LOWEST}:
            yield f"is marked up as {role.value}"
    neighbours = Neighbours(subject)
    if (label := neighbours.label) and label != Role.LOWEST and not _may_be(label, subject):
        yield f"is {label.value}"
    if not wanted and neighbours.undercut():
        yield "stands beside a lower price, and may be a former price"
    if not wanted and (claim := better_claim(subject)):
        yield claim


def _faults(subject: Subject) -> Iterator[str]:
    element, wanted = subject.node.element, subject.wanted
    may_be_struck = Role.FORMER in wanted or subject.field.type == "url"
    if (
        element is not None
        and not may_be_struck
        and any(map(styles_of(element).strikes, lineage(element)))
    ):
        yield "is struck out"
    if not subject.amount:
        return
    if (role := role_of(subject.amount)) and not _may_be(role, subject):
        yield f"is {role.value}"
    if may_have_company(subject):
        neighbours = Neighbours(subject)
        if (label := neighbours.label) in SURE and label not in wanted and neighbours.plain:
            yield f"is {label.value}"


def _naming(element: HtmlElement) -> Iterator[HtmlElement]:
    """The small blocks around an amount. Beyond one that is called a price, only two more."""
    spare = NAMED_LEVELS
    for block in takewhile(lambda block: has_at_most(block, NAMED_SIZE), lineage(element)):
        yield block
        spare = min(spare, 3) - 1 if "price" in names_of(block) else spare - 1
        if not spare:
            return


def _may_be(role: Role, subject: Subject) -> bool:
    return role in subject.wanted or (role in RATES and subject.is_vouched_for)

"""These checks find what one page shows to be wrong with a value.

The provenance checks ask whether it comes from the record's own, visible part of the page. The
semantic checks are the field type's. A fault is sure enough to quarantine a record. A doubt is
only a suspicion, and counts against a selector that nobody has reviewed yet.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol

from webmend.fieldtypes.base import FieldType
from webmend.fieldtypes.values import Context, Typed, Value
from webmend.page import Node, Page
from webmend.page.cards import NOT_A_PAGE, OTHERS_NAMED, Place
from webmend.page.elements import lineage
from webmend.page.visibility import is_hidden

CheckName = Literal["schema", "semantics", "provenance"]
Reason = tuple[CheckName, str]

NODES_CHECKED = 30  # No more of a list's nodes are checked for doubts.
HIDDEN = "is in a hidden element"
LINKED_TITLE = ".//*[self::h2 or self::h3 or self::h4][.//a or ancestor::a]"
CARD = "is in another product's card"


class FieldSpec(Protocol):
    """This is as much of a schema's field as its type and the checks need."""

    @property
    def kind(self) -> FieldType: ...
    @property
    def many(self) -> bool: ...
    @property
    def meaning(self) -> str: ...
    @property
    def values(self) -> Sequence[str] | None: ...
    @property
    def fields(self) -> Mapping[str, "FieldSpec"] | None: ...
    def column_type(self, stored: Sequence[Any]) -> str | None: ...


@dataclass
class Subject:
    """A subject is one node under examination, with all that the checks may know about it."""

    node: Node
    field: FieldSpec
    page: Page
    row: Node | None = None
    scope: Sequence[Node] = ()
    locale: str | None = None

    @cached_property
    def place(self) -> Place | None:
        """Return where the node stands in the body. JSON and the document's head have no place."""
        element = self.node.element
        if element is None or element.tag in ("script", "html", "body"):
            return None
        if next(element.iterancestors("head"), None) is not None:
            return None
        return Place(element, self.page, self.row.element if self.row else None)

    @property
    def is_visible(self) -> bool:
        """Tell whether the node is text for visitors, unlike an attribute or a <meta> tag."""
        element = self.node.element
        is_markup = element is not None and element.tag not in ("meta", "link", "input", "script")
        return is_markup and not self.node.attribute

    @property
    def context(self) -> Context:
        return Context(self.page, self.locale, None, self.field.meaning)


@dataclass(frozen=True)
class Sample:
    """The gate shows a type each value that a selector read in this form."""

    value: Typed
    subject: Subject
    in_rows: bool
    is_expected: bool  # This is false in a record that may go without the field.
    is_recorded: bool  # A known-good page at the same URL had this very value.


def fault(subject: Subject, waived: Collection[str] = ()) -> Reason | None:
    """Return the first reason to quarantine the node's record, if there is one."""
    field, place = subject.field, subject.place
    may_be_anywhere = field.many and not (field.kind.is_on_cards or subject.scope or subject.row)
    has_a_place = not may_be_anywhere and "provenance" not in waived
    if place and has_a_place and (reason := next(_provenance_faults(subject, place), "")):
        return "provenance", reason
    if "semantics" in waived:
        return None
    return next((("semantics", reason) for reason in field.kind.faults(subject)), None)


def doubts(
    value: Value,
    field: FieldSpec,
    page: Page,
    *,
    row: Node | None = None,
    scope: Sequence[Node] = (),
    locale: str | None = None,
) -> list[Reason]:
    """Return faults and doubts alike. No reason quotes the value, so pages can be compared."""
    found: list[Reason] = []
    for node in value.nodes[:NODES_CHECKED]:
        subject = Subject(node, field, page, row, scope, locale)
        found += [("provenance", reason) for reason in _provenance_doubts(subject)]
        found += [("semantics", reason) for reason in field.kind.faults(subject)]
        found += [("semantics", reason) for reason in field.kind.doubts(subject)]
    return list(dict.fromkeys(found))


def _provenance_doubts(subject: Subject) -> Iterator[str]:
    if not (place := subject.place):
        return
    yield from _provenance_faults(subject, place)
    if _is_hidden(subject, place):
        yield HIDDEN
    # Breadcrumbs are marked up as navigation, but unlike a menu they describe this very page.
    if (landmark := place.landmark()) and not place.in_breadcrumbs():
        yield f"is in the page's {landmark}"
    if (place.is_named_as_others() or place.is_headed_as_others()) and not _means_others(subject):
        yield "is in a block of other items"
    elif not (subject.row or _means_others(subject)) and place.in_a_teaser():
        yield "is the title of another page"
    kind = subject.field.kind
    if kind.is_on_cards and not (subject.row or kind.is_stated(subject)) and _has_card(place):
        yield CARD


def _has_card(place: Place) -> bool:
    """Tell whether the node is in a card, and not just between a gallery and a brand's logo."""
    card = place.card
    if card is None or card is not place.blocks[-1] or card.xpath(LINKED_TITLE):
        return card is not None
    links = (picture.xpath("string(ancestor::a/@href)") for picture in card.iter("img"))
    is_own = [bool(NOT_A_PAGE.search(link.strip())) for link in links]
    return all(is_own) or not is_own[0]


def _provenance_faults(subject: Subject, place: Place) -> Iterator[str]:
    is_on_cards = subject.field.kind.is_on_cards
    if subject.scope and not _is_in_scope(subject, place):
        yield "is outside the layout's scope"
    if not place.blocks:
        return
    if is_on_cards and _is_hidden(subject, place):
        yield HIDDEN
    if subject.row:
        if _is_in_another_row(subject, place):
            yield "is in another row: start the selector with './/'"
        return
    if is_on_cards and (part := place.landmark()):
        yield f"is in the page's {part}"
    if subject.field.many or _means_others(subject):
        return
    is_set_apart = is_on_cards and (place.is_headed_as_others() or place.in_a_lone_card())
    if place.in_a_row_of_cards() or (is_set_apart and not subject.field.kind.is_stated(subject)):
        yield CARD


def _is_hidden(subject: Subject, place: Place) -> bool:
    """Tell whether the node is hidden. A block that hides the title too only awaits a script."""
    return subject.is_visible and any(map(is_hidden, place.blocks))


def _is_in_scope(subject: Subject, place: Place) -> bool:
    """Tell whether the node is in the layout's scope. The page's title always is."""
    around = list(lineage(place.element))
    tops = {node.element for node in subject.scope}
    if not tops.isdisjoint([*around, *place.element.iterancestors("body", "html")]):
        return True
    return any(block.tag == "h1" and block not in place.blocks for block in around)


def _is_in_another_row(subject: Subject, place: Place) -> bool:
    row, top = subject.row.element if subject.row else None, place.blocks[-1]
    if row is None or top.getparent() is not row.getparent() or top.tag != row.tag:
        return False
    # Plain table rows and paragraphs often share one record between them.
    is_item = row.get("class") or row.tag in ("li", "article")
    return bool(is_item) and top.get("class") == row.get("class")


def _means_others(subject: Subject) -> bool:
    return bool(OTHERS_NAMED.search(subject.field.meaning))

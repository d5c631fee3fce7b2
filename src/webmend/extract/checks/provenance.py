"""Whether a value comes from the record's own, visible part of the page."""

from collections.abc import Iterator

from webmend.extract.checks.places import OTHERS_NAMED, Place
from webmend.extract.checks.subject import Subject
from webmend.extract.markup import lineage, styles_of

OFFER = ("price", "availability")  # what other products show too, and themes keep hidden copies of
HIDDEN = "is in a hidden element"
CARD = "is in another product's card"


def fault(subject: Subject) -> str | None:
    is_free = subject.field.many and subject.field.type not in OFFER
    if (is_free and not (subject.scope or subject.row)) or not subject.place:
        return None
    return next(_faults(subject, subject.place), None)


def doubts(subject: Subject) -> Iterator[str]:
    if not (place := subject.place):
        return
    yield from _faults(subject, place)
    if _is_hidden(subject, place):
        yield HIDDEN
    if part := place.frame():
        yield f"is in the page's {part}"
    if (place.is_named_as_others() or place.is_headed_as_others()) and not _means_others(subject):
        yield "is in a block of other items"
    may_be_anothers = subject.field.type in OFFER and not (subject.row or subject.is_vouched_for)
    if may_be_anothers and place.card is not None:
        yield CARD


def _faults(subject: Subject, place: Place) -> Iterator[str]:
    is_offer = subject.field.type in OFFER
    if subject.scope and not _is_in_scope(subject, place):
        yield "is outside the layout's scope"
    if not place.blocks:
        return
    if is_offer and _is_hidden(subject, place):
        yield HIDDEN
    if subject.row:
        if _is_in_another_row(subject, place):
            yield "is in another row: start the selector with './/'"
        return
    if is_offer and (part := place.frame()):
        yield f"is in the page's {part}"
    if subject.field.many or _means_others(subject):
        return
    is_set_apart = is_offer and (place.is_headed_as_others() or place.in_a_lone_card())
    if place.in_a_row_of_cards() or (is_set_apart and not subject.is_vouched_for):
        yield CARD


def _is_hidden(subject: Subject, place: Place) -> bool:
    """What hides the title as well is only waiting for a script, and does not count."""
    return subject.is_text and any(map(styles_of(place.element).hides, place.blocks))


def _is_in_scope(subject: Subject, place: Place) -> bool:
    """The page's title is the record's own, wherever it stands."""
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

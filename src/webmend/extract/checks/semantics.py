"""Whether a value is what its field means: the price to pay, say, and not a was-price or a fee."""

from collections.abc import Iterator
from itertools import islice

from webmend.extract.checks.subject import Subject
from webmend.extract.markup import lineage, names_of, styles_of
from webmend.extract.values.roles import Role, role_of, roles_named


def fault(subject: Subject) -> str | None:
    return next(_faults(subject), None)


def doubts(subject: Subject) -> Iterator[str]:
    yield from _faults(subject)
    element = subject.node.element
    if subject.field.type != "price" or element is None or not subject.is_text:
        return
    wanted = roles_named(subject.field.meaning)
    for block in islice(lineage(element), 3):
        for role in roles_named(names_of(block)) - wanted:
            yield f"is marked up as {role.value}"


def _faults(subject: Subject) -> Iterator[str]:
    element, wanted = subject.node.element, roles_named(subject.field.meaning)
    if element is not None and Role.FORMER not in wanted:
        if any(map(styles_of(element).strikes, lineage(element))):
            yield "is struck out"
    if subject.field.type == "price" and subject.amount:
        role = role_of(subject.amount)
        if role and role not in wanted:
            yield f"is {role.value}"

"""What one page can show to be wrong with a value.

A fault is sure enough to quarantine a record. Doubts add what is only suspicious, for judging a
selector that nobody has reviewed yet.
"""

from collections.abc import Sequence

from webmend.extract.checks import provenance, semantics
from webmend.extract.checks.subject import Subject
from webmend.extract.page import Page
from webmend.extract.results import CheckName, Node, Value
from webmend.project.schema import Field

Finding = tuple[CheckName, str]
NODES_CHECKED = 30  # of a list


def fault(subject: Subject) -> Finding | None:
    if reason := provenance.fault(subject):
        return "provenance", reason
    return ("semantics", reason) if (reason := semantics.fault(subject)) else None


def doubts(
    value: Value,
    field: Field,
    page: Page,
    *,
    row: Node | None = None,
    scope: Sequence[Node] = (),
    locale: str | None = None,
) -> list[Finding]:
    """Faults and doubts alike. A reason never quotes the value, so that pages can be compared."""
    found: list[Finding] = []
    for node in value.nodes[:NODES_CHECKED]:
        subject = Subject(node, field, page, row, scope, locale)
        found += [("provenance", reason) for reason in provenance.doubts(subject)]
        found += [("semantics", reason) for reason in semantics.doubts(subject)]
    return list(dict.fromkeys(found))

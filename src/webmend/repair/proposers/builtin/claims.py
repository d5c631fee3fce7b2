"""One node holds one field: what another field reads is no candidate."""

from collections import defaultdict

from lxml.html import HtmlElement

from webmend.extract import Value
from webmend.extract.markup import lineage
from webmend.repair.proposers.builtin.candidates import Candidate
from webmend.repair.proposers.interface import Brief


class Claims:
    def __init__(self, brief: Brief) -> None:
        self.fields = brief.current.schema.fields
        self.recorded = [record for example in brief.known_good for record in example.records]
        self.read: dict[str, list[tuple[HtmlElement, str]]] = defaultdict(list)  # by value
        for record in (r for page in brief.changed for r in brief.current(page).records):
            for name in self.fields.keys() - brief.targets:
                self._note(name, record.values[name])

    def add(self, target: str, winner: Candidate | None) -> None:
        for hit in winner.hits if winner and target in self.fields else ():
            self._note(target, hit.value)

    def free(self, target: str, candidates: list[Candidate]) -> list[Candidate]:
        """The same candidates, with a fault in those that mostly read another field."""
        return [self._checked(target, c) if target in self.fields else c for c in candidates]

    def _note(self, name: str, value: Value | None) -> None:
        if value and (element := _element(value)) is not None:
            self.read[str(value.value)].append((element, name))

    def _checked(self, target: str, candidate: Candidate) -> Candidate:
        values = [hit.value for hit in candidate.hits if hit.value]
        owners = [owner for value in values if (owner := self._owner(target, value))]
        return (
            candidate.faulted(f"it reads {owners[0]}")
            if 2 * len(owners) > len(values)
            else candidate
        )

    def _owner(self, target: str, value: Value) -> str | None:
        if (element := _element(value)) is None:
            return None
        for other, owner in self.read[str(value.value)]:
            is_nested = other in lineage(element) or element in lineage(other)
            if is_nested and not self._were_equal(owner, target):
                return owner
        return None

    def _were_equal(self, one: str, other: str) -> bool:
        both = [r for r in self.recorded if r.get(one) is not None and r.get(other) is not None]
        return any(record[one] == record[other] for record in both)


def _element(value: Value) -> HtmlElement | None:
    """What holds a value that is in the markup."""
    node = value.nodes[0] if value.value is not None and value.nodes else None
    return node.element if node and node.data is None else None

"""One node holds one field: what another field reads is no candidate."""

from collections.abc import Iterator
from dataclasses import replace

from lxml.html import HtmlElement

from webmend.extract import Value
from webmend.extract.results import plain
from webmend.repair.proposers.builtin.candidates import Candidate
from webmend.repair.proposers.interface import Brief

Claim = tuple[HtmlElement, str]


class Claims:
    def __init__(self, brief: Brief) -> None:
        self.fields = brief.current.schema.fields
        self.recorded = [record for example in brief.known_good for record in example.records]
        self.owners: dict[Claim, str] = {}
        for record in (r for page in brief.changed for r in brief.current(page).records):
            for name in self.fields.keys() - brief.targets:
                self.owners |= dict.fromkeys(_claims(record.values[name]), name)

    def add(self, target: str, winner: Candidate | None) -> None:
        for hit in winner.hits if winner and target in self.fields else ():
            self.owners |= dict.fromkeys(_claims(hit.value), target)

    def free(self, target: str, candidates: list[Candidate]) -> list[Candidate]:
        """The same candidates, with a fault in those that mostly read another field."""
        return [self._checked(target, c) if target in self.fields else c for c in candidates]

    def _checked(self, target: str, candidate: Candidate) -> Candidate:
        found = [hit for hit in candidate.hits if hit.key]
        owners = [owner for hit in found if (owner := self._owner(target, hit.value))]
        if 2 * len(owners) <= len(found):
            return candidate
        first, *rest = candidate.hits
        return replace(candidate, hits=[first._replace(fault=f"it reads {owners[0]}"), *rest])

    def _owner(self, target: str, value: Value | None) -> str | None:
        """Two fields may share a node if a known-good record had one value for both."""
        for owner in filter(None, map(self.owners.get, _claims(value))):
            pairs = ((record.get(owner), record.get(target)) for record in self.recorded)
            if not any(a is not None and a == b for a, b in pairs):
                return owner
        return None


def _claims(value: Value | None) -> Iterator[Claim]:
    """A value's element and what wraps it, since any of them can give the same text."""
    if value and value.value is not None and value.nodes:
        element = value.nodes[0].element
        if element is not None and element.tag != "script":
            yield element, str(plain(value.value))
            if (parent := element.getparent()) is not None and len(parent) == 1:
                yield parent, str(plain(value.value))

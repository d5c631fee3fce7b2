"""This module defines what the learner and the proposers are given, and what they return."""

from dataclasses import dataclass, field
from typing import Any

from webmend.extract import Extractor
from webmend.page import Page
from webmend.project.fixtures import Fixture
from webmend.project.selectors import Selector

Records = dict[str, list[dict[str, Any]]]  # by URL


@dataclass(frozen=True)
class Example:
    """An example is a known-good page with its values. Fields that it omits are unknown."""

    page: Page
    records: list[dict[str, Any]]
    links: dict[str, list[str]] = field(default_factory=dict)
    name: str = ""
    is_own: bool = False  # Its values are the output of the version that is being checked.
    places: dict[str, str] = field(default_factory=dict)  # the XPath of what was clicked, by field

    @classmethod
    def of(cls, fixture: Fixture) -> "Example":
        facts = fixture.recorded
        return cls(fixture.page(), facts.records, facts.links, fixture.id)


@dataclass(frozen=True)
class RefusedSelector:
    """The gate or a reviewer turned this selector down."""

    target: str
    selector: Selector
    reason: str


@dataclass(frozen=True)
class RepairTask:
    current: Extractor  # It holds the schema, the selectors that broke, and the locale.
    targets: list[str]  # These are field names, "follow:<name>" and ":rows".
    known_good: list[Example]
    changed: list[Page]  # A page with a known-good URL shows that record as it is now.
    refusals: list[RefusedSelector] = field(default_factory=list)
    malformed: dict[str, str] = field(default_factory=dict)  # It comes from the last proposal.
    reasons: dict[str, str] = field(default_factory=dict)  # It says why each target broke.
    earlier: Records = field(default_factory=dict)  # It holds all that the baseline read.

    @property
    def examples(self) -> list[Example]:
        """Add to the known-good pages what the baseline read at the changed pages' URLs."""
        urls = self.earlier.keys() - {example.page.url for example in self.known_good}
        return [
            *self.known_good,
            *(Example(p, self.earlier[p.url]) for p in self.changed if p.url in urls),
        ]

    def refused(self, target: str) -> list[Selector]:
        return [refusal.selector for refusal in self.refusals if refusal.target == target]

    @property
    def known_records(self) -> list[dict[str, Any]]:
        """List the records of the known-good pages, and then those of the baseline."""
        pages = (*(example.records for example in self.known_good), *self.earlier.values())
        return [record for records in pages for record in records]

    def known_values(self, name: str) -> list[Any]:
        return [record[name] for record in self.known_records if record.get(name) is not None]


@dataclass(frozen=True)
class Proposal:
    selectors: dict[str, Selector] = field(default_factory=dict)  # All three are keyed by target.
    notes: dict[str, str] = field(default_factory=dict)  # A note says what moved, or why not.
    malformed: dict[str, str] = field(default_factory=dict)  # It says why an answer is no selector.

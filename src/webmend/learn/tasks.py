"""TODO"""

from dataclasses import dataclass, field
from typing import Any

from webmend.extract import Extractor
from webmend.page import Page
from webmend.project.fixtures import Fixture
from webmend.project.selectors import Selector


@dataclass(frozen=True)
class Example:
    """A known-good page with its plain values. It vouches only for the fields that it recorded."""

    page: Page
    records: list[dict[str, Any]]
    links: dict[str, list[str]] = field(default_factory=dict)
    name: str = ""
    is_own: bool = False  # its values are the output of the version that is being judged

    @classmethod
    def of(cls, fixture: Fixture) -> "Example":
        facts = fixture.recorded
        page = Page(facts.url, fixture.body, facts.content_type, facts.fetched_at)
        return cls(page, facts.records, facts.links, fixture.id)


@dataclass(frozen=True)
class RefusedSelector:
    """A selector that the gate or a reviewer turned down, and why."""

    target: str
    selector: Selector
    reason: str


@dataclass(frozen=True)
class RepairTask:
    current: Extractor  # the schema, the selectors that broke, and the locale
    targets: list[str]  # what to find: fields, "follow:<name>" and ":rows"
    known_good: list[Example]
    changed: list[Page]  # one with a known-good page's URL shows that record as it is now
    refusals: list[RefusedSelector] = field(default_factory=list)
    malformed: dict[str, str] = field(default_factory=dict)  # as in the proposal being revised


@dataclass(frozen=True)
class Proposal:
    selectors: dict[str, Selector] = field(default_factory=dict)  # by target
    notes: dict[str, str] = field(default_factory=dict)  # by target: what moved, or why no answer
    malformed: dict[str, str] = field(default_factory=dict)  # by target: why it is no selector

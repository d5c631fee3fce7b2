"""These classes are what a replay of a callback returns from its child process."""

from dataclasses import dataclass, field
from typing import Any, Literal

Language = Literal["css", "xpath", "jmespath", "key", "regex"]
LINKS_INSIDE = "descendant-or-self::a/@href"  # `follow` and link extractors read this of a match.


@dataclass(frozen=True, order=True)
class SourceLiteral:
    path: str  # from the project's folder
    number: int  # among the file's string literals, which an edit of one leaves as it is


@dataclass(frozen=True)
class LiteralEdit(SourceLiteral):
    old: str
    new: str


@dataclass(frozen=True)
class QueryStep:
    """This is one call, such as `.css("h1")` or `["title"]`, on the matches of the one before."""

    language: Language
    text: str
    place: str = ""  # the file and line of its literal or, if it has none, of the call
    literal: SourceLiteral | None = None  # None if the text was built at run time
    part: tuple[int | None, int | None] | None = None  # the slice of its matches that was taken
    each: bool = False  # Python took its matches one by one.


Steps = tuple[QueryStep, ...]


@dataclass(frozen=True)
class Query:
    """This is a chain of steps whose result the callback read."""

    steps: Steps
    first: bool = False  # as with `get` and `re_first`
    regex: QueryStep | None = None

    @property
    def literals(self) -> set[SourceLiteral]:
        return {step.literal for step in (*self.steps, self.regex) if step and step.literal}


@dataclass(frozen=True)
class CallOutcome:
    records: list[dict[str, Any]] = field(default_factory=list)
    links: dict[str, list[str]] = field(default_factory=dict)  # by their callbacks
    error: str = ""
    matches: list[tuple[Query, list[str]]] = field(default_factory=list)
    tests: list[Query] = field(default_factory=list)  # It only asked whether these match.

    @property
    def literals(self) -> set[SourceLiteral]:
        return {literal for query, _ in self.matches for literal in query.literals}

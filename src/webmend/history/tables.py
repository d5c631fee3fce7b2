"""Each row class defines one of the ledger's tables. Columns may only be added."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

Json = Any  # stored as JSON text
Outcome = Literal[
    "valid",
    "blocked",
    "empty_shell",
    "not_found",
    "rate_limited",
    "server_error",
    "login_wall",
    "consent_wall",
    "timeout",
    "network_error",
    "truncated",
    "unknown",
]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, kw_only=True)
class Row:
    table: ClassVar[str]
    latest_by: ClassVar[str | None] = None  # A later row with the same value here replaces a row.

    time: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class Run(Row):
    """A run is written when a crawl starts, and again when it ends."""

    table = "runs"
    latest_by = "run"

    run: str
    site: str
    started: datetime
    # The state is running, or why it ended: complete, limit, interrupted, unreachable or failed.
    state: str = "running"
    reason: str = ""
    mode: str = "crawl"
    pages: int = 0  # retrieved and valid
    failed: int = 0  # pages given up on, not counting those that are gone
    records: int = 0
    quarantined: int = 0
    cached: int = 0  # pages from Scrapy's HTTP cache; with any, it did not see the whole site
    piped: bool = False  # whether `outputs` has what Scrapy's pipelines made of its records
    dropped: int = 0  # records that a pipeline dropped
    errors: int = 0  # in pipelines, feeds, extensions and spider middlewares
    notes: Json = None  # a sentence for each kind of link that it chose not to follow
    # Only a watched spider sets these two columns.
    scraped: Json = None  # {callback: [the fields that left the pipelines]}
    mentions: Json = None  # {field: how often the spider's source names it}
    arguments: Json = None  # {name: text}, with relative dates resolved
    spider: Json = None  # for replays of a watched one: {module, class, file, kwargs, attributes}

    @property
    def is_whole(self) -> bool:
        """Tell whether the run saw all of the site as it then was."""
        return self.state == "complete" and not self.cached

    @property
    def is_empty_window(self) -> bool:
        """Tell whether a whole crawl found no record for its arguments, as over a weekend."""
        has_records = self.records or self.quarantined
        return bool(self.arguments) and self.state == "complete" and not has_records


@dataclass(frozen=True, kw_only=True)
class PageRow(Row):
    attempt: str
    run: str
    site: str
    family: str
    url: str
    cached: bool = False  # from Scrapy's HTTP cache, and so no evidence of how the site is now


@dataclass(frozen=True, kw_only=True)
class Attempt(PageRow):
    """An attempt is one request by one engine."""

    table = "attempts"

    engine: str
    engine_version: str  # a digest of the engine's settings
    strategy: int = 0
    outcome: Outcome
    reason: str
    final: bool = True  # false if this strategy tried the URL again
    status: int | None = None
    seconds: float = 0.0
    size: int = 0
    cost: float = 1.0
    headers: Json = None  # for failures, redacted
    body: str | None = None  # for failures, trimmed
    route: str | None = None  # why this engine was used
    trial: bool = False  # an experiment, and so no evidence for routing
    request: Json = None  # for a POST, what was sent, redacted


@dataclass(frozen=True, kw_only=True)
class Visit(PageRow):
    """A visit is one valid page, read with one selector version. `time` is its fetch time."""

    table = "visits"

    content_type: str
    version: int
    layout: int | None = None
    records: int = 0
    quarantined: int = 0
    links: Json = None  # {name: how many}
    problems: Json = None  # all of the page's and its records' [{field, check, reason}]
    page: str | None = None  # its id among the kept pages
    # On a canary's slice, both versions read the page.
    canary: int | None = None
    canary_passed: bool | None = None
    stable_passed: bool | None = None
    differs: Json = None  # the targets on which they disagree
    frontier: Json = None  # for resuming: {done, found: {digest: URL}, posts, rows, shown}
    validators: Json = None  # for refreshing: {etag, last-modified, reader: a digest of its files}
    # Only a watched callback, whose version is 0, sets these two columns.
    managed: Json = None  # the targets that it left to managed selectors
    followed: Json = None  # if the page is kept: {callback: [URL]}
    listed: str | None = None  # a digest of its records or, if it has none, of its links
    request: Json = None  # for a POST, what was sent, redacted
    repeats: bool | None = None  # whether it is past its list's end, and shows an earlier page
    next_url: str | None = None  # from its Link header
    carried: Json = None  # for a family that carries values: {link, attempt, position} of their row
    call: Json = None  # for replays of a watched callback: {callback, meta, cb_kwargs}, masked

    @property
    def rows(self) -> int:
        return self.records + self.quarantined

    @property
    def size(self) -> int:
        """Count what the page lists: its records or, if it has none, its most numerous links."""
        return self.rows or max((self.links or {}).values(), default=0)


@dataclass(frozen=True, kw_only=True)
class Item(PageRow):
    """An item is one record and its origin. `time` is its page's fetch time."""

    table = "items"

    version: int
    position: int = 0  # among its page's rows
    state: Literal["delivered", "quarantined", "recovered"]
    record: Json
    problems: Json = None
    warnings: Json = None
    recovered: datetime | None = None  # when a backfill read it
    layout_key: str | None = None  # a digest of the selectors that read it
    fingerprints: Json = None  # {field: [place, label, unit, form]}
    doubts: Json = None  # [{field, rule, reason}], for what its own page shows to be wrong


@dataclass(frozen=True, kw_only=True)
class Output(PageRow):
    """An output is what the project's Scrapy pipelines made of an item."""

    table = "outputs"

    position: int
    record: Json  # None if they dropped it


@dataclass(frozen=True, kw_only=True)
class Suspect(Row):
    """A verdict holds this record back, though it passed its checks. `time` is the verdict's."""

    table = "suspects"

    run: str
    site: str
    family: str
    attempt: str
    position: int
    rule: str


@dataclass(frozen=True, kw_only=True)
class Health(Row):
    """This is the verdict of the checks over a whole run. Records under an alarm are suspect."""

    table = "health"
    latest_by = "run"

    run: str
    site: str
    healthy: bool
    baseline: bool  # healthy and complete, so later runs are compared with it
    alarms: Json = None  # [{kind, family, target, rule, detail, urls}]
    # Rows that lack this have no suspects listed, and put all of a family's records in doubt.
    judged: datetime | None = None  # when the checks ran
    dismissed: Json = None  # the families whose alarms a person has called false


@dataclass(frozen=True, kw_only=True)
class Event(Row):
    """An event records a decision and its named reason."""

    table = "events"

    kind: str
    reason: str
    site: str | None = None
    family: str | None = None
    run: str | None = None
    case_id: str | None = None
    actor: str | None = None
    detail: Json = None


@dataclass(frozen=True, kw_only=True)
class ModelCall(Row):
    table = "model_calls"

    case_id: str | None
    provider: str
    model: str
    outcome: str
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float = 0.0  # in US dollars
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class ApiCall(Row):
    """This records one request to `webmend serve`."""

    table = "api_calls"

    key: str  # its name
    url: str
    outcome: str
    attempts: int = 0
    cost: float = 0.0


TABLES: tuple[type[Row], ...] = (
    Run,
    Attempt,
    Output,
    Visit,
    Item,
    Health,
    Suspect,
    Event,
    ModelCall,
    ApiCall,
)

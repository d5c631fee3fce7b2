"""One callback on one response: what it yields, and the ledger rows that come of it."""

import math
import traceback
import uuid
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from itemadapter import ItemAdapter, is_item
from scrapy import Request, Spider
from scrapy.http import Response

from webmend.adopt.downloads import page_of
from webmend.adopt.names import callback_of, is_from_rule, managed_family
from webmend.adopt.watch import WatchedCrawl
from webmend.crawl.reader import PageResult
from webmend.extract.results import CALLBACK, ROWS, Problem
from webmend.fieldtypes.values import plain
from webmend.history.tables import Item, Visit, now
from webmend.secrets import scrub_text, scrub_url

# A spider may ask for these on purpose, as when it logs in or calls the API behind a shell.
STEPPING_STONES = ("login_wall", "consent_wall", "empty_shell")
SHORT = 24  # a text of this length may be a state, such as "Sold out"
STATE_WORDS = ("stock", "avail", "sold")

under_way: WeakKeyDictionary[Request, "CallbackCall"] = WeakKeyDictionary()


class CallbackCall:
    def __init__(
        self, watch: WatchedCrawl, spider: Spider, request: Request, response: Response
    ) -> None:
        self.watch, self.spider = watch, spider
        self.family, self.page = callback_of(request, spider), page_of(response)
        self.attempt = watch.attempts.get(request)
        self.attempt_id = self.attempt.attempt if self.attempt else uuid.uuid4().hex
        self.records: list[dict[str, Any]] = []
        self.links: dict[str, list[str]] = defaultdict(list)  # by their callbacks
        self.managed: dict[str, PageResult] = {}  # by family
        self._went_on = False

    def take(self, output: object) -> None:
        if isinstance(output, Request):
            self.links[callback_of(output, self.spider)].append(output.url)
            self._went_on |= not is_from_rule(output, self.spider)
        elif is_item(output):
            self.records.append(snapshot(output))

    def read_managed(self, family: str | None) -> list[dict[str, Any]]:
        """The typed records that passed."""
        family = family or f"{self.watch.site}/{managed_family(self.family)}"
        reader = self.watch.reader(family)
        reading = reader.read(self.page, run=self.watch.run.run, attempt=self.attempt_id)
        self.managed[family] = reading
        return reading.typed

    def end(self, error: Exception | None = None) -> None:
        """Nothing is learnt from a page that was blocked, gone or empty."""
        if self.attempt and self.attempt.outcome != "valid":
            use = self._use_of(self.attempt.outcome)
            facts = {"outcome": "valid", "reason": use} if use else {}
            if self.watch.settle(self.attempt, **facts).outcome != "valid":
                return
        quarantined = sum(reading.visit.quarantined for reading in self.managed.values())
        self.watch.count(pages=1, records=len(self.records), quarantined=quarantined)
        for reading in (*self.managed.values(), self._reading(error)):
            self.watch.add(reading)

    def _use_of(self, outcome: str) -> str | None:
        """How the spider has shown that this is the page that it wanted, if it has."""
        if self._went_on and outcome in STEPPING_STONES:
            return "the spider went on from it"
        if outcome == "empty_shell":
            texts = {str(value) for record in self.records for value in record.values() if value}
            own = [text for text in texts if text not in self.page.url and text in self.page.text]
            return "the spider read its data" if len(own) > 1 else None
        return None

    def _reading(self, error: Exception | None) -> PageResult:
        origin: dict[str, Any] = {
            "time": self.page.fetched_at or now(),
            "attempt": self.attempt_id,
            "run": self.watch.run.run,
            "site": self.watch.site,
            "family": self.family,
            "url": scrub_url(self.page.url),
            "version": 0,
        }
        items = [
            Item(**origin, position=position, state="delivered", record=record)
            for position, record in enumerate(self.records)
        ]
        visit = Visit(
            **origin,
            content_type=self.page.content_type,
            records=len(items),
            links={name: len(urls) for name, urls in self.links.items()},
            problems=[_raised(error).plain()] if error else None,
            managed=self._managed_targets() or None,
        )
        if not self.watch.sample.takes(self.family, visit.url, (self._shape(), not error)):
            return PageResult(visit, items)
        followed = {name: list(map(scrub_url, urls)) for name, urls in self.links.items()}
        return PageResult(replace(visit, followed=followed), items, keep=replace(self.page))

    def _managed_targets(self) -> list[str]:
        """What the callback passes on is checked as the managed family's, and only there."""
        if any(reading.visit.problems for reading in self.managed.values()):
            return [ROWS]
        given = [item.record for reading in self.managed.values() for item in reading.items]
        return [
            name
            for name in dict.fromkeys(name for record in given for name in record)
            if all(any(own.get(name) == one.get(name) for one in given) for own in self.records)
        ]

    def _shape(self) -> Hashable:
        traits = frozenset(
            (name, _trait(name, value)) for record in self.records for name, value in record.items()
        )
        return traits, frozenset(self.links), len(self.records).bit_length()


def _trait(name: str, value: object) -> object:
    if any(word in name.lower() for word in STATE_WORDS):
        return "".join(filter(str.isalpha, str(value)))[:SHORT]
    return type(value) if value else None


def _raised(error: Exception) -> Problem:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    place = f" at {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""
    reason = f"raises {type(error).__name__}{place}: {str(error)[:200]}"
    return Problem(CALLBACK, "schema", scrub_text(reason))


MAX_DEPTH = 8


def snapshot(value: object, depth: int = 0) -> Any:
    """What is no data is only named: reading a generator, say, would use it up."""
    if isinstance(value, Enum):
        value = value.value
    match value:
        case None | bool() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case str():
            return scrub_text(value).encode(errors="replace").decode()
        case Decimal() | date():
            return plain(value)
        case list() | tuple() | set() | frozenset() if depth < MAX_DEPTH:
            return [snapshot(one, depth + 1) for one in value]
    if depth < MAX_DEPTH and (isinstance(value, Mapping) or is_item(value)):
        fields = value if isinstance(value, Mapping) else ItemAdapter(value)
        return {snapshot(str(name)): snapshot(one, depth + 1) for name, one in fields.items()}
    return f"<{type(value).__name__}>"

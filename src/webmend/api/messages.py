"""These models are the endpoint's request and response bodies."""

import base64
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from webmend.crawl.fetcher import Fetched
from webmend.crawl.reader import PageResult
from webmend.history.tables import Outcome

TEXTUAL = ("text", "json", "/xml", "+xml", "javascript")
SAMPLE: dict[str, Any] = {"url": "https://example.com/", "record": False}


class FetchRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [SAMPLE]})

    url: str = Field(max_length=8000, examples=[SAMPLE["url"]])
    engine: str | None = Field(None, description="Use this engine only; by default it is routed")
    record: bool = Field(False, description="Also read the records, if a family knows the URL")


class AttemptMade(BaseModel):
    engine: str
    outcome: Outcome
    reason: str
    status: int | None
    seconds: float
    size: int
    cost: float
    route: str | None = Field(description="Why this engine was used")


class FetchResult(BaseModel):
    outcome: Outcome
    reason: str
    url: str | None = Field(description="Where redirects ended")
    status: int | None = Field(description="The target's own")
    content_type: str | None
    content: str | None = Field(None, description="Only if the outcome is `valid`")
    encoding: Literal["text", "base64"] = "text"
    attempts: list[AttemptMade]
    cost: float = Field(description="Of all attempts; a plain request costs 1")
    records: list[dict[str, Any]] | None = Field(None, description="Those that passed the checks")
    problems: list[dict[str, Any]] | None = Field(None, description="Why others did not")

    @classmethod
    def of(cls, fetched: Fetched, reading: PageResult | None) -> Self:
        result = cls(**fetched.plain(), cost=sum(attempt.cost for attempt in fetched.attempts))
        if page := fetched.valid_page:
            if any(kind in page.media_type for kind in TEXTUAL):
                result.content = page.text
            else:
                result.content, result.encoding = base64.b64encode(page.body).decode(), "base64"
        if reading:
            result.records, result.problems = reading.records, reading.visit.problems or []
        return result


class Refusal(BaseModel):
    detail: str

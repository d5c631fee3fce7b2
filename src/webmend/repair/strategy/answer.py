"""The answer to a strategy case, from a model or a person: settings from a fixed list."""

import re
from pathlib import Path
from typing import Any

from pydantic import Field as Setting
from pydantic import ValidationError

from webmend.errors import UsageError
from webmend.project import yamlfile
from webmend.project.base import Model
from webmend.project.site import Site
from webmend.project.strategy import Strategy

# These say what is wanted. Any other could disguise the crawler or carry a credential.
HEADERS = re.compile(r"accept(-language)?|referer|x-requested-with|x-[\w-]*(version|locale)", re.I)
IDEA_LENGTH = 300


class NamedValue(Model):
    name: str
    value: str


class StrategyAnswer(Model):
    """With no action, it is an abstention."""

    hypothesis: str = Setting(description="Why the pages fail, in one sentence")
    click: list[str] = Setting([], description="CSS or XPath of what to click, in order")
    wait_for: str | None = Setting(None, description="CSS or XPath of an element to wait for")
    scroll: int | None = Setting(None, description="How often at most to scroll to the end")
    wait: float | None = Setting(None, description="Seconds to wait at the end")
    headers: list[NamedValue] = Setting([], description="Accept, Accept-Language, X-Requested-With")
    cookies: list[NamedValue] = Setting([], description="Those that record consent")
    timeout: float | None = Setting(None, description="Seconds for one attempt")
    delay: float | None = Setting(None, description="Seconds between two requests")
    embedded_in: str | None = Setting(None, description="XPath of the script that holds the data")
    embedded_json: str | None = Setting(None, description="JMESPath that every record's page has")
    api_match: str | None = Setting(None, description="Regex for the page's path and query")
    api_url: str | None = Setting(None, description="The API's address, with {1} for a group")

    @property
    def idea(self) -> str:
        return " ".join(self.hypothesis.split())[:IDEA_LENGTH]

    def strategy(self) -> Strategy:
        """Raises ValueError, with what to correct."""
        for header in self.headers:
            if not HEADERS.fullmatch(header.name):
                raise ValueError(f"a proposal may not set the header {header.name:.60}")
        settings = self.model_dump(include=set(Strategy.model_fields), exclude_none=True)
        for key in ("headers", "cookies"):
            settings[key] = {pair.name: pair.value for pair in getattr(self, key)}
        if self.embedded_in or self.embedded_json:
            settings["markers"] = [{"in": self.embedded_in, "json": self.embedded_json}]
        if self.api_match or self.api_url:
            settings["api"] = {"match": self.api_match, "url": self.api_url}
        try:
            return Strategy.model_validate(settings)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{first['loc'][0]}: {first['msg']:.300}") from None


def read_candidate(path: Path, site: Site) -> tuple[str, Strategy]:
    """A file that holds an answer in the model's format, or a whole strategy version."""
    if "hypothesis" not in yamlfile.load(path, dict[str, Any]):
        return "written by hand", yamlfile.load(path, Strategy, {"engines": site.engines})
    answer = yamlfile.load(path, StrategyAnswer)
    try:
        return answer.idea, answer.strategy()
    except ValueError as error:
        raise UsageError(str(error), "correct this answer", path) from None

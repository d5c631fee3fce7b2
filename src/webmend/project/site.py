"""`spiders/<site>.yaml`: where a crawl starts, which pages it knows, and how gently it goes."""

from typing import Annotated
from urllib.parse import urlsplit

import regex
from babel import Locale, UnknownLocaleError
from pydantic import AfterValidator
from pydantic import Field as Setting

from webmend.project.base import Model, Name, Pattern, Stored, invalid


def _web_address(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise invalid(f"'{value}' is no web address", "start it with https:// or http://")
    return value


def _locale(value: str) -> str:
    try:
        Locale.parse(value.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise invalid(f"unknown locale '{value}'", "write one such as en-GB or de-DE") from None
    return value


WebAddress = Annotated[str, AfterValidator(_web_address)]


class Politeness(Model):
    delay: float = Setting(1.0, ge=0, description="Seconds between two requests to a host")
    concurrency: int = Setting(2, ge=1)
    obey_robots: bool = True


class FamilyRule(Model):
    match: Pattern = Setting(description="Searched for in the URL's path and query")


class Site(Stored):
    start_urls: list[WebAddress] = Setting(min_length=1)
    locale: Annotated[str, AfterValidator(_locale)] | None = None
    politeness: Politeness = Politeness()
    families: dict[Name, FamilyRule] = Setting(min_length=1)

    def family_of(self, url: str) -> str | None:
        parts = urlsplit(url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        matching = (
            name for name, rule in self.families.items() if regex.search(rule.match, target)
        )
        return next(matching, None)

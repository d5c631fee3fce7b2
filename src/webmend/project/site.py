"""`spiders/<site>.yaml` says where a crawl starts, which pages it knows, and how fast it goes."""

import re
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

import regex
from babel import Locale, UnknownLocaleError
from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, field_validator, model_validator
from pydantic import Field as Setting

from webmend.project.base import (
    OR_A_STRING,
    Model,
    Name,
    OneOrMany,
    Pattern,
    Stored,
    invalid,
    suggest,
)
from webmend.project.engines import COSTS, Connection, Engine, Locator
from webmend.project.selectors import Selector

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
CRON_FIX = 'write minute, hour, day, month and weekday in quotes, such as "0 6 * * *"'
HOST = re.compile(r"(\*\.)?[\w.-]+(:\d+)?")


class Schedule(Model):
    model_config = OR_A_STRING

    cron: str
    timezone: str = "UTC"

    @model_validator(mode="before")
    @classmethod
    def _bare_cron(cls, data: Any) -> Any:
        return {"cron": data} if isinstance(data, str) else data

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, value: str) -> str:
        value = SHORTHANDS.get(value, value)
        try:
            if len(value.split()) != 5:
                raise CronSimError("it needs five fields")
            CronSim(value, datetime.now(UTC))
        except CronSimError as error:
            raise invalid(f"'{value}' is not a cron line: {str(error).lower()}", CRON_FIX) from None
        return value

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, value: str) -> str:
        try:
            ZoneInfo(value)
        except (KeyError, ValueError, OSError):
            close = suggest(value, available_timezones())
            fix = close if close.endswith("?") else "write one such as Europe/London"
            raise invalid(f"unknown time zone '{value}'", fix) from None
        return value


@lru_cache(maxsize=1024)  # A crawl asks for each URL's host many times.
def host_of(url: str) -> str | None:
    """Return the host, with its port if unusual, or None if the URL is not a web address."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            return None
        name = parts.hostname
        name = name if name.isascii() else name.encode("idna").decode()
        return name if parts.port in (None, 80, 443) else f"{name}:{parts.port}"
    except ValueError:
        return None


def target_of(url: str) -> str:
    """Return the URL's path and query, which is what patterns are searched in."""
    parts = urlsplit(url)
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")


def line_with(text: str, site_file: Path) -> int | None:
    """Return the first line with this text, to locate a fault that shows only after loading."""
    lines = site_file.read_bytes().splitlines() if site_file.exists() else []
    return next((number for number, line in enumerate(lines, 1) if text.encode() in line), None)


def _web_address(value: str) -> str:
    if not host_of(value):
        raise invalid(f"'{value}' is not a web address", "write it as https://HOST/PATH")
    return value


def _host(value: str) -> str:
    if not HOST.fullmatch(value):
        raise invalid(f"'{value}' is not a host", "write example.com, or '*.example.com' in quotes")
    return value.lower()


def is_locale(value: str) -> bool:
    try:
        Locale.parse(value.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return False
    return True


def _locale(value: str) -> str:
    if not is_locale(value):
        raise invalid(f"unknown locale '{value}'", "write one such as en-GB or de-DE")
    return value


WebAddress = Annotated[str, AfterValidator(_web_address)]


class Politeness(Model):
    delay: float = Setting(1.0, ge=0, description="Seconds between two requests to a host")
    concurrency: int = Setting(2, ge=1, le=256)
    obey_robots: bool = True
    retries: int = Setting(2, ge=0, le=10, description="After a transient error")
    backoff: float = Setting(0.5, ge=0, description="Seconds before the first retry; it doubles")
    max_wait: float = Setting(60, gt=0, description="Seconds to spend on a failing URL or site")

    @property
    def patience(self) -> float:
        """Return enough seconds for one pause of `max_wait` and the requests around it."""
        return self.max_wait * 1.1


class FamilyRule(Model):
    match: Pattern = Setting(description="Searched for in the URL's path and query")
    markers: Annotated[list[Selector], OneOrMany] = Setting(
        [], description="A page that matches any of these passes the page check"
    )


class Login(Model):
    url: WebAddress = Setting(description="The page with the form")
    form: Locator | None = Setting(None, description="By default the form that has the inputs")
    inputs: dict[str, str] = Setting(min_length=1, description="Such as password: ${SHOP_PASSWORD}")
    renewals: int = Setting(3, ge=0, le=100, description="Further logins in one crawl")


class Site(Connection, Stored):
    start_urls: Annotated[list[WebAddress], OneOrMany] = Setting(min_length=1)
    sitemaps: Annotated[list[WebAddress], OneOrMany] = []
    hosts: Annotated[list[Annotated[str, AfterValidator(_host)]], OneOrMany] = Setting(
        [], description="Besides those of the start URLs, the sitemaps and the login"
    )
    locale: Annotated[str, AfterValidator(_locale)] | None = None
    politeness: Politeness = Politeness()
    families: dict[Name, FamilyRule] = Setting(min_length=1)
    engines: dict[Name, Engine] = Setting(default_factory=lambda: default_engines(), min_length=1)
    login: Login | None = None
    schedule: Schedule | None = None

    @field_validator(
        "engines",
        mode="before",
        json_schema_input_type=list[Literal["http", "browser"]] | dict[str, Engine | None],
    )
    @classmethod
    def _kinds_by_name(cls, data: Any) -> Any:
        """Accept a list such as `[http]`, and give an engine named `browser` that kind."""
        if isinstance(data, list) and all(isinstance(name, str) for name in data):
            for index, name in enumerate(data):
                if name not in COSTS:
                    fix = "use http or browser, or give each engine's settings under its name"
                    raise invalid(f"there is no engine '{name}'", fix, index)
            data = dict.fromkeys(data)
        if not isinstance(data, dict):
            return data
        return {
            name: {"kind": name if name in COSTS else "http"} | (given or {})
            if isinstance(given, dict | None)
            else given
            for name, given in data.items()
        }

    def family_of(self, url: str) -> str | None:
        target = target_of(url)
        return next((name for name, rule in self._patterns if _found(rule, target)), None)

    def covers(self, url: str) -> bool:
        """Tell whether the URL is on one of the site's hosts."""
        host = host_of(url)
        return host is not None and (
            host.removeprefix("www.") in self._own_hosts
            or any(fnmatchcase(host, h) or fnmatchcase(host, f"{h}:*") for h in self.hosts)
        )

    @cached_property
    def _patterns(self) -> list[tuple[str, regex.Pattern[str]]]:
        return [(name, regex.compile(rule.match)) for name, rule in self.families.items()]

    @cached_property
    def _own_hosts(self) -> set[str]:
        named = [*self.start_urls, *self.sitemaps, *([self.login.url] if self.login else [])]
        return {host.removeprefix("www.") for url in named if (host := host_of(url))}


def default_engines() -> dict[str, Engine]:
    return {"http": Engine(), "browser": Engine(kind="browser")}


@lru_cache(maxsize=4096)  # A crawl asks about each URL several times.
def _found(pattern: regex.Pattern[str], target: str) -> bool:
    try:
        return bool(pattern.search(target, timeout=1, concurrent=False))
    except TimeoutError:
        return False

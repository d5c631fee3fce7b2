"""`spiders/<site>.yaml` says where a crawl starts, which pages it knows, and how fast it goes."""

import re
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

import regex
from babel import Locale, UnknownLocaleError
from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, ConfigDict, field_validator, model_validator
from pydantic import Field as Setting

from webmend.project.arguments import TODAY, Written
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
from webmend.project.starts import PlaceholderName, StartRequest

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
    engine: Name | None = Setting(None, description="A browser, if the form needs JavaScript")


class Site(Connection, Stored):
    model_config = ConfigDict(
        json_schema_extra={
            "anyOf": [{"required": ["start_urls"]}, {"required": ["start_requests"]}]
        }
    )

    args: dict[PlaceholderName, Written] = Setting(
        {}, description="Defaults for `crawl -a`. A date may be written as today, or today-7"
    )
    start_urls: Annotated[list[WebAddress], OneOrMany] = []
    start_requests: Annotated[list[StartRequest], OneOrMany] = []
    sitemaps: Annotated[list[WebAddress], OneOrMany] = []
    hosts: Annotated[list[Annotated[str, AfterValidator(_host)]], OneOrMany] = Setting(
        [], description="Besides those of the starts, the sitemaps and the login"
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

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if not self.start_addresses:
            raise invalid("'start_urls' is missing", "add 'start_urls: ...', or start_requests:")
        for index, url in enumerate(self.start_urls):
            if any(f"{{{name}{end}" in url for name in self.args for end in ":}"):
                fix = "move it to start_requests:, as url: ..."
                raise invalid("a start URL has no placeholders", fix, "start_urls", index)
        for index, request in enumerate(self.start_requests):
            request.check_names(self.args, "start_requests", index)
            if not self.hosts and "{" in _host_part(request.url):
                fix = "name the hosts that it may lead to under hosts:"
                raise invalid("its host has a placeholder", fix, "start_requests", index, "url")
        for name in self.args.keys() - self._used_arguments:
            fix = f"write {{{name}}} in one, or remove it"
            raise invalid(f"no start request uses '{name}'", fix, "args", name)
        return self

    @model_validator(mode="after")
    def _has_the_logins_engine(self) -> Self:
        if self.login and (name := self.login.engine) and name not in self.engines:
            fix = suggest(name, self.engines)
            raise invalid(f"there is no engine '{name}'", fix, "login", "engine")
        return self

    @property
    def start_addresses(self) -> list[str]:
        """List the start URLs and those of the start requests, as they are written."""
        return [*self.start_urls, *(request.url for request in self.start_requests)]

    @property
    def browsers(self) -> dict[str, Engine]:
        return {name: engine for name, engine in self.engines.items() if engine.kind == "browser"}

    @property
    def defaults(self) -> dict[str, str]:
        """Return the arguments. Today is one where a start request depends on it."""
        return self.args | ({TODAY: TODAY} if TODAY in self._used_arguments else {})

    @property
    def _used_arguments(self) -> set[str]:
        return {name for request in self.start_requests for name in request.arguments}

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
        named = [*self.start_addresses, *self.sitemaps, *([self.login.url] if self.login else [])]
        return {host.removeprefix("www.") for url in named if (host := host_of(url))}


def _host_part(url: str) -> str:
    return re.split(r"[/?#]", url.split("://", 1)[-1])[0].rpartition("@")[2]


def default_engines() -> dict[str, Engine]:
    return {"http": Engine(), "browser": Engine(kind="browser")}


@lru_cache(maxsize=4096)  # A crawl asks about each URL several times.
def _found(pattern: regex.Pattern[str], target: str) -> bool:
    try:
        return bool(pattern.search(target, timeout=1, concurrent=False))
    except TimeoutError:
        return False

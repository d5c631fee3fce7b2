"""Engines are the named ways in which a site's pages can be retrieved."""

import hashlib
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ValidationError, model_validator
from pydantic import Field as Setting

from webmend.project.base import Model, OneOrMany, invalid
from webmend.project.selectors import Selector

TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
PROXY = re.compile(r"https?://(\S*@)?([^\s:/@]+|\[[\w:]+\])(:\d+)?/?|.*\$\{.*")
COSTS = {"http": 1.0, "browser": 60.0}
TIMEOUTS = {"http": 20.0, "browser": 30.0}
BROWSER_BUDGET = 200

Resource = Literal["image", "media", "font", "stylesheet"]


def language_of(locator: str) -> Literal["xpath", "css"]:
    return "xpath" if locator.startswith(("/", "(", "./")) else "css"


def _locator(value: str) -> str:
    try:
        Selector.model_validate({language_of(value): value})
    except ValidationError:
        fix = "write a CSS selector in quotes, or an XPath that starts with /"
        raise invalid(f"invalid selector {value!r}", fix) from None
    return value


def _sendable(pairs: dict[str, str]) -> dict[str, str]:
    for name, value in pairs.items():
        if not TOKEN.fullmatch(name) or not value.isprintable():
            fix = "use a name without spaces or ':', and a value on one line"
            raise invalid(f"{name!r} cannot be sent", fix, name)
    return pairs


def _proxy(value: str) -> str:
    if not PROXY.fullmatch(value):
        raise invalid("that is not a proxy address", "write http://HOST:PORT, or ${VARIABLE}")
    return value


Locator = Annotated[str, AfterValidator(_locator)]
Pairs = Annotated[dict[str, str], AfterValidator(_sendable)]


class Sending(Model):
    """These settings go with a request, whichever engine makes it."""

    headers: Pairs = {}
    cookies: Pairs = {}
    timeout: float | None = Setting(None, gt=0, le=300, description="Seconds for one attempt")


class Connection(Sending):
    proxy: Annotated[str, AfterValidator(_proxy)] | None = None
    ca_bundle: str | None = Setting(None, description="A PEM file of further trusted authorities")


class Browsing(Model):
    """A browser does these things on a page, in this order, before the page is read."""

    click: Annotated[list[Locator], OneOrMany] = Setting([], max_length=10)
    wait_for: Locator | None = Setting(None, description="An element to wait for: CSS or XPath")
    scroll: int = Setting(0, ge=0, le=100, description="How often at most to scroll to the end")
    wait: float = Setting(0, ge=0, le=60, description="Seconds to wait at the end")
    frames: bool = Setting(False, description="Read the site's own frames as part of the page")
    shadow_roots: bool = Setting(False, description="Read open shadow roots as part of the page")


class Engine(Connection, Browsing):
    kind: Literal["http", "browser"] = "http"
    cost: float = Setting(1.0, gt=0, description="The cost of one attempt; plain HTTP costs 1")
    budget: int | None = Setting(None, ge=0, description="Attempts in one crawl")
    handler: str | None = Setting(None, description="Import path of a Scrapy download handler")
    settings: dict[str, Any] = Setting({}, description="Scrapy settings that the handler needs")
    meta: dict[str, Any] = Setting({}, description="Request.meta that the handler needs")
    executable: str | None = Setting(None, description="Chromium, if it is not on PATH")
    block: list[Resource] = Setting(["image", "media", "font"], description="Never loaded")

    @model_validator(mode="before")
    @classmethod
    def _browser_defaults(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("kind") == "browser":
            return {"cost": COSTS["browser"], "budget": BROWSER_BUDGET} | data
        return data

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "browser":
            misfits, fix = {"handler"}, "remove it, or move it to an http engine"
        else:
            misfits, fix = {*Browsing.model_fields, "executable", "block"}, "add 'kind: browser'"
        for key in sorted(misfits & self.model_dump(exclude_defaults=True).keys()):
            raise invalid(f"an engine of kind {self.kind} has no '{key}'", fix, key)
        if self.handler and self.ca_bundle:
            fix = "give the authorities in the handler's own `settings`"
            raise invalid("a handler cannot use 'ca_bundle'", fix, "ca_bundle")
        return self

    @property
    def version(self) -> str:
        """Hash the settings that affect a request. Variables count by name, never by value."""
        settings = self.model_dump_json(exclude_defaults=True, exclude={"cost", "budget"})
        return hashlib.sha256(settings.encode()).hexdigest()[:8]

    def under(self, other: Model) -> Self:
        """Return a copy that `other`'s settings override. Headers and cookies are merged."""
        given = other.model_dump(exclude_defaults=True, include=set(type(self).model_fields))
        added = {key: getattr(self, key) | given.get(key, {}) for key in ("headers", "cookies")}
        return self.model_copy(update=given | added)

    def over(self, shared: Connection) -> Self:
        """Return a copy that takes the site's settings wherever it has none of its own."""
        return self.under(shared).under(self)

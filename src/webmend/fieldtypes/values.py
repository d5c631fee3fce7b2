"""These are the values that field types read, and what a type may know while it reads."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from webmend.page import Node, Page

if TYPE_CHECKING:
    from babel import Locale


LONGEST = 2_000
NO_LOCALE = "give the site a locale"
# A boolean is an int too, a datetime is a date, and a nested record is a dict.
Typed = str | int | Decimal | date | dict[str, Any]


class NoValue(Exception):
    """The node holds nothing of the wanted type."""


class Ambiguous(NoValue):
    """The node holds something, but any reading of it could be wrong."""


@dataclass(frozen=True, slots=True)
class Context:
    page: Page
    site_locale: str | None = None
    scale: Decimal | None = None
    meaning: str = ""  # the field's name and description

    @property
    def locale(self) -> "Locale | None":
        """Return the site's locale, or else the one that the page declares."""
        if self.site_locale:
            return _parse(self.site_locale)
        declared = self.page.root.get("lang", "").strip()
        # Templates ship with en-US, so it says nothing of the country.
        return _parse("en" if declared.lower() == "en-us" else declared) if declared else None


def short(text: str) -> str:
    """Return the text, or raise NoValue if it is too long for a number, an amount or a state."""
    if len(text) > LONGEST:
        raise NoValue(f"the match holds more than {LONGEST:,} characters")
    return text


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:59] + "…")


@lru_cache(maxsize=64)
def _parse(tag: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    name = tag.replace("-", "_")
    for candidate in (name, name.partition("_")[0]):
        try:
            return Locale.parse(candidate)
        except (ValueError, UnknownLocaleError):
            continue
    return None


@dataclass(frozen=True, slots=True)
class Value:
    """This is a typed value, or None and why. A `many` field holds a list, never an empty one."""

    value: Typed | list[Typed] | None
    nodes: tuple[Node, ...] = ()
    reason: str = ""
    ambiguous: bool = False  # Something matched, but any reading of it could be wrong.


def plain(value: Typed | list[Typed] | None) -> Any:
    """Convert a value for JSON. Amounts and dates become strings, so that nothing is rounded."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {name: plain(inner) for name, inner in value.items()}
    if isinstance(value, Decimal):
        return format(value, "f")
    return value.isoformat() if isinstance(value, date) else value

"""What a reader may know besides its node, and how it says that it has no value."""

from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from webmend.extract.page import Page

if TYPE_CHECKING:
    from babel import Locale


LONGEST = 2_000
NO_LOCALE = "give the site a locale"


class NoValue(Exception):
    """Nothing of the wanted type stands there."""


class Ambiguous(NoValue):
    """Something stands there, but any reading of it could be wrong."""


@dataclass(frozen=True, slots=True)
class Context:
    page: Page
    site_locale: str | None = None
    scale: Decimal | None = None
    meaning: str = ""  # the field's

    @property
    def locale(self) -> "Locale | None":
        """The site's, or else the one that the page declares."""
        if self.site_locale:
            return _parse(self.site_locale)
        declared = self.page.root.get("lang", "").strip()
        # Templates ship with en-US, so it says nothing of the country.
        return _parse("en" if declared.lower() == "en-us" else declared) if declared else None


def short(text: str) -> str:
    """The text of a number, an amount or a state. What is longer is prose, and is not searched."""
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

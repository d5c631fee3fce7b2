"""A zone's name gives an offset, which depends on the site's country and on the season."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from webmend.fieldtypes.datetime.clocks import CLOCK
from webmend.fieldtypes.values import Ambiguous

if TYPE_CHECKING:
    from babel import Locale

# Lower case counts only at the end, since "at" and "et" are words.
NAME = re.compile(
    r"(?<=\d)[ ,]{0,3}[(\[]?\b(?!(?i:GMT|UTC))"
    r"([A-Z]{2,5}\b|(?:[A-Z]\.){2,4}|[a-z]{1,3}t$|(?:[A-Z][a-z]+ ){1,3}Time\b)[)\]]?(?! ?[+-]\d)"
)
SHARED = ("CST", "IST", "AST")  # Only the site's country can tell which zone these mean.


class Zone(NamedTuple):
    name: str
    keys: tuple[str, ...]  # in the IANA database
    season: str  # "standard", "daylight", or "generic" for whichever is in force

    def of(self, moment: datetime) -> timezone:
        """Return the offset. A generic name has none in the hour that clocks skip or repeat."""
        year = moment.year
        seasons = [_seasons(key, year) for key in self.keys]
        changing = [key for key, (low, high) in zip(self.keys, seasons, strict=True) if low != high]
        if self.season == "generic":
            clocks = (moment.replace(fold=fold) for fold in (0, 1))
            offsets = {ZoneInfo(k).utcoffset(at) for at in clocks for k in changing or self.keys}
        else:
            offsets = {_seasons(k, year)[self.season == "daylight"] for k in changing or self.keys}
        if len(offsets) != 1:
            raise Ambiguous(f"the time zone {self.name} could be one of several")
        return timezone(offsets.pop() or timedelta())


def without_zone(text: str, locale: "Locale | None") -> tuple[str, Zone | None]:
    """Take out the zone that follows a time, if its name is known here."""
    clock = CLOCK.search(text)
    for found in NAME.finditer(text, clock.end()) if clock else ():
        name = found[1] if " " in found[1] else found[1].replace(".", "").upper()
        if zone := _named(name, str(locale or "en")):
            return text[: found.start()] + text[found.end() :], zone
    if shared := next((name for name in SHARED if re.search(rf"\b{name}\b", text)), None):
        raise Ambiguous(f"the time zone {shared} could be one of several")
    return text, None


@cache
def _named(name: str, locale: str) -> Zone | None:
    """Look among the country's own zones first, since PST is another zone in Manila."""
    from babel import Locale
    from babel.core import get_global

    own = Locale.parse(locale)
    at_home = get_global("territory_zones").get(own.territory or "", ())
    found = [(key, season) for key in at_home for n, season in _names_at_home(key) if n == name]
    for cldr in () if found or name in SHARED else (own, Locale("en"), Locale("en", "GB")):
        found = found or [
            (key, season)
            for group, widths in cldr.meta_zones.items()
            for seasons in widths.values()
            for season, written in seasons.items()
            if written == name
            for key in _members(group)
        ]
    seasons = {season for _, season in found}
    season = next((one for one in ("standard", "daylight") if one in seasons), "generic")
    return Zone(name, tuple(key for key, one in found if one == season), season) if found else None


def _names_at_home(key: str) -> Iterator[tuple[str, str]]:
    """Yield what IANA calls a zone, and the initials of its English names, each with its season."""
    from babel import Locale
    from babel.core import get_global

    if key not in _installed():
        return
    for month in (1, 7):
        moment = datetime(2025, month, 15, tzinfo=ZoneInfo(key))
        is_later = moment.utcoffset() != _seasons(key, 2025)[0]
        yield moment.tzname() or "", "daylight" if is_later else "standard"
    names = Locale("en").meta_zones.get(get_global("meta_zones").get(key), {})
    for season, name in names.get("long", {}).items():
        initials = "".join(word[0] for word in name.split())
        # Two letters are left to CLDR, since AT is not Alaska's time. Indonesia has its own names.
        if len(initials) > 2 and not initials.endswith("IT"):
            yield initials, season


def _members(group: str) -> Iterable[str]:
    from babel.core import get_global

    zones = get_global("meta_zones").items()
    return [key for key, its_group in zones if its_group == group and key in _installed()]


@cache
def _installed() -> frozenset[str]:
    return frozenset(available_timezones())


@cache
def _seasons(key: str, year: int) -> tuple[timedelta, timedelta]:
    """Return a zone's standard offset and its daylight one, which may be the same."""
    offsets = [
        ZoneInfo(key).utcoffset(datetime(year, month, 15)) or timedelta() for month in (1, 7)
    ]
    return min(offsets), max(offsets)

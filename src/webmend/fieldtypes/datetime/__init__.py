"""A datetime keeps the offset that the page gives. None is invented, and no clock is asked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from functools import lru_cache
from typing import Any

from webmend.fieldtypes.base import FieldType, NormalizedValue, mostly
from webmend.fieldtypes.datetime.calendars import check_calendar, with_gregorian_year
from webmend.fieldtypes.datetime.clocks import is_a_span, with_plain_times
from webmend.fieldtypes.datetime.zones import without_zone
from webmend.fieldtypes.values import NO_LOCALE, Ambiguous, Context, NoValue, Typed, quoted
from webmend.page import Node
from webmend.page.figures import in_ascii
from webmend.page.text import text_of

ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:Z|[+-]\d\d:?(?:\d\d)?)?)?"
)
NUMERIC = re.compile(r"(?<![\d:])(\d{4}|\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])")
DAY_RANGE = re.compile(
    r"(?<![\d:./-])\d\d?(?:\.|st|nd|rd|th)? ?(?:[-–]|to|bis|au) ?\d\d?(?![\d:/-]|\.\d)"
)
TIME_ALONE = re.compile(r"[\d:. ]+(?:[ap]\.?m\.?|Uhr)?", re.I)
CLOCK = re.compile(r"\d:\d\d|\d ?[ap]\.?m\b|\dh\d\d|\d Uhr", re.I)
EPOCH = re.compile(r"1\d{9}(\d{3})?")
LABEL = re.compile(r"^(?!(?:before|after|around|vor|nach|avant|après)\b)[^\W\d]+:? ", re.I)
ORDINAL = re.compile(r"(?<=\d)(?:\.?[º°ª]|er\b|ᵉʳ)")
YEAR = re.compile(r"\d{4}")
LONGEST = 100
LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")  # tried after the locale's own
# A date that differs between these two moments depends on when it was read.
PROBES = (datetime(2001, 3, 14, 1, 2), datetime(2012, 8, 27, 13, 44))


class DatetimeType(FieldType):
    pattern = r"\d{4}-\d\d-\d\d(T.+)?"
    hint = re.compile(
        r"(?<!\d)(?:19|20)\d\d[-/.年]|[-/., ](?:19|20)\d\d(?![\d/-])|^1\d{9}$"
        r"|(?<![\d/])\d\d?/\d\d?/\d\d(?![\d/])"
    )
    needs_country = True
    json_schema: tuple[str, ...] = ("date-time",)

    def restates(self, value: Any, exact: Any) -> bool:
        """A time without an offset may be the same moment, as some time zone's clocks show it."""
        if not (isinstance(value, datetime) and isinstance(exact, datetime)):
            return False
        if value.tzinfo or not exact.tzinfo:
            return False
        gap = abs(value.replace(second=0, tzinfo=UTC) - exact.replace(second=0, microsecond=0))
        return gap <= timedelta(hours=14) and not gap % timedelta(minutes=30)

    def fits_example(self, given: Any, stored: Any) -> bool:
        """A person may leave out the seconds, the zone or the whole time."""
        if "T" not in str(given) or "T" not in str(stored):
            return str(given) == str(stored)[:10]
        ours, theirs = (self.parse(one).replace(second=0, microsecond=0) for one in (given, stored))
        if ours.tzinfo and theirs.tzinfo:
            return ours == theirs
        return ours.replace(tzinfo=None) == theirs.replace(tzinfo=None) or self.restates(
            ours, theirs
        )

    def read(self, node: Node, context: Context) -> date:
        text, locale = in_ascii(_source(node)), context.locale
        is_stamp = node.attribute == "datetime" or "T" in text or text != in_ascii(text_of(node))
        is_for_machines = node.attribute or node.data is not None
        if is_for_machines and EPOCH.fullmatch(text):
            return datetime.fromtimestamp(int(text[:10]), UTC)
        if not text or len(text) > LONGEST or text.isdigit():
            raise NoValue(f"no date in {quoted(text)}")
        text = with_gregorian_year(text, locale)
        if ISO.fullmatch(text) and (is_stamp or not is_a_span(text)):
            found = _iso(text)
            check_calendar(found, text, None if is_stamp or is_for_machines else locale)
            return found
        return _written(text, context)

    def fit(self, name: str, values: Sequence[Any]) -> int:
        return 2 * mostly(values, ISO.fullmatch)

    def parse(self, stored: Any) -> datetime:
        return datetime.fromisoformat(str(stored))

    def unit(self, node: Node, beside: str, context: Context) -> str:
        """A date in figures is in the locale's order, unless a figure past 12 proves otherwise."""
        figures = NUMERIC.search(_source(node))
        if not figures or len(figures[1]) == 4 or (order := _leading_part(context)) == "y":
            return ""
        proven = "d" if int(figures[1]) > 12 else "M" if int(figures[3]) > 12 else order
        if order and proven == order:
            return "the locale's order"
        return {"d": "day-month order", "M": "month-day order"}.get(proven, "")

    def shift(self, changes: Sequence[tuple[Any, Any]]) -> str | None:
        dates = [(str(old)[:10].split("-"), str(new)[:10].split("-")) for old, new in changes]
        swapped = [old for old, new in dates if old != new and old[::-1][:2] == new[1:]]
        return "by swapping day and month" if 2 * len(swapped) > len(dates) else None

    def normalize(self, value: Typed) -> NormalizedValue:
        """A date's size is its precision: a day, a time, or a time with a zone."""
        if not isinstance(value, datetime):
            return NormalizedValue(f"{value:%F}", frozenset([f"{value:%F}"]), size=0)
        moment = value.astimezone(UTC) if value.tzinfo else value
        words = frozenset([f"{value:%F}", f"{value:%M}"])
        return NormalizedValue(f"{moment:%F %R}", words, size=2 if value.tzinfo else 1)


def _written(text: str, context: Context) -> date:
    """Read a date as people write it."""
    locale = context.locale
    languages = (locale.language,) if locale else ()
    plain = ORDINAL.sub("", text)
    if len({match[0] for match in NUMERIC.finditer(plain)}) > 1 or DAY_RANGE.search(plain):
        raise Ambiguous(f"{quoted(text)} holds several dates")
    plain = NUMERIC.sub(lambda match: _in_order(match, context), plain)
    if YEAR.search(plain):  # Without one, "2h" may be the time since.
        plain = with_plain_times(plain, locale.language if locale else "en")
    if is_a_span(plain):
        raise Ambiguous(f"{quoted(text)} holds several times")
    plain, zone = without_zone(plain, locale)
    # Words such as "Published on" are shed one by one.
    while (found := _parse(plain, languages, PROBES[0])) is None and LABEL.match(plain):
        plain = LABEL.sub("", plain)
    if found is None:
        raise NoValue(f"no date in {quoted(text)}")
    other = _parse(plain, languages, PROBES[1])
    if other != found:
        return _relative(plain, found, other, context)
    check_calendar(found, text, locale)
    if not CLOCK.search(plain):
        return found.date()
    return found.replace(tzinfo=zone.of(found)) if zone and not found.tzinfo else found


def _source(node: Node) -> str:
    """Return an element's machine-readable date if it has one, or else its text."""
    if node.text is None and node.element is not None:
        times = node.element.findall(".//time")
        for element in (node.element, *(times if len(times) == 1 else ())):
            stamp = (element.get("datetime") or element.get("content") or "").strip()
            if ISO.fullmatch(stamp):
                return stamp
    return text_of(node)


def _iso(text: str) -> date:
    try:
        if len(text) == len("2000-01-01"):
            return date.fromisoformat(text)
        return datetime.fromisoformat(text[:11] + text[11:].replace(" ", ""))
    except ValueError:
        raise NoValue(f"{quoted(text)} is not on the calendar") from None


def _in_order(match: re.Match[str], context: Context) -> str:
    """Rewrite a date in figures as year-month-day."""
    first, second, third = int(match[1]), int(match[3]), int(match[4])
    year = third if len(match[4]) == 4 else third + (2000 if third < 69 else 1900)
    readings = {"d": (year, second, first), "M": (year, first, second)}
    order = _leading_part(context)
    if len(match[1]) == 4 or (order == "y" and len(match[4]) < 4):
        readings = {"y": (first if first > 99 else first + 2000, second, third)}
    dates = {}
    for leading, parts in readings.items():
        with suppress(ValueError):
            dates[leading] = date(*parts)
    if not dates:
        raise NoValue(f"{quoted(match[0])} is not on the calendar")
    if len(set(dates.values())) > 1 and order not in dates:
        raise Ambiguous(f"{match[0]!r} may give the day or the month first: {NO_LOCALE}")
    return dates.get(order, next(iter(dates.values()))).isoformat()


def _leading_part(context: Context) -> str:
    """Return which of d, M and y the locale writes first. English needs a country for that."""
    locale = context.locale
    if not locale or (locale.language == "en" and not locale.territory):
        return ""
    return str(re.sub("[^dMy]", "", locale.date_formats["short"].pattern)[0])


def _relative(text: str, one: datetime, other: datetime | None, context: Context) -> date:
    """Count hours and days from the fetch. Months ago, or a date with no year, is too vague."""
    fetched = context.page.fetched_at
    days = {
        (found.date() - probe.date()).days
        for found, probe in ((one, PROBES[0]), (other or one, PROBES[1]))
    }
    shift = one.replace(tzinfo=None) - PROBES[0]
    is_offset = other is not None and other.replace(tzinfo=None) - PROBES[1] == shift
    names_a_day = (is_offset or len(days) == 1) and not TIME_ALONE.fullmatch(text)
    if not names_a_day or abs(shift) > timedelta(days=27):
        raise Ambiguous(f"{quoted(text)} does not name one day")
    if not fetched:
        raise Ambiguous(f"{quoted(text)} counts from the time of the fetch, which is not known")
    if is_offset and shift % timedelta(days=1):
        return (fetched + shift).replace(microsecond=0)
    return fetched.date() + timedelta(days=days.pop())


@lru_cache(maxsize=4096)
def _parse(text: str, languages: tuple[str, ...], now: datetime) -> datetime | None:
    try:
        found: datetime | None = _parser(languages, now).get_date_data(text).date_obj
    except (ValueError, OverflowError):
        return None
    offset = found.utcoffset() if found else None
    return found.replace(tzinfo=timezone(offset)) if found and offset is not None else found


@lru_cache(maxsize=64)
def _parser(languages: tuple[str, ...], now: datetime) -> Any:
    from dateparser.data import language_order
    from dateparser.date import DateDataParser

    known = [language for language in languages if language in language_order]
    settings: Any = {
        "RELATIVE_BASE": now,
        "PARSERS": ["relative-time", "absolute-time"],
    }
    return DateDataParser(
        list(dict.fromkeys([*known, *LANGUAGES])),
        use_given_order=True,
        try_previous_locales=False,
        settings=settings,
    )

"""This module rewrites a time of day, as any language writes it, in the form `14:30`."""

import re
from functools import cache

from webmend.fieldtypes.values import Ambiguous, quoted

CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d)?")
# A minus makes an offset only after seconds or a zone's name. In "10:00-12:00" it makes a span.
OFFSET = re.compile(r"(?:(?<=:\d\d:\d\d)(?:\.\d+)? ?-|(?<=GMT|UTC) ?-|\+)\d\d?:\d\d(?!:)")
OPEN_SPAN = re.compile(r"\d:\d\d ?[-–—~] ?\d\d?(?![\d./]|\.? ?[^\W\d]{3}|-\d)")
FIGURES = (
    r"(?<![\d:.,/])(?P<hour>\d\d?)(?:"
    r"(?P<mark>:|\.(?=\d\d(?![\d/]|\.\d))| ?h(?:rs?|s)?(?![a-z])| ?[時时点點시](?![間간]))"
    r"(?: ?(?P<minute>(?:\d\d|\d(?=[分분]))(?!\d)|半|반)(?:[分분]| ?min\b)?(?P<second>:\d\d)?)?"
    r")?(?P<unit> ?(?:Uhr|uur|h(?:rs?|s)?|o.clock)\b| ?น\.)?"
)


def with_plain_times(text: str, language: str) -> str:
    periods, pattern, alone = _periods(language)

    def plain(found: re.Match[str]) -> str:
        word = found["before"] or found["after"] or ""
        is_a_time = word or found["unit"] or found["mark"] not in (None, ".")
        if not is_a_time or CLOCK.fullmatch(found[0]):
            return found[0]
        hour = _hour(int(found["hour"]), periods.get(_key(word), ""), text)
        minute = 30 if found["minute"] in ("半", "반") else int(found["minute"] or 0)
        return f" {hour}:{minute:02}{found['second'] or ''} "

    text = pattern.sub(plain, text)
    text = alone.sub(lambda found: f"{_hour(12, periods[_key(found[0])], text)}:00", text)
    return " ".join(text.split())


def is_a_span(text: str) -> bool:
    """Tell whether the text gives an end as well as a start."""
    text = OFFSET.sub("", text)
    return len(set(CLOCK.findall(text))) > 1 or bool(OPEN_SPAN.search(text))


def _hour(hour: int, period: str, text: str) -> int:
    if hour > 12 or not period:
        return hour
    if hour == 12 and period in ("midnight", "night", "evening"):
        raise Ambiguous(f"{quoted(text)} may mean the start of that day or its end")
    is_early = period in ("am", "morning", "midnight") or (period == "night" and hour < 6)
    return hour % 12 + (0 if is_early else 12)


def _key(word: str) -> str:
    return re.sub(r"[\s.]", "", word).replace("’", "'").casefold()


@cache
def _periods(language: str) -> tuple[dict[str, str], re.Pattern[str], re.Pattern[str]]:
    """Return CLDR's parts of the day by their names, and patterns for a time and for "noon"."""
    from babel import Locale

    named = [
        (word, period.rstrip("12"))
        for name in ("en", language)
        for width in ("wide", "abbreviated")
        for period, word in Locale.parse(name).day_periods["format"][width].items()
    ]
    named += [("a.m.", "am"), ("p.m.", "pm"), ("midday", "noon")]
    periods: dict[str, str] = {}
    for word, period in named:
        periods.setdefault(_key(word), period)

    def any_of(words: list[str]) -> str:
        spelt = (re.escape(" ".join(word.split())) for word in sorted(words, key=len, reverse=True))
        return "|".join(spelt).replace(r"\.", r"\.?").replace("’", "['’]") or "(?!)"

    # Only Asian scripts put the word first. In German, "am 3." is a day.
    before = any_of([word for word, _ in named if word >= "\u0900"])
    after = any_of([word for word, _ in named])
    hours = any_of([word for word, period in named if period in ("noon", "midnight")])
    time = rf"(?:(?P<before>{before}) ?)?{FIGURES}(?: ?(?P<after>{after})(?![^\W\d]))?"
    alone = rf"(?<![\w-])(?:{hours})(?![\w-])"
    return periods, re.compile(time, re.I), re.compile(alone, re.I)

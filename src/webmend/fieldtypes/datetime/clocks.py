"""This module rewrites a time of day, as any language writes it, in the form `14:30`."""

import re
from functools import cache

from webmend.fieldtypes.values import Ambiguous, quoted

CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d)?")
# A minus makes an offset only after seconds, a zone's name or a space. "10:00-12:00" is a span.
OFFSET = re.compile(
    r"(?:(?<=:\d\d:\d\d)(?:\.\d+)? ?-|(?<=GMT|UTC) ?-| -(?=0\d:)|\+)\d\d?:\d\d(?!:)"
)
OPEN_SPAN = re.compile(r"\d:\d\d ?[-–—~] ?\d\d?(?![\d./]|(?:\.|st|nd|rd|th)? ?[^\W\d]{3}|-\d)")
SPAN_START = re.compile(r"(?<= )\d\d? ?(?:[-–—~]|to|bis) ?$")
DAY_AND_YEAR = re.compile(r"(?<!\d)\d\d?\D+\d{4}|\d{4}\D+\d")
# A pattern that ignores case takes Turkish's two kinds of i for one.
ALIKE = str.maketrans("’ıİ", "'ii")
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
        if not _is_a_time(found) or CLOCK.fullmatch(found[0]):
            return found[0]
        is_on = language == "de" and word == "am" and found.end() < len(text)  # as in "am 3. Mai"
        hour = _hour(int(found["hour"]), "" if is_on else periods.get(_key(word), ""), text)
        minute = 30 if found["minute"] in ("半", "반") else int(found["minute"] or 0)
        return f" {hour}:{minute:02}{found['second'] or ''} "

    text = pattern.sub(plain, text)
    text = alone.sub(lambda found: f"{_hour(12, periods[_key(found[0])], text)}:00", text)
    return " ".join(text.split())


def before_times(text: str, language: str) -> str:
    """Return the date that opens a text, if only times follow it, or else an empty string."""
    _, pattern, alone = _periods(language)
    marked = pattern.sub(lambda found: "\0" if _is_a_time(found) else found[0], text)
    day, _, rest = alone.sub("\0", marked).partition("\0")
    found = re.match(r".*\d[日일]?", SPAN_START.sub("", day))
    is_whole = found and DAY_AND_YEAR.search(found[0]) and not re.search(r"\d", rest)
    return found[0] if found and is_whole else ""


def _is_a_time(found: re.Match[str]) -> bool:
    """`10.30` is a time only after a whole date, since it may be a day and a month."""
    if found["before"] or found["after"] or found["unit"]:
        return True
    if found["mark"] == ".":
        return bool(DAY_AND_YEAR.search(found.string, 0, found.start()))
    return bool(found["mark"])


def is_a_span(text: str) -> bool:
    """Tell whether the text gives an end as well as a start."""
    text = OFFSET.sub("", text)
    return len(set(CLOCK.findall(text))) > 1 or bool(OPEN_SPAN.search(text))


def _hour(hour: int, period: str, text: str) -> int:
    if hour > 12 or not period:
        return hour
    is_after_dark = period in ("midnight", "night", "evening")
    if (hour == 12 and (is_after_dark or period == "morning")) or (
        period == "evening" and hour < 4
    ):
        raise Ambiguous(f"{quoted(text)} may mean the start of that day, or later")
    # The words for the middle of the day also cover the hours just before it.
    early = {"night": range(6), "noon": (10, 11), "afternoon": (10, 11)}.get(period, ())
    is_early = period in ("am", "morning", "midnight") or hour in early
    return hour % 12 + (0 if is_early else 12)


def _key(word: str) -> str:
    return re.sub(r"[\s.]", "", word).translate(ALIKE).casefold()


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
    for word, period in sorted(named, key=lambda pair: pair[1] not in ("am", "pm")):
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

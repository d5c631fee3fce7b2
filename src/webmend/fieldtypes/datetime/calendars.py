"""A year of another calendar is converted where only its count differs, and otherwise refused."""

import re
from datetime import date
from typing import TYPE_CHECKING

from webmend.fieldtypes.values import Ambiguous, quoted

if TYPE_CHECKING:
    from babel import Locale

BUDDHIST = re.compile(r"(?:พ\.ศ\.? ?)?(?<![\d+-])(2[4-6]\d\d)(?!\d)|(?<=\d-)(2[4-6]\d\d)$")
REPUBLIC = re.compile(r"(?:(?:中華)?民國 ?(?=\d)|^(?=1\d\d\D))(\d{2,3})(?= ?[年/.-])")
ERA = re.compile(r"[^\W\d] ?(?:\d\d?|元)年|\b[RHS]\d\d?[./]\d")
# These languages count years in two ways, so "68" could be either.
TWO_CALENDARS = ("th", "lo", "km", "fa", "ps", "ar", "am", "ne")
# These count years that look Gregorian, but have other months.
LOOKALIKES = ("am", "ne")
NEAR = range(2000, 2040)  # Today's Islamic years, cut to two figures, would be later than these.


def with_gregorian_year(text: str, locale: "Locale | None") -> str:
    language, country = (locale.language, locale.territory) if locale else (None, None)
    if language in ("th", "lo") or country == "TH" or re.search("[ก-๛]", text):
        return BUDDHIST.sub(lambda year: str(int(year[1] or year[2]) - 543), text)
    if country == "TW" or "民國" in text:
        return REPUBLIC.sub(lambda year: str(int(year[1]) + 1911), text)
    return text


def check_calendar(found: date, text: str, locale: "Locale | None") -> None:
    """Refuse a year that is likely to be a Persian, Islamic, Buddhist or imperial one."""
    language, country = (locale.language, locale.territory) if locale else (None, None)
    has_two = language in TWO_CALENDARS or country == "TW"
    # "15 June 1215" is history, but a month in figures or in another script leaves the doubt.
    names_a_month = re.search("[A-Za-zÀ-я]{3}", text)
    is_early = found.year < 1500 and (has_two or not names_a_month)
    is_late = 2400 < found.year < 9999  # Databases use 9999 for "never", and 1 for "unknown".
    is_short = str(found.year) not in text and (has_two or ERA.search(text))
    if language == "ar" and found.year in NEAR:
        is_short = False
    is_alike = language in LOOKALIKES and not names_a_month
    if found.year > 1 and (is_early or is_late or is_short or is_alike):
        raise Ambiguous(f"{quoted(text)} may be in another calendar")

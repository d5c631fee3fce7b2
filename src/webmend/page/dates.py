"""This module blanks the parts of a text that change with a date, by the names in CLDR."""

import re
from functools import cache


def without_dates(text: str, locale: str | None) -> str:
    """Put a 0 for each number, month and weekday, so `Sunday 3 May` equals `Monday 14 June`."""
    return _date_words(locale or "en").sub("0", text)


@cache
def _date_words(locale: str) -> re.Pattern[str]:
    from babel import Locale

    cldr = Locale.parse(locale.replace("-", "_"))
    names = {
        re.escape(name.rstrip("."))
        for kind in (cldr.months, cldr.days)
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for name in kind[context][width].values()
    }
    return re.compile(rf"\d+(?:[^\W\d]{{1,2}}\b)?|\b(?:{'|'.join(names)})\b", re.I)

"""This module reads figures in any script, and sees what beside one changes its value."""

import re
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

MINUS = r"\-−–‒"  # for a character class
# Each of these may separate the parts of a number somewhere in the world.
SEPARATOR = r"[.,'’‘`´ʼ·٫٬،、，．_]"
JOINED_BEFORE = re.compile(rf"\d{SEPARATOR}$|(?:^|[\s{MINUS}$€£])[,٫]$")
JOINED_AFTER = re.compile(rf"{SEPARATOR}\d")
FOREIGN = re.compile(
    r"(?![0-9])\d|(?<=\d)(?:，(?=\d{3}(?!\d))|．(?=\d))|[＄％（）＋－／：～￡￦﹣]"
)
DIRECTION_MARKS = re.compile("[\u061c\u202a-\u202e\u2066-\u2069]")
# Prices in English use India's and Britain's short forms as well as America's.
ENGLISH = ("en", "en_GB", "en_IN")
# A page may not say which language it is in, so these languages' multipliers are noticed anywhere.
WIDELY_WRITTEN = "ar de es fa fr hi id it ja ko nl pl pt ru th tr uk vi zh zh_Hant"
# CLDR leaves out these short forms, which are as common as its own.
UNLISTED = {"tsd": 3, "lac": 5, "lacs": 5, "lakhs": 5, "crores": 7, "mn": 6, "千": 3}


def in_ascii(text: str) -> str:
    """Write digits of any script, and the full-width signs that go with them, in ASCII."""
    if text.isascii():
        return text
    return FOREIGN.sub(lambda found: _in_ascii(found[0]), DIRECTION_MARKS.sub("", text))


def _in_ascii(mark: str) -> str:
    return str(int(mark)) if mark.isdecimal() else unicodedata.normalize("NFKC", mark)


def is_a_part(text: str, start: int, end: int) -> bool:
    """Tell whether a separator or a numeral joins a figure to more, as in `,79` or `4½`."""
    if JOINED_BEFORE.search(text, max(0, start - 2), start) or JOINED_AFTER.match(text, end):
        return True
    following = text[end : end + 2]
    # One raised digit is a footnote's mark. Two are cents or a power.
    numerals = following[1:] if following[:1] in tuple("¹²³") else following[:1]
    return bool(numerals) and not numerals.isascii() and unicodedata.numeric(numerals, 0) != 0


def multiplier_at(text: str, locale: "Locale | None") -> tuple[str, int | None]:
    """Return the multiplier that opens the text after a figure, and its power of ten if it is sure.

    The multiplier is an empty string if there is none.
    """
    if not text.lstrip()[:1].isalpha():
        return "", None
    pattern, powers = _multipliers(str(locale or "en"))
    if not (found := pattern.match(text)):
        return "", None
    word = found[1].casefold()
    # A lone letter that stands apart may as well be a size or a unit.
    is_doubtful = len(word) == 1 and word.isascii() and word != "k" and found.start(1) > 0
    return found[0], None if is_doubtful else powers[word]


@cache
def _multipliers(locale: str) -> tuple[re.Pattern[str], dict[str, int | None]]:
    """Return a pattern for all multipliers, and the power of each that has only one reading."""
    powers: dict[str, int | None] = {
        word: None
        for language in WIDELY_WRITTEN.split()
        for word, _ in _compact_forms(language)
        if len(word) > 2 or not word.isascii()
    }
    own = {form for name in (locale, *ENGLISH) for form in _compact_forms(name)}
    own |= UNLISTED.items()
    for word, power in own:
        powers[word] = power if sum(word == other for other, _ in own) == 1 else None
    # Scripts without spaces run on after a word. Elsewhere "5 T-shirts" holds no multiplier.
    words = (
        re.escape(word) + ("" if word >= "\u2e80" else r"(?![^\W\d]|[-/’'])")
        for word in sorted(powers, key=len, reverse=True)
    )
    return re.compile(rf"\s?({'|'.join(words)})\.?", re.I), powers


@cache
def _compact_forms(name: str) -> frozenset[tuple[str, int]]:
    """Return the words of CLDR's compact numbers, such as `Mio` in `0 Mio.`, with their powers."""
    from babel import Locale

    forms = (
        (" ".join(re.sub(r"[0¤'.\u200f]", " ", form.pattern).split()), len(size), form.pattern)
        for plurals in Locale.parse(name).compact_decimal_formats.values()
        for sizes in plurals.values()
        for size, form in sizes.items()
    )
    return frozenset(
        (word.casefold(), digits - pattern.count("0"))
        for word, digits, pattern in forms
        if word and "0" in pattern
    )

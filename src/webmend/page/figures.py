"""This module reads figures in any script, and sees what beside one changes its value."""

import re
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

import regex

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
# A page may not say which language it is in, so these languages' multipliers are noticed anywhere.
WIDELY_WRITTEN = "ar de en_IN es fa fr hi id it ja ko nl pl pt ru th tr uk vi zh zh_Hant"
EVERYDAY = ("bin", "bio")  # Outside their own languages, these are far more often other words.
# CLDR leaves out these forms, which are as common as its own. Those with no power are only noticed.
UNLISTED = {"tsd": 3, "lac": 5, "lacs": 5, "lakh": 5, "lakhs": 5, "crore": 7, "crores": 7, "mn": 6}
UNLISTED |= {"千": 3, "万": 4, "萬": 4, "億": 8, "亿": 8}
UNLISTED |= {"百万": 6, "千万": 7, "백만": 6, "천만": 7}
UNSURE = "hundred dozen grand mm lpa mdp arab cr к w 十 百 半"
SOUTH_ASIA = ("IN", "PK", "BD", "NP", "LK")
RUPEES = re.compile(r"₹|₨|\b(?:Rs|INR|PKR)\b")
# These scripts have no spaces, so a multiplier runs on into the next word.
RUNS_ON = regex.compile(r"[\p{Han}\p{Hangul}]|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{3}")
CJK_SIGNS = "円元원"
OTHER_LETTER = regex.compile(rf"(?![{CJK_SIGNS}])[\p{{L}}--\p{{Latin}}]|-\p{{L}}", regex.V1)
WORD_END = r"(?:(?![\p{L}\p{M}²³])|(?<=k)(?=pa\b))"  # "£60kpa" is per annum.
# These make a short word part of another, as in "5 T-shirts", "T&Cs", "k.k.", "m2" and "千克".
COMPOUND = regex.compile(
    r" (?:\p{L}{1,3}[-’'&]\p{L}|\p{L}\.\p{L}|(?![kK])\p{L}/)| ?m[23]\b| ?千[克米瓦]"
)
TRILLIONS = 12


def in_ascii(text: str) -> str:
    """Write digits of any script, and the full-width signs that go with them, in ASCII."""
    if text.isascii():
        return text
    text = DIRECTION_MARKS.sub("", text).replace("〜", "~")
    return FOREIGN.sub(lambda found: _in_ascii(found[0]), text)


def _in_ascii(mark: str) -> str:
    return str(int(mark)) if mark.isdecimal() else unicodedata.normalize("NFKC", mark)


def is_a_part(text: str, start: int, end: int) -> bool:
    """Tell whether a separator or a numeral joins a figure to more, as in `,79` or `4½`."""
    if JOINED_BEFORE.search(text, max(0, start - 2), start) or JOINED_AFTER.match(text, end):
        return True
    following = text[end : end + 2]
    # One raised digit is a footnote's mark, except as a power of ten. Two are cents.
    is_a_mark = following[:1] in tuple("¹²³⁴⁵⁶⁷⁸⁹") and text[start:end] != "10"
    numerals = following[1:] if is_a_mark else following[:1]
    return bool(numerals) and unicodedata.category(numerals) == "No"


def multiplier_at(text: str, locale: "Locale | None", before: str = "") -> tuple[str, int | None]:
    """Return the multiplier that opens the text after a figure, and its power of ten if it is sure.

    The multiplier is an empty string if there is none. `before` may hold the figure's currency.
    """
    if not text.lstrip()[:1].isalpha() or COMPOUND.match(text):
        return "", None
    counts_lakhs = bool(RUPEES.search(before) or (locale and locale.territory in SOUTH_ASIA))
    pattern, powers = _multipliers(str(locale or "en"), counts_lakhs)
    if not (found := pattern.match(text)):
        return "", None
    word, rest = found[1].casefold(), text[found.end(1) :]
    power, is_apart, runs_on = powers.get(word), found.start(1) > 0, OTHER_LETTER.match(rest)
    # Hardly any amount is in trillions, so "京都" and "Bio" are more likely words of their own.
    is_vast = is_apart and len(word) <= 3 and (power or 0) >= TRILLIONS and rest[:1] != "."
    if is_vast and runs_on:
        return "", None
    # A lone letter that stands apart may as well be a size or a unit, except as in "1,2 M€".
    is_lone = is_apart and len(word) == 1 and word.isascii() and word != "k"
    has_a_symbol = bool(rest) and (unicodedata.category(rest[0]) == "Sc" or rest[0] in CJK_SIGNS)
    return found[0], None if runs_on or ((is_lone or is_vast) and not has_a_symbol) else power


@cache
def _multipliers(
    locale: str, counts_lakhs: bool
) -> tuple["regex.Pattern[str]", dict[str, int | None]]:
    """Return a pattern for all multipliers, and the power of each that has only one reading."""
    names = (locale, "en", "en_GB", *(["en_IN"] if counts_lakhs else []))
    own = {form for name in names for form in _compact_forms(name)}
    foreign = {word for name in WIDELY_WRITTEN.split() for word, _ in _compact_forms(name)}
    noticed = {w for w in foreign if (len(w) > 2 or not w.isascii()) and w not in EVERYDAY}
    # People cut a long word short where they like, as in "mill" and "bil".
    noticed |= {w[:end] for w, _ in own if w.isalpha() and len(w) > 6 for end in (3, 4)}
    powers: dict[str, int | None] = dict.fromkeys([*noticed, *UNSURE.split()])
    own |= UNLISTED.items()
    if not locale.startswith("en"):  # In German, T is a thousand. Billions differ by language too.
        own = {(w, p) for w, p in own if w not in ("b", "t") or (w, p) in _compact_forms(locale)}
        powers |= {"b": None, "t": None}
    for word, power in own:
        powers[word] = power if sum(word == other for other, _ in own) == 1 else None
    words = (
        # The unsure single letters count only where they touch the figure.
        (r"(?<!\s)" if len(word) == 1 and word in UNSURE.split() else "")
        + regex.escape(word)
        + ("" if RUNS_ON.match(word) else WORD_END)
        for word in sorted(powers, key=len, reverse=True)
    )
    return regex.compile(rf"\s?({'|'.join(words)})\.?", regex.I), powers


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

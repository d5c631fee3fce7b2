"""This module finds amounts of money in text and markup, with their signs and labels."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from lxml.html import HtmlElement

from webmend.page.elements import names_of
from webmend.page.figures import MINUS, in_ascii, is_a_part
from webmend.page.text import TextRun, tidy

PRICE_WORDS = "price|preis|prix|precio|prezzo|prijs|cost"
POINT = "٫"  # This separator can only be the decimal one.
NUMBER = r"(?:\d{1,3}(?:[ '’٬]\d{3}(?!\d))+|\d+|(?<![\w.,])(?=\.\d))(?:[.,٫]\d+)*"
DOLLARS = "USD CAD AUD NZD HKD SGD TWD MXN ARS CLP COP UYU BRL DOP JMD"
SIGNS = {
    sign: tuple(codes.split())
    for signs, codes in {
        "$ dollars dollar": DOLLARS,
        "€ euros euro Euros Euro eur Eur": "EUR",
        "£": "GBP",
        "¥ ￥": "JPY CNY",
        "kr kr. Kr Kr.": "SEK NOK DKK ISK",
        "Rs Rs. ₨": "INR PKR LKR NPR",
        "US$ U$S $US": "USD",
        "C$ CA$ CAN$ CDN$ $CA": "CAD",
        "A$ AU$": "AUD",
        "NZ$": "NZD",
        "HK$": "HKD",
        "S$ SG$": "SGD",
        "NT$": "TWD",
        "MX$ Mex$": "MXN",
        "R$": "BRL",
        "Fr. SFr. Fr": "CHF",
        "zł zl": "PLN",
        "Kč": "CZK",
        "Ft": "HUF",
        "lei Lei": "RON",
        "лв лв.": "BGN",
        "kn Kn": "HRK",
        "₽": "RUB",
        "руб руб. р.": "RUB BYN",
        "₴ грн грн.": "UAH",
        "₺ TL": "TRY",
        "₹": "INR",
        "₩ 원": "KRW",
        "円 JP¥": "JPY",
        "元": "CNY TWD",
        "CN¥ RMB": "CNY",
        '₪ ש"ח': "ILS",
        "฿": "THB",
        "₫ đ": "VND",
        "₱": "PHP",
        "₦": "NGN",
        "Rp Rp.": "IDR",
        "RM": "MYR",
        "R": "ZAR",
        "S/": "PEN",
        "ر.س ريال": "SAR",
        "د.إ": "AED",
    }.items()
    for sign in signs.split()
}
CODES = {code for codes in SIGNS.values() for code in codes} | set(
    re.findall(r"\w+", "EGP KWD BHD OMR QAR JOD TND MAD KES GHS BDT KZT RSD GEL BAM MKD")
)
SIGNS |= {code: (code,) for code in CODES}
SIGNS |= {
    f"{sign[:-1]} $": codes
    for sign, codes in SIGNS.items()
    if re.fullmatch(r"\w+\$", sign) and sign not in ("A$", "S$")
}
SIGNS |= {"$ US": ("USD",), "$ CA": ("CAD",)}
_ANY = "|".join(re.escape(sign) for sign in sorted(SIGNS, key=len, reverse=True) if sign[0] != "$")
SYMBOL = f"[{''.join(s for s in SIGNS if len(s) == 1 and not s.isalpha())}]"
# Letters make a sign only where they are not part of a word.
SIGN = rf"(?:(?<![A-Za-zÀ-я])(?:{_ANY})(?![A-Za-zÀ-я])|\$ ?(?:US|CA)\b|{SYMBOL})"


BREAK = "¦"  # This stands between two numbers that only the markup keeps apart.
SPLIT = "⁞"  # This is like BREAK, but the two may be parts of one number.
COULD_GO_ON = re.compile(rf"\s?(?:\d\d(?![.,]?\d| ?%)|\d{{3}}(?!\d))(?: ?{SIGN}|(?! ?[^\W\d]))")
GOES_ON = re.compile(rf" ?{SPLIT}| (?:and )?\d\d (?:cents?|pence)\b")
NEGATIVE = re.compile(rf"(?<![^\W_])(?<![.,])(?:[{MINUS}‐‑ー]|− |[▲△▼▽±] ?)$|^ ?[-–] $")
OPENS_WITH_FIGURE = re.compile(r"\W*\d")
DASH = re.compile(r"[-–—~] ?| [-–—~] ")
FIGURE = re.compile(rf"(?=[\d.]){NUMBER}")
SIGN_BEFORE = re.compile(rf"({SIGN})\s?$")
SIGN_AFTER = re.compile(
    rf"(?:[.,:]\s?[-–—]{{1,2}})?\s?({SIGN}|(?<=\d)(?:p\b|¢))|[.,:][-–—]{{1,2}}(?!\d)"
)
SIGN_AS_POINT = re.compile(r"(?<![\d.,€])(\d{1,9}(?:[ .]\d{3}){0,3}) ?€(\d\d)(?![\d.,%]|\s%)")
CENTS = re.compile(
    rf"\s?(?P<sign>[€$£])?\s?(?P<point>[.,])?\s?(?P<cents>\d\d)(?P<rest>\s?{SIGN}?\W*)"
)
WHOLE = re.compile(
    r"(?<![\d.,٫])(?P<whole>\d+(?:[.,'’ ]\d{3})*)\s?(?P<sign>€)?\s?(?P<point>[.,])?\s?$"
)
SMALL_PRINT = re.compile(r"\b(?:cents?|fraction\w*|decimals?|minor|pence|sup|superscript)\b")
FOOTNOTE = re.compile(r"[\s\[(*]*\d{1,2}[\s\])*]*")
NEAR = 60  # characters in which an amount's label is looked for


@dataclass(frozen=True, slots=True)
class Amount:
    digits: str
    sign: str | None  # the currency sign beside it
    before: str
    after: str
    element: HtmlElement | None
    is_joined: bool = False  # Something that is not understood joins it to more digits.
    leads_with_sign: bool = False

    @property
    def ends_in_figure(self) -> bool:
        return self.leads_with_sign or not self.sign

    @property
    def may_be_a_part(self) -> bool:
        return self.is_joined or self.before.endswith(SPLIT) or bool(GOES_ON.match(self.after))

    @property
    def may_be_negative(self) -> bool:
        return bool(NEGATIVE.search(self.before))


def has_money(text: str, *, bare: bool = False) -> bool:
    """Tell whether a figure has a currency beside it. With `bare`, two decimals are enough."""
    return bool(sign_in(text) or (bare and re.search(r"\d[.,]\d\d(?![.,]?\d)", text)))


def sign_in(text: str) -> str:
    """Return the first currency sign or code that stands beside a figure, or an empty string."""
    text = tidy(text)
    for figure in FIGURE.finditer(text):
        leading = SIGN_BEFORE.search(text, max(0, figure.start() - 10), figure.start())
        if found := leading or SIGN_AFTER.match(text, figure.end()):
            return found[1] or ",-"
    return ""


def is_money(text: str) -> bool:
    """Tell whether the text is one figure with its currency, and nothing else."""
    return bool(re.fullmatch(rf"{SIGN} ?{NUMBER}|{NUMBER} ?{SIGN}", tidy(text)))


def is_named_price(element: HtmlElement) -> bool:
    """Tell whether the markup calls the element a price."""
    return bool(re.search(PRICE_WORDS, names_of(element)))


def amounts_in(runs: list[TextRun]) -> list[Amount]:
    line, amounts, taken = _Line(_mended(runs)), [], 0
    for figure in FIGURE.finditer(line.text):
        sign, start, end = line.signed(*figure.span(), taken)
        before, after = line.before(start, taken), line.after(end)
        element, is_joined = line.element_at(figure.start()), is_a_part(line.text, *figure.span())
        leads = start < figure.start()
        amounts.append(Amount(figure[0], sign, before, after, element, is_joined, leads))
        taken = end if sign else taken
    return amounts


class _Line:
    """A line joins runs into one text. Words in an amount's run are about it, not its neighbour.

    `taken` is where the last amount with a sign ended.
    """

    def __init__(self, runs: list[TextRun]) -> None:
        self.runs, self.text = runs, "".join([run.text for run in runs])
        self.ends = list(accumulate(len(run.text) for run in runs))
        # Each term of a table or a list is about what follows it, so their starts are noted.
        self.terms = [
            end - len(run.text)
            for run, end in zip(runs, self.ends, strict=True)
            if run.element is not None and run.element.tag in ("dt", "th")
        ]

    def signed(self, start: int, end: int, taken: int) -> tuple[str | None, int, int]:
        """Return a figure's currency sign, and the span of the two together."""
        if leading := SIGN_BEFORE.search(self.text, max(taken, start - 10), start):
            return leading[1], leading.start(), end
        trailing = SIGN_AFTER.match(self.text, end)
        if not trailing or self._opens_the_next(trailing):
            return None, start, end
        return trailing[1] or ",-", start, trailing.end()

    def before(self, start: int, taken: int) -> str:
        if taken and DASH.fullmatch(self.text, taken, start):
            return "0" + self.text[taken:start]  # the upper end of a range, not a minus sign
        since = self._run_end(taken) if taken and self._run_end(taken) <= start else taken
        return self.text[max(since, start - NEAR) : start]

    def after(self, end: int) -> str:
        own = self.text[end : min(self._run_end(end), end + NEAR)]
        stop = min([end + NEAR, *(start for start in self.terms if start >= end)])
        return own if any(map(str.isalpha, own)) else self.text[end:stop]

    def element_at(self, position: int) -> HtmlElement | None:
        return self.runs[bisect_right(self.ends, position)].element

    def _run_end(self, end: int) -> int:
        return self.ends[bisect_right(self.ends, end - 1)]

    def _opens_the_next(self, sign: re.Match[str]) -> bool:
        """Tell whether the sign belongs to the next number, as in "size 2 £42"."""
        touches = self.text[sign.end() : sign.end() + 1].isdigit()
        return touches and sign[0].startswith(" ") and sign.end() != self._run_end(sign.start())


def _mended(runs: list[TextRun]) -> list[TextRun]:
    """Collapse spaces, join cents to their whole part, and drop footnote marks."""
    mended: list[TextRun] = []
    tail = ""
    for run, following in zip(runs, [*runs[1:], TextRun("", None)], strict=False):
        text = in_ascii(tidy(f"|{run.text}|")[1:-1])
        if "€" in text:
            text = SIGN_AS_POINT.sub(rf"\1{POINT}\2€", text)
        text = text.lstrip() if tail.endswith(" ") else text
        if OPENS_WITH_FIGURE.match(text):
            is_percentage = following.text.lstrip().startswith("%")
            whole = None if is_percentage else WHOLE.search(tail)
            cents = CENTS.fullmatch(text)
            if whole and cents and _are_cents(whole, cents, run.element):
                _drop(mended, len(tail) - whole.end("whole"))
                tail = tail[: whole.end("whole")]
                sign = whole["sign"] or cents["sign"] or ""
                text = POINT + cents["cents"] + sign + cents["rest"]
            elif _is_raised(run.element) and FOOTNOTE.fullmatch(text):
                continue
            elif tail.rstrip()[-1:].isdigit() and text.lstrip()[:1].isdigit():
                text = (SPLIT if whole and COULD_GO_ON.match(text) else BREAK) + text.lstrip()
        elif tail[-1:].isalpha() and text[:1].isalpha():
            text = " " + text
        if text:
            mended.append(TextRun(text, run.element))
            tail = (tail + text)[-NEAR:]
    return mended


def _are_cents(whole: re.Match[str], cents: re.Match[str], element: HtmlElement | None) -> bool:
    if element is None or element.tag == "a" or "%" in cents["rest"]:
        return False
    if _is_raised(element) or element.tag == "small" or SMALL_PRINT.search(names_of(element)):
        return True
    touching = not (whole[0].endswith(" ") or cents[0].startswith(" "))
    return not cents["sign"] and bool(whole["point"] or cents["point"] or touching)


def _is_raised(element: HtmlElement | None) -> bool:
    parent = None if element is None else element.getparent()
    return any(one is not None and one.tag == "sup" for one in (element, parent))


def _drop(runs: list[TextRun], characters: int) -> None:
    while characters:
        last = runs.pop()
        if kept := last.text[:-characters]:
            runs.append(TextRun(kept, last.element))
        characters -= len(last.text) - len(kept)

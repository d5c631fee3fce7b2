"""The amounts of money in some markup, each with the words around it."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from lxml.html import HtmlElement

from webmend.extract.markup import names_of
from webmend.extract.values.numbers import NUMBER, POINT
from webmend.extract.values.signs import SIGN
from webmend.extract.values.text import Run, tidy

BREAK = "¦"  # between two numbers that only the markup keeps apart
SPLIT = "⁞"  # likewise, but they may be the parts of one number
COULD_GO_ON = re.compile(rf"\s?(?:\d\d(?![.,]?\d| ?%)|\d{{3}}(?!\d))(?: ?{SIGN}|(?! ?[^\W\d]))")
GOES_ON = re.compile(rf" ?{SPLIT}| (?:and )?\d\d (?:cents?|pence)\b")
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
    sign: str | None  # of a currency, beside it
    before: str
    after: str
    element: HtmlElement | None

    @property
    def may_be_a_part(self) -> bool:
        return self.before.endswith(SPLIT) or bool(GOES_ON.match(self.after))


def amounts_in(runs: list[Run]) -> list[Amount]:
    line, amounts, taken = _Line(_mended(runs)), [], 0
    for figure in FIGURE.finditer(line.text):
        sign, start, end = line.signed(*figure.span(), taken)
        before, after = line.before(start, taken), line.after(end)
        amounts.append(Amount(figure[0], sign, before, after, line.element_at(figure.start())))
        taken = end if sign else taken
    return amounts


class _Line:
    """Runs as one text. Words in the same run as an amount are about it, not about its neighbour.

    `taken` is where the last amount with a sign ended.
    """

    def __init__(self, runs: list[Run]) -> None:
        self.runs, self.text = runs, "".join([run.text for run in runs])
        self.ends = list(accumulate(len(run.text) for run in runs))
        # Where the terms of a table or a list start: each is about what follows it.
        self.terms = [
            end - len(run.text)
            for run, end in zip(runs, self.ends, strict=True)
            if run.element is not None and run.element.tag in ("dt", "th")
        ]

    def signed(self, start: int, end: int, taken: int) -> tuple[str | None, int, int]:
        """The sign of a figure, and the span of both."""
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
        """In "size 2 £42" the sign belongs to the second number."""
        touches = self.text[sign.end() : sign.end() + 1].isdigit()
        return touches and sign[0].startswith(" ") and sign.end() != self._run_end(sign.start())


def _mended(runs: list[Run]) -> list[Run]:
    """With single spaces, cents joined to their whole part, and footnote marks dropped."""
    mended: list[Run] = []
    tail = ""
    for run, following in zip(runs, [*runs[1:], Run("", None)], strict=False):
        text = tidy(f"|{run.text}|")[1:-1]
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
            mended.append(Run(text, run.element))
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


def _drop(runs: list[Run], characters: int) -> None:
    while characters:
        last = runs.pop()
        if kept := last.text[:-characters]:
            runs.append(Run(kept, last.element))
        characters -= len(last.text) - len(kept)

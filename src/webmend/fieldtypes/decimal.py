"""A decimal is read by its shape where that settles it, and otherwise by the locale."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import takewhile
from statistics import median
from typing import Any

from lxml.html import HtmlElement

from webmend.fieldtypes.base import FieldType, NormalizedValue, mostly
from webmend.fieldtypes.values import NO_LOCALE, Ambiguous, Context, NoValue, Typed, quoted, short
from webmend.page import Node
from webmend.page.figures import MINUS, in_ascii, is_a_part, multiplier_at
from webmend.page.money import NUMBER, POINT, SIGN, SIGN_BEFORE
from webmend.page.text import runs_of, text_of, tidy
from webmend.page.units import unit_in
from webmend.page.visibility import is_spoken_only, styles_of

NUMBERS = re.compile(rf"(?=[\d.]){NUMBER}")
# After a letter or a digit, a dash is a hyphen. Scripts without spaces have no such hyphens.
NEGATIVE = re.compile(rf"(?:(?<![\dA-Za-zÀ-я)])[{MINUS}]|− |{SIGN}[{MINUS}])(?:{SIGN} ?|%)?$")
# A triangle is a minus in Japanese accounts, but a rise on a stock ticker.
UNSURE_SIGN = re.compile(
    rf"(?:(?:[▲△▼▽±∓负負]|\b[Mm]inus|マイナス) ?|(?<!\w)[—‐‑ー]|^[-–] )(?:{SIGN} ?)?$"
)
TRAILING_MINUS = re.compile(rf"(?: ?(?:{SIGN}|%))?[{MINUS}](?: ?{SIGN})?$")
IN_BRACKETS = re.compile(
    rf"(?:\D+: ?)?(?:{SIGN} ?)?\( ?(?:{SIGN} ?)?{NUMBER} ?(?:{SIGN}|%)? ?\)(?: ?{SIGN}|%)?"
)
TOUCHING = re.compile(r"(?<![\d.,])([\d.,]*\d)\0+(?=(\d+))")
NO_UNIT = re.compile(r"(?: ?[kKM]|[bB])\.?")
RATING = re.compile(r"\(\d[.,]\d\)")
GROUPED = re.compile(r"[1-9]\d{0,2}(?:(\D)\d{2,3}(?=\1))*\D\d{3}|\d*")
MACHINE = re.compile(r"-?\d{1,30}(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
MAX_DIGITS = 40
WRITTEN_FOR_PEOPLE = ("title", "alt", "aria-label", "placeholder")
OR_MORE = re.compile(r"\s?\+(?!\s?\d)|\s(?i:or more|or less|and more|oder mehr)")
BOUND = re.compile(
    r"(?:[<>≤≥~≈+]|\b(?:over|under|more than|less than|fewer than|up to|at least|about|around"
    r"|approx\w*\.?|ca\.|circa|über|mehr als|bis zu|plus de|moins de|jusqu.à|environ|más de|hasta"
    r"|oltre|più di|meer dan))\s?$",
    re.I,
)
# The second number of "4.6 out of 5" is the scale.
SCALE = re.compile(
    r"\s?\(?(?:/|(?:[^\W\d]+ )?(?:out of|of|von|sur|de|su|van|av|af|z|na|из|em))\s?(?:5|10|100)"
    r"(?:[.,]0+)?(?![\d.,]\d|\d)",
    re.I,
)
FRACTIONS = re.compile("[¼-¾⅐-⅞⁄]")


STORED = re.compile(r"-?[0-9]{1,18}(?:\.([0-9]{1,18}))?")  # A DECIMAL column holds this much.
PLAIN = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?")
CODE_NAME = re.compile(r"sku|ean|upc|gtin|isbn|mpn|code|zip|phone|ref|number$|(^|_)id$", re.I)
COUNTS_MINUTES = re.compile(r"\bmin(?:ute)?s\b")
FIGURES = r"\d+(?:[.,]\d+)*"
WORDED_NUMBER = re.compile(rf"(?:([^\W\d]+)[:\s(]*)?(?<![\d.,/–-]){FIGURES}\s*([^\W\d]+)?")
ISO_DURATION = re.compile(
    r"P(?:0Y)?(?:0M)?(?:(\d{1,4})D)?T(?:(\d{1,4})H)?(?:(\d{1,6})M)?(?:0+(?:\.0+)?S)?"
)
HOURS = r"(?:h|hrs?|hours?|std|stunden?|heures?|horas?|or[ae]|uur)"
WRITTEN_DURATION = re.compile(
    rf"\D*?()(?<![.,/–-])(\d{{1,3}}) ?{HOURS}(?![a-z])\D{{0,12}}(?:(\d\d?)(?: ?m\D*)?)?", re.I
)


class DecimalType(FieldType):
    pattern = r"-?\d+(\.\d+)?"
    is_number = True
    hint = re.compile(r"\d")
    json_schema: tuple[str, ...] = ("number",)

    def read(self, node: Node, context: Context) -> Decimal | int:
        return read_number(node, context, whole=False) * (context.scale or 1)

    def read_item(self, value: Any, context: Context) -> Typed:
        is_plain = PLAIN.fullmatch(str(value))
        return Decimal(str(value)) if is_plain else super().read_item(value, context)

    def fit(self, name: str, values: Sequence[Any]) -> int:
        return 2 * (are_numbers(name, values) and any("." in str(value) for value in values))

    def parse(self, stored: Any) -> Decimal:
        return Decimal(str(stored))

    def column_type(self, stored: Sequence[Any]) -> str | None:
        numbers = [STORED.fullmatch(str(value)) for value in stored]
        scale = max((len(number[1] or "") for number in numbers if number), default=0)
        exact = f"DECIMAL(38, {max(scale, 4)})"
        return (exact if scale else self.sql_type or exact) if all(numbers) else None

    def unit(self, node: Node, beside: str, context: Context) -> str:
        """A field that counts minutes reads hours rightly too, so its unit never changes."""
        text = "" if node.element is None or node.data is not None else node.element.text_content()
        text = text.strip() or node.text or ""
        if text[-1:].isdigit() and node.element is not None and node.text is None:
            text += _text_after(node.element)
        if not any(map(str.isalpha, text + beside)) or COUNTS_MINUTES.search(context.meaning):
            return ""
        language = context.locale.language if context.locale else "en"
        after_figure = "".join(re.findall(r"\d.{0,20}", text, re.S)[:1])
        return unit_in(after_figure, language) or unit_in(beside, language)

    def shift(self, changes: Sequence[tuple[Any, Any]]) -> str | None:
        """Counts grow at their own rates. Only a new unit moves every value by the same factor."""
        ratios = [float(new) / float(old) for old, new in changes if float(old)]
        factor = median(ratios or [1])
        alike = [ratio for ratio in ratios if abs(ratio - factor) <= 0.02 * abs(factor)]
        is_exact = len({old for old, _ in changes}) > 3 and len(alike) >= 0.9 * len(changes)
        return (
            f"by a factor of {factor:.3g}"
            if is_exact and factor and not 0.67 < factor < 1.5
            else None
        )

    def normalize(self, value: Typed) -> NormalizedValue:
        key = f"{value:.1f}"
        return NormalizedValue(key, frozenset([key]), size=self.size(key))

    def size(self, key: str) -> float:
        return math.log1p(abs(float(key)))

    def cuts(self, text: str) -> Iterable[str]:
        """Each of several numbers is picked by the word before it or after it."""
        several = len(re.findall(FIGURES, text)) > 1
        for before, unit in WORDED_NUMBER.findall(text) if several else ():
            yield from ([rf"{before}[:\s(]*({FIGURES})(?!\s*[\d/–-])"] if before else [])
            yield from ([rf"(?<![\d/–-])({FIGURES})\s*{unit}"] if unit else [])


def _text_after(element: HtmlElement) -> str:
    """Return a lone word just after an element, as the unit is in `<b>5</b> kg`."""
    text, following = (element.tail or "").strip(), element.getnext()
    if not text and following is not None and following.tag in ("span", "small", "abbr"):
        text = (following.text or "").strip()
    return text if len(text.split()) == 1 else ""


def are_numbers(name: str, values: Sequence[Any]) -> bool:
    """Tell whether a spider's values are numbers, and not codes that consist of digits."""
    is_a_code = CODE_NAME.search(name) and isinstance(values[0], str)
    return mostly(values, PLAIN.fullmatch) and not is_a_code


def machine_number(node: Node) -> Decimal | None:
    """Read a number in an attribute or JSON, which use a decimal point in every language."""
    in_script = node.element is not None and node.element.tag == "script"
    in_attribute = node.attribute and node.attribute not in WRITTEN_FOR_PEOPLE
    text = (node.text or "").strip()
    if (in_attribute or in_script or node.data is not None) and MACHINE.fullmatch(text):
        return Decimal(text)
    return None


def parse(digits: str, context: Context, *, groups: str = "") -> Decimal:
    """Parse a number. `groups` lists the thousands separators to assume without a locale."""
    if len(digits) > MAX_DIGITS:
        raise NoValue(f"{quoted(digits)} is too long for a number")
    marks = re.findall(r"\D", digits)
    whole, fraction = digits, ""
    if marks and _ends_in_a_fraction(digits, marks, context, groups):
        whole, _, fraction = digits.rpartition(marks[-1])
    if not GROUPED.fullmatch(whole):
        raise Ambiguous(f"{quoted(digits)} is not a well-formed number")
    whole = re.sub(r"\D", "", whole) or "0"
    return Decimal(f"{whole}.{fraction}" if fraction else whole)


def _ends_in_a_fraction(digits: str, marks: list[str], context: Context, groups: str) -> bool:
    last = marks[-1]
    if last not in (".", ",", POINT) or marks.count(last) > 1:
        return False
    if last == POINT or len(marks) > 1 or not re.fullmatch(r"[1-9]\d{0,2}\D\d{3}", digits):
        return True
    if locale := context.locale:
        return bool(last == locale.number_symbols["latn"]["decimal"])
    if last in groups:
        return False
    raise Ambiguous(f"{digits!r} may hold thousands or decimals: {NO_LOCALE}")


def read_number(node: Node, context: Context, *, whole: bool) -> Decimal:
    if (number := machine_number(node)) is not None:
        return number
    refuse_run_together(node, context)
    text = in_ascii(short(_figures(node)))
    if (minutes := minutes_in(text, context)) is not None:
        return minutes
    found = list(NUMBERS.finditer(text))
    if not found:
        raise NoValue(f"no number in {quoted(text)}")
    first = found[0]
    before, after = text[: first.start()][-20:], text[first.end() :]
    if BOUND.search(before) or OR_MORE.match(after) or _is_rounded(before, after, context):
        raise Ambiguous(f"{quoted(text)} gives a bound or a rounded figure, not the number")
    is_persian = context.locale and context.locale.language == "fa"  # Its slash is a point.
    is_rating = len(found) > 1 and SCALE.match(after) and not (is_persian and after[0] == "/")
    if FRACTIONS.search(text) or (len({m[0] for m in found}) > 1 and not is_rating):
        raise Ambiguous(f"{quoted(text)} holds several numbers: pick one with a regex")
    if is_a_part(text, *first.span()):
        raise Ambiguous(f"{quoted(text)} holds only a part of a number, or an unusual separator")
    if UNSURE_SIGN.search(before) or TRAILING_MINUS.match(after) or _may_be_a_loss(text, whole):
        raise Ambiguous(f"{quoted(text)} may be negative")
    number = parse(first[0], context, groups=".," if whole else "")
    # Most XML uses a decimal point in every language, but some follows the locale.
    if (
        context.page.is_xml
        and not whole
        and MACHINE.fullmatch(text)
        and abs(Decimal(text)) != number
    ):
        raise Ambiguous(f"in XML, {text} may hold thousands or decimals: `replace` its point")
    return -number if NEGATIVE.search(before) else number


def refuse_run_together(node: Node, context: Context) -> None:
    """A regex or a clean-up works on plain text, where `42<sup>50</sup>` has become 4250."""
    element = node.element
    if node.text is None or element is None or not len(element) or node.attribute or context.scale:
        return
    joined = "\0".join(run.text for run in runs_of(element, styles_of(element).hides_or_strikes))
    for whole, raised in TOUCHING.findall(joined):
        if whole + raised in node.text and node.text not in joined:
            raise Ambiguous(f"{quoted(node.text)} joins figures that the markup keeps apart")


def _is_rounded(before: str, after: str, context: Context) -> bool:
    """Tell whether a multiplier follows. In `5m` and `3 mi` it is a unit, but not in `£5m`."""
    if not (word := multiplier_at(after[:30], context.locale, before)[0]):
        return False
    if SIGN_BEFORE.search(before) or NO_UNIT.fullmatch(word):
        return True
    language = context.locale.language if context.locale else "en"
    is_a_letter = word.isascii() and len(word.strip(" .")) == 1
    whole_word = "".join(takewhile(str.isalpha, after[:30].lstrip()))
    return not (is_a_letter or unit_in(f"0{whole_word}", language))


def _may_be_a_loss(text: str, whole: bool) -> bool:
    """Accounts put a loss in brackets. Shops put a rating and its number of votes there."""
    is_a_count = whole and not re.search(SIGN, text)
    return bool(IN_BRACKETS.fullmatch(text)) and not (is_a_count or RATING.search(text))


def _figures(node: Node) -> str:
    """Return the text without footnote marks, keeping figures in different elements apart."""
    if node.text is not None or node.element is None or not len(node.element):
        return text_of(node)
    unseen = styles_of(node.element).hides_or_strikes
    runs = runs_of(node.element, lambda e: e.tag == "sup" or unseen(e) or is_spoken_only(e))
    joined = "\0".join(run.text for run in runs)
    text = tidy(re.sub(r"(?<=\d)\s*\0[\s\0]*(?=\d)", "; ", joined).replace("\0", ""))
    return text if re.search(r"\d", text) else text_of(node)


def minutes_in(text: str, context: Context) -> Decimal | None:
    """Return a duration in minutes, or None if the text should be read as any other number."""
    iso = ISO_DURATION.fullmatch(text)
    match = iso or WRITTEN_DURATION.fullmatch(text)
    if not match or not any(match.groups()):
        return None
    days, hours, minutes = (int(part or 0) for part in match.groups())
    if COUNTS_MINUTES.search(context.meaning):
        return Decimal((days * 24 + hours) * 60 + minutes)
    if iso:
        raise Ambiguous(f"{quoted(text)} is a duration: say in the field that it counts minutes")
    return None

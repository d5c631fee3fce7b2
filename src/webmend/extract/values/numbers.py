"""Integers and decimals: by their shape where that settles them, and else by the locale."""

import re
from decimal import Decimal

from webmend.extract.markup import is_spoken_only, styles_of
from webmend.extract.results import Node
from webmend.extract.values.context import NO_LOCALE, Ambiguous, Context, NoValue, quoted, short
from webmend.extract.values.durations import minutes_in
from webmend.extract.values.text import runs_of, text_of, tidy

POINT = "٫"  # a separator that can only be the decimal one
NUMBER = (
    r"(?:\d{1,3}(?:[ '’٬]\d{3}(?!\d))+|\d+|(?<![\w.,])(?=\.\d))(?:[.,٫]\d+)*"  # checked in `parse`
)
NUMBERS = re.compile(rf"(?P<minus>(?<![\w)])[-−])?(?P<digits>(?=[\d.]){NUMBER})")
GROUPED = re.compile(r"[1-9]\d{0,2}(?:(\D)\d{2,3}(?=\1))*\D\d{3}|\d*")
MACHINE = re.compile(r"-?\d{1,30}(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
MAX_DIGITS = 40
WRITTEN_FOR_PEOPLE = ("title", "alt", "aria-label", "placeholder")
MAGNITUDE = (
    r"(?:[kKMB]|bn|\s?(?i:k|tsd|mio|mrd|mln|mil|tys|тыс|млн|thousand|millions?|millionen|billion"
    r"|lakh|crore))\b(?![-/])|\s?[万萬千億亿]"
)
ROUNDED = re.compile(rf"\s?\+(?!\s?\d)|{MAGNITUDE}|\s(?i:or more|or less|and more|oder mehr)")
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


def read_decimal(node: Node, context: Context) -> Decimal:
    return _number(node, context, whole=False) * (context.scale or 1)


def read_integer(node: Node, context: Context) -> int:
    number = _number(node, context, whole=True) * (context.scale or 1)
    if number != number.to_integral_value():
        raise Ambiguous(f"{number} is not a whole number")
    return int(number)


def machine_number(node: Node) -> Decimal | None:
    """Attributes and JSON write a decimal point, whatever the page's language."""
    in_script = node.element is not None and node.element.tag == "script"
    in_attribute = node.attribute and node.attribute not in WRITTEN_FOR_PEOPLE
    text = (node.text or "").strip()
    if (in_attribute or in_script or node.data is not None) and MACHINE.fullmatch(text):
        return Decimal(text)
    return None


def parse(digits: str, context: Context, *, groups: str = "") -> Decimal:
    """`groups` holds the separators that group thousands, should no locale say otherwise."""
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


def _number(node: Node, context: Context, *, whole: bool) -> Decimal:
    if (number := machine_number(node)) is not None:
        return number
    text = short(_figures(node))
    if (minutes := minutes_in(text, context)) is not None:
        return minutes
    found = list(NUMBERS.finditer(text))
    if not found:
        raise NoValue(f"no number in {quoted(text)}")
    first = found[0]
    if BOUND.search(text[: first.start()][-20:]) or ROUNDED.match(text, first.end()):
        raise Ambiguous(f"{quoted(text)} gives a bound or a rounded figure, not the number")
    is_rating = len(found) > 1 and SCALE.match(text, first.end())
    if FRACTIONS.search(text) or (len({m[0] for m in found}) > 1 and not is_rating):
        raise Ambiguous(f"{quoted(text)} holds several numbers: pick one with a regex")
    number = parse(first["digits"], context, groups=".," if whole else "")
    return -number if first["minus"] else number


def _figures(node: Node) -> str:
    """The text without footnote marks, and with figures in different elements kept apart."""
    if node.text is not None or node.element is None or not len(node.element):
        return text_of(node)
    styles = styles_of(node.element)
    runs = runs_of(
        node.element,
        lambda e: e.tag == "sup" or styles.hides(e) or styles.strikes(e) or is_spoken_only(e),
    )
    text = tidy(
        re.sub(r"(?<=\d)\s*\0[\s\0]*(?=\d)", "; ", "\0".join(run.text for run in runs)).replace(
            "\0", ""
        )
    )
    return text if re.search(r"\d", text) else text_of(node)

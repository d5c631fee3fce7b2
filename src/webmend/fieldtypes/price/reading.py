"""This module picks the one amount that a field means, among all that its matches show."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from itertools import islice, takewhile

from lxml.html import HtmlElement

from webmend.fieldtypes.currency import local_currencies
from webmend.fieldtypes.decimal import machine_number, parse, refuse_run_together
from webmend.fieldtypes.price.roles import CURRENT, Role, role_of, roles_named, tax_basis
from webmend.fieldtypes.values import Ambiguous, Context, NoValue, quoted, short
from webmend.page import Node
from webmend.page.elements import is_selected, lineage, names_of
from webmend.page.embedded import stated
from webmend.page.figures import MINUS, RUNS_ON, in_ascii, multiplier_at
from webmend.page.money import FIGURE, NUMBER, POINT, PRICE_WORDS, SIGN, SIGNS, Amount, amounts_in
from webmend.page.text import TextRun, runs_of, text_of, tidy
from webmend.page.visibility import is_hidden, is_spoken_only, is_struck, styles_of

OR_MORE = re.compile(r"[+~](?!\s?\S)")
# Accounts put a negative amount in brackets, or its minus at the end.
OPENING = re.compile(rf"(?:\D+:)?\s?(?:{SIGN} ?)?\( ?")
CLOSING = re.compile(rf" ?\)(?: ?{SIGN})?\s?")
TRAILING_MINUS = re.compile(rf"[{MINUS}](?: ?{SIGN})?\s?")
NEXT_AMOUNT = re.compile(rf"\s?{SIGN}\s?\d")
LAST_FIGURE = re.compile(r"\d(\D{1,12})$")
UP_TO = re.compile(rf"\s?(?:[-–—~]|to|bis|à|a|tot)\s?(?:{SIGN}\s?)?((?=\d)(?>{NUMBER}))(?! ?%)")
LABEL = re.compile(rf"^\W*$|\b(?:{PRICE_WORDS}|now)\W*$", re.I)
IN_THOUSANDTHS = frozenset({"BHD", "JOD", "KWD", "OMR", "TND"})
COMMA_GROUPS = ("$", "£", "¥", "₹", "US$", "USD", "GBP", "円", "₩")


def read_price(node: Node, context: Context) -> Decimal:
    if (number := machine_number(node)) is not None:
        if number < 0:
            raise NoValue(f"{number} is not a price")
        if not context.scale:
            _refuse_minor_units(number, node, context)
        return number * (context.scale or 1)
    refuse_run_together(node, context)
    return value_of(amount_of(node, context), context) * (context.scale or 1)


def amount_of(node: Node, context: Context) -> Amount:
    """Read the visible amount or, where that is unclear, its copy for screen readers."""
    element = node.element
    if node.text is not None or element is None:
        text = _multiplied_out(short(text_of(node)), context)
        return _choose(amounts_in([TextRun(text, element)]), node, context)
    try:
        return _choose(_amounts(element, _is_spoken_figure, context), node, context)
    except NoValue:
        if not any(map(_is_spoken_figure, element.iterdescendants("*"))):
            raise
    return _choose(_amounts(element, _is_unspoken, context), node, context)


def value_of(amount: Amount, context: Context) -> Decimal:
    try:
        number = parse(amount.digits, context, groups="," if amount.sign in COMMA_GROUPS else "")
    except Ambiguous:
        number = Decimal(re.sub(r"\D", "", amount.digits))
        if not (_is_stated(number, context) or _is_given(number, amount)):
            raise
    if number >= 1 and number.as_tuple().exponent == -3 and _is_foreign(amount, context):
        raise Ambiguous(f"{amount.digits!r} may hold thousands, in a currency from elsewhere")
    return number.scaleb(-2) if amount.sign in ("p", "¢") else number


def _is_given(number: Decimal, amount: Amount) -> bool:
    """Tell whether the amount's own element repeats the number for machines, free of doubt."""
    text = "" if amount.element is None else amount.element.get("content", "")
    return bool(re.fullmatch(rf"{number}(?:\.0+)?", text))


def _is_foreign(amount: Amount, context: Context) -> bool:
    """Tell whether the currency is foreign, so that the locale may not apply to the figure."""
    codes = set(SIGNS.get(amount.sign or "", ()))
    is_plain = len(re.findall(r"\D", amount.digits)) > 1 or codes & IN_THOUSANDTHS
    return bool(codes) and not is_plain and codes.isdisjoint(local_currencies(context))


@lru_cache(maxsize=1)  # A price is checked right after it is read.
def _amounts(
    element: HtmlElement, skip: Callable[[HtmlElement], bool], context: Context
) -> list[Amount]:
    styles, wants_former = styles_of(element), Role.FORMER in roles_named(context.meaning)
    runs = runs_of(element, lambda inner: styles.hides(inner) or skip(inner))
    short(tidy("".join(run.text for run in runs)))
    amounts = amounts_in([TextRun(_multiplied_out(text, context), at) for text, at in runs])
    if wants_former:
        return amounts
    return [a for a in amounts if not any(map(styles.strikes, _path(a, element)))]


def _multiplied_out(text: str, context: Context) -> str:
    """Write `£40k` as `£40000`, and `1億2,800万円` as `128000000円`. Leave what is in doubt."""
    text, done, at = in_ascii(text), [], 0
    while figure := FIGURE.search(text, at):
        total, end = _sum_at(figure, context)
        is_sure = total and not NEXT_AMOUNT.match(text, end)
        written = f"{total.normalize():f}".replace(".", POINT) if is_sure else figure[0]
        done += [text[at : figure.start()], written]
        at = end if is_sure else figure.end()
    return "".join([*done, text[at:]])


def _sum_at(first: re.Match[str], context: Context) -> tuple[Decimal, int]:
    """Add up figures whose multipliers get smaller. Return the sum, or 0, and where they end."""
    text, total, end, unit = first.string, Decimal(0), first.start(), Decimal("Infinity")
    before = text[max(0, end - 6) : end]
    while figure := FIGURE.match(text, end + text.startswith(" ", end)):
        after = text[figure.end() : figure.end() + 30]
        word, power = multiplier_at(after, context.locale, before)
        # In "1万5000" and "2만 9,900원" the rest is units. In "1万5" and "1k5" it is a fraction.
        goes_on = figure.start() == end or bool(RUNS_ON.match(text, end - 1))
        is_closed = figure.start() == end or re.match(SIGN, after)
        is_the_rest = total and not word and goes_on and is_closed and len(figure[0]) > 2
        if not (power or is_the_rest):
            return (Decimal(0), end) if word or goes_on else (total, end)
        try:
            part = parse(figure[0], context).scaleb(power or 0)
        except NoValue:
            return Decimal(0), end
        if part >= unit:
            return Decimal(0), end
        total, end, unit = total + part, figure.end() + len(word), Decimal(10) ** (power or 0)
    return total, end


def _has_a_multiplier(amount: Amount, context: Context) -> bool:
    """Tell whether a multiplier is left beside the amount, or in a number that it is the end of."""
    locale, earlier = context.locale, LAST_FIGURE.search(amount.before)
    if earlier and not amount.leads_with_sign and not re.fullmatch(r" ?[A-Za-z] ", earlier[1]):
        word = multiplier_at(earlier[1], locale)[0]
        if word and word == earlier[1].rstrip():
            return True
    after = re.sub(r"^-(?=[a-z]{5})", " ", amount.after)  # as in "a $5-million house"
    return amount.ends_in_figure and bool(multiplier_at(after, locale, amount.sign or "")[0])


def _choose(amounts: list[Amount], node: Node, context: Context) -> Amount:
    money = [a for a in amounts if a.sign] or [a for a in amounts if _is_bare_price(a)]
    if not money:
        raise NoValue(f"no price in {quoted(text_of(node))}")
    if len(money) > 1:
        money = _narrowed(money, node, context)
    chosen = money[0]
    if len({value_of(amount, context) for amount in money}) > 1:
        raise Ambiguous(f"{quoted(text_of(node))} holds several prices")
    if chosen.may_be_a_part:
        raise Ambiguous(f"the figures of {quoted(text_of(node))} are split unclearly")
    if _has_a_multiplier(chosen, context):
        raise Ambiguous(f"{quoted(text_of(node))} may hold a multiplier")
    if _is_negative(chosen) and Role.SAVING not in roles_named(context.meaning):
        raise NoValue(f"{quoted(text_of(node))} is negative, and so is not a price")
    if OR_MORE.match(chosen.after) or _is_a_bound(chosen, context):
        raise Ambiguous(f"{quoted(text_of(node))} gives a range or a bound, not one price")
    return chosen


def _is_negative(amount: Amount) -> bool:
    in_brackets = OPENING.fullmatch(amount.before) and CLOSING.fullmatch(amount.after)
    # After a whole number, the dash stands for no cents.
    trails = re.search(r"[.,]\d\d$", amount.digits) and TRAILING_MINUS.fullmatch(amount.after)
    return amount.may_be_negative or bool(in_brackets or trails)


def _is_a_bound(amount: Amount, context: Context) -> bool:
    """Tell whether the amount is a bound, as in "from £29" or at either end of "£29-64"."""
    if Role.LOWEST in roles_named(context.meaning):
        return False
    if role_of(amount) == Role.LOWEST:
        return not _is_stated(value_of(amount, context), context)
    rises = False
    if upper := UP_TO.match(amount.after):
        rises = parse(upper[1], context, groups=".,") >= value_of(amount, context)
    return bool(rises or re.search(r"\d\s?[-–—~]\s?$", amount.before))


def _is_stated(number: Decimal, context: Context) -> bool:
    """Tell whether the page's structured data gives this number as the price."""
    return number in [machine_number(Node(None, t, data=t)) for t in stated(context.page, "price")]


def _narrowed(amounts: list[Amount], node: Node, context: Context) -> list[Amount]:
    """Narrow the amounts down in steps. Each step keeps those that fit it, if any do."""
    wanted, basis = roles_named(context.meaning), tax_basis(context.meaning)
    differ_by_tax = any("net" in (tax_basis(a.before), tax_basis(a.after)) for a in amounts)
    labels_lead = basis and tax_basis(amounts[0].before)

    def names(amount: Amount) -> str:
        return " ".join(map(names_of, _path(amount, node.element)))

    def roles(amount: Amount) -> set[Role]:
        path = _path(amount, node.element)
        struck = any(is_struck(element) for element in path)
        role = Role.FORMER if struck else role_of(amount)
        return {role} if role else set(roles_named(names(amount)))

    steps: list[Callable[[Amount], object]] = [
        lambda a: roles(a) & wanted,
        lambda a: roles(a) <= {Role.LOWEST},
        lambda a: basis and basis == tax_basis(a.before if labels_lead else a.after),
        lambda a: not (wanted or differ_by_tax) and CURRENT.search(f"{a.before[-16:]} {names(a)}"),
        lambda a: any(map(is_selected, _path(a, node.element))),
    ]
    for fits in steps:
        amounts = [amount for amount in amounts if fits(amount)] or amounts
    return amounts


def _path(amount: Amount, top: HtmlElement | None) -> list[HtmlElement]:
    """Return the elements around an amount that are inside the match."""
    if amount.element is None:
        return []
    return list(takewhile(lambda element: element is not top, lineage(amount.element)))


def _is_bare_price(amount: Amount) -> bool:
    """Tell whether a number without a currency stands alone, or has cents and no unit."""
    if re.match(r"\s?%", amount.after):
        return False
    has_cents = re.search(r"[.,٫]\d\d$", amount.digits)
    if has_cents and not re.match(r"\s?(?:[a-z]{1,2}|lit\w+|stars?|out of)\b", amount.after):
        return True
    is_labelled = LABEL.search(re.sub(r"\d", "", amount.before))
    return bool(is_labelled) and not any(map(str.isalpha, amount.after))


def _is_spoken_figure(element: HtmlElement) -> bool:
    return is_spoken_only(element) and any(map(str.isdigit, element.text_content()))


def _is_unspoken(element: HtmlElement) -> bool:
    return element.get("aria-hidden") == "true"


def _refuse_minor_units(number: Decimal, node: Node, context: Context) -> None:
    """Refuse 18900 in an attribute or in JSON where the page shows 189.00."""
    if node.element is None or not re.fullmatch(r"\d{3,}", (node.text or "").strip()):
        return
    for element in (*islice(lineage(node.element), 2), context.page.root):
        shown: set[Decimal | int] = set()
        for amount in amounts_in(runs_of(element, is_hidden)):
            with suppress(NoValue):
                shown.add(value_of(amount, context) if amount.sign or _is_bare_price(amount) else 0)
        if number in shown:
            return
        if number / 100 in shown:
            raise Ambiguous(f"{number} is in cents, going by the page: add scale: 0.01")

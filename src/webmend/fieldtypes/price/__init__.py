"""A price is the amount that a buyer pays. The modules here hold what webmend knows of shops."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from statistics import median
from typing import Any

from lxml.html import HtmlElement

from webmend.fieldtypes.availability import says_sold_out
from webmend.fieldtypes.base import SHORT, NormalizedValue, mostly
from webmend.fieldtypes.checks import Sample, Subject
from webmend.fieldtypes.decimal import DecimalType
from webmend.fieldtypes.price.checks import PriceNode, price_doubts, price_faults
from webmend.fieldtypes.price.gate import is_near, objection
from webmend.fieldtypes.price.reading import read_price
from webmend.fieldtypes.price.rivals import rival_doubts
from webmend.fieldtypes.price.roles import CURRENT, USUAL, Role, roles_named
from webmend.fieldtypes.values import Context, Typed
from webmend.page import Node, Page
from webmend.page.elements import has_at_most, lineage
from webmend.page.money import PRICE_WORDS, SIGN, SIGNS, is_money, sign_in
from webmend.page.outline import outline_of

SPLIT_PRICE = re.compile(r"\D{0,4}\d[\d.,]* (?:[.,] ?)?\d\d\D{0,4}")
AMOUNT = re.compile(r"\D{0,12}\d[\d.,' ’]*\D{0,12}")
AMOUNT_NAME = re.compile(rf"{PRICE_WORDS}|msrp|rrp|(^|_)fee", re.I)
# No sale and no inflation moves a whole catalogue this far. A change of unit or of node does.
SCALE_JUMP = 8


class PriceType(DecimalType):
    pattern = r"\d+(\.\d+)?"
    needs_unit = is_excusable = is_on_cards = has_lookalikes = True
    stability = 0.7
    structured_name = "price"
    words = "price amount cost"
    minor_unit = Decimal("0.01")
    field_names = rf"({PRICE_WORDS})s?([._]?(amount|value|current|now))?$"
    family_name = "product"
    json_schema = ()

    def read(self, node: Node, context: Context) -> Decimal:
        return read_price(node, context)

    def read_example(self, text: str, context: Context) -> Typed:
        """A price seldom has three decimals, so the locale decides what "1.299" means."""
        if re.fullmatch(r"\d+\.\d{3}", text):
            return self.read(Node(None, text), context)
        return super().read_example(text, context)

    def stated(self, context: Context) -> list[Typed]:
        return [] if roles_named(context.meaning) else super().stated(context)

    def fit(self, name: str, values: Sequence[Any]) -> int:
        if AMOUNT_NAME.search(name) and mostly(values, AMOUNT.fullmatch):
            return 3
        return 2 * mostly(values, is_money)

    def faults(self, subject: Subject) -> Iterator[str]:
        price = PriceNode.of(subject)
        if Role.FORMER not in price.wanted:
            yield from super().faults(subject)
        yield from price_faults(price)

    def doubts(self, subject: Subject) -> Iterator[str]:
        price = PriceNode.of(subject)
        yield from price_doubts(price)
        yield from rival_doubts(price)

    def is_stated(self, subject: Subject) -> bool:
        return PriceNode.of(subject).is_stated

    def objections(
        self, new: Sequence[Sample], old: Sequence[Sample]
    ) -> Iterator[tuple[Sample, str]]:
        return ((sample, reason) for sample in new if (reason := objection(sample, new, old)))

    def is_excused_by(self, lines: Sequence[str], former: Any) -> bool:
        """A price that still stands beside "Sold out" has been missed, not withdrawn."""
        figures = re.sub(r"\D", "", re.sub(r"\.0*$", "", str(former)))
        is_shown = any(figures in re.sub(r"\D", "", line) for line in lines if sign_in(line))
        return not is_shown and any(says_sold_out(line) for line in lines if len(line) <= SHORT)

    def unit(self, node: Node, beside: str, context: Context) -> str:
        """A price's unit is its currency. Its sign may stand just outside the element."""
        blocks = () if node.element is None or node.data is not None else lineage(node.element)
        small = (block.text_content() for block in islice(blocks, 2) if has_at_most(block, 6))
        sign = sign_in(node.text or "") or next(filter(None, map(sign_in, small)), "")
        if not sign and (found := re.search(SIGN, beside) or re.search(SIGN, beside.upper())):
            sign = found[0]
        return "/".join(SIGNS.get(sign, ()))

    def is_shown(self, stored: Any, page: Page) -> bool:
        digits = r"\W?".join(filter(str.isdigit, str(stored).removesuffix(".00")))
        return bool(re.search(rf"(?<!\d){digits}(?!\d)", " ".join(outline_of(page).runs)))

    def is_far(self, before: Any, after: Any) -> bool:
        """An old price may stay as the former price, but not beside one of quite another size."""
        return after is not None and not is_near(Decimal(str(before)), Decimal(str(after)))

    def shift(self, changes: Sequence[tuple[Any, Any]]) -> str | None:
        factor = median([float(new) / float(old) for old, new in changes if float(old)] or [1])
        return None if 1 / SCALE_JUMP < factor < SCALE_JUMP else f"by a factor of {factor:.3g}"

    def item_fault(self, given: Any, value: Any, usual: Sequence[Any]) -> str | None:
        if self.comparable(value) == 0 and not any(self.comparable(one) == 0 for one in usual):
            return "is zero"
        # An amount that only its page's language could settle is still an amount.
        return None if is_money(str(given)) else super().item_fault(given, value, usual)

    def normalize(self, value: Typed) -> NormalizedValue:
        key = f"{value:.2f}"
        return NormalizedValue(key, frozenset([key]), float(key), self.size(key))

    def is_fragment(self, element: HtmlElement, page: Page) -> bool:
        """A price may be set in two parts, with one element for the cents."""
        parent, outline = element.getparent(), outline_of(page)
        whole = outline.text(parent) if parent is not None and outline.length(parent) < 20 else ""
        is_split = SPLIT_PRICE.fullmatch(whole)
        return bool(is_split) and not SPLIT_PRICE.fullmatch(outline.text(element))

    def cuts(self, text: str) -> Iterable[str]:
        """The reader chooses among several amounts itself, and a regex would hide their labels."""
        return ()

    def other_meanings(self, words: str) -> frozenset[Role]:
        return roles_named(words)

    def currentness(self, words: str) -> int:
        is_former = Role.FORMER in roles_named(words) or USUAL.search(words)
        return -1 if is_former else int(bool(CURRENT.search(words)))

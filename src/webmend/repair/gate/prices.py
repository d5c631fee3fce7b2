"""Ways in which a new price selector goes wrong that show only beside other pages or amounts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice

from webmend.extract import Node
from webmend.extract.checks import doubts
from webmend.extract.checks.subject import Subject
from webmend.extract.values import read
from webmend.extract.values.signs import SIGN
from webmend.extract.values.text import text_of
from webmend.repair.gate.reading import Finding, Reading

LEAP = 3  # no sale or rise moves a price by this factor
AMOUNTS = 200  # that are looked at on one page
LABEL = 80  # characters, with the amount
WITH_DIGITS = "//body//*[text()[translate(., '0123456789', '') != .]]"


@dataclass(frozen=True)
class Price:
    value: Decimal
    subject: Subject
    reading: Reading
    is_owed: bool  # false in a record that may go without it, as when it is sold out
    is_recorded: bool

    @property
    def wording(self) -> str:
        """The text of the widest small block around it."""
        element = self.subject.node.element
        blocks = () if element is None else (element, *islice(element.iterancestors(), 2))
        texts = [text_of(Node(block)) for block in blocks]
        return max(texts[:1] + [text for text in texts if len(text) <= LABEL], key=len, default="")

    @property
    def has_currency(self) -> bool:
        return bool(re.search(SIGN, self.wording))


def prices(name: str, changed: Sequence[Reading], old: Sequence[Reading]) -> Iterator[Finding]:
    now, then = list(_prices(name, changed)), list(_prices(name, old))
    for price in now:
        if reason := _outshone(price) or _bare(price, then) or _stand_in(price, now, then):
            yield price.reading.finding(name, "semantics", f"'{price.value}' {reason}")


def is_near(one: Decimal, other: Decimal) -> bool:
    return one <= other * LEAP and other <= one * LEAP


def _prices(name: str, readings: Sequence[Reading]) -> Iterator[Price]:
    for reading in readings:
        field, locale = reading.extractor.schema.fields[name], reading.extractor.locale
        recorded = [then.get(name) for then, _ in reading.pairs]
        for record in reading.extraction.records:
            if isinstance((found := record.values[name]).value, Decimal):
                subject = Subject(found.nodes[0], field, reading.page, locale=locale)
                is_owed = field.required_in(record.typed()) or not field.required
                yield Price(found.value, subject, reading, is_owed, str(found.value) in recorded)


def _outshone(price: Price) -> str:
    """Embedded data and attributes are often stale: what a visitor reads wins."""
    if price.subject.is_text or price.subject.wanted or price.reading.layout.rows:
        return ""
    visible = [value for value in _visible(price.subject) if is_near(value, price.value)]
    if not visible or price.value in visible:
        return ""
    return f"is not for visitors to see, and the price that they do see is '{visible[0]}'"


def _visible(subject: Subject) -> Iterator[Decimal]:
    """The page's amounts that have a currency, and nothing against them."""
    field, page, locale = subject.field, subject.page, subject.locale
    for element in page.root.xpath(WITH_DIGITS)[:AMOUNTS]:
        rival = replace(subject, node=Node(element))
        if rival.is_text and rival.amount and rival.amount.sign and rival.value:
            found = read([rival.node], field, page, locale)
            if not doubts(found, field, page, locale=locale):
                yield rival.value


def _bare(price: Price, then: list[Price]) -> str:
    is_known = price.is_recorded or price.subject.is_vouched_for
    if is_known or price.has_currency or not price.subject.is_text:
        return ""
    had_none = any(old.subject.is_text and not old.has_currency for old in then)
    return "" if had_none else "has no currency beside it"


def _stand_in(price: Price, now: list[Price], then: list[Price]) -> str:
    """Where the price is missing, a loose selector takes an amount that it passes by elsewhere."""
    if price.is_owed or not price.subject.is_text or not all(old.is_owed for old in then):
        return ""
    if price.reading.layout.rows:  # a row's words are its record's own, and no label
        return ""
    label, others = _words(price.wording), [other for other in now if other.is_owed]
    if not label or any(label in _words(other.wording) for other in others):
        return ""
    if any(label in _words(text_of(Node(other.reading.page.root))) for other in others):
        return f"is from '{price.wording}', which on other pages is not the price"
    return ""


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]{2,}", text))

"""A currency is stored as its ISO 4217 code. What the page states outranks the site's locale."""

import re
from collections.abc import Sequence
from typing import Any

from webmend.fieldtypes.base import FieldType
from webmend.fieldtypes.values import Ambiguous, Context, NoValue, quoted, short
from webmend.page import Node
from webmend.page.embedded import stated
from webmend.page.money import SIGN, SIGNS
from webmend.page.text import text_of

PREFIXED_DOLLAR = re.compile(r"\b[A-Z]{1,3}\$")
SIGNS_IN_TEXT = re.compile(SIGN)


class CurrencyType(FieldType):
    pattern = r"[A-Z]{3}"
    has_few_values = is_unit = True
    structured_name = "priceCurrency"
    words = "currency"
    field_names = r"currency(_?code)?$"

    def read(self, node: Node, context: Context) -> str:
        text = short(text_of(node))
        meanings = [set(SIGNS[sign]) for sign in SIGNS_IN_TEXT.findall(text)]
        if not meanings:
            return _code(text)
        if any(not SIGNS.keys() & {sign, sign[:-1]} for sign in PREFIXED_DOLLAR.findall(text)):
            raise Ambiguous(f"the dollar in {quoted(text)} is not a known one")
        codes = set.intersection(*meanings)
        if not codes:
            raise Ambiguous(f"{quoted(text)} names several currencies")
        if len(codes) > 1:
            on_page = set(stated(context.page, self.structured_name))
            codes = codes & on_page or codes & local_currencies(context)
        if len(codes) != 1:
            raise Ambiguous(
                f"several currencies use the sign in {quoted(text)}, and no locale decides"
            )
        return codes.pop()

    def fit(self, name: str, values: Sequence[Any]) -> int:
        return 3 * ("currency" in name.lower() and self.reads_all(name, values))


def _code(text: str) -> str:
    from babel.numbers import is_currency

    code = re.sub(r"[\d\s.,]", "", text)
    if len(code) == 3 and (code == text or code.isupper()) and is_currency(code.upper()):
        return code.upper()
    raise NoValue(f"no currency in {quoted(text)}")


def local_currencies(context: Context) -> set[str]:
    from babel.core import get_global

    locale = context.locale
    history = get_global("territory_currencies").get(locale.territory or "", []) if locale else []
    return {code for code, _, ended, is_tender in history if is_tender and not ended}

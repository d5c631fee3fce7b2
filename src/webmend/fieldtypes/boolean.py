"""A boolean is JSON's, an XPath test's, a tick box's, or a plain yes or no."""

from typing import Any

from webmend.fieldtypes.base import FieldType
from webmend.fieldtypes.values import Ambiguous, Context, NoValue, quoted
from webmend.page import Node
from webmend.page.text import text_of

# Babel leaves out CLDR's words for these. A cross is missing, since some tables tick with one.
YES = "true 1 yes y on ✓ ✔ ☑ ✅ ja oui sí si sì sim tak ano evet да так はい 是 예"
NO = "false 0 no n off ☐ ❌ nein nee nej nei non não nie ne hayır нет ні いいえ 否 아니요"
WORDS = dict.fromkeys(YES.split(), True) | dict.fromkeys(NO.split(), False)


class BooleanType(FieldType):
    pattern = "True|False"
    sql_type = "BOOLEAN"
    has_few_values = is_a_test = True
    json_schema = ("boolean",)

    def read(self, node: Node, context: Context) -> bool:
        if _is_a_box(node):
            return node.element is not None and node.element.get("checked") is not None
        if not (text := text_of(node)):
            raise NoValue("the match has no text")
        word = text.casefold().rpartition("schema.org/")[2].rstrip(".!\ufe0f")
        if word not in WORDS:
            raise Ambiguous(f"{quoted(text)} is neither yes nor no: say which it is with map:")
        return WORDS[word]

    def source(self, node: Node) -> Node:
        return node if _is_a_box(node) else super().source(node)

    def parse(self, stored: Any) -> str:
        return str(stored).lower()


def _is_a_box(node: Node) -> bool:
    element = node.element if node.text is None else None
    return element is not None and element.get("type") in ("checkbox", "radio")

"""Text is whatever a visitor reads in a node, with its white space tidied."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from webmend.fieldtypes.base import FieldType, NormalizedValue
from webmend.fieldtypes.values import Context, NoValue, Typed, quoted
from webmend.page import Node, Page
from webmend.page.outline import outline_of
from webmend.page.text import UNFILLED, text_of


class TextType(FieldType):
    is_text = True

    def read(self, node: Node, context: Context) -> str:
        if isinstance(node.data, dict | list):
            raise NoValue("the match is a JSON structure, not text")
        if not (text := text_of(node)):
            raise NoValue("the match has no text")
        if text[0] in "{$<" and UNFILLED.fullmatch(text[:200]):
            raise NoValue(f"{quoted(text)} is a template that has not been filled in")
        return text

    def must_agree(self, nodes: Sequence[Node]) -> bool:
        return False

    def read_item(self, value: Any, context: Context) -> str:
        return str(value)

    def fit(self, name: str, values: Sequence[Any]) -> int:
        """Anything can be text, so it wins only where no other type fits."""
        return 1

    def key(self, stored: Any, *, match_case: bool) -> str:
        text = unicodedata.normalize("NFKC", str(stored))
        text = " ".join("".join(c for c in text if unicodedata.category(c) != "Cf").split())
        return text if match_case else text.casefold()

    def is_shown(self, stored: Any, page: Page) -> bool:
        return stored in outline_of(page).runs

    def is_far(self, before: Any, after: Any) -> bool:
        return str(before).casefold() != str(after).casefold()

    def normalize(self, value: Typed) -> NormalizedValue:
        return NormalizedValue.of_text(str(value))

    def could_be(self, text: str) -> bool:
        return bool(text.strip()) and not text.startswith(("http://", "https://"))

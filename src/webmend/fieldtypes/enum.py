"""An enum is one of the words that its field lists. Any other word gives no value."""

import re
from typing import TYPE_CHECKING, Self

from webmend.fieldtypes.base import FieldType
from webmend.fieldtypes.values import Ambiguous, Context, NoValue, quoted
from webmend.page import Node
from webmend.page.text import text_of

if TYPE_CHECKING:
    from webmend.fieldtypes.checks import FieldSpec


class EnumType(FieldType):
    has_few_values = True
    setting = "values"

    def of(self, field: "FieldSpec") -> Self:
        kind = type(self)()
        kind.choices = tuple(field.values or ())
        kind.pattern = "|".join(map(re.escape, kind.choices))
        return kind

    def read(self, node: Node, context: Context) -> str:
        if not (text := text_of(node)):
            raise NoValue("the match has no text")
        if text in self.choices:
            return text
        fitting = [choice for choice in self.choices if _spelling(choice) == _spelling(text)]
        if len(fitting) != 1:
            raise Ambiguous(f"{quoted(text)} is not one of the field's values: add it, or map: it")
        return fitting[0]


def _spelling(text: str) -> str:
    """Let `Full-time`, `full_time` and `FullTime` be one word, but not `A` and `A-`."""
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])", "", text.casefold())

"""Nodes to typed values."""

from collections.abc import Sequence
from decimal import Decimal
from urllib.parse import urljoin

from webmend.extract.page import Page
from webmend.extract.results import Node, Value
from webmend.extract.values.text import text_of
from webmend.project.schema import Field, FieldType


def read(
    nodes: Sequence[Node],
    field: Field,
    page: Page,
    locale: str | None = None,
    scale: Decimal | None = None,
) -> Value:
    """The value that a selector's matches hold, or None with the reason."""
    texts = [text for node in nodes if (text := text_of(node))]
    if field.type == "url":
        texts = [urljoin(page.url, text) for text in texts]
    if not texts:
        return Value(None, tuple(nodes), "nothing matched")
    return Value(list(texts) if field.many else texts[0], tuple(nodes))


def same(a: object, b: object, kind: FieldType) -> bool:
    """Whether two values, typed or plain, single or lists, are the same value."""
    return a == b

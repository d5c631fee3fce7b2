"""A field's type reads each match, and this module makes one value of them."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import islice

from webmend.fieldtypes.values import Ambiguous, Context, NoValue, Typed, Value, plain
from webmend.page import Node, Page
from webmend.page.elements import is_selected, lineage
from webmend.project.schema import Field


def read(
    nodes: Sequence[Node],
    field: Field,
    page: Page,
    locale: str | None = None,
    scale: Decimal | None = None,
) -> Value:
    """Return the value that a selector's matches hold, or an empty one with the reason."""
    kind, context = field.kind, Context(page, locale, scale, field.meaning)
    if not field.many and len(nodes) > 1:
        nodes = [node for node in nodes if _is_chosen(node)] or nodes
    takes_first = not field.many and (len(nodes) < 2 or not kind.must_agree(nodes))
    found: list[tuple[Typed, Node]] = []
    reasons = []
    for node in nodes:
        try:
            found.append((kind.read(kind.source(node), context), node))
        except Ambiguous as doubt:
            return Value(None, tuple(nodes), str(doubt), ambiguous=True)
        except NoValue as lack:
            reasons.append(str(lack))
        if found and takes_first:
            break
    if not found:
        return Value(None, tuple(nodes), reasons[0] if reasons else "nothing matched")
    values, sources = [value for value, _ in found], tuple(node for _, node in found)
    if field.many:
        return Value(values, sources)
    if len(distinct := dict.fromkeys(values)) > 1:
        examples = ", ".join(str(plain(value)) for value in islice(distinct, 3))
        return Value(None, sources, f"the matches differ: {examples}", ambiguous=True)
    return Value(values[0], sources[:1])


def _is_chosen(node: Node) -> bool:
    """Tell whether the node belongs to the variant that the page has selected."""
    return node.element is not None and any(map(is_selected, islice(lineage(node.element), 3)))

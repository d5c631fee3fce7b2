"""The selectors that lead to a spot, the most lasting first."""

from collections.abc import Iterator

from lxml.html import HtmlElement

from webmend.project.selectors import MAX_LENGTH, Selector
from webmend.repair.proposers.builtin.evidence.judge import Judge
from webmend.repair.proposers.builtin.evidence.spots import Spot
from webmend.repair.proposers.builtin.pages.gists import words_of
from webmend.repair.proposers.builtin.pages.outline import Outline
from webmend.repair.proposers.builtin.writing.steps import Namer
from webmend.repair.proposers.builtin.writing.writer import TOO_FRAGILE, Writer

WRAPPER = 0.3  # more than the value may come to stand in it


def selectors_for(spot: Spot, judge: Judge) -> Iterator[tuple[float, Selector]]:
    """Each with its cost."""
    if spot.datum:
        several = len(spot.datum.nodes) > len(spot.nodes)
        yield 2 + 0.3 * len(spot.datum.keys), spot.datum.selector(first=several)
        return
    attribute, ending = spot.nodes[0].attribute, _ending(spot)
    writer = Writer(spot.elements, judge.outline, _namer(spot, judge), judge.row, attribute)
    surcharge = WRAPPER * (not ending and _is_wrapper(spot.elements[0], judge.outline))
    for cost, xpath in writer.xpaths():
        if len(xpath) < MAX_LENGTH / 2:
            yield cost + surcharge, Selector(xpath=xpath + ending, regex=spot.regex)
    # With no lasting selector, the spot must still stand in the way of a worse answer.
    tree = judge.outline.root.getroottree()
    path = " | ".join(tree.getpath(element) + ending for element in spot.elements)
    if judge.row is None and len(path) < MAX_LENGTH and ":" not in path:
        yield 2 * TOO_FRAGILE, Selector(xpath=path, regex=spot.regex)


def _ending(spot: Spot) -> str:
    first = spot.nodes[0]
    if first.attribute:
        return f"/@{first.attribute}"
    return "/text()" if first.text is not None and not spot.regex else ""


def _namer(spot: Spot, judge: Judge) -> Namer:
    record = judge.scene.recorded
    values = [judge.outline.headline_text, *map(record.get, judge.profile.schema.fields)]
    if judge.target.field.type != "url":
        values += [judge.outline.text_of(node) for node in spot.nodes[:3]]
    private = (words_of(value) for value in values if isinstance(value, str))
    return Namer(frozenset(judge.profile.wanted), tuple(words for words in private if words))


def _is_wrapper(element: HtmlElement, outline: Outline) -> bool:
    return any(outline.span(child) == outline.span(element) for child in element.iterchildren("*"))

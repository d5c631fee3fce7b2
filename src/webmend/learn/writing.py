"""The selectors that lead to a spot, the most lasting first."""

from collections.abc import Iterator

from lxml.html import HtmlElement

from webmend.learn.locations import CandidateLocation
from webmend.learn.scorer import CandidateScorer
from webmend.learn.similarity import words_of
from webmend.learn.xpaths import TOO_FRAGILE, StepNamer, XPathWriter
from webmend.page.outline import Outline
from webmend.project.selectors import MAX_LENGTH, Selector

WRAPPER = 0.3  # more than the value may come to stand in it


def selectors_for(
    location: CandidateLocation, scorer: CandidateScorer
) -> Iterator[tuple[float, Selector]]:
    """Each with its cost."""
    if location.datum:
        several = len(location.datum.nodes) > len(location.nodes)
        yield 2 + 0.3 * len(location.datum.keys), location.datum.selector(first=several)
        return
    attribute, ending = location.nodes[0].attribute, _ending(location)
    writer = XPathWriter(
        location.elements, scorer.outline, _namer(location, scorer), scorer.row, attribute
    )
    surcharge = WRAPPER * (not ending and _is_wrapper(location.elements[0], scorer.outline))
    for cost, xpath in writer.xpaths():
        if len(xpath) < MAX_LENGTH / 2:
            yield cost + surcharge, Selector(xpath=xpath + ending, regex=location.regex)
    # With no lasting selector, the spot must still stand in the way of a worse answer.
    tree = scorer.outline.root.getroottree()
    path = " | ".join(tree.getpath(element) + ending for element in location.elements)
    if scorer.row is None and len(path) < MAX_LENGTH and ":" not in path:
        yield 2 * TOO_FRAGILE, Selector(xpath=path, regex=location.regex)


def _ending(location: CandidateLocation) -> str:
    first = location.nodes[0]
    if first.attribute:
        return f"/@{first.attribute}"
    return "/text()" if first.text is not None and not location.regex else ""


def _namer(location: CandidateLocation, scorer: CandidateScorer) -> StepNamer:
    record = scorer.scope.recorded
    values = [scorer.outline.headline_text, *map(record.get, scorer.profile.schema.fields)]
    if not scorer.target.kind.is_address:
        values += [scorer.outline.text_of(node) for node in location.nodes[:3]]
    private = (words_of(value) for value in values if isinstance(value, str))
    return StepNamer(frozenset(scorer.profile.wanted), tuple(words for words in private if words))


def _is_wrapper(element: HtmlElement, outline: Outline) -> bool:
    return any(outline.span(child) == outline.span(element) for child in element.iterchildren("*"))

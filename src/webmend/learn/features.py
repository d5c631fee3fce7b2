"""This module describes a node by the features that tend to survive a redesign."""

import math
import re
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from webmend.learn.data import Datum
from webmend.page import Node
from webmend.page.elements import HEADINGS
from webmend.page.labels import HEADLINE, beside, label_words
from webmend.page.money import has_money
from webmend.page.outline import Outline
from webmend.page.words import Bag, dice, mean_bag, stems, tokens

FORMS = {
    "starts with a digit": re.compile(r"^[\d¼-¾⅐-⅞]"),
    "starts with a sign": re.compile(r"^[^\w\"“„«'‘]"),
    "starts in lower case": re.compile(r"^[a-zß-ÿа-я]"),
    "has digits": re.compile(r"\d"),
    "has no digits": re.compile(r"^\D*$"),
    "has no letters": re.compile(r"^[\W\d]*$"),
    "has decimals": re.compile(r"\d[.,]\d\d?(?!\d)"),
    "has a label": re.compile(r"^[^:]{2,25}:"),
    "has sentences": re.compile(r"\w{2}[.!?。] "),
    "ends a sentence": re.compile(r"[.!?。][\"”»')]?$"),
    "is unfinished": re.compile(r"(?::|\.\.\.|…)$"),
    "is one word": re.compile(r"^\S+$"),
    "is capitalised": re.compile(r"^[A-ZÀ-Þ]\S*(?: [A-ZÀ-Þ]\S*)*$"),
}
SAMPLE = 300  # This is a cost limit on the characters that are read from a text.
ADDRESS = re.compile(r"https?://|/|\?")
PICTURES = ("img", "source")
PHOTO = re.compile(r"\.(?:jpe?g|webp|avif)")
FILE_ENDING = re.compile(r"\.[A-Za-z]\w{1,3}(?=\?|$)")
WIDTH = re.compile(r"(?:[-_/](?=\d+x\d\d)|\b(?:w|width|resize|fit)[=_])(\d{2,4})")
SMALLEST_WIDTH, DEFAULT_WIDTH, LARGEST_WIDTH = 20, 480, 600
OUTER_NAME_WEIGHT, ATTRIBUTE_NAME_WEIGHT, WRAPPER_TAG_WEIGHT = 0.3, 0.5, 0.6
MAX_WRAPPERS = 2
LEAST_HEADLINE_OVERLAP = 0.5  # A caption that overlaps more than this counts as the headline.


class NodeFeatures(NamedTuple):
    names: Bag  # These are the words of its classes, ids and attributes.
    label: Bag  # These are the words beside it.
    heading: Bag  # These are the words of the heading above it.
    form: Bag  # These are the FORMS that its text matches.
    tag: Bag
    landmarks: Bag
    headline_overlap: float
    size: float  # This and the fields below are logarithms.
    repeats: float  # This counts the page's nodes of the same structure.
    rank: float = 0  # This is its position among those nodes.
    pieces: float = 0  # This counts the runs of text in it.
    distance: float = 0  # This is measured from the headline, or from the start of its row.
    setting: float = 0

    @classmethod
    def mean(cls, item_features: Sequence["NodeFeatures"]) -> "NodeFeatures":
        columns = zip(*item_features, strict=True)
        means: list[Any] = [mean_bag(c) if isinstance(c[0], Mapping) else fmean(c) for c in columns]
        return cls(*means)


def features_of_data(text: str, datum: Datum, outline: Outline) -> NodeFeatures:
    """Describe embedded data. Each key counts half as much as the one inside it."""
    aged = [*enumerate(reversed(datum.keys))][::-1]
    names = {word: 0.5**age for age, key in aged for word in stems(key)}
    overlap, repeats = _headline_overlap(text, outline), math.log(len(datum.nodes))
    return NodeFeatures(names, {}, {}, _form(text), {"data": 1}, {}, overlap, _size(text), repeats)


def features_of(
    node: Node, element: HtmlElement, outline: Outline, row: HtmlElement | None
) -> NodeFeatures:
    text = outline.text_of(node)
    heading = outline.heading_above(element) if row is None else None
    above = () if heading is None else label_words(outline.text(heading), outline)
    similar_elements = outline.similar_elements(element)
    if row is not None:
        start, end = outline.span(row)
        similar_elements = [e for e in similar_elements if start <= outline.span(e)[0] < end]
    return NodeFeatures(
        names=_names(node, element, outline),
        label=_label(node, element, outline),
        heading=dict.fromkeys(above, 1),
        form=_form(text),
        tag=_tag(node, element),
        landmarks=dict.fromkeys(outline.markup[element].landmarks, 1),
        headline_overlap=_headline_overlap(text, outline),
        size=_width(element, text) if element.tag in PICTURES else _size(text),
        repeats=math.log(len(similar_elements) or 1),
        rank=math.log1p(similar_elements.index(element)) if element in similar_elements else 0,
        pieces=math.log(len(outline.runs_in(element)) or 1) if node.text is None else 0,
        distance=outline.distance(element, row),
        setting=outline.setting(element),
    )


def _names(node: Node, element: HtmlElement, outline: Outline) -> Bag:
    """Weigh the words that name a node. A data attribute's name outweighs its element's."""
    own = stems((node.attribute or "").removeprefix("data-"))
    is_data = (node.attribute or "").startswith("data-") and element.tag not in PICTURES
    outer, factor = outline.markup[element].names, OUTER_NAME_WEIGHT if is_data else 1
    names = {word: weight * outline.markup.rarity(word) * factor for word, weight in outer.items()}
    return names | dict.fromkeys(own, 1 if is_data else ATTRIBUTE_NAME_WEIGHT)


def _headline_overlap(text: str, outline: Outline) -> float:
    words = text.rpartition("/")[2] if ADDRESS.match(text) else text
    return dice(frozenset(tokens(words[:SAMPLE])), outline.headline_words)


def _width(picture: HtmlElement, address: str) -> float:
    """Return the log of the width in the URL or the markup. All large pictures count alike."""
    stated = WIDTH.search(address) or re.fullmatch(r"(\d{1,4})(?:px)?", picture.get("width", ""))
    width = int(stated[1]) if stated else DEFAULT_WIDTH
    return math.log(min(max(width, SMALLEST_WIDTH), LARGEST_WIDTH))


def _size(text: str) -> float:
    return math.log(DEFAULT_WIDTH if ADDRESS.match(text) and " " not in text else len(text) + 2)


def _form(text: str) -> Bag:
    if ADDRESS.match(text):
        return _address_form(text)
    text = text if len(text) <= SAMPLE else text[: SAMPLE // 2] + text[-SAMPLE // 2 :]
    forms = {name: 1 for name, pattern in FORMS.items() if pattern.search(text)}
    return forms | ({"has money": 1} if has_money(text) else {})


def _address_form(address: str) -> Bag:
    parts = urlsplit(address.replace("[", "").replace("]", ""))
    *folders, last = parts.path.rstrip("/").split("/")
    ending = "image" if PHOTO.search(address) else last.partition(".")[2]
    traits = [*folders, *re.findall(r"(\w+)=", parts.query), f"depth {len(folders)}", f".{ending}"]
    return {re.sub(r"\d+", "9", trait): 1 for trait in traits if trait}


def _label(node: Node, element: HtmlElement, outline: Outline) -> Bag:
    text = outline.text(element)
    sides = sorted(beside(element, outline), key=lambda side: side.weight)
    label = {word: w for side, w in sides if w for word in label_words(side, outline)}
    if node.attribute:
        caption = element.get("aria-label") or element.get("alt") or text
        if dice(frozenset(tokens(caption)), outline.headline_words) > LEAST_HEADLINE_OVERLAP:
            return label | {HEADLINE: 1}
        return label | dict.fromkeys(label_words(caption, outline), 1)
    if node.text is not None and node.text in text:
        before, _, rest = text.partition(node.text)
        return label | dict.fromkeys(stems(" ".join([*before.split()[-2:], *rest.split()[:1]])), 1)
    # The words around a number are its label, whereas a text's own words are its value.
    return label | dict.fromkeys(label_words(text, outline) if re.search(r"\d", text) else (), 1)


def _tag(node: Node, element: HtmlElement) -> Bag:
    """Weigh the element's tag with its parent's and its only child's, since wrappers change."""
    tags = [element]
    while len(tags[-1]) == 1 and not (tags[-1].text or "").strip() and len(tags) <= MAX_WRAPPERS:
        tags.append(tags[-1][0])
    near = (element.getparent(), *tags[1:], next(element.iterancestors("a"), None))
    found = {str(other.tag): WRAPPER_TAG_WEIGHT for other in near if other is not None}
    found[str(element.tag)] = 1
    if headings := [found[tag] for tag in found.keys() & HEADINGS]:
        found["heading"] = max(headings)
    found |= {tag: found[tag] / 2 for tag in ("div", "span") if tag in found}
    return found | ({"attribute": 1} if node.attribute else {})

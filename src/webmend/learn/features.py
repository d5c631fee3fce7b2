"""How a node looks, apart from its value: what a redesign tends to leave recognisable."""

import math
import re
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from lxml.html import HtmlElement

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
SAMPLE = 300
ADDRESS = re.compile(r"https?://|/|\?")
PICTURES = ("img", "source")
WIDTH = re.compile(r"(?:[-_/](?=\d+x\d\d)|\b(?:w|width|resize|fit)[=_])(\d{2,4})")
LARGE = 600


class NodeFeatures(NamedTuple):
    names: Bag  # what the markup calls it
    label: Bag  # the words beside it
    heading: Bag  # the heading that it stands under
    form: Bag  # the kind of text that it is
    tag: Bag
    landmarks: Bag
    headline_overlap: float  # how far it repeats the headline
    size: float  # this and the rest are logarithms
    repeats: float  # of the nodes on the page that are built like it
    rank: float = 0  # among those
    pieces: float = 0  # of text in it
    distance: float = 0  # from the headline, or from the start of its row
    setting: float = 0

    @classmethod
    def mean(cls, item_features: Sequence["NodeFeatures"]) -> "NodeFeatures":
        columns = zip(*item_features, strict=True)
        means: list[Any] = [mean_bag(c) if isinstance(c[0], Mapping) else fmean(c) for c in columns]
        return cls(*means)


def features_of_data(
    text: str, keys: Sequence[str], repeats: int, outline: Outline
) -> NodeFeatures:
    aged = [*enumerate(reversed(keys))][::-1]
    names = {word: 0.5**age for age, key in aged for word in stems(key)}
    form, headline_overlap = _form(text), _headline_overlap(text, outline)
    return NodeFeatures(
        names, {}, {}, form, {"data": 1}, {}, headline_overlap, _size(text), math.log(repeats)
    )


def features_of(
    node: Node, element: HtmlElement, outline: Outline, row: HtmlElement | None
) -> NodeFeatures:
    text = outline.text_of(node)
    heading = outline.heading_above(element) if row is None else None
    above = () if heading is None else label_words(outline.text(heading), outline)
    similar_elements = outline.similar_elements(element)
    if row is not None:
        start, end = outline.span(row)
        similar_elements = [
            other for other in similar_elements if start <= outline.span(other)[0] < end
        ]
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
    """A data attribute goes by its own name more than by its element's."""
    own = stems((node.attribute or "").removeprefix("data-"))
    is_data = (node.attribute or "").startswith("data-") and element.tag not in PICTURES
    outer = outline.markup[element].names.items()
    names = {
        word: weight * outline.markup.rarity(word) * (0.3 if is_data else 1)
        for word, weight in outer
    }
    return names | dict.fromkeys(own, 1 if is_data else 0.5)


def _headline_overlap(text: str, outline: Outline) -> float:
    words = text.rpartition("/")[2] if ADDRESS.match(text) else text
    return dice(frozenset(tokens(words[:SAMPLE])), outline.headline_words)


def _width(picture: HtmlElement, address: str) -> float:
    """As its address or its markup states it. Beyond some width, all pictures are simply large."""
    stated = WIDTH.search(address) or re.fullmatch(r"(\d{1,4})(?:px)?", picture.get("width", ""))
    return math.log(min(max(int(stated[1]), 20), LARGE) if stated else 0.8 * LARGE)


def _size(text: str) -> float:
    return math.log(0.8 * LARGE if ADDRESS.match(text) and " " not in text else len(text) + 2)


def _form(text: str) -> Bag:
    if ADDRESS.match(text):
        return _address_form(text)
    text = text if len(text) <= SAMPLE else text[: SAMPLE // 2] + text[-SAMPLE // 2 :]
    forms = {name: 1 for name, pattern in FORMS.items() if pattern.search(text)}
    return forms | ({"has money": 1} if has_money(text) else {})


def _address_form(address: str) -> Bag:
    parts = urlsplit(address.replace("[", "").replace("]", ""))
    *folders, last = parts.path.rstrip("/").split("/")
    ending = "image" if re.search(r"\.(?:jpe?g|webp|avif)", address) else last.partition(".")[2]
    traits = [*folders, *re.findall(r"(\w+)=", parts.query), f"depth {len(folders)}", f".{ending}"]
    return {re.sub(r"\d+", "9", trait): 1 for trait in traits if trait}


def _label(node: Node, element: HtmlElement, outline: Outline) -> Bag:
    text = outline.text(element)
    sides = sorted(beside(element, outline), key=lambda side: side.weight)
    label = {
        word: weight for side, weight in sides if weight for word in label_words(side, outline)
    }
    if node.attribute:
        told = element.get("aria-label") or element.get("alt") or text
        headline_overlap = dice(frozenset(tokens(told)), outline.headline_words)
        return label | dict.fromkeys(
            [HEADLINE] if headline_overlap > 0.5 else label_words(told, outline), 1
        )
    if node.text is not None and node.text in text:
        before, _, rest = text.partition(node.text)
        return label | dict.fromkeys(stems(" ".join([*before.split()[-2:], *rest.split()[:1]])), 1)
    # The words around a number are its label; a text's own words are its value.
    return label | dict.fromkeys(label_words(text, outline) if re.search(r"\d", text) else (), 1)


def _tag(node: Node, element: HtmlElement) -> Bag:
    """The tags that wrap a text tightly count with its own, since wrappers come and go."""
    tags = [element]
    while len(tags[-1]) == 1 and not (tags[-1].text or "").strip() and len(tags) < 3:
        tags.append(tags[-1][0])
    found = {str(inner.tag): 0.6 for inner in (element.getparent(), *tags[1:]) if inner is not None}
    if next(element.iterancestors("a"), None) is not None:
        found["a"] = 0.6
    found[str(element.tag)] = 1
    if headings := [found[tag] for tag in found.keys() & HEADINGS]:
        found["heading"] = max(headings)
    found |= {tag: found[tag] / 2 for tag in ("div", "span") if tag in found}
    return found | ({"attribute": 1} if node.attribute else {})

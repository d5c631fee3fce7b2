"""How a node looks, apart from its value: what a redesign tends to leave recognisable."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from webmend.extract import Node
from webmend.repair.proposers.builtin.outline import HEADINGS, HEADLINE, Outline
from webmend.repair.proposers.builtin.words import Bag, dice, mean_bag, stems, tokens

FORMS = {
    "starts with a digit": re.compile(r"^[\d¼-¾⅐-⅞]"),
    "starts with a sign": re.compile(r"^[^\w\"“„«'‘]"),
    "starts in lower case": re.compile(r"^[a-zß-ÿа-я]"),
    "has digits": re.compile(r"\d"),
    "has no digits": re.compile(r"^\D*$"),
    "has no letters": re.compile(r"^[\W\d]*$"),
    "has decimals": re.compile(r"\d[.,]\d\d?(?!\d)"),
    "has a currency": re.compile(r"[$€£¥₹]"),
    "has a label": re.compile(r"^[^:]{2,25}:"),
    "has sentences": re.compile(r"\w{2}[.!?。] "),
    "ends a sentence": re.compile(r"[.!?。][\"”»')]?$"),
    "is unfinished": re.compile(r"(?::|\.\.\.|…)$"),
    "is one word": re.compile(r"^\S+$"),
    "is capitalised": re.compile(r"^[A-ZÀ-Þ]\S*(?: [A-ZÀ-Þ]\S*)*$"),
}
SAMPLE = 300


@dataclass(frozen=True)
class Look:
    names: Bag  # what the markup calls it
    label: Bag  # the words beside it
    heading: Bag  # the heading that it stands under
    form: Bag  # the kind of text that it is
    tag: Bag
    landmarks: Bag
    size: float  # this and the next two are logarithms
    repeats: float  # of the nodes on the page that are built like it
    distance: float  # from the headline, or from the start of its row

    @classmethod
    def mean(cls, looks: Sequence["Look"]) -> "Look":
        def bag(name: str) -> Bag:
            return mean_bag(getattr(look, name) for look in looks)

        bags = map(bag, ("names", "label", "heading", "form", "tag", "landmarks"))
        numbers = (fmean(getattr(k, n) for k in looks) for n in ("size", "repeats", "distance"))
        return cls(*bags, *numbers)  # type: ignore[arg-type]


def look_of_data(node: Node, keys: Sequence[str], repeats: int) -> Look:
    text = node.text or ""
    names = {
        word: 0.5**age for age, key in [*enumerate(reversed(keys))][::-1] for word in stems(key)
    }
    return Look(names, {}, {}, _form(text), {"data": 1}, {}, _size(text), math.log(repeats), 0)


def look_of(node: Node, element: HtmlElement, outline: Outline, row: HtmlElement | None) -> Look:
    text = outline.text_of(node)
    names = {word: weight * outline.rarity(word) for word, weight in outline.names(element).items()}
    heading = outline.heading_above(element) if row is None else None
    above = () if heading is None else outline.label_words(outline.text(heading))
    kin = outline.kin(element)
    if row is not None:
        start, end = outline.span(row)
        kin = [other for other in kin if start <= outline.span(other)[0] < end]
    return Look(
        names | dict.fromkeys(stems((node.attribute or "").removeprefix("data-")), 0.5),
        _label(node, element, outline),
        dict.fromkeys(above, 1),
        _form(text),
        _tag(node, element),
        dict.fromkeys(outline.landmarks(element), 1),
        _size(text),
        math.log(len(kin) or 1),
        outline.distance(element, row),
    )


def _size(text: str) -> float:
    return math.log(len(text) + 2)


def _form(text: str) -> Bag:
    if re.match(r"https?://|/|\?", text):
        return _address_form(text)
    text = text if len(text) <= SAMPLE else text[: SAMPLE // 2] + text[-SAMPLE // 2 :]
    return {name: 1 for name, pattern in FORMS.items() if pattern.search(text)}


def _address_form(address: str) -> Bag:
    parts = urlsplit(address.replace("[", "").replace("]", ""))
    *folders, last = parts.path.rstrip("/").split("/")
    ending = "image" if re.search(r"\.(?:jpe?g|webp|avif)", address) else last.partition(".")[2]
    traits = [*folders, *re.findall(r"(\w+)=", parts.query), f"depth {len(folders)}", f".{ending}"]
    return {re.sub(r"\d+", "9", trait): 1 for trait in traits if trait}


def _label(node: Node, element: HtmlElement, outline: Outline) -> Bag:
    start, end = outline.span(element)
    text = outline.text(element)
    label = dict.fromkeys(outline.label_words(outline.run(end)), 0.3)
    label |= dict.fromkeys(outline.label_words(outline.run(start - 1)), 0.7)
    if node.attribute:
        told = element.get("aria-label") or element.get("alt") or text
        echo = dice(frozenset(tokens(told)), frozenset(tokens(outline.headline_text)))
        return label | dict.fromkeys([HEADLINE] if echo > 0.5 else outline.label_words(told), 1)
    if node.text is not None and node.text in text:
        before, _, rest = text.partition(node.text)
        text = " ".join([*before.split()[-2:], *rest.split()[:1], "0"])
    # The words around a number are its label; a text's own words are its value.
    return label | dict.fromkeys(outline.label_words(text) if re.search(r"\d", text) else (), 1)


def _tag(node: Node, element: HtmlElement) -> Bag:
    """The tags that wrap a text tightly count with its own, since wrappers come and go."""
    tags = [element]
    while len(tags[-1]) == 1 and not (tags[-1].text or "").strip() and len(tags) < 3:
        tags.append(tags[-1][0])
    found = {str(inner.tag): 0.6 for inner in (element.getparent(), *tags[1:]) if inner is not None}
    found[str(element.tag)] = 1
    found |= {"heading": weight for tag, weight in found.items() if tag in HEADINGS}
    found |= {tag: found[tag] / 2 for tag in ("div", "span") if tag in found}
    return found | ({"attribute": 1} if node.attribute else {})

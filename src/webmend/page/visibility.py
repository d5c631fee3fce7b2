"""This module tells how an element is shown, from the page alone: no stylesheet is fetched."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

from lxml.html import HtmlElement

from webmend.page.words import phrase

UNSEEN = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden", "u-hidden", "invisible"})
# Such a class shows the element again from some screen width on.
RESPONSIVE = re.compile(r"\w:(?:block|flex|inline|grid|table)|\bd-\w\w-(?!none)")
STRIKING = re.compile(r"strike|line-?through|crossed|barr[eé]\b|durchgestrichen|tachado", re.I)
SPOKEN = re.compile(r"sr-only|visually-?_?hidden|screen-?_?reader|off-?screen|show-for-sr", re.I)
CSS_NOISE = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
CLASS_RULE = re.compile(r"\w*\.([\w-]+)")


@dataclass(frozen=True)
class Styles:
    """These are the classes that hide or strike out, including those of the page's own <style>."""

    hiding: frozenset[str] = HIDING_CLASSES
    striking: frozenset[str] = frozenset()

    def hides(self, element: HtmlElement) -> bool:
        if element.tag == "template" or element.get("hidden") is not None:
            return True
        classes = element.get("class", "")
        if not self.hiding.isdisjoint(classes.split()) and not RESPONSIVE.search(classes):
            return True
        return bool(UNSEEN.search(element.get("style", "")))

    def strikes(self, element: HtmlElement) -> bool:
        if element.tag in ("del", "s", "strike") or "line-through" in element.get("style", ""):
            return True
        classes = element.get("class", "")
        return _says_struck(classes) or not self.striking.isdisjoint(classes.split())

    def hides_or_strikes(self, element: HtmlElement) -> bool:
        return self.hides(element) or self.strikes(element)


_styles: WeakKeyDictionary[HtmlElement, Styles] = WeakKeyDictionary()


def styles_of(element: HtmlElement) -> Styles:
    root = element.getroottree().getroot()
    if root not in _styles:
        _styles[root] = _parse("".join(style.text or "" for style in root.iter("style")))
    return _styles[root]


def is_hidden(element: HtmlElement) -> bool:
    """Tell whether an attribute, a class or one of the page's own styles hides the element."""
    return styles_of(element).hides(element)


def is_struck(element: HtmlElement) -> bool:
    """Tell whether the element's text is struck out."""
    return styles_of(element).strikes(element)


def is_spoken_only(element: HtmlElement) -> bool:
    """Tell whether the element is there for screen readers alone."""
    return bool(SPOKEN.search(element.get("class", "")))


@lru_cache(maxsize=4096)
def _says_struck(classes: str) -> bool:
    names = (name for name in classes.split() if STRIKING.search(name) and ":" not in name)
    return any(not re.search(r"\b(?:no|not|has|with)\b", phrase(name)) for name in names)


@lru_cache(maxsize=64)
def _parse(css: str) -> Styles:
    hiding: set[str] = set()
    shown: set[str] = set()
    striking: set[str] = set()
    for selectors, declarations, conditional in _rules(css):
        if "display" not in declarations and "line-through" not in declarations:
            continue
        matches = (CLASS_RULE.fullmatch(selector.strip()) for selector in selectors.split(","))
        always = {match[1] for match in matches if match and not conditional}
        if "line-through" in declarations:
            striking |= always
        if UNSEEN.search(declarations):
            hiding |= always
        elif "display" in declarations:
            shown |= set(re.findall(r"\.([\w-]+)", selectors))
    return Styles(HIDING_CLASSES | (hiding - shown), frozenset(striking))


def _rules(css: str) -> Iterator[tuple[str, str, bool]]:
    """Yield each rule's selectors and declarations, and whether it is in a block like @media."""
    depth = 0
    for chunk in CSS_NOISE.sub("", css).split("}"):
        *openings, declarations = chunk.split("{")
        depth = max(0, depth + len(openings) - 1)
        if openings:
            yield openings[-1], declarations, depth > 0

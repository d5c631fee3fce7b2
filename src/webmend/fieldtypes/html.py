"""HTML keeps a text's markup, less whatever could run, and whatever a visitor does not see."""

from copy import deepcopy
from html import escape
from typing import Any

from lxml.html import HtmlElement, tostring

from webmend.fieldtypes.text import TextType
from webmend.fieldtypes.url import held_by
from webmend.fieldtypes.values import Context, NoValue
from webmend.page import Node, Page
from webmend.page.text import NOT_TEXT
from webmend.page.visibility import styles_of
from webmend.page.xml import HTML_TAG

UTF_8 = "text/html; charset=utf-8"
SCHEMES = {"http", "https", "mailto", "tel"}
UNSEEN = set(NOT_TEXT) - {"rt", "rp"}


class HtmlType(TextType):
    is_markup = True

    def read(self, node: Node, context: Context) -> str:
        import nh3

        if isinstance(node.data, dict | list):
            raise NoValue("the match is a JSON structure, not markup")
        # The text of an attribute, a JSON string or a feed's CDATA is markup itself.
        element, written = node.element if node.text is None else None, node.text or ""
        if element is not None and context.page.delimiter and HTML_TAG.search(element.text or ""):
            written, element = element.text or "", None  # So is a CSV's cell that has tags.
        clean = nh3.clean(
            written if element is None else _inner(element),
            clean_content_tags=UNSEEN,
            url_schemes=SCHEMES,
            link_rel=None,
            url_relative=(
                "rewrite_with_base",
                context.page.base_at(node.element).partition("#")[0],
            ),
        ).strip()
        if "<img" not in clean:  # Without an image, it has to pass as a text.
            super().read(Node(Page("", clean.encode(), UTF_8).root), context)
        return clean

    def fit(self, name: str, values: Any) -> int:
        return 0

    def is_shown(self, stored: Any, page: Page) -> bool:
        return False


def _inner(element: HtmlElement) -> str:
    """Return what is inside an element. A list, a table or an image needs its own tags too."""
    hides, copy = styles_of(element).hides, deepcopy(element)
    for inner in [inner for inner in copy.iterdescendants("*") if hides(inner)]:
        inner.drop_tree()
    for image in list(copy.iter("img")):
        if address := held_by(image):  # A lazy image's src is a placeholder.
            image.set("src", address)
        elif image is not copy:
            image.drop_tree()
    if copy.tag in ("ul", "ol", "dl", "table", "pre") or (copy.tag == "img" and held_by(copy)):
        return tostring(copy, encoding=str, with_tail=False)
    return escape(copy.text or "") + "".join(tostring(child, encoding=str) for child in copy)

"""Show a scraped page so that it can run nothing and request nothing, with its parts numbered.

Three things hold that, each enough for a script: the sanitiser, the policy and the frame's sandbox.
"""

import re
from copy import deepcopy
from html import escape
from typing import Any

import nh3
from lxml import etree, html
from lxml.html import HtmlElement
from starlette.responses import HTMLResponse

from webmend.operate.styles import Sheets, css_of
from webmend.page import Page
from webmend.page.numbering import MAX_VALUES, elements_of, values_of
from webmend.web.rendering import fragment

NUMBER = "data-webmend"
# The frame shares the origin only so that the review page's script can see clicks in it.
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'; sandbox allow-same-origin"
)
DROPPED = frozenset(
    {
        *("script", "noscript", "style", "link", "meta", "base", "title", "template", "iframe"),
        *("frame", "frameset", "object", "embed", "applet", "source", "track", "xmp", "noembed"),
        *("noframes", "plaintext", "math", "animate", "set", "foreignobject", "fencedframe"),
    }
)
ATTRIBUTES = {
    *("id", "class", "style", "lang", "dir", "title", "alt", "role", "hidden", "open", "type"),
    *("href", "src", "width", "height", "align", "valign", "bgcolor", "color", "border", "size"),
    *("cellpadding", "cellspacing", "colspan", "rowspan", "nowrap", "face", "start", "itemprop"),
    *("value", "placeholder", "checked", "selected", "disabled", "rows", "cols", "datetime"),
    *("viewBox", "d", "fill", "stroke", "stroke-width", "points", "transform", "fill-rule"),
    *("x", "y", "x1", "y1", "x2", "y2", "cx", "cy", "r", "rx", "ry"),
}
BLANK = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' width='120' height='90'%3E"
    "%3Crect width='100%25' height='100%25' fill='%23888' opacity='.2'/%3E%3C/svg%3E"
)


def sandboxed(page: Page, sheets: Sheets) -> HTMLResponse:
    if page.json is not None:
        text = fragment(
            "tree.html", tree=_json_tree(page), is_cut=len(values_of(page)) >= MAX_VALUES
        )
    elif page.is_xml:
        text = fragment(
            "tree.html", tree=_xml_tree(page), is_cut=len(elements_of(page)) > MAX_VALUES
        )
    else:
        text = _document(page, sheets)
    headers = {"Content-Security-Policy": POLICY, "X-DNS-Prefetch-Control": "off"}
    return HTMLResponse(text.encode(errors="replace"), headers=headers)


def _document(page: Page, sheets: Sheets) -> str:
    root = deepcopy(page.root)
    for number, element in enumerate(root.iter("*")):
        element.set(NUMBER, str(number))
        # A form's inputs would stand in for its methods, and an image would be asked for.
        element.tag = "div" if element.tag == "form" else element.tag
        if element.tag == "img" and not element.get("src", "").startswith("data:image/"):
            element.set("src", BLANK)
    body = next(root.iter("body"), root)
    etree.strip_elements(root, *DROPPED, with_tail=False)
    cleaned = nh3.clean(
        html.tostring(body, encoding="unicode"),
        tags={str(element.tag) for element in body.iter("*")} - {"html", "head", "body"},
        clean_content_tags=set(DROPPED),
        attributes={"*": ATTRIBUTES},
        generic_attribute_prefixes={"data-", "aria-"},
        attribute_filter=_inert,
        url_schemes={"data", "http", "https", "mailto", "tel"},
        link_rel=None,
    )
    styles = "".join(
        f'<style media="{escape(media)}">{css}</style>'
        for text, media in css_of(page, sheets)
        for css in [text.replace("</", "<\\/")]
    )
    return fragment("page.html", top=_own(root), body=_own(body), styles=styles, content=cleaned)


def _inert(tag: str, name: str, value: str) -> str | None:
    if name == "href":  # A link keeps its look, and an icon its symbol.
        return value if tag == "use" and re.fullmatch(r"#[\w-]+", value) else "#"
    if name == "src":
        return value if tag == "img" and value.startswith("data:image/") else None
    return value


def _own(element: HtmlElement) -> dict[str, str]:
    names = ("id", "class", "style", "lang", "dir", "bgcolor", "data-theme")
    return {name: value for name, value in element.items() if name in names}


# A tree is a flat list of lines, since a template could not recurse as deep as a document may.
def _json_tree(page: Page) -> list[dict[str, Any]]:
    lines = []
    for number, (path, value) in enumerate(values_of(page)):
        line = {"number": number, "depth": len(path), "name": path[-1] if path else None}
        if isinstance(value, dict | list):
            summary = f"{{{len(value)}}}" if isinstance(value, dict) else f"[{len(value)}]"
            lines.append(line | {"summary": summary, "value": None})
        else:
            lines.append(line | {"summary": None, "value": value})
    return lines


def _xml_tree(page: Page) -> list[dict[str, Any]]:
    return [
        {
            "number": number,
            "depth": sum(1 for _ in element.iterancestors()),
            "name": " ".join([str(element.tag), *(f'{k}="{v}"' for k, v in element.items())]),
            "summary": (element.text or "").strip() if len(element) else None,
            "value": (element.text or "").strip(),
        }
        for number, element in enumerate(elements_of(page)[:MAX_VALUES])
    ]

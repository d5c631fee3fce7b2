"""This module parses XML into the kind of tree that HTML has, so that one set of readers serves.

The HTML parser does the work. It loads no DTD or entity, and unlike an XML parser it loses nothing
at the bare `&` or the `&nbsp;` of a careless feed. Names come out in lower case, with their prefix.
"""

import html
import re
from html.entities import html5

from lxml.html import HtmlElement

from webmend.page.markup import parse_html

DOCTYPE = r"<!DOCTYPE(?:[^\[>]++|\[.*?\](?=\s*>))*+>"
PROLOG = rf"(?>\s+|<\?.*?\?>|<!--.*?-->|{DOCTYPE})*+"
ROOT = re.compile(rf"({PROLOG})<([^\W\d][\w:.-]*)", re.S)
XML_NAME = re.compile(r"[^\W\d][\w.-]*(?::[^\W\d][\w.-]*)?")
LONGEST_PROLOG = 2**16
FEEDS = frozenset({"rss", "feed", "rdf:rdf"})
FEED_PARTS = frozenset(
    {"channel", "image", "items", "textinput", "skiphours", "skipdays", "description"}
    | {"author", "contributor", "title", "subtitle", "rights"}
)
HTML_START = re.compile(r"head|body|meta|title|link|script|style|div|span|p|h\d|table|ul|main")
SECTION = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)", re.S)
# HTML has its own rules for names such as <link> and <title>, so it is shown other names.
PLAIN_TAG = re.compile(r"(</?)(?=[^\W\d][\w.-]*+[\s/>])")
DISGUISE = "x-"
MARK = "parsed-as-xml"
HTML_TAG = re.compile(
    r"</(?:p|a|b|i|u|em|strong|span|div|font|li|[uo]l|h\d|t[dr]|pre|code|blockquote|figure)>"
    r"|<(?:br|hr|p)\s*/?>|<img\s",
    re.I,
)
REFERENCE = re.compile(r"&#?\w+;")
NAMED = re.compile(r"&([A-Za-z][A-Za-z0-9]*+;?)")


def is_xml(text: str, media_type: str) -> bool:
    """Tell XML by its type, its declaration or a feed's root. XHTML counts as HTML."""
    if not (found := ROOT.match(text, 0, LONGEST_PROLOG)):
        return False
    prolog, root = found[1].lower(), found[2].lower()
    if root.rpartition(":")[2] == "html" or "<!doctype html" in prolog or "xhtml" in media_type:
        return False
    is_declared = "<?xml" in prolog and not HTML_START.fullmatch(root)
    return is_declared or media_type.endswith("xml") or root in FEEDS


def parse_xml(text: str) -> HtmlElement:
    """Return an <html> element, whose <body> holds the document's root."""
    text = text[found.end(1) :] if (found := ROOT.match(text, 0, LONGEST_PROLOG)) else text
    text = SECTION.sub(lambda section: html.escape(section[1] or "", quote=False), text)
    # HTML would read the `&copy` of `?a=1&copy=2` as a sign, although it has no semicolon.
    text = NAMED.sub(lambda m: m[0] if m[1][-1] == ";" and m[1] in html5 else f"&amp;{m[1]}", text)
    root = parse_html(f"<html {MARK}><body>" + PLAIN_TAG.sub(rf"\1{DISGUISE}", text))
    elements = list(root[0].iterdescendants("*"))
    for element in elements:
        if ":" not in (tag := str(element.tag)):
            element.tag = tag.removeprefix(DISGUISE)
    is_atom = bool(elements) and str(elements[0].tag).rpartition(":")[2] == "feed"
    for element in elements:
        if _holds_html(element, is_atom):
            _open_html(element)
    return root


def unclosed_root(text: str) -> str | None:
    """Return the root's name if the document stops before the root ends."""
    found = ROOT.match(text, 0, LONGEST_PROLOG)
    if not found or text.startswith("/>", text.find(">", found.end()) - 1):
        return None
    return None if f"</{found[2]}" in text[-5000:] else found[2]


def is_in_xml(element: HtmlElement) -> bool:
    return element.getroottree().getroot().get(MARK) is not None


def is_an_empty_feed(root: HtmlElement) -> bool:
    """Tell whether a feed has no entries, under their usual name or under any other."""
    if (feed := root.find("body/*")) is None or feed.tag not in FEEDS:
        return False
    parts = (one.tag for one in feed.xpath("*[*] | channel/*[*]") if ":" not in one.tag)
    return FEED_PARTS.issuperset(parts)


def _holds_html(element: HtmlElement, is_atom: bool) -> bool:
    """Atom says which texts are HTML. Elsewhere it takes a tag, or a reference in a description."""
    text = element.text or ""
    if ("<" not in text and "&" not in text) or len(element):
        return False
    if element.get("type") in ("html", "text/html"):
        return True
    is_plain = element.tag == "title" or (is_atom and element.tag in ("summary", "content"))
    if is_plain or text.lstrip().startswith(('{"', "[{")):
        return False
    is_prose = element.tag in ("description", "content:encoded")
    return bool(HTML_TAG.search(text) or (is_prose and REFERENCE.search(text)))


def _open_html(element: HtmlElement) -> None:
    """Replace an element's text by the HTML that it spells."""
    holder = parse_html(f"<body><div>{element.text}")[0]
    element.text = None
    element.extend(holder)
    element[0].drop_tag()

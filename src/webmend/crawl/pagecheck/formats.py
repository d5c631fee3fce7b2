"""What kind of body a response has, and whether all of it came."""

import re
from collections.abc import Mapping
from typing import Literal

from webmend.crawl.pagecheck.verdict import PageVerdict
from webmend.extract.page import Page

Format = Literal["empty", "json", "markup", "xml", "pdf", "other"]

HTML = re.compile(r"<(?:!doctype html|html|head|body)\b", re.I)
XML_ROOT = re.compile(r"<([A-Za-z][\w:.-]*)[^>]*?(/?)>")
DOCUMENT_END = re.compile(r"</(?:html|body)\s*>", re.I)
OPEN_TAG = re.compile(r"<[A-Za-z/!][^<>]*$|<$")
# HTML lets a page leave out some end tags, but not these.
MUST_CLOSE = ("main", "article", "section", "script", "style", "title", "table", "h1", "ul")
OFTEN_UNCLOSED = ("div", "span", "a")
NOTICE = 300  # plain text up to this length may be an error message


def format_of(page: Page) -> Format:
    """By the body where that shows it, since error pages often keep the real page's type."""
    media = page.media_type
    if page.body.startswith(b"%PDF-"):
        return "pdf"
    if media and not any(word in media for word in ("text", "html", "json", "/xml", "+xml")):
        return "markup" if HTML.match(page.body[:200].decode("latin-1").lstrip()) else "other"
    start = page.text[:1000].lstrip()
    if not start:
        return "markup" if page.text.strip() else "empty"
    if start[0] in "{[" and (page.json is not None or _starts_as_json(start, media)):
        return "json"
    if HTML.search(start):
        return "markup"
    if start.startswith("<?xml") or (start[0] == "<" and "xml" in media):
        return "xml"
    return "markup" if "html" in media or start[0] == "<" or len(page.body) < NOTICE else "other"


def _starts_as_json(start: str, media: str) -> bool:
    return media.endswith("/json") or (media == "text/html" and start.startswith(('{"', "[{")))


def judge_length(page: Page, headers: Mapping[str, str]) -> PageVerdict | None:
    kind = format_of(page)
    if kind == "markup" and DOCUMENT_END.search(page.text[-200:]):
        return None  # a browser's rendering may be shorter than what the server sent
    promised = headers.get("content-length", "").strip()
    whole = kind == "json" and page.json is not None
    comparable = promised.isdecimal() and "content-encoding" not in headers and not whole
    if comparable and len(page.body) < int(promised[:18]):
        return PageVerdict("truncated", f"{len(page.body)} of {promised} bytes came")
    cut = _cut(page, kind)
    return PageVerdict("truncated", cut) if cut else None


def _cut(page: Page, kind: Format) -> str | None:
    if kind == "json" and page.json is None:
        return "the JSON is incomplete"
    if kind == "pdf" and b"%%EOF" not in page.body:
        return "the PDF has no end mark"
    if kind == "xml" and (root := XML_ROOT.search(page.text[:5000])) and not root[2]:
        return None if f"</{root[1]}" in page.text[-5000:] else f"<{root[1]}> is never closed"
    return _cut_markup(page.text.lower().rstrip()) if kind == "markup" else None


def _cut_markup(text: str) -> str | None:
    if "</html>" in text[-20_000:] or "</body>" in text[-20_000:]:
        return None
    if OPEN_TAG.search(text[-2000:]):
        return "the body ends inside a tag"
    for tag in MUST_CLOSE if text.endswith(">") else MUST_CLOSE + OFTEN_UNCLOSED:
        if max(text.rfind(f"<{tag}>"), text.rfind(f"<{tag} ")) > text.rfind(f"</{tag}"):
            return f"the body ends inside <{tag}>"
    if text.count("<div") > text.count("</div") and "</footer>" not in text[-2000:]:
        return "the body ends inside <div>"
    if text.endswith("</head>") or ("<body" in text and not text.endswith(">")):
        return "the document stops before its end"
    return None

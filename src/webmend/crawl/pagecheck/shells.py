"""Pages whose content is still to be put in by a script."""

import re

from lxml.html import HtmlElement

from webmend.crawl.pagecheck.data import embeds_data
from webmend.crawl.pagecheck.furniture import names_of
from webmend.crawl.pagecheck.outline import Outline, is_price, words_of
from webmend.crawl.pagecheck.verdict import PageVerdict
from webmend.crawl.pagecheck.wording import LOADING, STOCK, fold
from webmend.extract.page import Page

PLACEHOLDER = re.compile(
    r"\{\{[^{}]{1,80}\}\}|\$\{[\w.]{1,80}\}|<%=?.{1,80}%>|\[\[ ?\w+\.[\w.]+ ?\]\]"
    r"|%%\w+%%|__[A-Z][A-Z_]+__|\{\w+\.[\w.]+\}|^undefined$|[$€£]NaN"
)
SKELETON = re.compile(r"skeleton|shimmer|spinner|placeholder|\bloading|\bloader|animate-pulse")
MOUNT_POINT = re.compile(
    r"root|app|__next|__nuxt|___gatsby|svelte|mount|(?:app|react|vue)-\w+|\w+-(?:app|root)"
)
BINDINGS = ("v-text", "v-html", "x-text", "ng-bind", "data-bind", "ng-view", "ui-view")
MEDIA = ("img", "video", "audio", "iframe", "embed", "object", "frame", "input")
SKELETON_SHOWN = "it shows a skeleton in place of content"
A_FEW_WORDS = 120  # characters that a shell may show beside its heading


def placeholder_in(text: str) -> str | None:
    match = PLACEHOLDER.search(text)
    return match[0] if match else None


def judge_shell(page: Page, outline: Outline) -> PageVerdict | None:
    sign = _skeleton_on_top(outline) or (not outline.has_substance and _sign(page, outline))
    if not sign:
        return None
    if page.defect:  # no engine can help, and extraction will report it
        return PageVerdict("valid", f"not judged, since {page.defect}")
    if embeds_data(page.root):
        return PageVerdict("valid", "its data is embedded as JSON")
    return PageVerdict("empty_shell", sign)


def _skeleton_on_top(outline: Outline) -> str | None:
    """Suggestions and delivery terms may well be served under a skeleton of the page's subject."""
    if not outline.top or (outline.has_substance and outline.having("h1")):
        return None
    elements, texts = outline.elements[: outline.top[0]], outline.texts[: outline.top[1]]
    if any(text != outline.heading and not _is_waiting(text, outline) for text in texts):
        return None
    return SKELETON_SHOWN if outline.having("main") and any(map(_is_skeleton, elements)) else None


def _sign(page: Page, outline: Outline) -> str | None:
    if placeholder := placeholder_in(" ".join(outline.texts)):
        return f"an unrendered template: {placeholder}"
    waiting = [text for text in outline.texts if _is_waiting(text, outline)]
    buttons = [words_of(button) for button in outline.having("button")]
    shown = [text for text in outline.texts if text not in (*waiting, *buttons, outline.heading)]
    links = [link for link in outline.having("a") if link.get("href")]
    if "javascript" in fold(outline.heading) and outline.heading in waiting:
        return f"it says '{outline.heading[:60]}'"
    if sum(map(len, shown)) > A_FEW_WORDS or len(links) > 3 or any(map(is_price, shown)):
        return None
    if outline.heading and any(len(text) < 30 and STOCK.find(fold(text)) for text in shown):
        return None
    if waiting:
        return f"it says only '{waiting[0][:60]}'"
    if sign := awaits_content(outline):
        return sign
    scripted = next(page.root.iter("script"), None) is not None
    if shown or outline.having("pre", "code") or (outline.size and not _has_gaps(outline)):
        return None
    if scripted:
        return "it has scripts and no content"
    bare = not outline.having(*MEDIA) and next(page.root.iter("a"), None) is None
    return "it has no content" if not outline.heading and (bare or outline.having("main")) else None


def _has_gaps(outline: Outline) -> bool:
    """Elements with a name and nothing in them, as `<p class="price"></p>`."""
    boxes = outline.having("div", "p", "span", "section")
    return any(box.attrib and not len(box) and not box.text for box in boxes)


def _is_waiting(text: str, outline: Outline) -> bool:
    """'Loading ramp' names a thing, and 'Loading product…' does not."""
    phrase = LOADING.find(fold(text)) if len(text) < 150 else None
    is_a_name = text == outline.heading and len(text) > len(phrase or "") + 3
    return bool(phrase and (not is_a_name or text.endswith(("…", "..."))))


def _is_skeleton(element: HtmlElement) -> bool:
    is_busy = element.get("aria-busy") == "true" or element.get("role") == "progressbar"
    return is_busy or (element.tag != "img" and bool(SKELETON.search(names_of(element))))


def awaits_content(outline: Outline) -> str | None:
    for element in outline.elements:
        if _is_skeleton(element):
            return SKELETON_SHOWN
        if (element.text or "").strip() or len(element):
            continue
        if MOUNT_POINT.fullmatch(element.get("id", "")) or MOUNT_POINT.fullmatch(str(element.tag)):
            return "the element that a script would fill is empty"
        if any(name in element.attrib for name in BINDINGS):
            return "the elements that a script would fill are empty"
    return None

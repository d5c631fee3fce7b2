"""Detect empty shells, which are pages whose content a script has yet to fill in."""

import re

from lxml.html import HtmlElement

from webmend.crawl.pagecheck.content import ContentSummary, is_price, words_of
from webmend.crawl.pagecheck.data import embeds_data
from webmend.crawl.pagecheck.response import PageVerdict
from webmend.crawl.pagecheck.wording import LOADING, STOCK
from webmend.page import Page
from webmend.page.regions import id_and_class
from webmend.page.words import fold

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


def judge_shell(page: Page, content: ContentSummary) -> PageVerdict | None:
    sign = _skeleton_on_top(content) or (not content.has_substance and _sign(page, content))
    if not sign:
        return None
    if page.defect:  # No other engine can help, and extraction will report the defect.
        return PageVerdict("valid", f"not judged, since {page.defect}")
    if embeds_data(page):
        return PageVerdict("valid", "its data is embedded as JSON")
    return PageVerdict("empty_shell", sign)


def _skeleton_on_top(content: ContentSummary) -> str | None:
    """Detect a skeleton at the top, even if suggestions or delivery terms are served below it."""
    if not content.top or (content.has_substance and content.having("h1")):
        return None
    elements, texts = content.elements[: content.top[0]], content.texts[: content.top[1]]
    if any(text != content.heading and not _is_waiting(text, content) for text in texts):
        return None
    return SKELETON_SHOWN if content.having("main") and any(map(_is_skeleton, elements)) else None


def _sign(page: Page, content: ContentSummary) -> str | None:
    if placeholder := placeholder_in(" ".join(content.texts)):
        return f"an unrendered template: {placeholder}"
    waiting = [text for text in content.texts if _is_waiting(text, content)]
    buttons = [words_of(button) for button in content.having("button")]
    shown = [text for text in content.texts if text not in (*waiting, *buttons, content.heading)]
    links = [link for link in content.having("a") if link.get("href")]
    if "javascript" in fold(content.heading) and content.heading in waiting:
        return f"it says '{content.heading[:60]}'"
    if sum(map(len, shown)) > A_FEW_WORDS or len(links) > 3 or any(map(is_price, shown)):
        return None
    if content.heading and any(len(text) < 30 and STOCK.find(fold(text)) for text in shown):
        return None
    if waiting:
        return f"it says only '{waiting[0][:60]}'"
    if sign := awaits_content(content):
        return sign
    scripted = next(page.root.iter("script"), None) is not None
    if shown or content.having("pre", "code") or (content.size and not _has_gaps(content)):
        return None
    if scripted:
        return "it has scripts and no content"
    bare = not content.having(*MEDIA) and next(page.root.iter("a"), None) is None
    return "it has no content" if not content.heading and (bare or content.having("main")) else None


def _has_gaps(content: ContentSummary) -> bool:
    """Tell whether the page has named but empty elements, such as `<p class="price"></p>`."""
    boxes = content.having("div", "p", "span", "section")
    return any(box.attrib and not len(box) and not box.text for box in boxes)


def _is_waiting(text: str, content: ContentSummary) -> bool:
    """Tell a loading message such as 'Loading product…' from a name such as 'Loading ramp'."""
    phrase = LOADING.find(fold(text)) if len(text) < 150 else None
    is_a_name = text == content.heading and len(text) > len(phrase or "") + 3
    return bool(phrase and (not is_a_name or text.endswith(("…", "..."))))


def _is_skeleton(element: HtmlElement) -> bool:
    is_busy = element.get("aria-busy") == "true" or element.get("role") == "progressbar"
    return is_busy or (element.tag != "img" and bool(SKELETON.search(id_and_class(element))))


def awaits_content(content: ContentSummary) -> str | None:
    for element in content.elements:
        if _is_skeleton(element):
            return SKELETON_SHOWN
        if (element.text or "").strip() or len(element):
            continue
        if MOUNT_POINT.fullmatch(element.get("id", "")) or MOUNT_POINT.fullmatch(str(element.tag)):
            return "the element that a script would fill is empty"
        if any(name in element.attrib for name in BINDINGS):
            return "the elements that a script would fill are empty"
    return None

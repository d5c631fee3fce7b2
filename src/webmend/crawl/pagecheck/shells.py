"""Pages whose content is still to be put in by a script."""

import re

from webmend.crawl.pagecheck.data import embeds_data
from webmend.crawl.pagecheck.furniture import names_of
from webmend.crawl.pagecheck.outline import Outline, is_price
from webmend.crawl.pagecheck.verdict import PageVerdict
from webmend.crawl.pagecheck.wording import LOADING, fold
from webmend.extract.page import Page

PLACEHOLDER = re.compile(
    r"\{\{[^{}]{1,80}\}\}|\$\{[\w.]{1,80}\}|<%=?.{1,80}%>|\[\[ ?\w+\.[\w.]+ ?\]\]"
)
SKELETON = re.compile(r"skeleton|shimmer|spinner|placeholder|\bloading|\bloader|animate-pulse")
MOUNT_POINT = re.compile(
    r"root|app|__next|__nuxt|___gatsby|svelte|mount|(?:app|react|vue)-\w+|\w+-(?:app|root)"
)
BINDINGS = ("v-text", "v-html", "x-text", "ng-bind", "data-bind", "ng-view", "ui-view")
MEDIA = ("img", "video", "audio", "iframe", "embed", "object", "frame", "input")
A_FEW_WORDS = 120  # characters that a shell may show beside its heading


def placeholder_in(text: str) -> str | None:
    match = PLACEHOLDER.search(text)
    return match[0] if match else None


def judge_shell(page: Page, outline: Outline) -> PageVerdict | None:
    sign = _sign(page, outline)
    if not sign:
        return None
    if embeds_data(page.root):
        return PageVerdict("valid", "its data is embedded as JSON")
    return PageVerdict("empty_shell", sign)


def _sign(page: Page, outline: Outline) -> str | None:
    if placeholder := placeholder_in(" ".join(outline.texts)):
        return f"an unrendered template: {placeholder}"
    waiting = [text for text in outline.texts if len(text) < 150 and _is_waiting(text, outline)]
    shown = [text for text in outline.texts if text not in waiting and text != outline.heading]
    links = [link for link in outline.having("a") if link.get("href")]
    if sum(map(len, shown)) > A_FEW_WORDS or len(links) > 3 or any(map(is_price, shown)):
        return None
    if waiting:
        return f"it says only '{waiting[0][:60]}'"
    if sign := awaits_content(outline):
        return sign
    scripted = next(page.root.iter("script"), None) is not None
    if shown or outline.size > len(outline.heading) or (outline.heading and not _has_gaps(outline)):
        return None
    if scripted:
        return "it has scripts and no content"
    bare = not outline.having(*MEDIA) and next(page.root.iter("a"), None) is None
    return "it has no content" if not outline.heading and (bare or outline.having("main")) else None


def _has_gaps(outline: Outline) -> bool:
    """Elements with a name and nothing in them, as `<p class="price"></p>`."""
    boxes = outline.having("div", "p", "span", "section")
    return any(names_of(box).strip() and not len(box) and not box.text for box in boxes)


def _is_waiting(text: str, outline: Outline) -> bool:
    """'Loading ramp' names a thing, and 'Loading product…' does not."""
    phrase = LOADING.find(fold(text))
    is_a_name = text == outline.heading and len(text) > len(phrase or "") + 3
    return bool(phrase and (not is_a_name or text.endswith(("…", "..."))))


def awaits_content(outline: Outline) -> str | None:
    for element in outline.elements:
        is_skeleton = element.tag != "img" and SKELETON.search(names_of(element))
        if is_skeleton or element.get("aria-busy") == "true":
            return "it shows a skeleton in place of content"
        if (element.text or "").strip() or len(element):
            continue
        if MOUNT_POINT.fullmatch(element.get("id", "")) or MOUNT_POINT.fullmatch(str(element.tag)):
            return "the element that a script would fill is empty"
        if any(name in element.attrib for name in BINDINGS):
            return "the elements that a script would fill are empty"
    return None

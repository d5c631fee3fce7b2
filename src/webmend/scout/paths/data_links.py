"""This module finds the links in JSON and in feeds: whole URLs, and parts to build them from."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from webmend.extract.links import Links
from webmend.learn.links import Link
from webmend.page import Page
from webmend.page.embedded import Document, documents_of, jmespath_of, leaves
from webmend.project.selectors import FollowRequest, Layout, Selector
from webmend.project.site import target_of

ADDRESS = re.compile(r"(https?://|/|\?\w+=)\S*")
IN_FEEDS = ("//item/link", "//entry/link[not(@rel) or @rel='alternate']/@href")
MAX_SAMPLES = 200

Way = tuple[Selector, str]  # a selector and, unless it reads whole URLs, their template


def ways_in_data(page: Page, samples: Collection[str]) -> Iterator[Way]:
    """Yield the ways to links. `samples` show how ids or slugs become real URLs."""
    targets = [target_of(url) for url in samples][:MAX_SAMPLES]
    yield from ((Selector(xpath=xpath), "") for xpath in IN_FEEDS if page.is_xml)
    for document in documents_of(page):
        yield from ((selector, "") for selector in _addresses(document))
        yield from _built(document, targets)


def links_by(way: Way, page: Page) -> list[Link]:
    selector, template = way
    layout = with_link(Layout(), "link", selector, template)
    place = f"{selector} {template}"
    found = Links(layout, page, []).by_name["link"]
    return [Link(link.key.partition("#")[0], "", place, selector, None, template) for link in found]


def with_link(layout: Layout, name: str, selector: Selector, template: str = "") -> Layout:
    requests = {name: FollowRequest(url=template.replace("{}", f"{{{name}}}"))} if template else {}
    more = {"follow": layout.follow | {name: selector}, "requests": layout.requests | requests}
    return layout.model_copy(update=more)


def _addresses(document: Document) -> Iterator[Selector]:
    paths = (path for path, value in leaves(document.data) if ADDRESS.fullmatch(str(value)))
    for path in dict.fromkeys(jmespath_of(path, every=True) for path in paths):
        if '"@context"' not in path:
            yield Selector.into(document, path)


def _built(document: Document, targets: list[str]) -> Iterator[Way]:
    """Yield, for each list, the key that builds the most known URLs from its items."""
    pieces: dict[str, list[str]] = defaultdict(list)
    for target in targets:
        for found in re.finditer(r"(?<=[/=])[^/?&=]+?(?=(\.html?|\.json)?(/|&|$))", target):
            is_last = target.count("/", found.end()) <= target.endswith("/")
            if is_last and not re.search(r"[{}$]", target):
                pieces[found[0]].append(f"{target[: found.start()]}{{}}{target[found.end() :]}")
    ways: dict[str, dict[tuple[str, str], set[str]]] = defaultdict(lambda: defaultdict(set))
    for path, value in leaves(document.data):
        if len(path) > 1 and isinstance(path[-2], int):
            items, key = (jmespath_of(steps, every=True) for steps in (path[:-1], path))
            for template in pieces.get(str(value), ()):
                ways[items][key, template].add(str(value))
    for counts in ways.values():
        key, template = max(counts, key=lambda way: len(counts[way]))
        if "page={}" not in template:
            yield Selector.into(document, key), template

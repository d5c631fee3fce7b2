"""This module finds links in JSON: whole URLs, parts to build them from, and the next page."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from webmend.page import Page
from webmend.page.embedded import Document, documents_of, jmespath_of, leaves, walk
from webmend.project.selectors import Selector
from webmend.project.site import target_of
from webmend.scout.paths.addresses import PAGE_KEY

ADDRESS = re.compile(r"(https?://|/|\?\w+=)\S*")
NEXT = re.compile(r"next_?(page|offset|cursor|token)?(_?(number|token))?|(end_?)?cursor", re.I)
CURRENT = re.compile(r"(current_?)?page(_?(number|num|no))?", re.I)
LAST = re.compile(r"(total_?|num_?|nb_?)?pages|page_?count|last_?page", re.I)
MORE = re.compile(r"(has_?)?more|has_?next(_?page)?", re.I)
OFFSET = re.compile(r"offset|skip|start", re.I)
MAX_SAMPLES = 200


def link_selectors(page: Page, samples: Collection[str]) -> list[Selector]:
    """Return selectors for links in JSON. `samples` show how ids or slugs become real URLs."""
    targets = [target_of(url) for url in samples][:MAX_SAMPLES]
    return [
        selector
        for document in documents_of(page)
        for selector in (*_addresses(document), *_built(document, targets), *onward(page, document))
    ]


def onward(page: Page, document: Document) -> list[Selector]:
    """Return a selector for the next page of a feed that gives only a number or a cursor."""
    facts = {
        jmespath_of(p): v
        for p, v in walk(document.data)
        if p and all(isinstance(s, str) for s in p)
    }
    items = max(
        facts, key=lambda key: len(v) if isinstance(v := facts[key], list) else -1, default=""
    )
    if not isinstance(facts.get(items), list):
        return []

    def named(pattern: re.Pattern[str]) -> str | None:
        scalars = (key for key, value in facts.items() if isinstance(value, str | int))
        return next((key for key in scalars if pattern.fullmatch(key.rpartition(".")[2])), None)

    following, current, offset = named(NEXT), named(CURRENT), named(OFFSET)
    if following and ADDRESS.fullmatch(str(facts[following])):
        return []
    if following and not isinstance(facts[following], bool):
        usual = "offset" if offset else "page" if str(facts[following]).isdecimal() else "cursor"
        condition, key, position = following, usual, following
    elif current:
        last = named(LAST)
        condition = f"to_number({current}) < to_number({last})" if last else named(MORE) or items
        key, position = "page", f"sum([to_number({current}), `1`])"
    elif offset:
        condition, key = named(MORE) or items, offset.rpartition(".")[2]
        position = f"sum([to_number({offset}), length({items})])"
    else:
        return []
    return [Selector.into(document, f"{condition} && {_address(page, facts, key, position)}")]


def _address(page: Page, facts: dict[str, Any], usual_key: str, value: str) -> str:
    """Write JMESPath for this query at another position, reading what the feed echoes from it."""
    query = urlsplit(page.url).query.replace("'", "%27").replace("\\", "%5C")
    parts, key = ["'?'"], usual_key
    for pair in filter(None, query.split("&")):
        name, given = next(iter(parse_qsl(pair)), (pair, ""))
        if PAGE_KEY.fullmatch(name):
            key = name
        elif isinstance(facts.get(name), str) and facts[name] == given:
            parts += [f"'{name}='", f"to_string({name})", "'&'"]
        else:
            parts.append(f"'{pair}&'")
    return _joined(*parts, f"'{key}='", f"to_string({value})")


def _addresses(document: Document) -> Iterator[Selector]:
    paths = (path for path, value in leaves(document.data) if ADDRESS.fullmatch(str(value)))
    for path in dict.fromkeys(jmespath_of(path, every=True) for path in paths):
        if '"@context"' not in path:
            yield Selector.into(document, path)


def _built(document: Document, targets: list[str]) -> Iterator[Selector]:
    """Yield, for each list, the selector that builds the most known URLs from its items."""
    pieces: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for target in targets:
        for found in re.finditer(r"(?<=[/=])[^/?&=]+?(?=(\.html?)?(/|&|$))", target):
            is_last = target.count("/", found.end()) <= target.endswith("/")
            if is_last and not re.search(r"['\\]", target):
                pieces[found[0]].append((target[: found.start()], target[found.end() :]))
    ways: dict[str, dict[tuple[str, str, str], set[str]]] = defaultdict(lambda: defaultdict(set))
    for path, value in leaves(document.data):
        if len(path) > 1 and isinstance(path[-2], int):
            for before, after in pieces.get(str(value), ()):
                way = before, jmespath_of(path[-1:]), after
                ways[jmespath_of(path[:-1], every=True)][way].add(str(value))
    for items, counts in ways.items():
        before, key, after = max(counts, key=lambda way: len(counts[way]))
        if "page=" not in before:
            address = _joined(f"'{before}'", f"to_string({key})", f"'{after}'")
            yield Selector.into(document, f"{items}.{address}")


def _joined(*parts: str) -> str:
    merged = ", ".join(part for part in parts if part != "''").replace("', '", "")
    return f"join('', [{merged}])"

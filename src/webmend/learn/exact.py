"""This module narrows a proposal's selectors to the exact values, where a page dresses them up."""

import re
from collections.abc import Iterator
from itertools import takewhile

from webmend.extract.results import ROWS
from webmend.extract.select import select
from webmend.learn.targets import layout_of
from webmend.learn.tasks import Proposal, RepairTask
from webmend.page import Node
from webmend.page.inexact import ELLIPSIS, affixes, is_cut_from, undecorated, without_affixes
from webmend.page.text import text_of, tidy
from webmend.project.selectors import Selector

ROWS_READ = 200  # on each page
HOLDERS = ("", "/..", "/*")  # An element's whole text may stand on it, its parent or its child.


def exactly(task: RepairTask, proposal: Proposal) -> Proposal:
    selectors = dict(proposal.selectors)
    for name, field in task.current.schema.fields.items():
        selector = selectors.get(name)
        if not (selector and field.kind.is_text) or selector.regex or selector.json_:
            continue
        values = task.known_values(name)
        known = {str(one) for v in values for one in (v if isinstance(v, list) else [v])}
        nodes = list(_matches(task, proposal, selector))
        texts = list(map(text_of, nodes))
        if pattern := _without_decoration(texts, known) or _without_words(texts, known):
            selectors[name] = selector.model_copy(update={"regex": pattern})
        elif any(map(ELLIPSIS.search, texts)) and not any(map(ELLIPSIS.search, known)):
            for option in _whole(selector, nodes):
                found = list(map(text_of, _matches(task, proposal, option)))
                pairs = zip(texts, found, strict=True) if len(found) == len(texts) else [("", " ")]
                if all(is_cut_from(a, b) if ELLIPSIS.search(a) else a == b for a, b in pairs):
                    selectors[name] = option
                    break
    return Proposal(selectors, proposal.notes)


def _matches(task: RepairTask, proposal: Proposal, selector: Selector) -> Iterator[Node]:
    for page in task.changed:
        rows = proposal.selectors.get(ROWS) or layout_of(task.current, page).rows
        for row in select(rows, page)[:ROWS_READ] if rows else [None]:
            yield from select(selector, page, row)


def _without_decoration(texts: list[str], known: set[str]) -> str | None:
    """Return a regex that drops the signs which all the texts wear, and no known value did."""
    parts = [text.partition(bare) for text in texts if (bare := undecorated(text))]
    before = common_start([part[0] for part in parts]).strip()
    after = common_start([part[2][::-1] for part in parts])[::-1].strip()
    before = "" if any(text.startswith(before) for text in known) else before
    after = "" if any(text.endswith(after) for text in known) else after
    is_shown = len(set(texts)) > 2 or not known.isdisjoint(part[1] for part in parts)
    if not (known and is_shown and (before or after)):
        return None
    return rf"^{re.escape(before)}\s*(.+?)\s*{re.escape(after)}$".replace("\\#", "#")


def _without_words(texts: list[str], known: set[str]) -> str | None:
    """Return a regex that drops the template's words, such as "No. " or " (PDF, 120 KB)"."""
    before, after = affixes(texts, known)
    bare = without_affixes(texts, known)
    # A word before a name may belong to it, unless these very records were known without it.
    is_known = 2 * len(known.intersection(bare)) > len(bare)
    is_a_code = all(re.search(r"\d", text) for text in (*bare, *known))
    before = before if is_known or before.endswith((". ", ": ") if is_a_code else ": ") else ""
    return f"^{before}(.+?){after}$" if known and (before or after) else None


def common_start(texts: list[str]) -> str:
    alike = takewhile(lambda signs: len(set(signs)) == 1, zip(*texts, strict=False))
    return "".join(signs[0] for signs in alike)


def _whole(selector: Selector, nodes: list[Node]) -> Iterator[Selector]:
    """Yield selectors for the attributes that hold the whole of a text that is cut short."""
    path = selector.xpath or "."
    for node in () if selector.css or "|" in path else nodes:
        if node.element is None or node.text is not None or not ELLIPSIS.search(text_of(node)):
            continue
        for step in HOLDERS:
            for value in node.element.xpath(f".{step}/@*"):
                if is_cut_from(text_of(node), tidy(value)):
                    held = f"{step}/@{value.attrname}"
                    # Only the texts that are too long may have the attribute.
                    for xpath in (path + held, f"{path}{held} | ({path})[not(.{held})]"):
                        yield selector.model_copy(update={"xpath": xpath})
        return

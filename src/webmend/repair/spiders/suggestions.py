"""This module writes a selector as a line of Python, for a fix that no literal can hold."""

import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import parsel

from webmend.extract.results import ROWS
from webmend.page import Page
from webmend.page.words import literal
from webmend.project.selectors import Selector
from webmend.repair.gate.reading import Reading, selectors_of
from webmend.repair.spiders.mend import PartRepair
from webmend.repair.spiders.queries import FAULTS, root_of

IS_TEXT = re.compile(r"^[\w-]+\(|(?:/@[\w:-]+|/text\(\))(?:\[[^\]]*\])?\)?(?:\[\d+\])?$")
Calls = list[tuple[str, str]]  # each a method of a parsel selector, and its argument


@dataclass(frozen=True)
class SuggestedLine:
    python: str
    gives: list[tuple[str, Any]]  # by the changed pages' URLs


def suggestion(repair: PartRepair, target: str) -> SuggestedLine | None:
    """Write the line for the selector that passed the gate, and run its calls on each page."""
    proposed, pages = repair.proposed, repair.evidence.changed
    if target not in repair.part.uses or (proposed and target in proposed.unrepaired):
        return None
    layout = Reading(repair.answer, pages[0]).layout
    if not (selector := selectors_of(layout).get(target)):
        return None
    rows = _calls(layout.rows) if layout.rows else []
    if target == ROWS:
        counts = [(page.url, len(_run(rows, root_of(page)))) for page in pages]
        return SuggestedLine(f"for row in response{_code(rows)}:", counts)
    field = repair.part.field(target)
    python = recipe(selector, many=field.many, start="row" if rows else "response")
    if field.kind.is_address:
        each = f"[response.urljoin(link) for link in {python}]"
        python = each if field.many else f"response.urljoin({python})"
    python += f"  # to be multiplied by {selector.scale}" if selector.scale else ""

    def value(page: Page) -> Any:
        found = _run(_text_calls(selector), next(iter(_run(rows, root_of(page))), root_of(page)))
        texts = found.re(selector.regex) if selector.regex else found.getall()
        texts = [urljoin(page.base_url, t) for t in texts] if field.kind.is_address else texts
        return texts if field.many else next(iter(texts), None)

    return SuggestedLine(python, [(page.url, value(page)) for page in pages])


def recipe(selector: Selector, *, many: bool, start: str = "response") -> str:
    """Return a Python expression that gives the selector's text, or a list of texts."""
    found = start + _code(_text_calls(selector))
    if selector.regex:
        return f"{found}.{'re' if many else 're_first'}({_quoted(selector.regex)})"
    return f"{found}.{'getall' if many else 'get'}()"


def _text_calls(selector: Selector) -> Calls:
    calls = _calls(selector)
    is_text = selector.json_ or IS_TEXT.search(calls[-1][1])
    return calls if is_text else [*calls, ("xpath", "normalize-space()")]


def _calls(selector: Selector) -> Calls:
    if selector.json_:
        holder = [("xpath", f"string({selector.in_})")] if selector.in_ else []
        return [*holder, ("jmespath", selector.json_)]
    calls = [("xpath", parsel.css2xpath(selector.css) if selector.css else selector.xpath or ".")]
    if selector.column:
        head = f"(ancestor::table[1]//tr/*[normalize-space()={literal(selector.column)}])[1]"
        calls.insert(0, ("xpath", f"*[{head} and position()=count({head}/preceding-sibling::*)+1]"))
    return calls


def _run(calls: Calls, start: parsel.Selector) -> parsel.SelectorList[parsel.Selector]:
    found = parsel.SelectorList([start])
    try:
        for method, argument in calls:
            found = getattr(found, method)(argument)
    except FAULTS:
        return parsel.SelectorList([])
    return found


def _code(calls: Calls) -> str:
    return "".join(f".{method}({_quoted(argument)})" for method, argument in calls)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)

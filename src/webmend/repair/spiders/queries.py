"""This module evaluates a traced query as parsel does, and states it as a selector."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import parsel
from cssselect import SelectorError

from webmend.page import Page
from webmend.project.selectors import Selector
from webmend.repair.spiders.css import split_outside_brackets
from webmend.repair.spiders.trace import LINKS_INSIDE, Query, QueryStep, SourceLiteral, Steps

Edits = Mapping[SourceLiteral, str]

# A step like these only takes the text or an attribute of what the step before it found.
ONLY_AN_ENDING = {
    "css": re.compile(r"\*? ?::(?:text|attr\([^)]*\))"),
    "xpath": re.compile(
        r"(?:\.//?|descendant(?:-or-self)?::)?text\(\)(?:\[normalize-space\(\.?\)\])?"
        rf"|(?:\./)?@[\w:-]+|(?:string|normalize-space)\(\.?\)|\.|{LINKS_INSIDE}"
    ),
}
TEXT_ENDING = re.compile(
    r"//?(?:descendant(?:-or-self)?::)?text\(\)(?:\[normalize-space\(\.?\)\])?$"
)
ENDING = re.compile(rf"{TEXT_ENDING.pattern}|/@[\w:-]+$")
ANY_DEPTH = re.compile(r"(^\(*| \| )\.//")
CLASS_TEST = re.compile(
    r"@class and (?:contains\(@class, '[^']*'\) and )?"
    r"contains\(concat\(' ', normalize-space\(@class\), ' '\), ' ([^']*) '\)"
)
WRAPPED = re.compile(r"(string|normalize-space)\((.*)\)", re.S)
FAULTS = (ValueError, TypeError, SelectorError, re.error)


def edited(query: Query, edits: Edits) -> Query:
    def step(old: QueryStep) -> QueryStep:
        return replace(old, text=edits.get(old.literal, old.text)) if old.literal else old

    return Query(tuple(map(step, query.steps)), query.first, query.regex and step(query.regex))


def path_and_endings(query: Query) -> tuple[Steps, Steps]:
    """Split a query into the steps that find nodes, and those that only read them."""
    size = len(query.steps)
    while size > 1 and _is_an_ending(query.steps[size - 1]):
        size -= 1
    return query.steps[:size], query.steps[size:]


def _is_an_ending(step: QueryStep) -> bool:
    pattern = ONLY_AN_ENDING.get(step.language)
    return bool(pattern and pattern.fullmatch(step.text.strip()))


def root_of(page: Page) -> parsel.Selector:
    """Wrap the page's own tree, so that parsel and the learner speak of the same elements."""
    if page.json is not None:
        return parsel.Selector(root=page.json, type="json")
    return parsel.Selector(root=page.root, type="html")


def matches(steps: Steps, contexts: Sequence[parsel.Selector]) -> list[parsel.Selector]:
    found = list(contexts)
    try:
        for step in steps:
            method = "jmespath" if step.language == "key" else step.language
            found = [one for context in found for one in getattr(context, method)(_text(step))]
            found = found[slice(*step.part)] if step.part else found
    except FAULTS:
        return []
    return found


def scopes_of(rows: Steps, page: Page) -> list[parsel.Selector]:
    return matches(rows, [root_of(page)])


def texts(query: Query, scope: parsel.Selector) -> list[str]:
    """Return the texts that the callback gets in a page or a row, leaving out blank ones."""
    path, endings = path_and_endings(query)
    found = matches(path, [scope])
    if endings and path[-1].each:
        read = [" ".join(_texts(query, matches(endings, [one]))) for one in found]
    else:
        read = _texts(query, matches(endings, found))
    return [text for text in read if text.strip()]


def _texts(query: Query, found: list[parsel.Selector]) -> list[str]:
    if query.regex:
        with suppress(*FAULTS):
            return [t for one in found for t in one.re(query.regex.text)][: query.first or None]
        return []
    return [
        str(one.root.xpath("string()") if hasattr(one.root, "tag") else one.get())
        for one in found[: query.first or None]
    ]


def selectors_for(query: Query, *, in_row: bool) -> Iterator[Selector]:
    """Yield selectors that may mean the same. The learner does best with the first, an element."""
    regex = query.regex.text if query.regex else None
    markup = tuple(step for step in query.steps if step.language in ("css", "xpath"))
    with suppress(*FAULTS):
        if data := query.steps[len(markup) :]:
            holder = _without_text(_xpath(markup, in_row=in_row)) if markup else None
            yield Selector.model_validate({"in": holder, "json": _jmespath(data), "regex": regex})
            return
        exact = _xpath(markup, in_row=in_row)
        whole = _without_text(exact)
        for xpath in dict.fromkeys([whole, f"({whole})[1]", exact, f"({exact})[1]"]):
            yield Selector(xpath=xpath, regex=regex)
        if in_row and markup[0].language == "css":  # CSS also matches the row itself.
            for xpath in (whole, exact):
                yield Selector(xpath=ANY_DEPTH.sub(r"\1descendant-or-self::", xpath), regex=regex)
        if exact == "/*":  # The regex was run over the whole response.
            yield Selector(xpath="//script", regex=regex)


def _without_text(xpath: str) -> str:
    return " | ".join(TEXT_ENDING.sub("", one) for one in split_outside_brackets(xpath, "|"))


def _xpath(steps: Steps, *, in_row: bool) -> str:
    paths = ["." if in_row else ""]
    for step in steps:
        text = _from_css(step.text) if step.language == "css" else step.text.strip()
        while wrapped := WRAPPED.fullmatch(text):
            text = wrapped[2].strip() or "."
        if text == LINKS_INSIDE:
            paths = [path + ("" if _ends_at_a_link(path) else "//a") + "/@href" for path in paths]
            continue
        paths = [_joined(*pair) for pair in product(paths, split_outside_brackets(text, "|"))]
        if step.part:
            paths = [f"({' | '.join(paths)})[{_positions(*step.part)}]"]
    return " | ".join(dict.fromkeys(paths)) or "/*"


def _from_css(css: str) -> str:
    """Translate CSS, without the guards that would hide a class's name from the learner."""
    xpath = CLASS_TEST.sub(r"has-class('\1')", parsel.css2xpath(css))
    return re.sub(r"(@[\w-]+) and (?=contains\(\1,)", "", xpath)


def _ends_at_a_link(path: str) -> bool:
    last = split_outside_brackets(path, "/")[-1]
    return bool(re.match(r"(?:[\w-]+::)?a(?!\w)|\*|\(", last))


def _joined(start: str, path: str) -> str:
    if path == ".":
        return start
    if path.startswith(("/", "(/")):
        return path
    if path.startswith("("):
        return f"({_joined(start, path[1:])}"
    # In CSS this axis is a mere habit, which the learner would not know as "anywhere below".
    path = re.sub(r"^descendant-or-self::", ".//", path).replace("/descendant-or-self::*/", "//")
    path = path.replace("/descendant::", "//")
    return f"{start}/{path.removeprefix('./')}"


def _positions(start: int | None, stop: int | None) -> str:
    def place(index: int) -> str:
        return str(index) if index >= 0 else f"last() - {-index}"

    if start is not None and stop == (start + 1 or None):
        return str(start + 1) if start >= 0 else f"last() - {-start - 1}".removesuffix(" - 0")
    tests = [f"position() > {place(start or 0)}"]
    return " and ".join(tests + ([] if stop is None else [f"position() <= {place(stop)}"]))


def _text(step: QueryStep) -> str:
    is_plain = step.language != "key" or re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", step.text)
    return step.text if is_plain else json.dumps(step.text)


def _jmespath(steps: Steps) -> str:
    parts = []
    for step in steps:
        start, stop = step.part or (None, None)
        if start is not None and stop == (start + 1 or None):
            parts.append(f"{_text(step)}[{start}]")
        else:
            parts.append(_text(step) + ("[]" if step.each and step is not steps[-1] else ""))
    return ".".join(parts)

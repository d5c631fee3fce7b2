"""Saying why a YAML file was refused, in the words of someone who typed it."""

import re
from collections.abc import Sequence
from typing import Any

from webmend.project.base import suggest

SYNTAX_FIX = "indent with spaces, and quote a value that holds ': ' or ' #', or any of [ ] { } , @"
# What an editor, a chat window or git leaves in a line, and the parser only stumbles over.
LEFTOVERS = (
    (r"^ *\t", "a tab in the indentation", "indent with spaces"),
    (r"^```", "a Markdown fence", "delete the lines of ```"),
    (r"^(<{7}|={7}|>{7})", "a conflict marker of git", "finish the merge"),
    (r"(^[ -]*|:)[\xa0\u2007\u202f\u3000]", "a non-breaking space", "type a plain space there"),
    (r"(: |- |\[)[“”‘’]", "a typographic quote", "type ' or \" in its place"),
)
SHAPES = {
    "dict_type": "write key: value pairs here",
    "model_type": "write key: value pairs here",
    "list_type": "write a list, as [a, b] or as lines that start with '- '",
    "string_type": "write one piece of text, in quotes if it starts with [ or {",
}


def leftover(lines: Sequence[str], near: int) -> tuple[str, str, int] | None:
    """Problem, fix and line, if a line from just before `near` to just after it shows the cause."""
    for number, line in enumerate(lines[: near + 1], 1):
        for pattern, problem, fix in LEFTOVERS if number >= near - 1 else ():
            if re.search(pattern, line):
                return problem, fix, number
    return None


def in_words(detail: Any) -> tuple[str, str]:
    """The problem and the fix for one of pydantic's errors."""
    kind, given = detail["type"], detail["input"]
    if kind == "webmend":
        return detail["ctx"]["problem"], detail["ctx"]["fix"]
    if kind == "missing":
        return f"'{detail['loc'][-1]}' is missing", f"add '{detail['loc'][-1]}: ...'"
    if given is None:
        return "has no value", "give it one or remove the line; quote a value that starts with #"
    fix = SHAPES.get(kind) or detail["msg"].replace("Input", "it")
    if kind == "literal_error":
        fix = suggest(str(given).lower(), re.findall(r"'([^']*)'", detail["ctx"]["expected"]))
    return f"{given!r:.80} will not do", fix

"""This module reads a response that is JSON, in whatever a server has wrapped it."""

import json
import re
from contextlib import suppress
from typing import Any

from webmend.page.javascript import literal_at
from webmend.page.limits import Unreadable

_NAME = r"""[\w$]++(?:\.[\w$]++|\[["'][\w$.-]++["']\])*+"""
# A guard makes the response fail as a script, so that another site cannot include it.
GUARD = (
    r"\)\]\}'?,?|\{\}\s*&&|throw [^{\[]{1,80}+"
    r"|(?:while\s*\(\s*(?:1|true)\s*\)|for\s*\(\s*;\s*;\s*\))\s*;"
)
CALLBACK = rf"(?:typeof {_NAME} ===? .function. && |{_NAME}\s*&&\s*)?(?:{_NAME})?\s*\("
VARIABLE = rf"(?:(?:var|let|const)\s+)?{_NAME}\s*="
WRAPPER = re.compile(
    rf"\s*+(?>/\*.*?\*/\s*)?(?:{GUARD}|(?P<script>{CALLBACK}|{VARIABLE}))\s*(?=[{{\[])", re.S
)
ENDING = re.compile(r"[\s);]*+(?://.*\s*)?")
LINES_TYPE = re.compile(r"ndjson|jsonl|json-?(?:lines|seq)")
LINES_ADDRESS = re.compile(r"\.(?:jsonl|ndjson)(?:$|[?#])")
OPENING = re.compile(r"[\s\x1e]*[{\[]")


def json_of(text: str, media_type: str, url: str) -> Any:
    """Return a response's data, or None if it is not whole JSON. JSON Lines give a list."""
    with suppress(ValueError, RecursionError, Unreadable):
        if wrapper := WRAPPER.match(text):
            if not wrapper["script"]:
                return json.loads(text[wrapper.end() :])
            data, end = literal_at(text, wrapper.end())
            return data if ENDING.fullmatch(text, end) else None
        with suppress(ValueError):
            data = json.loads(text)
            is_one_line = LINES_TYPE.search(media_type) or LINES_ADDRESS.search(url)
            return [data] if is_one_line and isinstance(data, dict) else data
        if OPENING.match(text):
            return [json.loads(line) for line in map(str.strip, text.split("\n")) if line]
    return None


def starts_as_json(text: str, media_type: str) -> bool:
    """Tell whether a response that cannot be read was meant as JSON, and so is incomplete."""
    if wrapper := WRAPPER.match(text):
        return not wrapper["script"] or _never_ends(text, wrapper.end())
    if media_type.endswith("/json") or LINES_TYPE.search(media_type):
        return bool(OPENING.match(text))
    return media_type == "text/html" and text.lstrip().startswith(('{"', "[{"))


def _never_ends(text: str, start: int) -> bool:
    with suppress(RecursionError, Unreadable):
        try:
            literal_at(text, start)
        except ValueError:
            return True
    return False

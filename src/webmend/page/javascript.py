"""This module reads the literals in a script, and runs nothing.

Whatever only running the script could tell, such as a variable, a sum or a call, is null. The
libraries for this job give such code as a string, which a text field would take for its value.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from webmend.page.limits import MAX_VALUES, Unreadable
from webmend.page.references import written_out

COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|`(?:[^`\\]++|\\.)*+`?"""
TOKEN = re.compile(rf"(?>\s+|{COMMENT})*+({STRING}|\.?\d(?:[eE][+-]|[\w.])*+|[\w$]++|.)", re.S)
REGEX_REST = re.compile(r"(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,500}+/")
ESCAPE = re.compile(
    r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|([0-3][0-7]{0,2}|[4-7][0-7]?)|(\r\n|.))", re.S
)
ESCAPED = dict(zip("nrtbfv", "\n\r\t\b\f\v", strict=True)) | {"\n": "", "\r\n": ""}
CONSTANTS = {"true": True, "false": False}
QUOTES, OPENERS, CLOSERS = frozenset("\"'`"), frozenset("{[("), frozenset("}])")
ENDS = CLOSERS | {",", ";"}
START = r"(?:[=(,:]|\breturn)\s*(?=[{\[]|JSON\.parse\(|\(function\([\w$,]+\)\{)"
# Nuxt 2 and SvelteKit write repeated values once, as the arguments of a function.
SHARING = re.compile(r"function\(([\w$,]+)\)\{(?=return\b|[\w$]+(?:\.[\w$]+|\[[^\]]{1,80}\])=)")
# What looks like a literal in a comment, a string or a regular expression is none.
START_OR_TEXT = re.compile(
    rf"(?P<start>{START})|{COMMENT}|{STRING}"
    rf"|(?:[=(,:\[!&|?{{;]|\breturn)\s*/(?![/*]){REGEX_REST.pattern}",
    re.S,
)
ATTEMPTS = 200
_decode = json.JSONDecoder(strict=False).raw_decode


def literal_at(script: str, start: int) -> tuple[Any, int]:
    """Return the literal that starts here, and where it ends. Raise ValueError if it never does."""
    reader = LiteralReader(script)
    return reader.read_at(start), reader.at


def longest_literal(script: str) -> Any:
    """Return a script's longest object or array, or None."""
    reader, longest, length = LiteralReader(script), None, 0
    with suppress(ValueError, RecursionError):
        for _ in range(ATTEMPTS):
            starts = (m for m in START_OR_TEXT.finditer(script, reader.at) if m["start"])
            if not (found := next(starts, None)):
                break
            data = reader.read_at(found.end())
            if data and isinstance(data, dict | list) and reader.at - found.end() > length:
                longest, length = data, reader.at - found.end()
    return longest


class LiteralReader:
    def __init__(self, script: str) -> None:
        self.script, self.at = script, 0
        self.variables: dict[str, Any] = {}
        self._tokens = 0

    def read_at(self, start: int) -> Any:
        try:
            data, self.at = _decode(self.script, start)  # JSON is far quicker to read.
        except ValueError:
            self.at = start
            data = self._literal()
        return data

    def _literal(self) -> Any:
        token = self._take()
        if token == "{":
            return self._object()
        if token == "[":
            return self._items()
        if token == "(":
            sharing = SHARING.match(self.script, self.at)
            return self._shared(sharing) if sharing else next(reversed(self._items()), None)
        if token == "-":
            return -number if type(number := self._literal()) in (int, float) else None
        if token == "!":
            return not number if type(number := self._literal()) is int else None
        if token == "new" and self._takes("Date", "("):
            return _date(self._items())
        if token == "new" and self._takes("Set", "("):
            return next(iter(self._items()), None)
        if token == "JSON" and self._takes(".", "parse", "("):
            return _parsed(self._items())
        if token == "/":
            self._skip_regex()
        return self.variables[token] if token in self.variables else _scalar(token)

    def _value(self) -> Any:
        """Read up to the next comma or closing bracket. More than one literal is an expression."""
        if self._next() in ENDS:
            return None
        value = self._literal()
        if self._next() in ENDS:
            return value
        self._skip()
        return None

    def _argument(self) -> Any:
        """A shared list is passed as `Array(2)`, and the function then fills it."""
        if not self._takes("Array", "("):
            return self._value()
        self._items()
        if self._next() in ENDS:
            return []
        self._skip()
        return None

    def _items(self, read: Callable[[], Any] | None = None) -> list[Any]:
        items = []
        while self._next() not in CLOSERS:
            items.append((read or self._value)())
            if self._take() in CLOSERS:
                return items
        self._take()
        return items

    def _object(self) -> dict[str, Any]:
        members = {}
        while self._next() not in CLOSERS:
            key = "" if self._next() in OPENERS | ENDS else self._take()
            if key and self._takes(":"):
                members[str(_scalar(key)) if key[0] in QUOTES else key] = self._value()
            else:
                self._skip()
            if self._take() in CLOSERS:
                return members
        self._take()
        return members

    def _shared(self, head: re.Match[str]) -> Any:
        """Read `function(a){a.b=1;return {c:a}}({}))`, starting with its arguments."""
        self.at = head.end() - 1
        self._skip(one_block=True)
        is_closed = self._takes(")")
        if not self._takes("("):
            return None
        outer, arguments, end = self.variables, self._items(self._argument), self.at
        self.variables = dict(zip(head[1].split(","), arguments, strict=False))
        self.at = head.end()
        while (name := self._take()) in self.variables:
            self._assign(self.variables[name])
        data = self._value() if name == "return" else None
        self.variables, self.at = outer, end
        if not is_closed:
            self._takes(")")
        return written_out(data)

    def _assign(self, holder: Any) -> None:
        key = self._take() if self._take() == "." else next(iter(self._items()), None)
        value = self._value() if self._takes("=") else None
        if isinstance(holder, dict):
            holder[str(key)] = value
        elif isinstance(holder, list) and key == len(holder):
            holder.append(value)
        self._takes(";")

    def _skip(self, *, one_block: bool = False) -> None:
        depth, before = 0, ")"
        while depth or self._next() not in ENDS:
            token = self._take()
            depth += (token in OPENERS) - (token in CLOSERS)
            if token == "/" and (before in "(,=:[!&|?{;" or before == "return"):
                self._skip_regex()
            if one_block and not depth:
                return
            before = token

    def _skip_regex(self) -> None:
        if rest := REGEX_REST.match(self.script, self.at):
            self.at = rest.end()

    def _match(self) -> re.Match[str]:
        if not (found := TOKEN.match(self.script, self.at)):
            raise ValueError("the script ends inside a literal")
        return found

    def _next(self) -> str:
        return self._match()[1]

    def _take(self) -> str:
        self._tokens += 1
        if self._tokens > MAX_VALUES:
            raise Unreadable(f"a script's literals have more than {MAX_VALUES:,} words and signs")
        found = self._match()
        self.at = found.end()
        return found[1]

    def _takes(self, *tokens: str) -> bool:
        """Take these tokens if they come next, and otherwise none."""
        start = self.at
        if not (is_next := all(self._take() == token for token in tokens)):
            self.at = start
        return is_next


def _scalar(token: str) -> Any:
    with suppress(ValueError, OverflowError):
        if token[0] in QUOTES:
            if token[0] == "`" and "${" in token:
                return None
            # A character beyond 16 bits may be written as two escapes.
            text = ESCAPE.sub(_unescaped, token[1:-1])
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if token.lstrip(".")[:1].isdigit():
            is_whole = token.startswith("0x") or not re.search("[.eE]", token)
            return int(token.removesuffix("n"), 0) if is_whole else float(token)
    return CONSTANTS.get(token)


def _unescaped(escape: re.Match[str]) -> str:
    if escape[4]:
        return chr(int(escape[4], 8))
    code = escape[1] or escape[2] or escape[3]
    return chr(int(code, 16)) if code else ESCAPED.get(escape[5], escape[5])


def _date(arguments: list[Any]) -> str | None:
    match arguments:
        case [str(written)]:
            return written
        case [int(milliseconds)]:
            with suppress(ValueError, OverflowError, OSError):
                return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
    return None


def _parsed(arguments: list[Any]) -> Any:
    with suppress(ValueError, TypeError, IndexError):
        return json.loads(arguments[0], strict=False)
    return None

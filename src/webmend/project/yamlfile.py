"""This module reads and writes YAML files as models. Errors name the file, line and fix.

Scalars are read as text and the model gives them their types, so YAML never turns `no` into
false or `0123` into 83.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError

from webmend.errors import UsageError
from webmend.project.base import Stored, Unquoted, suggest

MAX_BYTES = 1_000_000
MAX_FAULTS = 50
MAX_DEPTH = 30
MAX_NODES = 100_000  # with aliases expanded

T = TypeVar("T")
Keys = tuple[str | int, ...]
NULLS = ("", "~", "null", "Null", "NULL")
JSON_LITERAL = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]+)?")
UNQUOTED_HASH = re.compile(r": +#[A-Za-z_][\w-]*")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)  # Building one is slow.
SYNTAX_FIX = "indent with spaces, and quote a value that holds ': ' or ' #', or any of [ ] { } , @"
# Editors, chat windows and git leave these in a line, and the parser's message misses the cause.
STRAY_TEXT = (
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


def load(path: Path, model: type[T], context: dict[str, Any] | None = None, *, at: Keys = ()) -> T:
    """Read a file, or its part `at` some keys, as `model`. `context` reaches the validators."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}", "check the path", path) from None
    return parse(content, model, path, context, at=at)


def parse(
    content: bytes,
    model: type[T],
    path: Path,
    context: dict[str, Any] | None = None,
    *,
    at: Keys = (),
) -> T:
    """Read bytes as `model`; `path` is what errors call them."""
    if len(content) > MAX_BYTES:
        raise UsageError(f"larger than {MAX_BYTES:,} bytes", "split or shorten it", path)
    document = _Document(content, path)
    data = reduce(getitem, at, document.data)
    try:
        return cast(T, _adapter(model).validate_python(data, context=context))
    except ValidationError as error:
        raise document.explain(error, at) from None


def line_of(path: Path, *keys: str | int) -> int:
    """Return the line of a key, to locate a fault that shows only after loading."""
    document = _Document(path.read_bytes(), path)
    return document.lines[document.written(keys)]


def dump(model: BaseModel) -> bytes:
    """Return a model as YAML, leaving out default values."""
    data = model.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    if isinstance(model, Stored):
        data = {"format": model.format} | data
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=1000).encode()


class _Document:
    """This builds plain data from parser events, and remembers the line of every key."""

    def __init__(self, content: bytes, path: Path) -> None:
        self.path = path
        self.text = re.split(r"\r\n?|\n", content.decode("utf-8-sig", "replace"))
        self.lines: dict[Keys, int] = {(): 1}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.nodes = 0
        try:
            events = self._content(yaml.parse(content, Loader=yaml.CBaseLoader))
            first = next(events, None)
            data = self._build(first, events, ()) if first else None
            if extra := next(events, None):
                raise self._error("a second document", "keep one document in a file", extra)
        except yaml.MarkedYAMLError as error:
            mark = error.context_mark or error.problem_mark
            line = mark.line + 1 if mark else 1
            cause, fix, line = _stray_text(self.text, line) or (
                str(error.problem),
                SYNTAX_FIX,
                line,
            )
            raise UsageError(f"invalid YAML: {cause}", fix, path, line) from None
        except yaml.reader.ReaderError as error:
            line = content[: error.position].count(b"\n") + 1
            raise UsageError("not UTF-8 text", "save the file as UTF-8", path, line) from None
        self.data = {} if data is None else data

    @staticmethod
    def _content(events: Iterator[Any]) -> Iterator[Any]:
        return (e for e in events if isinstance(e, yaml.NodeEvent | yaml.CollectionEndEvent))

    def _error(self, problem: str, fix: str, event: Any) -> UsageError:
        return UsageError(problem, fix, self.path, event.start_mark.line + 1)

    def _build(self, event: Any, events: Iterator[Any], keys: Keys) -> Any:
        self.lines.setdefault(keys, event.start_mark.line + 1)
        if len(keys) > MAX_DEPTH:
            raise self._error(f"nested deeper than {MAX_DEPTH} levels", "flatten it", event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                fix = "define it first with &, or quote a value that starts with *"
                raise self._error(f"unknown alias *{event.anchor}", fix, event)
            value, size = self.anchors[event.anchor]
            self._count(size, event)
            return value
        before = self.nodes
        self._count(1, event)
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = enumerate(self._children(events))
            value = [self._build(item, events, (*keys, index)) for index, item in items]
        else:
            value = self._mapping(events, keys)
        if event.anchor:
            self.anchors[event.anchor] = value, self.nodes - before
        return value

    def _scalar(self, event: Any) -> str | None:
        if event.style or event.value not in NULLS:
            is_literal = not event.style and JSON_LITERAL.fullmatch(event.value)
            return Unquoted(event.value) if is_literal else str(event.value)
        mark = event.start_mark
        line = "".join(self.text[mark.line : mark.line + 1])
        if UNQUOTED_HASH.match(line, mark.column - 1):
            raise self._error("the value starts a comment with #", "put it in quotes", event)
        return None

    def _count(self, nodes: int, event: Any) -> None:
        self.nodes += nodes
        if self.nodes > MAX_NODES:
            problem = f"more than {MAX_NODES:,} values with its aliases expanded"
            raise self._error(problem, "use fewer aliases", event)

    @staticmethod
    def _children(events: Iterator[Any]) -> Iterator[Any]:
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, events: Iterator[Any], keys: Keys) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children(events):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error("a key must be plain text", SYNTAX_FIX, event)
            here = (*keys, event.value)
            if event.value in mapping:
                problem = f"duplicate key '{event.value}', first used on line {self.lines[here]}"
                raise self._error(problem, "remove or rename one of the two", event)
            self.lines[here] = event.start_mark.line + 1  # type: ignore[union-attr]
            mapping[event.value] = self._build(next(events), events, here)
        if isinstance(mapping.get("<<"), dict):
            return {**mapping.pop("<<"), **mapping}
        return mapping

    def explain(self, error: ValidationError, at: Keys) -> UsageError:
        """Return the most specific of pydantic's errors, with those about other places attached."""
        located = [
            (self.written((*at, *detail["loc"], *detail.get("ctx", {}).get("at", ()))), detail)
            for detail in error.errors()
        ]
        located.sort(key=lambda pair: (pair[1]["type"] != "webmend", -len(pair[0])))
        faults: dict[Keys, UsageError] = {}
        for keys, detail in located[:MAX_FAULTS]:
            # A union gives an error for each member, and the deepest is the most useful.
            if detail["type"] == "missing" or not any(k[: len(keys)] == keys for k in faults):
                faults.setdefault(keys, self._fault(keys, detail))
        first, *others = faults.values()
        first.others = others
        return first

    def _fault(self, keys: Keys, detail: Any) -> UsageError:
        problem, fix = _in_words(detail)
        where = ".".join(map(str, keys))
        problem, line = f"{where}: {problem}" if where else problem, self.lines[keys]
        if self.data == {}:
            problem = "is empty"
        elif (cause := _stray_text(self.text, line)) and cause[2] == line:
            problem, fix = f"{problem} (the line has {cause[0]})", cause[1]
        return UsageError(problem, fix, self.path, line)

    def written(self, loc: Keys) -> Keys:
        """Return the part of an error's location that exists in the file."""
        keys: Keys = ()
        for part in loc:
            if (*keys, part) in self.lines:
                keys = (*keys, part)
        return keys


def _stray_text(lines: Sequence[str], near: int) -> tuple[str, str, int] | None:
    """Return the problem, fix and line if line `near`, or one next to it, shows the cause."""
    for number, line in enumerate(lines[: near + 1], 1):
        for pattern, problem, fix in STRAY_TEXT if number >= near - 1 else ():
            if re.search(pattern, line):
                return problem, fix, number
    return None


def _in_words(detail: Any) -> tuple[str, str]:
    """Return the problem and the fix for one of pydantic's errors."""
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
    return f"{given!r:.80} is not valid here", fix

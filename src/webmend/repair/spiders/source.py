"""This module finds the string literals of a Python file, and changes them and no other byte."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from webmend.repair.spiders.trace import LiteralEdit, SourceLiteral

OPENING = re.compile(r"([rRuU]?)('''|\"\"\"|'|\")")


def string_literals(tree: ast.AST) -> Iterator[ast.Constant]:
    """Yield the literals that a program can pass on, always in the same order."""
    for name, value in ast.iter_fields(tree):
        if name in ("annotation", "returns"):
            continue
        for node in value if isinstance(value, list) else [value]:
            if isinstance(node, ast.Constant):
                if isinstance(node.value, str) and not isinstance(tree, ast.Expr):
                    yield node
            elif isinstance(node, ast.JoinedStr):
                for part in node.values:
                    yield from string_literals(part)
            elif isinstance(node, ast.AST) and not isinstance(node, ast.pattern):
                yield from string_literals(node)


def literals_in(source: bytes) -> list[ast.Constant]:
    return list(string_literals(ast.parse(source)))


def with_literals(source: bytes, texts: Mapping[int, str]) -> bytes:
    """Give the literals with these numbers new texts. Raise ValueError if that cannot be done."""
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    literals = literals_in(source)
    # The parser counts columns in UTF-8, and ends lines where bytes do.
    content = source.decode(encoding).encode()
    lines = content.splitlines(keepends=True)

    def offset(line: int | None, column: int | None) -> int:
        return sum(map(len, lines[: (line or 1) - 1])) + (column or 0)

    for number in sorted(texts, key=lambda n: -offset(literals[n].lineno, literals[n].col_offset)):
        node = literals[number]
        start = offset(node.lineno, node.col_offset)
        end = offset(node.end_lineno, node.end_col_offset)
        written = _written(texts[number], content[start:end].decode(), encoding)
        content = content[:start] + written.encode() + content[end:]
    patched = content.decode().encode(encoding)
    for number, text in texts.items():
        literals[number].value = text
    if not _has_literals(patched, literals) or shape_of(patched) != shape_of(source):
        raise ValueError("the literal cannot be replaced where it stands")
    return patched


def patched_files(
    sources: Mapping[str, bytes], edits: Mapping[SourceLiteral, str]
) -> dict[str, bytes]:
    return {
        path: with_literals(source, {e.number: text for e, text in edits.items() if e.path == path})
        for path, source in sources.items()
    }


def applied(edits: Sequence[LiteralEdit], sources: dict[str, bytes]) -> dict[str, bytes]:
    """Patch these sources. A literal that other edits have moved is found by its text."""
    texts = {}
    for edit in edits:
        values = [node.value for node in literals_in(sources[edit.path])]
        numbers = [number for number, value in enumerate(values) if value == edit.old]
        if edit.number not in numbers and len(numbers) != 1:
            raise ValueError(f"{edit.path} no longer has the literal {edit.old!r}")
        number = edit.number if edit.number in numbers else numbers[0]
        texts[SourceLiteral(edit.path, number)] = edit.new
    return patched_files(sources, texts)


def merged(fork: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Add to our file the literals that theirs has changed, unless it has changed more than those.

    So two callbacks of one spider can be mended by two changes, even on neighbouring lines.
    """
    with suppress(SyntaxError, ValueError):
        if shape_of(fork) == shape_of(theirs):
            pairs = enumerate(zip(literals_in(fork), literals_in(theirs), strict=True))
            edits = [LiteralEdit("", n, str(old.value), str(new.value)) for n, (old, new) in pairs]
            return applied([edit for edit in edits if edit.old != edit.new], {"": ours})[""]
    return None


def shape_of(source: bytes) -> str:
    """Describe a program without its literals' texts, to tell whether only those have changed."""
    tree = ast.parse(source)
    for node in string_literals(tree):
        node.value, node.kind = "", None
    return ast.dump(tree)


def _has_literals(source: bytes, wanted: list[ast.Constant]) -> bool:
    try:
        return [node.value for node in literals_in(source)] == [node.value for node in wanted]
    except SyntaxError:  # Before Python 3.12, a literal inside an f-string has few choices.
        return False


def _written(text: str, old: str, encoding: str) -> str:
    """Write a text with the old literal's prefix and quotes, where those can hold it."""
    prefix, quote = found.groups() if (found := OPENING.match(old)) else ("", '"')
    is_plain = text.isprintable() and text.encode(encoding, "replace").decode(encoding) == text
    is_raw = prefix.lower() == "r" and not text.endswith("\\")
    if is_plain and (is_raw or "\\" not in text):
        for mark in (quote, '"', "'"):
            if mark[0] not in text:
                return f"{prefix}{mark}{text}{mark}"
    return repr(text) if is_plain else ascii(text)

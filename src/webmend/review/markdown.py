"""Build Markdown in which scraped text cannot become a link, an image, a mention or markup."""

import re
from collections.abc import Iterable, Sequence
from difflib import ndiff
from itertools import groupby

PLAIN_WORD = re.compile(r"""[("'£€]*[^\W_]+(?:(?:[-'’/]|[.,](?=\d))[^\W_]+)*[)"'.,:;?%]*""")
WORD = re.compile(r"(?:\[[^\[\]]*\]|\S)+")  # A selector's predicate may hold spaces.
ROW = re.compile(r"^\| .* \|$", re.M)
JOINER = "\u2060"  # It shows as nothing.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def one_line(text: object, limit: int = 160) -> str:
    """Return text as one short line with no control characters."""
    line = " ".join(UNPRINTABLE.sub("", str(text)).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def code(text: object, limit: int = 160) -> str:
    """Format text as one line of inline code."""
    if "`" not in (line := one_line(text, limit)):
        return f"`{line}`" if line else ""
    return f"{_fence(line, 1)} {line} {_fence(line, 1)}"


def prose(text: object, limit: int = 600) -> str:
    """Format a sentence that may quote a page, setting all but its plain words as code."""
    runs = groupby(WORD.findall(str(text)[:limit]), lambda word: bool(PLAIN_WORD.fullmatch(word)))
    return " ".join((str if plain else _quoted)(" ".join(words)) for plain, words in runs)


def _quoted(words: str) -> str:
    """Format words as code, leaving the sentence's own punctuation outside."""
    if words.startswith("(") and words.count("(") > words.count(")"):
        return f"({_quoted(words[1:])}"
    quote = words.rstrip(":;,")
    return code(quote) + words[len(quote) :]


def block(text: str, language: str = "") -> str:
    return f"{_fence(text, 3)}{language}\n{UNPRINTABLE.sub('', text).rstrip()}\n{_fence(text, 3)}"


def diff_lines(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Return every line of two short texts, marking those that were taken out or put in."""
    return [line for line in ndiff(old, new) if not line.startswith("?")]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format Markdown cells as a table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)


def _cell(text: str) -> str:
    # Some renderers let a backslash before the bar cancel its escape, so the two are kept apart.
    return text.replace("\\|", f"\\{JOINER}|").replace("|", "\\|")


def for_a_terminal(markdown: str) -> str:
    """Undo the escapes in tables, for a reader who sees the Markdown as it is."""
    return ROW.sub(lambda row: row[0].replace("\\|", "|").replace(JOINER, ""), markdown)


def document(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part) + "\n"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])

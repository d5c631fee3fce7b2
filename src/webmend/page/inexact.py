"""This module tells when a text is a known value in decoration, or one that is cut short."""

import re
from collections.abc import Collection, Sequence

# The first group is the value. A sign of a number or a closing bracket may belong to it.
DECORATED = re.compile(r"[#@•·*>»›→|~\s]*(.*?)[\s•·|,;:<«»›→]*", re.S)
ELLIPSIS = re.compile(r"\s*(?:…|\.\.\.|\[…\])$")


def undecorated(text: str) -> str:
    return found[1] if (found := DECORATED.fullmatch(text[:500])) else text


def is_cut_from(text: str, whole: str) -> bool:
    start = ELLIPSIS.sub("", text)
    return text not in (start, whole) and len(whole) > len(start) > 0 and whole.startswith(start)


def affixes(texts: Sequence[str], known: Collection[str]) -> tuple[str, str]:
    """Return patterns for the word before all the texts and the brackets after them.

    Neither counts if a known value has it too, or if the texts are too few to show a template.
    """

    def shared(pattern: str) -> str:
        found = {_general(match[0]) if (match := re.search(pattern, t)) else "" for t in texts}
        own = found.pop() if len(found) == 1 and len(set(texts)) > 2 else ""
        return "" if not own or any(re.search(own, text) for text in known) else own

    return shared(r"^[^\W\d]{1,12}[.:]? (?=\S)"), shared(r"(?<=\S) \([^()]{1,30}\)$")


def without_affixes(texts: list[str], known: Collection[str]) -> list[str]:
    before, after = affixes(texts, known)
    return [re.sub(f"^{before}|{after}$", "", text) for text in texts]


def _general(text: str) -> str:
    return re.sub(r"\d+(?:\\\.\d+)?", r"[\\d.]+", re.escape(text).replace("\\ ", " "))

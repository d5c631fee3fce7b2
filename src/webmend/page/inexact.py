"""This module tells when a text is a known value in decoration, or one that is cut short."""

import re

# The first group is the value. A sign of a number or a closing bracket may belong to it.
DECORATED = re.compile(r"[#@•·*>»›→|~\s]*(.*?)[\s•·|,;:<«»›→]*", re.S)
ELLIPSIS = re.compile(r"\s*(?:…|\.\.\.|\[…\])$")


def undecorated(text: str) -> str:
    return found[1] if (found := DECORATED.fullmatch(text[:500])) else text


def is_cut_from(text: str, whole: str) -> bool:
    start = ELLIPSIS.sub("", text)
    return text not in (start, whole) and len(whole) > len(start) > 0 and whole.startswith(start)

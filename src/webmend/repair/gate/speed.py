"""This module times selectors in a child process, because libxml2 cannot be interrupted."""

import pickle
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace

from webmend.extract.results import ROWS
from webmend.page import Page
from webmend.project.selectors import LITERAL, NestedRows, Selector
from webmend.repair.gate.reading import matches

SECONDS = 2.0  # of processor time, for one selector on one page
TOO_SLOW = f"the selector was stopped: it must read a page within {SECONDS:g} s"
LARGEST = 3
# These find a search or an axis inside a predicate, an axis that spans the page, or a regex.
COSTLY_XPATH = re.compile(
    r"\[(?:.*[\s(\[=<>|,+-])?/|\[[^\]]*::|\[.*\.\.|(?:following|preceding)::|re:", re.S
)
COSTLY_JSON = re.compile(r"[,|({]")
COSTLY_REGEX = re.compile(r"\)[*+{]|(?:[*+].*){4}", re.S)


def too_slow(selectors: Mapping[str, Selector], pages: Sequence[Page]) -> list[str]:
    """Return the targets whose selectors overrun the limit or crash. The rest are safe to run."""
    slow = [
        target
        for target, one in selectors.items()
        if one.rows
        and too_slow(
            {ROWS: NestedRows.of(one.rows, selectors.get(ROWS))} | (one.fields or {}), pages
        )
    ]
    suspects = [target for target, selector in selectors.items() if _may_be_slow(selector)]
    largest = sorted(pages, key=lambda page: -len(page.body))[:LARGEST]
    bare = [replace(page) for page in largest]  # The copies leave the parsed tree behind.
    while suspects:
        rows = selectors.get(ROWS) if ROWS not in (*slow, *suspects[:1]) else None
        job = pickle.dumps(([selectors[target] for target in suspects], rows, bare, SECONDS))
        command = [sys.executable, "-P", "-c", f"from {__name__} import _work; _work()"]
        child = subprocess.run(command, input=job, capture_output=True, check=False)
        if not child.stdout:
            raise RuntimeError(f"the time limit cannot be applied: {child.stderr.decode()}")
        finished = len(child.stdout) - 1
        slow += suspects[finished : finished + 1]
        suspects = suspects[finished + 1 :]
    return slow


def _may_be_slow(selector: Selector) -> bool:
    """Tell whether a selector needs timing. Ordinary ones are spared the cost of a process."""
    xpath = LITERAL.sub("''", selector.xpath or selector.in_ or "")
    css = LITERAL.sub("''", selector.css or "")
    return bool(
        xpath.count("//") + xpath.count("::") > 3
        or len(re.findall(r"[/:]\*(?!\[@|\[contains\(@)|node\(", xpath)) > 1
        or COSTLY_XPATH.search(xpath)
        or len(css.split()) > 4
        or re.search(r":has|~|\*.*\*", css)
        or COSTLY_JSON.search(selector.json_ or "")
        or COSTLY_REGEX.search(selector.regex or "")
    )


def _work() -> None:
    """Print a dot at the start, and one for each selector that finishes in time."""
    selectors, rows, pages, seconds = pickle.load(sys.stdin.buffer)
    for page in pages:
        _ = page.root
    print(end=".", flush=True)
    for selector in selectors:
        for page in pages:
            signal.setitimer(signal.ITIMER_PROF, seconds)  # Its signal ends the process.
            for row in matches(rows, page) if rows else [None]:
                matches(selector, page, row)
        print(end=".", flush=True)

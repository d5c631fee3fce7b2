"""This module evaluates an XPath within a time limit.

libxml2 cannot be interrupted, but it lets other threads run. So an XPath that could take long is
evaluated in a thread of its own, which is left behind if it overruns.
"""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import lru_cache, partial
from typing import Any

import regex
from lxml import etree
from lxml.html import HtmlElement

from webmend.page.elements import has_at_most
from webmend.page.limits import REGEX_SECONDS, XPATH_SECONDS, Unreadable
from webmend.page.xml_names import without_namespaces
from webmend.project.selectors import LITERAL, NAMESPACES

LARGE_PAGE = 2**19  # bytes, from which even //div//span can take long
SMALL_BLOCK = 200  # elements
# An XPath leaves its element by a path from the root, or by an axis that leads outwards.
LEAVES = re.compile(
    r"(?<![\w.*\])/])/|\.\.|\bid\s*\(|(?:ancestor|parent|following|preceding)[\w-]*\s*::"
)
SCAN = re.compile(r"//|(?:descendant|ancestor|following|preceding)[\w-]*::")
# These are slow: a search in a predicate, a page-wide axis, or two searches for any node.
NESTED_SCAN = re.compile(
    r"\[.*(?:[\s(\[=<>|,+-]|(?<=\[)|\.\./?)/|(?:following|preceding)::"
    r"|(?:(?://|::)(?:\*|node\(\))(?!\[@|\[contains\(@).*){2}",
    re.S,
)
# A first step that asks for no position means the same on the descendant axis, which is quicker.
PLAIN_START = re.compile(r"""^//(?=[\w*-]+\[@[\w-]+(?:='[^']*'|="[^"]*")?\](?:/|$))""")


class TimedXPath:
    def __init__(self, source: str) -> None:
        self.source = source
        quick = PLAIN_START.sub("/descendant::", without_namespaces(source))
        self._evaluate = etree.XPath(quick, namespaces=NAMESPACES, regexp=False, extensions=REGEX)
        bare = LITERAL.sub("''", source)
        self._may_be_slow = len(SCAN.findall(bare)) > 3 or bool(NESTED_SCAN.search(bare))
        self._stays_inside = not LEAVES.search(bare)
        self._overrun: Future[Any] | None = None

    def __call__(self, context: HtmlElement, page_bytes: int) -> Any:
        """Evaluate the XPath. Refuse at once if it is still running on an earlier page."""
        if self._overrun and not self._overrun.done():
            raise self._too_slow()
        if not self._may_be_slow and (page_bytes < LARGE_PAGE or self._is_confined(context)):
            return self._evaluate(context)
        # The limit is in processor time, so that a busy machine refuses nothing.
        deadline = time.process_time() + XPATH_SECONDS
        result = _in_a_thread(partial(self._evaluate, context))
        while not wait([result], timeout=0.1).done:
            if time.process_time() > deadline:
                self._overrun = result
                raise self._too_slow()
        return result.result()

    def _is_confined(self, context: HtmlElement) -> bool:
        """Tell whether the XPath stays inside a small element, as that of a row's field does."""
        return self._stays_inside and has_at_most(context, SMALL_BLOCK)

    def _too_slow(self) -> Unreadable:
        return Unreadable(
            f"the XPath {self.source} ran for more than {XPATH_SECONDS:g} s: "
            "start it at a nearer element, and search the page only once in it"
        )


@lru_cache(maxsize=1024)
def compiled(source: str) -> TimedXPath:
    return TimedXPath(source)


def _in_a_thread(work: Callable[[], Any]) -> Future[Any]:
    """Run the work in a daemon thread. An executor's threads would keep the process alive."""
    result: Future[Any] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


def _text(argument: Any) -> str:
    first = (argument or [""])[0] if isinstance(argument, list) else argument
    return str(first.xpath("string()") if hasattr(first, "tag") else first)


def _test(text: str, pattern: str, flags: str = "") -> bool:
    return bool(_match(text, pattern, flags.replace("g", "")))


def _match(text: str, pattern: str, flags: str = "") -> list[str]:
    matches = _pattern(pattern, flags).finditer(text, timeout=REGEX_SECONDS)
    if "g" in flags:
        return [match[0] for match in matches]
    return next(([match[0], *match.groups("")] for match in matches), [])


def _replace(text: str, pattern: str, flags: str, new: str) -> str:
    return _pattern(pattern, flags).sub(new, text, int("g" not in flags), timeout=REGEX_SECONDS)


def _pattern(pattern: str, flags: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.IGNORECASE if "i" in flags else 0)


def _call(function: Callable[..., Any], _context: Any, *arguments: Any) -> Any:
    try:
        return function(*map(_text, arguments))
    except (TimeoutError, TypeError, IndexError, regex.error) as error:
        raise etree.XPathEvalError(str(error)) from None


# These replace lxml's EXSLT functions, whose `re` has no time limit and stops every thread.
REGEX: dict[tuple[str | None, str], Any] = {
    (NAMESPACES["re"], "test"): partial(_call, _test),
    (NAMESPACES["re"], "match"): partial(_call, _match),
    (NAMESPACES["re"], "replace"): partial(_call, _replace),
}

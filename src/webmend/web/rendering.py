"""Render the templates, which escape all that they are given, and write values for people."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from fastapi import Request
from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from starlette.responses import HTMLResponse, RedirectResponse

from webmend.errors import UsageError
from webmend.extract.results import FOLLOW
from webmend.history.tables import now
from webmend.orchestration.attribution import REVIEWER_HEADER, reviewer_in
from webmend.orchestration.partitions import OVERVIEW, case_url
from webmend.review.markdown import one_line

ROOT = "/review"
NOTICE = "webmend_notice"
LONGEST_NOTICE = 400  # Encoded, it still fits a cookie.
UNITS = (("d", 86400), ("h", 3600), ("min", 60))
ORIGIN = re.compile(r"https?://[^/\s]+(?=/)")
EXAMPLES = re.compile(r"; (?=https?://)")
MARKDOWN = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


def render(request: Request, template: str, status: int = 200, **facts: Any) -> HTMLResponse:
    """Render a whole page, with the notice that the last action left for it."""
    tone, _, notice = unquote(request.cookies.get(NOTICE, "")).partition(" ")
    reviewer = reviewer_in(request.headers.get(REVIEWER_HEADER))
    text = fragment(template, notice=notice, tone=tone, reviewer=reviewer, **facts)
    response = HTMLResponse(text, status)
    if notice:
        response.delete_cookie(NOTICE, ROOT)
    return response


def fragment(template: str, **facts: Any) -> str:
    # JSON can hold half of a surrogate pair, which cannot be sent.
    return TEMPLATES.get_template(template).render(facts).encode(errors="replace").decode()


def redirect(path: str, notice: str = "", *, is_good: bool = True) -> RedirectResponse:
    """Go on to a page. The notice is in a cookie, so that no link can put words on the page."""
    response = RedirectResponse(f"{ROOT}{path}", 303)
    if notice:
        text = quote(f"{'good' if is_good else 'bad'} {one_line(notice, LONGEST_NOTICE)}")
        response.set_cookie(NOTICE, text, max_age=60, path=ROOT, httponly=True)
    return response


def sentence(error: UsageError) -> str:
    fix = f" {_capital(error.fix)}" if error.fix else ""
    return f"{_ended(error.located)}{_ended(fix) if fix else ''}"


def _ended(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def _capital(text: str) -> str:
    """Begin a sentence with a capital, unless it begins with an address or a name."""
    is_a_word = text.partition(" ")[0].removesuffix(",").isalpha()
    return text[:1].upper() + text[1:] if is_a_word else text


def _relative(moment: datetime) -> str:
    seconds = (moment - now()).total_seconds()
    spans = (f"{abs(seconds) // size:.0f} {unit}" for unit, size in UNITS if abs(seconds) >= size)
    span = next(spans, "")
    if seconds > 0:
        return f"in {span or 'a moment'}"
    return f"{span} ago" if span else "just now"


def _value(value: object, limit: int = 160) -> str:
    if isinstance(value, list) and not any(isinstance(item, Mapping) for item in value):
        return one_line(" · ".join(map(str, value)), limit)
    return one_line(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), limit
    )


def _target(target: str) -> str:
    return (
        f"{target.removeprefix(FOLLOW)} links" if target.startswith(FOLLOW) else target.lstrip(":")
    )


def _first_example(detail: str) -> str:
    """Keep the first of the pages that a check's detail lists, and name it by its path."""
    first, *others = EXAMPLES.split(detail)
    return one_line(ORIGIN.sub("", first), 300) + (", and so on other pages" if others else "")


def _path(url: str, limit: int = 60) -> str:
    """Shorten an address in its middle, since pages of one kind differ at the end."""
    parts = urlsplit(url)
    path = one_line(unquote(f"{parts.path}?{parts.query}".removesuffix("?")) or "/", len(url))
    return path if len(path) <= limit else f"{path[: limit // 3]}…{path[-2 * limit // 3 + 1 :]}"


TEMPLATES = Environment(
    loader=PackageLoader("webmend.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"root": ROOT, "dagster": OVERVIEW, "in_dagster": case_url}
TEMPLATES.filters |= {
    "relative": _relative,
    "value": _value,
    "target": _target,
    "path": _path,
    "example": _first_example,
    "line": one_line,
    "capital": _capital,
    "words": lambda name: name.replace("_", " "),
    "number": "{:,}".format,
    "markdown": MARKDOWN.render,
}
